"""Capabilities as people and agents use them: their contracts, adding one, and what is wrong with one."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness import config, files
from harness.config import Config
from harness.context import cited_code, repo_paths
from harness.errors import UsageError
from harness.git import Repo
from harness.globs import covers
from harness.graph import citations
from harness.graph.languages import language_of
from harness.locate import CONFIG
from harness.redaction import redact

CONTRACT_BYTES = 1536
_SKELETON = """\
<!-- In about 1 KB: what callers may rely on, what must never happen here, and what this may depend on.
     Leave out what the code already says. Comments like this one are not shown to an agent. -->
"""


class Contract(NamedTuple):
    name: str
    paths: tuple[str, ...]
    file: str
    """Empty when it has none."""
    text: str
    """Ready to show to an agent."""


def contracts(repo: Repo, settings: Config) -> list[Contract]:
    """Each capability that has something to tell."""
    found = []
    for name, each in settings.capabilities.items():
        promise = _promise(repo, each.contract).encode()
        text = promise[:CONTRACT_BYTES].decode(errors="ignore") + "..." * (len(promise) > CONTRACT_BYTES)
        checks = [f"A change here must pass `{check}`." for check in each.checks]
        if lines := [text] * bool(text) + checks:
            heading = f"Capability `{name}`" + f" ({each.contract})" * bool(text) + ":"
            found.append(Contract(name, each.paths, each.contract, redact("\n".join([heading, *lines]))))
    return found


def _written(repo: Repo, file: str) -> str | None:
    try:
        return files.read_text(real) if (real := repo_paths.inside(repo, file)) else None
    except (OSError, UsageError):  # `harness capability check` reports it
        return None


def _promise(repo: Repo, file: str) -> str:
    return re.sub(r"(?s)<!--.*?(?:-->|\Z)|\A\s*# [^\n]*", "", _written(repo, file) or "").strip()


def problems(repo: Repo, settings: Config, names: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """A capability's name, what is wrong with it, and the file to edit."""
    present = repo.fields("ls-files", "-zco", "--exclude-standard")
    for name in names:
        each = settings.capabilities[name]
        for pattern in each.paths:
            if not any(covers([pattern.removeprefix("!")], path) for path in present):
                yield name, f"no file matches `{pattern}`", CONFIG
        promise = _promise(repo, each.contract)
        if each.contract and not promise:
            state = (
                "is missing or not UTF-8 text in the repository"
                if _written(repo, each.contract) is None
                else "is still empty"
            )
            yield name, f"its contract {state}", each.contract
        if (size := len(promise.encode())) > CONTRACT_BYTES:
            yield (
                name,
                f"its contract has {size:,} bytes, and an agent is shown {CONTRACT_BYTES:,}",
                each.contract,
            )
        for path, part in dict.fromkeys(citations.references(promise)):
            whole = [file for file in present if f"/{file}".endswith("/" + path.lstrip("./"))]
            if (
                "/" in path
                and language_of(path)
                and not any(cited_code.take(repo, f"{f}:{part}") for f in whole)
            ):
                yield (
                    name,
                    f"its contract cites `{f'{path}:{part}'.rstrip(':')}`, which is gone",
                    each.contract,
                )


def _pattern(typed: str) -> str:
    mark, path = "!" * typed.startswith("!"), typed.removeprefix("!")
    names = [name for name in path.split("/") if name not in ("", ".")]
    if ".." in names:
        raise UsageError(f"`{typed}` leads out of the repository.", "Give a pattern from its root.")
    return mark + ("/".join(names) or "**")


def add(
    repo: Repo, name: str, paths: Sequence[str], checks: Sequence[str], contract: str, promises: Sequence[str]
) -> str:
    """Add a table to the config, and start the contract unless it exists. Gives the contract's path."""
    import tomlkit

    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise UsageError(f"`{name}` cannot name a capability: use letters, digits, `-` and `_`.")
    if name in config.in_work_tree(repo).capabilities:
        raise UsageError(f"There is already a capability `{name}`.", f"Edit {CONFIG}.")
    contract = repo_paths.relative(repo, contract or str(repo.path / f"docs/capabilities/{name}.md"))
    if promises and (repo.path / contract).exists():
        raise UsageError(f"{contract} exists, and `--promise` would replace it.", "Leave `--promise` out.")
    table = {"paths": [_pattern(each) for each in paths], "contract": contract} | (
        {"checks": list(checks)} if checks else {}
    )
    old = files.read_text(repo.path / CONFIG).removesuffix("\n")
    new = f"{old}\n\n" + tomlkit.dumps({"capabilities": {name: table}}).encode(errors="replace").decode()
    config.parse(new)
    if not (repo.path / contract).exists():
        body = "".join(f"- {promise}\n" for promise in promises) or _SKELETON
        files.write(repo.path / contract, f"# {name}\n\n{body}")
    files.rewrite(repo.path / CONFIG, new)
    return contract
