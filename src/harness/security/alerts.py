"""What the scan reports."""

from typing import Literal

import msgspec

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")
KINDS = {
    "download-and-run": "Runs code that it downloads.",
    "decode-and-run": "Runs code that it first decodes, which hides what it does.",
    "reverse-shell": "Hands a shell to another machine.",
    "netcat": "Opens a raw network connection.",
    "persistence": "Installs something that runs again later, outside the session.",
    "osascript": "Runs AppleScript, which can drive other programs and ask for passwords.",
    "inline-interpreter": "Gives an interpreter its code on the command line.",
    "folder-open-task": "Runs when the folder is opened.",
    "unmanaged-hook": "A hook or plugin that the harness does not manage.",
    "redirected-endpoint": "Sends model requests, with their key, to another server.",
    "blanket-permission": "Lets an agent act without asking.",
    "hidden-unicode": "Holds characters that a model reads and a person does not see.",
    "unreadable": "Could not be read in full, so what it does is unknown.",
}


class Sign(msgspec.Struct, frozen=True):
    """Something suspect at a line of a text. It becomes an alert once its file is known."""

    kind: str
    severity: Severity
    text: str
    line: int = 1


class Call(msgspec.Struct, frozen=True):
    """A file that a text runs or includes, with `$` for a part of its path that only a run would tell."""

    path: str
    language: str = ""
    entry: str = ""
    """The script of a package.json, or the target of a Makefile."""


class Reading(msgspec.Struct):
    """What one text shows by itself, and the files that it leads on to."""

    signs: list[Sign] = []
    calls: list[Call] = []

    def add(self, inner: "Reading", line: int) -> None:
        """Take in the reading of a text that starts at `line` of this one."""
        self.signs += [msgspec.structs.replace(sign, line=line + sign.line - 1) for sign in inner.signs]
        self.calls += inner.calls

    def without(self, kind: str) -> "Reading":
        return Reading([sign for sign in self.signs if sign.kind != kind], self.calls)


class Alert(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    """Changes with the command or script behind it, so an acceptance holds for exactly that text."""
    kind: str
    severity: Severity
    scope: Literal["project", "user"]
    path: str
    line: int
    reason: str
    text: str
    fix: str

    def reaches(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(severity)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, max(offset, 0)) + 1
