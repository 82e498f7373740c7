"""Who changed a file, from its time and from what the sessions were doing then."""

import os
from bisect import bisect_right
from collections.abc import Iterable
from enum import IntEnum

from harness.locate import Checkout
from harness.tasks import sessions
from harness.tasks.sessions import SILENCE, Moment

_DAY = 86_400 * 10**9
_TURN_ENDS = ("prompt", "stop", "wait")


class Sign(IntEnum):
    """What one session says of a change. The highest of all sessions counts."""

    NONE = 0
    IDLE = 1
    """It was between turns."""
    UNKNOWN = 2
    """It had its turn, but none of its tools was running."""
    TOOL = 3
    EDIT = 4


class _Timeline:
    def __init__(self, log: list[Moment], earliest: int) -> None:
        self._log, self._times = log, [each.time for each in log]
        self._first_prompt = next((each.time for each in log if each.kind == "prompt"), None)
        # When each file was being written; under the empty name, when any could be.
        self._spans: dict[str, list[tuple[int, int]]] = {}
        begun: dict[tuple[str, str], list[int]] = {}
        for place, each in enumerate(log):
            if each.kind in ("call", "edit"):
                begun.setdefault((each.kind, each.detail), []).append(place)
            elif each.kind in ("done", "edited"):
                starts = begun.get(("call" if each.kind == "done" else "edit", each.detail))
                first = starts.pop() if starts else place - 1
                self._add(each, log[first].time if first >= 0 else 0, each.time, earliest)
            elif each.kind in _TURN_ENDS:
                self._close(begun, each.time, earliest)
        self._close(begun, log[-1].time + SILENCE, earliest)

    def _close(self, begun: dict[tuple[str, str], list[int]], end: int, earliest: int) -> None:
        """Hosts do not report the end of every tool. One that a prompt follows was interrupted."""
        for place in (place for places in begun.values() for place in places):
            moment, following = self._log[place], self._log[place + 1 : place + 2]
            if moment.kind == "edit" or not following:
                self._add(moment, moment.time, end, earliest)
            elif following[0].kind != "prompt":
                self._add(moment, moment.time, following[0].time, earliest)
        begun.clear()

    def _add(self, moment: Moment, start: int, end: int, earliest: int) -> None:
        if end > earliest:
            name = moment.detail if moment.kind in ("edit", "edited") else ""
            self._spans.setdefault(name, []).append((start, end))

    @property
    def edited(self) -> list[str]:
        return list(filter(None, self._spans))

    def sign(self, file: str, at: int, since: int) -> Sign:
        for name, sign in ((file, Sign.EDIT), ("", Sign.TOOL)):
            if any(start <= at < end for start, end in self._spans.get(name, ())):
                return sign
        place = bisect_right(self._times, at)
        before = self._log[place - 1] if place else None
        following = self._log[place].kind if place < len(self._log) else ""
        is_silent = before is None or at - before.time > SILENCE
        if before and before.kind == "wait" and not is_silent:
            return Sign.UNKNOWN
        if following == "prompt":
            return Sign.UNKNOWN if before and before.kind == "call" and not is_silent else Sign.IDLE
        if before is None:
            return Sign.NONE
        if following in ("", "wake") and (before.kind == "stop" or is_silent):
            # One that left before the task began says nothing: the task may have an agent with no hooks.
            return Sign.IDLE if before.time >= since else Sign.NONE
        is_watched = before.kind != "stop" and self._first_prompt is not None and self._first_prompt <= at
        return Sign.UNKNOWN if is_watched else Sign.TOOL


def signs(checkout: Checkout, times: dict[str, int], since: int = 0) -> dict[str, dict[str, Sign]]:
    """What each session says of each path's change. A session is named by the file of its activity."""
    earliest = min(times.values(), default=0)
    logs = sessions.activity_in(checkout, (since or earliest) - _DAY) if times else {}
    timelines = {file: _Timeline(log, earliest) for file, log in logs.items()}
    places = {path: os.path.normpath(os.path.join(checkout.root, path)) for path in times}
    return {
        path: {file: timeline.sign(places[path], at, since) for file, timeline in timelines.items()}
        for path, at in times.items()
    }


def strongest(checkout: Checkout, paths: Iterable[str], since: int) -> dict[str, Sign]:
    """For each path that has changed since then, the sign that counts."""
    found = signs(checkout, _changed_since(checkout, paths, since), since)
    return {path: max(each.values(), default=Sign.NONE) for path, each in found.items()}


def _changed_since(checkout: Checkout, paths: Iterable[str], since: int) -> dict[str, int]:
    return {path: at for path in paths if (at := sessions.changed_at(checkout, path)) >= since}


def edited_since(checkout: Checkout, since: int) -> set[str]:
    """The files that an agent's editing tool has written since then, whoever has touched them last."""
    logs = sessions.activity_in(checkout, since).values()
    written = {file for log in logs for file in _Timeline(log, since).edited}
    return {checkout.relative(file) for file in written if file.startswith(checkout.root + os.sep)}


def has_written(checkout: Checkout, log_file: str, paths: list[str], since: int) -> bool:
    """Whether one session, more likely than anyone else, has changed any of the paths since that time."""
    found = signs(checkout, _changed_since(checkout, paths, since)).values()
    return any(each.get(log_file, Sign.NONE) >= max(Sign.UNKNOWN, *each.values()) for each in found if each)
