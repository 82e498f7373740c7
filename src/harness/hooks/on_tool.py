"""After a tool: a line in the trace. Commands and contents stay out of it, since they can hold secrets."""

import os

from harness import events
from harness.hooks import policy
from harness.hooks.on_edit import untold_contracts
from harness.hosts.protocol import Answer
from harness.setup import format_on_edit
from harness.tasks import sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hooks.dispatch import Call


def handle(call: "Call") -> Answer:
    event = call.event
    paths = [path for _, path in call.paths]
    facts = {"adapter": call.host, "session": event.session, "task": call.session.task or None}
    events.log(call.checkout, "tool_used", **facts, tool=event.tool, files_changed=paths)
    if not call.paths:
        if not event.paths:
            sessions.note(call.session, call.checkout, "done", event.tool)
        return Answer()
    edited = [os.path.join(checkout.root, path) for checkout, path in call.paths]
    told = [text for holder, path in call.paths for text in untold_contracts(call, path, policy.load(holder))]
    formatted = format_on_edit.after_edit(call.paths[0][0], edited)
    call.note_files("edited")
    return Answer(context="\n".join([*told, formatted]).strip())
