"""Does the harness really work here? Each check looks at the thing itself and names its remedy."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness import config, globs, hosts
from harness.errors import HarnessError
from harness.git import checkouts, refs
from harness.git.repo import Repo
from harness.lab.gate import gates_of
from harness.lab.lab import Announce
from harness.locate import BRANCH_PREFIX, CONFIG
from harness.setup import adopt, advice, changes, commit, layout
from harness.setup.additions.marked import up_to_block
from harness.setup.adopt import Adoption
from harness.setup.config_file import as_toml
from harness.setup.doctor import gates, hooks
from harness.setup.doctor.remedies import FIX, Diagnosis, Remedies
from harness.setup.exact_text import encoded, peek
from harness.tasks import cleanup, landing, lookup
from harness.wording import some

_BLOCK_BYTES = 1024
_CODEX_INSTRUCTION_BYTES = 32 * 1024


def checks(repo: Repo, *, run_gates: bool, announce: Announce) -> Iterator[Diagnosis]:
    try:
        config.in_work_tree(repo)
        adoption = adopt.plan(repo)
    except HarnessError as error:
        yield Diagnosis("config", "fail", error.reason, error.fix)
        return
    yield _config(repo, adoption.config)
    remedies = Remedies(repo, adoption)
    yield from _source(adoption, remedies)
    yield hooks.program(repo)
    yield from _files(repo, adoption)
    for host in hosts.NAMES:
        yield from hooks.host_state(repo, host, adoption)
    yield from hooks.last_fault(repo)
    yield from _leftovers(repo)
    yield _context(repo, adoption)
    yield from gates.tried(repo, adoption, remedies, run_gates, announce)
    if companions := advice.companions(repo.path):
        yield Diagnosis("companions", "note", f"Also present: {', '.join(companions)}.")
    for line in advice.language_servers(adoption):
        yield Diagnosis("language server", "note", line)


def repair(repo: Repo) -> list[str]:
    """Does what needs no decision, and says what that was."""
    repo.require_writable(FIX)
    site, planned = layout.project_site(repo), adopt.plan(repo).changes
    changes.apply(site, planned)
    restored = [f"{change.action} {site.name(change.path)}" for change in planned if change.differs]
    return restored + _clear_leftovers(repo)


def _config(repo: Repo, settings: config.Config) -> Diagnosis:
    target = settings.target
    copies = (f"refs/heads/{target}", f"refs/remotes/{settings.team.remote}/{target}")
    ref = next(filter(repo.commit_id, copies), None)
    if not ref and not repo.branch:  # as in CI's shallow checkout
        return Diagnosis(
            "config", "note", f"It is valid. `{target}` is not fetched, so its copy was not read."
        )
    if not ref and repo.branch != target:
        fix = f"In {CONFIG}, set:\ntarget = {as_toml(refs.default_branch(repo))}"
        return Diagnosis("config", "fail", f"The target branch `{target}` does not exist.", fix)
    if not ref or repo.read(ref, CONFIG) is None:
        return Diagnosis(
            "config", "warn", f"It is not committed on {target}, so no task can start.", commit.COMMAND
        )
    return Diagnosis("config", "ok", f"It is valid, and committed on {target}.")


def _source(adoption: Adoption, remedies: Remedies) -> Iterator[Diagnosis]:
    listed = {"source": adoption.config.source}
    listed |= {f"gates.{gate.name}.paths": gate.paths for gate in gates_of(adoption.config)}
    for key, patterns in listed.items():
        for pattern in patterns:
            if not pattern.startswith("!") and not _matches_any(pattern, adoption.survey.paths):
                fix = remedies.source() if key == "source" else f"Take it out of `{key}` in {CONFIG}."
                yield Diagnosis(key, "warn", f"`{pattern}` matches no file.", fix)


def _matches_any(pattern: str, paths: list[str]) -> bool:
    """A match holds all of the pattern's plain text, which rules out most paths at little cost."""
    for text in re.split(r"[*?/]|[\[{].*[\]}]", pattern):
        paths = [path for path in paths if text in path] if text else paths
    return any(globs.matches(pattern, path) for path in paths)


def _files(repo: Repo, adoption: Adoption) -> Iterator[Diagnosis]:
    site = layout.project_site(repo)
    for line in advice.unreadable_settings(site, adoption.hosts):
        yield Diagnosis("files", "warn", line, "Take the comments, trailing commas and BOM out of it.")
    # One cause can keep out many files, such as all the skills.
    for reason, how in {change.reason: change.left_alone for change in adoption.changes}.items():
        if how == "skipped":
            yield Diagnosis("files", "fail", reason, f"Repair it, then: {FIX}")
        elif how == "kept":
            yield Diagnosis(
                "files", "note", f"{reason}, so updates leave it alone.", "harness update --force"
            )
    if stale := [site.name(change.path) for change in adoption.changes if change.differs]:
        yield Diagnosis("files", "warn", f"Missing or out of date: {some(stale, 4)}.", FIX)


def _context(repo: Repo, adoption: Adoption) -> Diagnosis:
    text = peek(repo.path / layout.INSTRUCTIONS)
    whole, before, block = (len(encoded(part)) for part in (text, *up_to_block(text)))
    if "codex" in adoption.hosts and peek(repo.path / "AGENTS.override.md").strip():
        detail = "Codex reads AGENTS.override.md instead of AGENTS.md."
        return Diagnosis("context", "warn", detail, "Merge it into AGENTS.md.")
    if "codex" in adoption.hosts and before + block > _CODEX_INSTRUCTION_BYTES:
        detail = "Codex cuts AGENTS.md at 32 KiB, before the harness's block."
        return Diagnosis("context", "warn", detail, "Move the block up.")
    detail = f"Each session reads {whole:,} bytes of AGENTS.md; the harness's block is {block:,}."
    if block > _BLOCK_BYTES:
        return Diagnosis("context", "warn", detail, "Move your own text out of the block.")
    return Diagnosis("context", "ok", detail)


def _leftovers(repo: Repo) -> Iterator[Diagnosis]:
    if landing.journal(repo).exists():
        yield Diagnosis("finish", "fail", "A finish was interrupted, or is running now.", FIX)
        return
    folders = repo.worktrees()
    if any(branch.startswith(BRANCH_PREFIX) for branch in folders):
        for task in lookup.ended_tasks(repo):
            if task.branch in folders and task.state == "completed":
                detail = f"Task {task.id} has landed, but is still checked out in {folders[task.branch]}."
                yield Diagnosis("worktrees", "warn", detail, f"harness finish {task.id}")
    for folder in checkouts.vanished_worktrees(repo, BRANCH_PREFIX).values():
        yield Diagnosis("worktrees", "warn", f"{folder} is gone, but git still holds its branch.", FIX)


def _clear_leftovers(repo: Repo) -> list[str]:
    done = landing.settle(repo, lambda _: None)
    repo = repo if repo.path.exists() else Repo.at(repo.main_root)
    for branch, folder in checkouts.vanished_worktrees(repo, BRANCH_PREFIX).items():
        done += cleanup.remove_worktree(repo, Path(folder), branch.removeprefix(BRANCH_PREFIX))[1]
        done.append(f"forgot the missing worktree {folder}")
    return done
