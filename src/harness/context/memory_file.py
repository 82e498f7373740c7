"""A memory as a file: Markdown under a short TOML header that says what kind it is and what it cites."""

import re
from typing import Literal, get_args

import msgspec

from harness.config.parsing import Table, parse_toml
from harness.errors import UsageError
from harness.wording import shortened

FORMAT_VERSION = 1
MAX_BYTES = 64 * 1024
Kind = Literal["decision", "bug", "convention", "discarded", "routing", "lesson"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_TITLE_WIDTH = 120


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
        return f"- [{self.kind}] {self.title}{': ' * bool(body)}{body} ({about}{self.path})"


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
    return "\n".join(["+++", *header, *["", "[cites]"] * bool(cites), *cites, "+++", f"# {entry.text}", ""])


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()
