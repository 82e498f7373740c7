"""What the harness remembers of one session of a host. Hooks load this, so it imports almost nothing."""

import os
import time

from harness import files, quickjson
from harness.locate import Checkout

# The chat commands that only a person may give, each with the word that makes it so, if it needs one.
PERSON_COMMANDS = {
    "approve": "",
    "waive": "",
    "mine": "",
    "include": "",
    "resume": "",
    "abandon": "",
    "review": "--accept",
    "security": "accept",
}
# What a person can send as a whole message. None runs a command that the repository supplies.
CHAT_COMMANDS = (*PERSON_COMMANDS, "start", "status", "show", "list")
_KEPT_DAYS = 30


def folder_of(checkout: Checkout) -> str:
    """In the main checkout, because a session moves between worktrees."""
    return os.path.join(checkout.main_root, ".harness", "cache", "sessions")


class Session:
    def __init__(self, checkout: Checkout, id: str) -> None:
        self._main_root = checkout.main_root
        self._name = "".join(c if c.isalnum() or c == "-" else "_" for c in id[:120]) or "unnamed"
        self.folder = folder_of(checkout)
        self.file = os.path.join(self.folder, self._name)
        try:
            with open(self.file, "rb") as file:
                stored = quickjson.loads(file.read().decode())
        except (OSError, ValueError):
            stored = {}
        self.task: str = stored.get("task", "")  # the task that it is bound to
        self.root: str = stored.get("root", "")  # the checkout of that task
        self.holds: int = stored.get("holds", 0)  # stops held since the person's last prompt
        self.told: list[str] = stored.get("told", [])  # what is said only once
        self.scheduled: list[str] = stored.get("scheduled", [])  # prompts that the host has held
        self._stored = self._encoded()

    def bind(self, task: str, root: str) -> None:
        self.task, self.root = task, root

    def first_time(self, topic: str) -> bool:
        if topic in self.told:
            return False
        self.told = [*self.told[-200:], topic]
        return True

    def save(self) -> None:
        if (encoded := self._encoded()) != self._stored:
            self._write(self.file, encoded)
            self._stored = encoded

    def _encoded(self) -> str:
        fields = ("task", "root", "holds", "told", "scheduled")
        return quickjson.dumps({name: getattr(self, name) for name in fields})

    def _write(self, path: str, content: str) -> None:
        files.ignored_folder(self._main_root, "cache")
        files.write(path, content)


def forget_old(folder: str) -> None:
    oldest = time.time_ns() - _KEPT_DAYS * 86_400 * 10**9
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        if _time(entry) < oldest:
            files.remove(entry.path)


def _time(entry: "os.DirEntry[str]") -> int:
    return (files.stamp(entry.path) or (0,))[0]
