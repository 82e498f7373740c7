"""Ignored files are neither tested nor landed, even if the work stops git from ignoring them."""

from collections.abc import Iterator
from datetime import datetime

from harness import globs
from harness.done.finding import Finding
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
    outcome, env_files = Outcome(findings=list(_published(work))), listing.unignored_env_files(work.repo)
    unignored = listing.ignored_at_start(work.repo, listing.untracked(work.repo)) if work.task else []
    if unignored:
        outcome.notices.append(
            f"Git no longer ignores {some(unignored)}, as it did when the task began, so it is left out. "
            "If it belongs to the work, name it in the scope, and then: git add PATH"
        )
    if env_files:
        outcome.notices.append(
            f"{some(env_files)} may hold secrets, so it is left out of the work. List it in .gitignore. "
            "If it belongs to the work: git add PATH"
        )
    if paths := sorted(set(_new_in_scope(work)).difference(env_files, unignored)):
        outcome.notices.append(
            f"Git ignores {some(paths, 10)}, which is new and in the scope, so it is not tested and will not "
            "land. If it belongs to the work: git add --force PATH"
        )
    return outcome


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
        yield Finding(
            id="ignored",
            guard="contract-scope",
            reason=f"Git ignored {some(paths)} when the task began, so it may be private, and the change "
            "adds it. If it belongs to the work, ask for it with `harness amend --scope PATH`.",
            fix=f"git rm --cached --quiet -- {' '.join(map(globs.shell_word, paths[:_NAMED]))}",
            failure_class="scope",
            actor="agent",
        )
