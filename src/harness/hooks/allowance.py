"""The few files that may be edited with no task. A file gives its place back once committed or reverted."""

import os
import time

from harness.done.guards import FREE_FILES
from harness.git import spawn
from harness.hooks import quickgit
from harness.hooks.policy import read_cache, write_cache
from harness.locate import Checkout
from harness.tasks import activity

# An edit that was allowed may still wait for the user's permission, or never happen.
_PENDING_SECONDS = 600


def first_beyond(checkout: Checkout, paths: list[str], ignore_files: list[str]) -> str:
    """Take a place for each of `paths`; or take none, and give the first that has none."""
    stored = read_cache(checkout, "allowance") or {"places": {}, "verified": ""}
    places: dict[str, tuple[str, float]] = stored["places"]
    new = [path for path in dict.fromkeys(paths) if path not in places]
    new = [path for path in new if not quickgit.is_ignored(checkout, path, ignore_files)]
    if not new:
        return ""
    if len(places) + len(new) > FREE_FILES and stored["verified"] != _state(checkout, places):
        places = _still_in_use(checkout, places, paths)
        write_cache(checkout, "allowance", {"places": places, "verified": _state(checkout, places)})
    if len(places) + len(new) > FREE_FILES:
        return new[FREE_FILES - len(places)]
    places |= {path: (_stamp(checkout, path), time.time()) for path in new}
    write_cache(checkout, "allowance", {"places": places, "verified": ""})
    return ""


def begun(checkout: Checkout) -> list[str]:
    """The files that have a place, which a task made now should take in."""
    stored = read_cache(checkout, "allowance") or {"places": {}, "verified": ""}
    places = stored["places"]
    is_current = stored["verified"] == _state(checkout, places)
    return list(places if is_current else _still_in_use(checkout, places, []))


def _stamp(checkout: Checkout, path: str) -> str:
    """It also differs for a file that was made and then deleted."""
    return str(activity.changed_at(checkout, path))


def _state(checkout: Checkout, places: dict[str, tuple[str, float]]) -> str:
    watched = [os.path.join(checkout.git_dir, "index"), *places]
    return f"{[_stamp(checkout, path) for path in watched]} {time.time() // _PENDING_SECONDS}"


def _still_in_use(
    checkout: Checkout, places: dict[str, tuple[str, float]], wanted: list[str]
) -> dict[str, tuple[str, float]]:
    edited = {entry[3:] for entry in spawn.status(checkout, *places).fields()} if places else set()
    return {
        path: (stamp, since)
        for path, (stamp, since) in places.items()
        if path in edited
        or path in wanted
        or (stamp == _stamp(checkout, path) and time.time() - since < _PENDING_SECONDS)
    }
