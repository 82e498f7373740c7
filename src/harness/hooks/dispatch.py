"""Finds the checkout that an event concerns, and loads only the handler that it needs."""

import os
import sys

from harness.hosts.protocol import Answer, Event
from harness.locate import Checkout, find_checkout
from harness.setup.fire_once import is_first
from harness.tasks import sessions
from harness.tasks.sessions import Session


class Call:
    """One event in a repository that has opted in."""

    def __init__(
        self, event: Event, host: str, checkout: Checkout, paths: list[tuple[Checkout, str]]
    ) -> None:
        self.event = event
        self.host = host
        self.checkout = checkout  # where the session stands, or else the first that it edits
        self.paths = paths  # each edited path, relative to the checkout that holds it
        self.session = Session(checkout, event.session)
        self.role = os.environ.get("HARNESS_ROLE", "")  # set when the harness itself drives the agent

    def lender(self) -> Checkout | None:
        """The checkout of the session's task, for a subagent that has a worktree of its own."""
        here, began_in = self.checkout, self.event.parent_folder
        if not began_in or here.git_dir == here.common_dir or here.sealed_task:
            return None
        parent = find_checkout(os.path.realpath(began_in))
        if parent is None or parent.root == here.root:
            return None
        bound = find_checkout(self.session.root) if self.session.root else None
        holders = (each for each in (bound, parent) if each and each.common_dir == here.common_dir)
        return next((each for each in holders if each.sealed_task), None)

    def log_refusal(
        self, checkout: Checkout, guard: str, reason: str, fix: str, failure_class: str, **more: object
    ) -> str:
        """Log the refusal, and give its text."""
        from harness import events

        facts = {"adapter": self.host, "session": self.event.session, **more}
        events.refusal(checkout, guard, reason, fix, failure_class, **facts)
        return f"harness [{guard}]: {reason} Next: {fix}"

    def note_files(self, kind: "sessions.Kind") -> None:
        for holder, path in self.paths:
            sessions.note(self.session, holder, kind, os.path.normpath(os.path.join(holder.root, path)))

    @property
    def bound_checkout(self) -> Checkout:
        """The checkout of the session's task, or else the one that the session stands in."""
        bound = find_checkout(self.session.root) if os.path.isdir(self.session.root) else None
        return bound if bound and bound.opted_in else self.checkout


def answer(event: Event, host: str, level: str, payload: bytes) -> Answer:
    folder = os.path.realpath(event.cwd or ".")
    resolved = (os.path.realpath(os.path.join(folder, os.path.expanduser(path))) for path in event.paths)
    paths = [
        (holder, holder.relative(path)) for path in resolved if (holder := _adopted(os.path.dirname(path)))
    ]
    checkout = _adopted(folder)
    if paths and (checkout is None or checkout.common_dir != paths[0][0].common_dir):
        checkout = paths[0][0]
    if checkout is None or not is_first(checkout.common_dir, level, payload):
        return Answer()
    call = Call(event, host, checkout, paths)
    if call.role and event.kind not in ("edit", "call", "tool"):  # the loop briefs and judges by itself
        return Answer()
    if event.scheduled or (event.from_person and call.session.scheduled):
        from harness.hooks import reserved

        reserved.remember_scheduled(call)
        if event.from_person and reserved.was_scheduled(call):
            event.from_person = False
            if refusal := reserved.refuse_scheduled(call):
                return refusal
    handler = f"harness.hooks.on_{event.kind}"
    __import__(handler)
    result: Answer = sys.modules[handler].handle(call)
    if event.kind == "edit" and not result.refusal:
        call.note_files("edit")
    elif event.kind == "call" and not result.refusal:
        sessions.note(call.session, checkout, "call", event.tool)
    try:
        call.session.save()
    except OSError:
        if event.kind == "stop":  # a hold that cannot be counted would never end
            raise
    return result


def _adopted(folder: str) -> Checkout | None:
    checkout = find_checkout(folder)
    while checkout and not checkout.opted_in:
        if f"{os.sep}modules{os.sep}" not in checkout.git_dir:
            return None
        checkout = find_checkout(os.path.dirname(checkout.root))  # a submodule belongs to its parent's task
    return checkout
