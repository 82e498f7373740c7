"""Does the harness really hold here? Each check looks at the thing itself and names its remedy."""

import re
from collections.abc import Iterator

from harness import config, globs, hosts
from harness.errors import HarnessError
from harness.git import Repo
from harness.locate import BRANCH_PREFIX, CONFIG
from harness.setup import adopt, advice, changes, layout, pieces
from harness.setup.adopt import Adoption
from harness.setup.doctor import gates, hooks
from harness.setup.doctor.check import EDIT, FIX, Check
from harness.tasks import landing, lookup

_NAMED = 4
_BLOCK_BYTES = 1024
_CODEX_INSTRUCTION_BYTES = 32 * 1024


def checks(repo: Repo, *, run_gates: bool) -> Iterator[Check]:
    try:
        config.in_work_tree(repo)
        adoption = adopt.plan(repo)
    except HarnessError as error:
        yield Check("config", "fail", error.reason, error.fix)
        return
    yield from _config(repo, adoption)
    yield hooks.program(repo)
    yield from _files(repo, adoption)
    for host in hosts.NAMES:
        yield from hooks.host_state(repo, host, adoption)
    yield from hooks.last_fault(repo)
    yield from _leftovers(repo)
    yield _context(repo, adoption)
    yield from gates.tried(repo, adoption, run_gates)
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
        yield Check("config", "fail", f"The target branch `{target}` does not exist.", EDIT)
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
            yield Check("source", "warn", f"`{pattern}` matches no file.", EDIT)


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
    if stale := [site.name(change.path) for change in adoption.changes if change.before != change.after]:
        more = f" and {len(stale) - _NAMED} more" if len(stale) > _NAMED else ""
        yield Check("files", "warn", f"Missing or out of date: {', '.join(stale[:_NAMED])}{more}.", FIX)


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
    text = changes.peek(repo.path / layout.INSTRUCTIONS)
    whole, before, block = (len(changes.encoded(part)) for part in (text, *pieces.around_block(text)))
    if "codex" in adoption.hosts and changes.peek(repo.path / "AGENTS.override.md").strip():
        return Check(
            "context",
            "warn",
            "Codex reads AGENTS.override.md instead of AGENTS.md.",
            "Merge it into AGENTS.md.",
        )
    if "codex" in adoption.hosts and before + block > _CODEX_INSTRUCTION_BYTES:
        return Check(
            "context",
            "warn",
            "Codex cuts AGENTS.md at 32 KiB, before the harness's block.",
            "Move the block up.",
        )
    detail = f"Each session reads {whole:,} bytes of AGENTS.md; the harness's block is {block:,}."
    if block > _BLOCK_BYTES:
        return Check("context", "warn", detail, "Move your own text out of the block.")
    return Check("context", "ok", detail)
