"""What the harness remembers of each session of a host: its task, its turns, and when it could write.

Hooks read no shell command, so only time tells who changed a file. They load this, so it imports little.
"""

import os
import time

from harness import files, quickjson
from harness.git import spawn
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


TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    # prompt  a person's, with the commit that was checked out    wake    a prompt that is no person's
    # call    a tool that may write begins                        done    it has ended
    # edit    a file is about to be written                       edited  it has been
    # ending  the agent means to stop     stop  it has stopped    wait    it has, for a job in the background
    Kind = Literal["prompt", "wake", "call", "done", "edit", "edited", "ending", "stop", "wait"]

ACTIVITY_SUFFIX = ".activity"
SEEN = "edits"
WRITING = ("call", "done", "edit", "edited")
# Hosts end a shell command after this long, so a session that is silent for longer was interrupted.
SILENCE = 600 * 10**9
_MAX_BYTES = 200_000
_NEVER_WRITE = (
    *("read", "grep", "glob", "list", "ls", "find", "search", "view", "web", "google_web", "toolsearch"),
    *("todo", "write_todos", "update_plan", "enterplan", "exitplan", "ask", "question", "skill"),
    *("task", "agent", "spawn_agent", "wait"),  # a subagent's tools have events of their own
)


def folder_of(checkout: Checkout) -> str:
    """Where sessions are kept: in the main checkout, because a session moves between worktrees."""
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
        if _modified_at(entry) < oldest:
            files.remove(entry.path)


def _modified_at(entry: "os.DirEntry[str]") -> int:
    return (files.stamp(entry.path) or (0,))[0]


class Moment:
    def __init__(self, time: str, kind: str, here: str, bound: str, detail: str) -> None:
        self.time = int(time)
        self.kind = kind
        self.roots = (here, bound)  # the checkout that the session stands in, and that of its task
        self.detail = detail  # a commit, a tool or a file


def note(session: Session, checkout: Checkout, kind: "Kind", detail: str = "") -> None:
    if kind == "call" and detail.lower().startswith(_NEVER_WRITE):
        return
    try:
        if not os.path.isdir(session.folder):
            files.ignored_folder(checkout.main_root, "cache")
            os.makedirs(session.folder, exist_ok=True)
        if kind == "prompt":
            _shorten(session.file + ACTIVITY_SUFFIX)
        with open(session.file + ACTIVITY_SUFFIX, "ab") as log:
            os.utime(log.name)  # the clock that stamps files lags behind the system's
            fields = (str(os.stat(log.name).st_mtime_ns), kind, checkout.root, session.root, detail)
            log.write(os.fsencode("\0".join(fields)) + b"\n")
    except OSError:  # with no record an edit is the agent's, as it is where no hook runs
        pass


def _shorten(file: str) -> None:
    """What was changed long ago has been looked at since."""
    if (files.stamp(file) or (0, 0, 0))[2] > _MAX_BYTES:
        with open(file, "rb") as log:
            newer = log.read()[-_MAX_BYTES // 2 :].partition(b"\n")[2]
        files.write(file, newer)


def read_activity(file: str) -> list[Moment]:
    try:
        with open(file, "rb") as log:
            rows = [line.split("\0") for line in os.fsdecode(log.read()).split("\n")]
    except OSError:
        return []
    return sorted((Moment(*row) for row in rows if len(row) == 5 and row[0].isdigit()), key=_time)


def _time(moment: Moment) -> int:
    return moment.time


def activity_in(checkout: Checkout, since: int) -> dict[str, list[Moment]]:
    """The log of each session that has worked there and was active after that time, by its file."""
    folder = folder_of(checkout)
    names = (
        [name for name in os.listdir(folder) if name.endswith(ACTIVITY_SUFFIX)]
        if os.path.isdir(folder)
        else []
    )
    paths = (os.path.join(folder, name) for name in names)
    logs = {path: read_activity(path) for path in paths if (files.stamp(path) or (0,))[0] >= since}
    return {path: log for path, log in logs.items() if any(checkout.root in each.roots for each in log)}


def turn(log: list[Moment]) -> list[Moment]:
    """The part of a log from the person's last prompt on."""
    return log[max((place for place, each in enumerate(log) if each.kind == "prompt"), default=0) :]


def since_last_stop(log: list[Moment]) -> list[Moment]:
    """The `turn`, with those before it that wrote and were interrupted, which no stop has judged."""
    stopped = max((place for place, each in enumerate(log[:-1]) if each.kind == "stop"), default=0)
    wrote = next((place for place in range(stopped, len(log)) if log[place].kind in WRITING), len(log))
    return log[wrote - len(turn(log[:wrote])) :]


def head(checkout: Checkout) -> str:
    """The commit that is checked out, mostly without the time that it takes to start git."""
    try:
        with open(os.path.join(checkout.common_dir, checkout.head_ref), "rb") as file:
            return file.read().decode().strip()
    except OSError:
        return spawn.head(checkout)


def changed_at(checkout: Checkout, path: str) -> int:
    """When a file last changed. For one that is gone, its nearest folder tells."""
    place = os.path.join(checkout.root, path)
    while True:
        try:
            status = os.lstat(place)
            break
        except OSError:
            place = os.path.dirname(place)
    # Tools copy and unpack files with their old times. On Windows the other time is the file's birth.
    return max(status.st_mtime_ns, status.st_ctime_ns) if os.name == "nt" else status.st_ctime_ns


def may_have_changed(checkout: Checkout, status: spawn.Query, since: int, *more: str) -> bool:
    """A commit leaves no edit to see, but it writes the index."""
    paths = [os.path.join(checkout.git_dir, "index"), *(entry[3:] for entry in status.fields()), *more]
    return any(changed_at(checkout, path) >= since for path in paths)


def stash_log(checkout: Checkout) -> str:
    """Git writes it with each stash, unless it keeps its refs in tables."""
    return os.path.join(checkout.common_dir, "logs", "refs", "stash")


def seen_file(checkout: Checkout, task: str) -> str:
    """Where the edits of a task's checkout are recorded. Its time is that of the last look at them."""
    return os.path.join(checkout.root, ".harness", "cache", SEEN, task)
