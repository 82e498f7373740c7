"""Does the harness really hold here? Each check looks at the thing itself and names its remedy."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from harness import config, globs, hosts, process, trees
from harness.errors import HarnessError
from harness.gates.examine import examine
from harness.gates.layout import is_replayed
from harness.gates.trial import Result, Trial
from harness.git import Repo
from harness.locate import BRANCH_PREFIX, CONFIG
from harness.setup import adopt, advice, changes, layout, trust
from harness.setup.adopt import Adoption
from harness.tasks import landing, lookup

FIX = "harness doctor --fix"
_EDIT = f"Edit {CONFIG}."
_INSTALL = f"Install what is missing, or edit {CONFIG}. Then: harness doctor"
_CANNOT_START = (
    r"(?m)not found$|is not recognized as|No module named \w+$|[Mm]issing script|No rule to make target"
)
_BLOCK_BYTES = 1024
_CODEX_INSTRUCTION_BYTES = 32 * 1024
_HOOK_SECONDS = 20


class Check(msgspec.Struct, frozen=True):
    name: str
    status: Literal["ok", "note", "warn", "fail"]
    """A note is advice, or a fact of this machine, and never changes the exit code."""
    detail: str
    fix: str = ""


class _Fault(msgspec.Struct):
    timestamp: datetime
    reason: str


def checks(repo: Repo, *, run_gates: bool) -> Iterator[Check]:
    try:
        config.in_work_tree(repo)
        adoption = adopt.plan(repo)
    except HarnessError as error:
        yield Check("config", "fail", error.reason, error.fix)
        return
    yield from _config(repo, adoption)
    yield _program(repo)
    yield from _files(repo, adoption)
    for host in hosts.NAMES:
        yield from _host(repo, host, adoption)
    yield from _faults(repo)
    yield from _leftovers(repo)
    yield _context(repo, adoption)
    yield from _gates(repo, adoption, run_gates)
    yield Check("companions", "note", f"Also present: {', '.join(advice.companions(repo.path)) or 'none'}.")
    for line in advice.language_servers(adoption.survey.paths) if "claude" in adoption.hosts else ():
        yield Check("language server", "note", line)


def repair(repo: Repo) -> list[str]:
    """Does what needs no decision, and says what that was."""
    repo.require_writable(FIX)
    site, planned = layout.project_site(repo), adopt.plan(repo).changes
    changes.apply(site, planned)
    done = [
        f"{change.action} {site.name(change.path)}" for change in planned if change.before != change.after
    ]
    if landing.journal(repo).exists():
        with landing.turn(repo, lambda _: None):
            recovered = landing.recover(repo)
        done += recovered[1] if recovered else ["Undid an interrupted finish."]
        repo = repo if repo.path.exists() else Repo.at(repo.main_root)
    for folder in _vanished_worktrees(repo):
        repo.git("worktree", "remove", "--force", folder)
        done.append(f"forgot the missing worktree {folder}")
    return done


def _config(repo: Repo, adoption: Adoption) -> Iterator[Check]:
    target = adoption.config.target
    refs = [ref for ref in (f"refs/heads/{target}", f"refs/remotes/origin/{target}") if repo.commit_id(ref)]
    if not refs and repo.branch not in (target, ""):
        yield Check("config", "fail", f"The target branch `{target}` does not exist.", _EDIT)
    elif not refs and not repo.branch:  # as in CI's shallow checkout
        yield Check("config", "note", f"It is valid. `{target}` is not fetched, so its copy was not read.")
    elif not refs or repo.read(refs[0], CONFIG) is None:
        yield Check(
            "config",
            "warn",
            f"It is not committed on {target}, so no task can start.",
            "harness init --commit",
        )
    else:
        yield Check("config", "ok", f"It is valid, and committed on {target}.")
    for pattern in adoption.config.source:
        if pattern[0] != "!" and not any(globs.matches(pattern, path) for path in adoption.survey.paths):
            yield Check("source", "warn", f"`{pattern}` matches no file.", _EDIT)


def _program(repo: Repo) -> Check:
    install = "Install the harness as a tool (`uv tool install` with its git URL), then: uv tool update-shell"
    if not (program := shutil.which("harness-hook")):
        return Check("program", "fail", "harness-hook is not on PATH, so hosts go on unguarded.", install)
    with tempfile.TemporaryDirectory() as scratch:
        event, output = Path(scratch, "event"), Path(scratch, "output")
        event.write_text("{}")
        try:
            ended = process.run([program, "claude"], repo.path, output, seconds=_HOOK_SECONDS, stdin=event)
        except HarnessError as error:
            return Check("program", "fail", error.reason, install)
        last_line = output.read_text(errors="replace").strip().rpartition("\n")[2]
    if not ended.ok:
        return Check("program", "fail", f"{program} fails, so hosts go on unguarded: {last_line}", install)
    return Check("program", "ok", f"{program} runs.")


def _files(repo: Repo, adoption: Adoption) -> Iterator[Check]:
    site = layout.project_site(repo)
    for line in advice.unreadable_settings(site, adoption.hosts):
        yield Check("files", "warn", line, "Take those out of the file.")
    for change in adoption.changes:
        name = site.name(change.path)
        if change.outcome == "skipped":
            yield Check("files", "fail", change.reason, f"Repair {name}, then: {FIX}")
        elif change.outcome == "kept":
            yield Check(
                "files",
                "note",
                f"{name} holds your edits, so updates leave it alone.",
                "harness update --force",
            )
        elif change.before != change.after:
            yield Check("files", "warn", f"{name} is {'not set up' if change.first else 'out of date'}.", FIX)


def _host(repo: Repo, name: str, adoption: Adoption) -> Iterator[Check]:
    host, site = hosts.load(name), layout.project_site(repo)
    present = bool(shutil.which(host.PROGRAM))
    sites = {"here": site, "for your user": layout.user_site()}
    where = [label for label, each in sites.items() if layout.has_hook(each, name)]
    if not where:
        if name not in adoption.hosts and (present or (repo.path / host.WIRING.project_file).exists()):
            yield Check(
                name, "note", f"{host.TITLE} is in use but has no hooks here.", f"harness init --host {name}"
            )
        return
    seen = repo.local_state / "seen" / name
    fired = time.strftime("%Y-%m-%d %H:%M", time.localtime(seen.stat().st_mtime)) if seen.exists() else ""
    firing = f"last seen firing {fired}" if fired else "never seen firing"
    configured = f"Configured {' and '.join(where)}"
    blocked = trust.obstacle(name, repo.path) if present else None
    if blocked:
        remedy = host.WIRING.trust or "Take that setting out."
        yield Check(name, "warn", f"{configured}, but {blocked}; {firing}.", remedy)
    else:
        state = (
            "trusted" if blocked == "" else "trust unknown" if present else f"{host.PROGRAM} is not on PATH"
        )
        yield Check(name, "ok" if fired and blocked == "" else "note", f"{configured}; {state}; {firing}.")


def _faults(repo: Repo) -> Iterator[Check]:
    """The last fault of a hook, unless a session has started since."""
    log = Path(repo.main_root, ".harness/logs/guards.jsonl")
    started = max((path.stat().st_mtime for path in repo.local_state.glob("seen/*")), default=0)
    lines = log.read_bytes().splitlines() if log.exists() else []
    for line in [line for line in lines if b'"event":"hook_fault"' in line][-1:]:
        with suppress(msgspec.DecodeError):
            fault = msgspec.json.decode(line, type=_Fault)
            if fault.timestamp.timestamp() >= started:
                yield Check(
                    "hooks", "warn", f"A hook failed: {fault.reason}", "Put that right, then start a session."
                )


def _leftovers(repo: Repo) -> Iterator[Check]:
    if landing.journal(repo).exists():
        yield Check("finish", "fail", "A finish was interrupted, or is running now.", FIX)
        return
    folders = repo.worktrees()
    for task in lookup.ended_tasks(repo) if any(name.startswith(BRANCH_PREFIX) for name in folders) else ():
        if task.branch in folders and task.state == "completed":
            detail = f"Task {task.id} has landed, but is still checked out in {folders[task.branch]}."
            yield Check("worktrees", "warn", detail, f"harness finish {task.id}")
    for folder in _vanished_worktrees(repo):
        yield Check("worktrees", "warn", f"{folder} is gone, but git still holds its branch.", FIX)


def _vanished_worktrees(repo: Repo) -> list[str]:
    """Of tasks only. One that is locked may be on a drive that is away, and git does not call it prunable."""
    listing = "\0".join(repo.fields("worktree", "list", "--porcelain", "-z"))
    return re.findall(
        f"worktree ([^\0]+)\0HEAD \\w+\0branch refs/heads/{BRANCH_PREFIX}[^\0]+\0prunable", listing
    )


def _context(repo: Repo, adoption: Adoption) -> Check:
    text = changes.encoded(changes.peek(repo.path / layout.INSTRUCTIONS))
    start, end = text.find(b"<!-- harness:begin"), text.find(b"<!-- harness:end")
    if "codex" in adoption.hosts and changes.peek(repo.path / "AGENTS.override.md").strip():
        return Check(
            "context",
            "warn",
            "Codex reads AGENTS.override.md instead of AGENTS.md.",
            "Merge it into AGENTS.md.",
        )
    if "codex" in adoption.hosts and end > _CODEX_INSTRUCTION_BYTES:
        return Check(
            "context",
            "warn",
            "Codex cuts AGENTS.md at 32 KiB, before the harness's block.",
            "Move the block up.",
        )
    detail = f"Each session reads {len(text):,} bytes of AGENTS.md; the harness's block is {end - start:,}."
    if end - start > _BLOCK_BYTES:
        return Check("context", "warn", detail, "Move your own text out of the block.")
    return Check("context", "ok", detail)


def _gates(repo: Repo, adoption: Adoption, run: bool) -> Iterator[Check]:
    settings = adoption.config
    if not any(map(is_replayed, settings.gates)):
        yield Check("gates", "warn", "There is no test gate, so nothing is replayed.", _EDIT)
    if missing := advice.missing_programs(settings):
        yield Check("gates", "fail", f"Not on PATH: {', '.join(missing)}.", _INSTALL)
    if not run:
        yield Check("gates", "note", "They were not run.", "harness doctor")
    elif settings.gates:
        tree = trees.snapshot(repo)
        as_it_is = trees.Change(
            repo.commit(tree, filter(None, [repo.commit_id("HEAD")]), "As it is"), tree, ()
        )
        outcome = examine(
            Trial(repo=repo, config=settings, change=as_it_is, gates=settings.gates, fresh=True)
        )
        yield from (_gate(result, adoption) for result in outcome.results)
        for finding in outcome.findings:
            if finding.guard == "setup":
                yield Check("setup", "fail", f"{finding.reason}\n{finding.detail}".strip(), _EDIT)


def _gate(result: Result, adoption: Adoption) -> Check:
    name, command = f"gate {result.name}", f"`{result.command}`"
    if result.status != "passed" and not result.tests_run and re.search(_CANNOT_START, result.detail):
        return Check(name, "fail", f"{command} cannot start in a clean export.\n{result.detail}", _INSTALL)
    if result.status != "passed":
        how = "is flaky" if result.status == "flaky" else "does not pass in a clean export"
        ours = (path.relative_to(adoption.survey.root).as_posix() for path in adoption.pieces)
        blames_us = any(path.startswith(".") and path in result.detail for path in ours)
        remedy = (
            f"It names the harness's files. {advice.skipping(adoption)}" if blames_us else f"See {result.log}"
        )
        return Check(name, "warn", f"{command} {how}.\n{result.detail}".strip(), remedy)
    if is_replayed(result.name) and not result.tests_run:
        return Check(
            name, "note", f"{command} passes but names no tests, so the replay sees only its exit code."
        )
    tests = f", {result.tests_run:,} tests" * bool(result.tests_run)
    return Check(name, "ok", f"{command} passes in a clean export ({result.seconds:.1f} s{tests}).")
