"""When each session of a host had its turn, and when it could write. Hooks load this: it imports little.

Hooks read no shell command, so only time tells who changed a file.
"""

import os

from harness import files
from harness.git import spawn
from harness.locate import Checkout
from harness.tasks.sessions import Session, folder_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    # prompt  a person's, with the commit that was checked out    wake    a prompt that is no person's
    # call    a tool that may write begins                        done    it has ended
    # edit    a file is about to be written                       edited  it has been
    # ending  the agent means to stop     stop  it has stopped    wait    it has, for a job in the background
    Kind = Literal["prompt", "wake", "call", "done", "edit", "edited", "ending", "stop", "wait"]

SUFFIX = ".activity"
SEEN = "edits"
# Hosts end a shell command after this long, so a session that is silent for longer was interrupted.
SILENCE = 600 * 10**9
_MAX_BYTES = 200_000
_NEVER_WRITE = (
    *("read", "grep", "glob", "list", "ls", "find", "search", "view", "web", "google_web", "toolsearch"),
    *("todo", "write_todos", "update_plan", "enterplan", "exitplan", "ask", "question", "skill"),
    *("task", "agent", "spawn_agent", "wait"),  # a subagent's tools have events of their own
)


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
            _shorten(session.file + SUFFIX)
        with open(session.file + SUFFIX, "ab") as log:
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


def read(file: str) -> list[Moment]:
    try:
        with open(file, "rb") as log:
            rows = [line.split("\0") for line in os.fsdecode(log.read()).split("\n")]
    except OSError:
        return []
    return sorted((Moment(*row) for row in rows if len(row) == 5 and row[0].isdigit()), key=_time)


def _time(moment: Moment) -> int:
    return moment.time


def in_checkout(checkout: Checkout, since: int) -> dict[str, list[Moment]]:
    """By file, for the sessions that have worked there and were active after that time."""
    folder = folder_of(checkout)
    names = [name for name in os.listdir(folder) if name.endswith(SUFFIX)] if os.path.isdir(folder) else []
    paths = (os.path.join(folder, name) for name in names)
    logs = {path: read(path) for path in paths if (files.stamp(path) or (0,))[0] >= since}
    return {path: log for path, log in logs.items() if any(checkout.root in each.roots for each in log)}


def turn(log: list[Moment]) -> list[Moment]:
    """From the person's last prompt on."""
    return log[max((place for place, each in enumerate(log) if each.kind == "prompt"), default=0) :]


def head(checkout: Checkout) -> str:
    """The commit that is checked out, mostly without the time that it takes to start git."""
    try:
        with open(os.path.join(checkout.common_dir, checkout.head_ref), "rb") as file:
            return file.read().decode().strip()
    except OSError:
        return spawn.head(checkout)


def changed_at(checkout: Checkout, path: str) -> int:
    """Of a file that is gone, its nearest folder tells."""
    place = os.path.join(checkout.root, path)
    while not os.path.lexists(place):
        place = os.path.dirname(place)
    status = os.lstat(place)
    # Tools copy and unpack files with their old times. On Windows the other time is the file's birth.
    return max(status.st_mtime_ns, status.st_ctime_ns) if os.name == "nt" else status.st_ctime_ns


def may_have_changed(checkout: Checkout, status: spawn.Query, since: int) -> bool:
    """A commit leaves no edit to see, but it writes the index."""
    paths = [os.path.join(checkout.git_dir, "index"), *(entry[3:] for entry in status.fields())]
    return any(changed_at(checkout, path) >= since for path in paths)


def seen_file(checkout: Checkout, task: str) -> str:
    """Where the edits of a task's checkout are recorded. Its time is that of the last look at them."""
    return os.path.join(checkout.root, ".harness", "cache", SEEN, task)
