"""At the start of a session and after compaction: the brief, rebuilt only when something has changed."""

import os

from harness import files
from harness.git import spawn
from harness.hooks import policy as policies
from harness.hosts.protocol import Answer
from harness.locate import Checkout, find_checkout
from harness.security import sentinel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hooks.dispatch import Call


def handle(call: "Call") -> Answer:
    session, checkout = call.session, call.checkout
    files.write(os.path.join(checkout.common_dir, "harness", "seen", call.host), "")
    # Compaction drops what was said before.
    session.told = [topic for topic in session.told if not topic.startswith(("capability ", "hint "))]
    if session.root != checkout.root and os.path.isdir(session.root):
        checkout = find_checkout(session.root) or checkout
    status = spawn.status(checkout)
    news = sentinel.news(call.checkout)  # while git looks for edits
    return Answer(context=_brief(checkout, _state(checkout, status), session.folder), notice=news)


def _brief(checkout: Checkout, state: str, sessions_folder: str) -> str:
    stored = policies.read_cache(checkout, "brief")
    if stored and stored["state"] == state:
        return str(stored["text"])
    if checkout.sealed_task:
        spawn.begin_scan(checkout)
    from harness.context.brief import brief
    from harness.git.repo import Repo
    from harness.tasks.sessions import forget_old

    text = brief(Repo(checkout.root, checkout.git_dir))
    policies.write_cache(checkout, "brief", {"state": state, "text": text})
    forget_old(sessions_folder)
    return text


def _state(checkout: Checkout, status: spawn.Query) -> str:
    """Differs whenever the brief could."""
    policy = policies.load(checkout)
    uncommitted = status.fields()
    watched = [
        os.path.join(checkout.common_dir, checkout.head_ref or "HEAD"),
        os.path.join(checkout.common_dir, "harness", "seals", "_repository"),
        os.path.join(checkout.common_dir, "refs", "remotes", policy["remote"], "harness"),
        os.path.join(checkout.common_dir, "harness", "loops"),
        os.path.join(checkout.root, ".harness", "cache", "outcomes"),
        *(os.path.join(checkout.root, entry[3:]) for entry in uncommitted),
    ]
    return f"{policy['stamps']} {uncommitted} {policies.stamps(watched)}"
