"""Ignored files are neither tested nor landed, even if the work stops git from ignoring them."""

from collections.abc import Iterator
from datetime import datetime

from harness import globs
from harness.done.finding import Finding, for_agent
from harness.done.outcome import Outcome
from harness.done.records import Start
from harness.done.work import Work
from harness.ecosystems import registry
from harness.git import listing
from harness.lab import installing
from harness.wording import some

# A file's time comes from a coarser clock than a record's.
_SLACK_NS = 20_000_000
_NAMED = 50


def check(work: Work) -> Outcome:
    earlier = listing.ignored_at_start(work.repo, listing.untracked(work.repo)) if work.task else []
    env_files = [path for path in listing.unignored_env_files(work.repo) if path not in earlier]
    outcome = Outcome(findings=list(_published(work)))
    if unignored := [path for path in earlier if not listing.is_env_file(path)]:
        outcome.notices.append(
            f"Git no longer ignores {some(unignored)}, as it did when the task began, so it is left out. "
            "If it belongs to the work, name it in the scope, and then: git add PATH"
        )
    for paths, first in (
        ([path for path in earlier if path not in unignored], ", name it in the scope, and then"),
        (env_files, ""),
    ):
        if paths:
            outcome.notices.append(
                f"{some(paths)} may hold secrets, so it is left out of the work. List it in .gitignore. "
                f"If it belongs to the work{first}: git add PATH"
            )
    outcome.findings += _meant_to_land(work, env_files)
    if paths := sorted(set(_new_in_scope(work)).difference(env_files, earlier)):
        outcome.notices.append(
            f"Git ignores {some(paths, 10)}, which is new and in the scope, so it is not tested and will not "
            "land. If it belongs to the work: git add --force PATH"
        )
    return outcome


def _meant_to_land(work: Work, env_files: list[str]) -> Iterator[Finding]:
    """A task whose scope names a new env file must not land without it on a mere notice."""
    named = [each for each in (work.contract.scope if work.contract else ()) if listing.is_env_file(each)]
    shared = (path for path in env_files if not f"/{path}".endswith(("/.env", ".local")))
    if paths := [path for path in shared if globs.covers(named, path)]:
        reason = (
            f"The scope names {some(paths)}, but an env file lands only once git tracks it. "
            "If it is to stay private, list it in .gitignore instead."
        )
        fix = f"git add -- {' '.join(map(globs.shell_word, paths[:_NAMED]))}"
        yield for_agent("env-file", "contract-scope", "scope", reason, fix)


def _new_in_scope(work: Work) -> list[str]:
    starts = [record for record in work.records if isinstance(record, Start)]
    if not (work.contract and starts):
        return []
    began = datetime.fromisoformat(starts[0].at).timestamp() * 10**9 - _SLACK_NS
    scope, made = work.contract.scope, installing.made_by_setup(work.repo)
    return [
        entry
        for entry in listing.ignored(work.repo)
        if not entry.startswith(".harness/") and not registry.is_by_product(entry)
        if any(
            version[0] >= began and made.get(path) != version and globs.covers(scope, path)
            for path, version in installing.versions(work.repo.path, entry)
        )
    ]


def _published(work: Work) -> Iterator[Finding]:
    """After an edit of `.gitignore`, `git add --all` takes them too. A scope that names one has meant it."""
    scope = work.contract.scope if work.contract else ()
    added = listing.ignored_at_start(work.repo, [file.path for file in work.change.files if not file.old])
    named = [each for each in scope if listing.ignored_at_start(work.repo, [each, f"{each}/"])]
    if paths := [path for path in added if not globs.covers(named, path)]:
        state = "untracked" if any(map(listing.is_env_file, paths)) else "ignored"
        yield Finding(
            id="ignored",
            guard="contract-scope",
            reason=f"{some(paths)} was {state} when the task began, so it may be private, and the change "
            "adds it. If it belongs to the work, ask for it with `harness amend --scope PATH`.",
            fix=f"git rm --cached --quiet -- {' '.join(map(globs.shell_word, paths[:_NAMED]))}",
            failure_class="scope",
            actor="agent",
        )
