"""A hook that cannot do its job says so once, and keeps out of the way."""

import os

from harness import events
from harness.errors import HarnessError
from harness.hosts.protocol import Event
from harness.locate import find_checkout
from harness.tasks.sessions import Session


def report(error: Exception, host: str, event: Event | None) -> str:
    """Log the fault. Gives what to tell the user, the first time in a session."""
    if isinstance(error, HarnessError):
        cause, fix = error.reason, error.fix
    else:
        cause, fix = f"{type(error).__name__}: {error}", "harness doctor"
    try:
        checkout = find_checkout(os.path.realpath(event.cwd if event else "."))
        if checkout is None or not checkout.opted_in:
            return ""
        events.log(checkout, "hook_fault", adapter=host, hook=event and event.name, reason=cause, fix=fix)
        session = Session(checkout, event.session if event else "")
        if not session.first_time(f"fault {cause[:200]}"):
            return ""
        session.save()
    except OSError:
        pass
    return f"harness is not guarding this session; `check` and `finish` still do. {cause} Fix: {fix}"
