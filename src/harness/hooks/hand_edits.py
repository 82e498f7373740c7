"""Telling the agent which files the person has edited since its last turn."""

from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.locate import Checkout
from harness.tasks import lookup, standing
from harness.wording import some


def news(checkout: Checkout) -> str:
    repo = Repo(checkout.root, checkout.git_dir)
    try:
        task = lookup.current(repo)
        edits = standing.of(repo, task, trees_needed=False).persons.edits if task else {}
    except HarnessError:  # the next command names what is wrong
        return ""
    return f"harness: the person has edited {some(list(edits), 10)}. Do not undo that." if edits else ""
