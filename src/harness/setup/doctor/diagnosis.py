"""One line of the doctor's report."""

from typing import Literal

import msgspec

FIX = "harness doctor --fix"


class Diagnosis(msgspec.Struct, frozen=True):
    name: str
    status: Literal["ok", "note", "warn", "fail"]
    """A note is advice, or a fact of this machine, and never changes the exit code."""
    detail: str
    fix: str = ""
    asks: bool = False
    """A person can settle it by acknowledging it."""
