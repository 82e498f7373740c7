"""A memory as a file, Markdown under a short TOML header, and whether the code that it cites has changed."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

import msgspec

from harness import typed_paths
from harness.config.parsing import Table, parse_toml
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.graph import citations
from harness.graph.languages import split_place
from harness.wording import shortened

FORMAT_VERSION = 1
MAX_BYTES = 64 * 1024
Kind = Literal["decision", "bug", "convention", "discarded", "routing", "lesson"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_TITLE_WIDTH = 120

_FOLDER = "folder"
_MAX_CODE_BYTES = 5 * 1024 * 1024


class Header(Table, frozen=True):
    version: int
    kind: Kind = "lesson"
    created: str = ""
    cites: dict[str, str] = {}
    """`path` or `path:Name`, with digests of the code as it was."""


class Entry(msgspec.Struct):
    """A memory, a decision record (`record`) or an archived task (`task`)."""

    id: str
    path: str
    kind: str
    title: str
    body: str = ""
    created: str = ""
    cites: dict[str, str] = {}
    stale: list[str] = []
    """The citations whose code has changed since."""

    @property
    def text(self) -> str:
        return f"{self.title}\n\n{self.body}".strip()

    def line(self, width: int = 300) -> str:
        body = shortened(" ".join(self.body.split()), width)
        about = f"STALE, changed since: {', '.join(self.stale)}; " if self.stale else ""
        text = f"{self.title}: {body}" if body else self.title
        return f"- [{self.kind}] {text} ({about}{self.path})"


def split_title(text: str) -> tuple[str, str]:
    """The first line, less any heading mark, and the rest. A long first line is cut at a sentence's end."""
    first, _, rest = text.strip().partition("\n")
    first = re.sub(r"^#+\s+", "", first).strip()
    if len(first) > _TITLE_WIDTH and (end := re.search(r"[.!?] |。", first[20:])):
        first, rest = first[: 20 + end.end()].strip(), f"{first[20 + end.end() :]}\n{rest}"
    return first, rest.strip()


def parse(text: str, path: str) -> Entry:
    found = re.match(r"(?s)(\s*)\+\+\+[ \t]*(\n.*?)\n\+\+\+[ \t]*(?:\n|$)", text)
    if not found:
        raise UsageError(f"{path}:1: a memory starts with `+++`, `version = 1` and `+++`.", f"Edit {path}.")
    header = parse_toml(found[1] + found[2], Header, path, FORMAT_VERSION)
    title, body = split_title(text[found.end() :])
    name = path.rpartition("/")[2].removesuffix(".md")
    return Entry(name, path, header.kind, title, body, header.created, header.cites)


def render(entry: Entry) -> str:
    cites = [f"{_quoted(cite)} = {_quoted(digests)}" for cite, digests in entry.cites.items()]
    header = [f"version = {FORMAT_VERSION}", f'kind = "{entry.kind}"', f"created = {_quoted(entry.created)}"]
    if cites:
        header += ["", "[cites]", *cites]
    return "\n".join(["+++", *header, "+++", f"# {entry.text}", ""])


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()


def typed_citation(repo: Repo, typed: str) -> str:
    """A citation typed in any folder, as `path` or `path:name` from the repository's root."""
    path, name = split_place(typed)
    if not name and not os.path.exists(typed):
        path, _, name = typed.partition(":")
    return f"{typed_paths.relative(repo, path)}:{name}".removesuffix(":")


def citation(repo: Repo, cite: str) -> tuple[str, str] | None:
    """`path`, `path:Name` or `path:line` in its stored form, with its digests. None for no such code."""
    path, _, name = cite.replace("::", ":").partition(":")
    real = typed_paths.inside(repo, path)
    if not real or not os.path.isfile(real):
        return (path.rstrip("/"), _FOLDER) if real and os.path.isdir(real) and not name else None
    code = _read_code(real)
    if not name:
        return path, citations.digest(code)
    parts = citations.parts(path, code)
    if name.isdecimal():
        labels = [label for label, part in parts.items() if part.line <= int(name) <= part.end][-1:]
        if not labels:
            return path, citations.digest(code)
    else:
        labels = citations.labels_for(name, parts)
    return (f"{path}:{labels[0]}", f"{citations.digest(code)} {parts[labels[0]].body}") if labels else None


def mark_stale(repo: Repo, entries: Iterable[Entry]) -> Iterator[Entry]:
    known: dict[tuple[str, str], bool] = {}
    for entry in entries:
        for cite in entry.cites.items() if entry.kind in KINDS else ():
            if cite not in known:
                known[cite] = _has_changed(repo, *cite)
            if known[cite]:
                entry.stale.append(cite[0])
        yield entry


def _has_changed(repo: Repo, cite: str, digests: str) -> bool:
    """The file's digest comes first, so that a file which is as it was needs no parse."""
    path = cite.partition(":")[0]
    whole = citation(repo, path)
    if not whole or not digests or whole[1] == digests.partition(" ")[0]:
        return not whole
    now = citation(repo, cite) if cite != path else None
    return not now or now[1].partition(" ")[2] != digests.partition(" ")[2]


def _read_code(file: str) -> bytes:
    with open(file, "rb") as opened:
        return opened.read(_MAX_CODE_BYTES)
