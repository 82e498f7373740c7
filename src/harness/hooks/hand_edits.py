"""On a prompt: record what the person has edited, before the agent can write over it, and tell the agent."""

from harness import files
from harness.git import spawn
from harness.hooks.policy import read_cache
from harness.locate import Checkout
from harness.tasks import activity
from harness.tasks.sessions import Session


def news(session: Session, checkout: Checkout, task: str, status: spawn.Query) -> str:
    last_look = files.stamp(activity.seen_file(checkout, task))
    if not last_look or activity.may_have_changed(checkout, status, last_look[0]):
        _look(checkout)
    recorded = (read_cache(checkout, f"{activity.SEEN}/{task}") or {"edits": {}})["edits"]
    newest = {path: edits[-1] for path, edits in recorded.items() if edits and edits[-1]["is_certain"]}
    untold = [path for path, edit in newest.items() if session.first_time(f"edit {edit['change']}")]
    if not untold:
        return ""
    from harness.wording import some

    return f"harness: the person has edited {some(untold, 10)}. Do not undo that."


def _look(checkout: Checkout) -> None:
    from contextlib import suppress

    from harness.errors import HarnessError
    from harness.git.repo import Repo
    from harness.tasks import lookup, standing

    repo = Repo(checkout.root, checkout.git_dir)
    with suppress(HarnessError):  # the next command names what is wrong
        standing.of(repo, lookup.current(repo), trees_needed=False)
