"""New files in the scope that git ignores. They work in the checkout, but are neither tested nor landed."""

from datetime import datetime

from harness import globs
from harness.done.outcome import Outcome
from harness.done.records import Start
from harness.done.work import Work
from harness.ecosystems import registry
from harness.git import listing
from harness.lab import installing
from harness.wording import some

# A file's time comes from a coarser clock than a record's.
_SLACK_NS = 20_000_000


def check(work: Work) -> Outcome:
    outcome, env_files = Outcome(), listing.unignored_env_files(work.repo)
    if env_files:
        outcome.notices.append(
            f"{some(env_files)} may hold secrets, so it is left out of the work. List it in .gitignore. "
            "If it belongs to the work: git add PATH"
        )
    if paths := [path for path in _new_in_scope(work) if path not in env_files]:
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
