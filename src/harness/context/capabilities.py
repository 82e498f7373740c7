"""Adding a capability to the config, and finding what is wrong with its paths, contract or checks."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import tomlkit

from harness import config, files, printed, steps, typed_paths
from harness.config import Config
from harness.context import contracts, memory_file
from harness.context.contracts import CONTRACT_BYTES
from harness.done.finding import Finding
from harness.errors import UsageError, did_you_mean
from harness.git import listing
from harness.git.repo import Repo
from harness.graph import citations
from harness.graph.languages import language_of
from harness.graph.paths import covered
from harness.lab import included, logs
from harness.locate import CONFIG

_SKELETON = """\
<!-- In about 1 KB: what callers may rely on, what must never happen here, and what this may depend on.
     Leave out what the code already says. Comments like this one are not shown to an agent. -->
"""


def add(
    repo: Repo, name: str, paths: Sequence[str], checks: Sequence[str], contract: str, promises: Sequence[str]
) -> str:
    """Add a table to the config, and start the contract unless it exists. Gives the contract's path."""
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise UsageError(
            f"`{name}` cannot name a capability.", "Use at most 64 letters, digits, `-` and `_`."
        )
    if name in config.in_work_tree(repo).capabilities:
        raise UsageError(f"There is already a capability `{name}`.", f"Edit {CONFIG}.")
    if not all(text.strip() for text in (*paths, *checks, *promises)):
        raise UsageError("A --path, --check or --promise is empty.", "Fill it in, or leave it out.")
    contract = typed_paths.relative(repo, contract or str(repo.path / f"docs/capabilities/{name}.md"))
    file = repo.path / contract
    if file.is_dir():
        raise UsageError(f"{contract or '.'} is a folder.", "Give --contract the name of a Markdown file.")
    if promises and file.exists():
        raise UsageError(f"{contract} exists, and `--promise` would replace it.", "Leave `--promise` out.")
    table = {"paths": [_pattern(repo, each) for each in paths], "contract": contract}
    if checks:
        table["checks"] = list(checks)
    old = files.read_text(repo.path / CONFIG).removesuffix("\n")
    new = f"{old}\n\n" + tomlkit.dumps({"capabilities": {name: table}}).encode(errors="replace").decode()
    config.parse(new)
    if not file.exists():
        files.write(file, f"# {name}\n\n" + ("".join(f"- {line}\n" for line in promises) or _SKELETON))
    files.rewrite(repo.path / CONFIG, new)
    return contract


def _pattern(repo: Repo, typed: str) -> str:
    """A pattern as the config wants it: from the root, with slashes, and with no `.` in it."""
    path = typed_paths.pattern(repo, typed).removeprefix("!")
    names = [name for name in re.split(r"[/\\]", path) if name not in ("", ".")]
    if ".." in names:
        raise UsageError(f"`{typed}` leads out of the repository.", "Give a pattern from its root.")
    return ("!" if typed.startswith("!") else "") + ("/".join(names) or "**")


class Problem(NamedTuple):
    capability: str
    what: str
    fix: str
    detail: str = ""


def findings(
    repo: Repo, settings: Config, names: Sequence[str], announce: Callable[[str], None]
) -> list[Finding]:
    """Runs the checks in the work tree, and announces each first."""
    if unknown := [name for name in names if name not in settings.capabilities]:
        advice = did_you_mean(unknown[0], list(settings.capabilities))
        raise UsageError(
            f"There is no capability `{unknown[0]}`. {advice}".strip(), "harness capability list"
        )
    return [
        Finding(
            id=f"capability:{each.capability}",
            guard="capability",
            reason=f"{each.capability}: {each.what}.",
            fix=each.fix,
            failure_class="check",
            actor="agent",
            detail=each.detail,
        )
        for each in (*problems(repo, settings, names), *_failed_checks(repo, settings, names, announce))
    ]


def problems(repo: Repo, settings: Config, names: Sequence[str]) -> Iterator[Problem]:
    """The problems that show without running anything."""
    present = sorted(listing.tracked_and_untracked(repo))
    for name in names:
        each = settings.capabilities[name]
        for pattern in each.paths:
            if not covered(present, [pattern.removeprefix("!")]):
                yield Problem(name, f"no file matches `{pattern}`", f"Edit {CONFIG}.")
        for fault in _contract_faults(repo, each.contract, present) if each.contract else ():
            yield Problem(name, f"its contract {fault}", f"Edit {each.contract}.")


def _contract_faults(repo: Repo, file: str, present: list[str]) -> Iterator[str]:
    promise = contracts.promise(repo, file)
    if promise is None:
        yield "is missing or not UTF-8 text in the repository"
        return
    if not promise:
        yield "is still empty"
    if (size := len(promise.encode())) > CONTRACT_BYTES:
        yield f"has {size:,} bytes, and an agent is shown {CONTRACT_BYTES:,}"
    for path, name in dict.fromkeys(citations.references(promise)):
        if "/" in path and language_of(path):
            ending = "/" + path.lstrip("./")
            meant = [each for each in present if f"/{each}".endswith(ending)]
            if not any(memory_file.citation(repo, f"{each}:{name}") for each in meant):
                yield f"cites `{f'{path}:{name}'.rstrip(':')}`, which is gone"


def _failed_checks(
    repo: Repo, settings: Config, names: Sequence[str], announce: Callable[[str], None]
) -> Iterator[Problem]:
    for name in names:
        for line in settings.capabilities[name].checks:
            announce(f"{name}: {line}")
            if failure := _failure(repo, line, settings.limits.gate_seconds):
                yield Problem(name, failure[0], f"Make `{line}` pass.", failure[1])


def _failure(repo: Repo, line: str, seconds: float) -> tuple[str, str] | None:
    """Run a check. If it fails, gives how it ended and the failing part of its output."""
    log = logs.path(repo, "capability")
    included.mask_values(repo)
    with tempfile.TemporaryDirectory() as scratch:
        ended = logs.run(steps.instrumented(line, Path(scratch)), repo.path, log, seconds)
        failed = steps.failed(Path(scratch))
    if ended.ok and not failed:
        return None
    how = f"failed at `{failed[0][0]}`" if ended.ok else printed.ending(ended)
    return f"`{line}` {how}", printed.Printed(log).failing_part()
