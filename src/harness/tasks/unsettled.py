"""With no task, commits that a turn made and that did not pass stay the agent's work in the next turn."""

from contextlib import suppress

from harness import cache
from harness.git import history
from harness.git.repo import Repo
from harness.tasks import activity, authorship


def base_of_turn(repo: Repo, prompted_at: str) -> str:
    """An agent answers for what it has committed, and not for the rest of the person's branch."""
    return history.before_commits(repo, _oldest(repo, prompted_at))


def leave_unsettled(repo: Repo) -> None:
    if turn := authorship.open_turn(repo):
        bases = dict.fromkeys([turn.detail, activity.head(repo)], _oldest(repo, turn.detail))
        with suppress(OSError):
            cache.store(repo, "turns", "unsettled", bases)


def _oldest(repo: Repo, head: str) -> str:
    return (cache.load(repo, "turns", "unsettled", dict[str, str]) or {}).get(head, head)
