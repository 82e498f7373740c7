"""A check in a process of its own, which goes on when a host ends the command that asked for it.

A checkout has at most one, and all that is known of it is in one file: the request, a line for each stage,
and the answer. The run holds a lock on that file while it lives, and ends when the file is deleted. So nobody
signals a process id, which may have been reused or belong to another sandbox.
"""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

import msgspec
from msgspec.structs import replace

from harness import checks, errors, files, process
from harness.done import records
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.git.trees import digest
from harness.tasks import person

if sys.platform != "win32":
    import fcntl
_POLL_SECONDS = 0.1
_ALONE_SECONDS = 3  # with no caller for this long, the run looks whether the code has changed
_GRACE_SECONDS = 5
_ANSWER_KEEPS_SECONDS = 600  # what lies outside the code, such as a service, may have changed after that

_WORTH_KEEPING_SECONDS = 2
_KEPT_DURATIONS = 200


class Stage(msgspec.Struct, frozen=True):
    """A run or a `setup` that has begun. Times are by the wall clock, since another process reads them."""

    line: str
    began: float
    expected_end: float | None = None
    """Of the whole command."""


Show = Callable[[Stage], None]


class _Request(msgspec.Struct, frozen=True):
    state: str
    flags: frozenset[str]
    at: float

    def serves(self, other: "_Request") -> bool:
        return self.state == other.state and self.flags >= other.flags


class _Failure(msgspec.Struct, frozen=True):
    reason: str
    fix: str
    guard: str
    failure_class: str
    exit_code: int


class _Line(msgspec.Struct, frozen=True, omit_defaults=True):
    request: _Request | None = None
    stage: Stage | None = None
    outcome: Outcome | None = None
    failure: _Failure | None = None


class _Log:
    """The run's file, which stays readable after it is deleted."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self.file = path, file

    def add(self, line: _Line) -> None:
        self.file.write(msgspec.json.encode(line) + b"\n")

    def lines(self) -> list[_Line]:
        self.file.seek(0)
        try:
            return [msgspec.json.decode(line, type=_Line) for line in self.file.read().split(b"\n")[:-1]]
        except (msgspec.DecodeError, UnicodeDecodeError):
            return []

    @property
    def request(self) -> _Request | None:
        return next((line.request for line in self.lines()), None)

    @property
    def idle_seconds(self) -> float:
        """Callers touch the file while they wait."""
        return time.time() - os.fstat(self.file.fileno()).st_mtime

    @property
    def is_current(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self.file.fileno()), self.path.stat())
        except OSError:
            return False

    @property
    def is_running(self) -> bool:
        try:
            fcntl.flock(self.file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False

    def serves(self, wanted: _Request) -> bool:
        if not (self.request and self.request.serves(wanted)):
            return False
        return self.is_running or bool(self.lines()[-1].outcome and self.idle_seconds < _ANSWER_KEEPS_SECONDS)

    def wait(self) -> None:
        fcntl.flock(self.file, fcntl.LOCK_SH)

    def end(self) -> None:
        """When this returns, the run and its gates are gone."""
        with _turn(self.path):
            if self.is_current:
                files.remove(self.path)
        self.wait()


class RunningCheck:
    """A caller's hold on the run."""

    def __init__(self, work: Work, wanted: _Request, log: _Log) -> None:
        self._work, self._wanted, self._log = work, wanted, log
        self.began = (log.request or wanted).at
        self.is_from_earlier = self.began != wanted.at

    def result(self, show: Show) -> Work:
        """Wait for the run, and show its stages. Ctrl-C ends it."""
        while True:
            with self._log.file:
                last = _follow(self._log, show)
            if last.outcome:
                return checks.concluded(replace(self._work, outcome=last.outcome))
            if failure := last.failure:
                error = HarnessError(failure.reason, failure.fix, guard=failure.guard)
                error.failure_class, error.exit_code = failure.failure_class, failure.exit_code
                raise error
            with _turn(self._log.path):
                successor = _serving(self._log.path, self._wanted)
            if not successor:
                reason = "The check was ended: by a check of newer code, `finish`, `abandon` or a signal."
                raise HarnessError(reason, self._work.aim("harness check"), guard="evidence")
            self._log = successor


def begin(
    work: Work, flags: frozenset[str], run: Callable[[Show], Work], look_again: Callable[[], Work]
) -> RunningCheck | None:
    """Attach to the run of this code that has at least these flags, or else fork one in place of any other.

    None where the caller must run the check itself. Call it before any thread is started.
    """
    # What a gate or an agent of `harness run` starts has to end with it.
    if sys.platform == "win32" or work.stopped or any(map(os.environ.get, person.RUN_MARKS)):
        return None
    wanted = _Request(_state(work), flags, time.time())
    try:
        path = work.repo.cache / _path(work.repo).name
        with _turn(path):
            log = _serving(path, wanted) or _start(path, wanted, run, look_again)
    except OSError:  # no room, no locks or no fork here
        return None
    return RunningCheck(work, wanted, log)


def end(repo: Repo) -> None:
    """End this checkout's check, if one is running."""
    if log := _open(_path(repo)):
        with log.file, suppress(OSError):
            log.end()


def end_if_stale(work: Work) -> None:
    """A check of this very code is left to run, since its results will be of use."""
    if log := _open(_path(work.repo)):
        with log.file, suppress(OSError):
            if log.request and log.request.state != _state(work):
                log.end()


def _path(repo: Repo) -> Path:
    return repo.path / ".harness" / "cache" / "running-check"


def _state(work: Work) -> str:
    return digest(
        work.task, work.change.code_id, work.config, work.contract, work.waivers, work.memories, work.holdout
    )


def _open(path: Path) -> _Log | None:
    try:
        return None if sys.platform == "win32" else _Log(path, path.open("rb", buffering=0))
    except OSError:
        return None


def _serving(path: Path, wanted: _Request) -> _Log | None:
    log = _open(path)
    if log and not log.serves(wanted):
        log.file.close()
        return None
    return log


@contextmanager
def _turn(path: Path) -> Iterator[None]:
    """Checks that begin at the same moment must agree on one run."""
    try:
        folder = os.open(path.parent, os.O_RDONLY)
    except FileNotFoundError:  # the worktree is gone, and the file with it
        yield
        return
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _follow(log: _Log, show: Show) -> _Line:
    """Show the run's stages until it ends, and give the last line that it wrote."""
    over = threading.Event()

    def wait() -> None:
        with suppress(OSError, ValueError):
            log.wait()
        over.set()

    # Waiting for the lock, unlike polling, adds nothing to a quick check.
    threading.Thread(target=wait, daemon=True).start()
    lines: list[_Line] = []
    try:
        while True:
            is_over, shown = over.wait(_POLL_SECONDS), len(lines)
            lines = log.lines()
            for stage in filter(None, (line.stage for line in lines[shown:])):
                show(stage)
            if is_over:
                return lines[-1] if lines else _Line()
            with suppress(OSError):
                os.utime(log.file.fileno())
    except KeyboardInterrupt:
        over.set()
        raise
    finally:
        if over.is_set():  # any other error, such as a closed terminal, is the caller's alone
            log.end()


def _start(
    path: Path, request: _Request, run: Callable[[Show], Work], look_again: Callable[[], Work]
) -> _Log:
    earlier = _open(path)
    files.remove(path)
    with path.open("xb", buffering=0) as file:
        own = _Log(path, file)
        fcntl.flock(file, fcntl.LOCK_EX)
        own.add(_Line(request=request))
        if earlier:
            with earlier.file:
                earlier.wait()  # its gates may hold a port that ours need
        callers = _Log(path, path.open("rb", buffering=0))
        if not (child := os.fork()):
            _detach(file.fileno(), lambda: _serve(own, request, run, look_again))
    with suppress(ChildProcessError):  # a caller that ignores SIGCHLD passes that on
        if os.waitpid(child, 0)[1]:
            raise BlockingIOError("The second fork failed.")
    return callers


def _detach(kept: int, serve: Callable[[], None]) -> NoReturn:
    """Hosts kill a command's group and its descendants, and wait for its pipes to close."""
    code = 1
    try:
        os.setsid()
        if not os.fork():
            nothing = os.open(os.devnull, os.O_RDWR)
            for stream in {0, 1, 2} - {kept}:
                os.dup2(nothing, stream)
            os.closerange(3, kept)
            os.closerange(max(kept + 1, 3), 1024)
            serve()
        code = 0
    finally:
        os._exit(code)


def _serve(log: _Log, request: _Request, run: Callable[[Show], Work], look_again: Callable[[], Work]) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_watch, args=[log, request, look_again], daemon=True).start()
    try:
        log.add(_Line(outcome=run(lambda stage: log.add(_Line(stage=stage))).outcome))
    except Exception as error:
        log.add(_Line(failure=_failure(error)))
    finally:
        process.end_all()
        fcntl.flock(log.file, fcntl.LOCK_UN)  # the caller need not wait for our memory to be freed


def _failure(error: Exception) -> _Failure:
    known = errors.for_user(error) or HarnessError(f"The check crashed.\n{traceback.format_exc()}")
    reason, fix = (text.encode(errors="backslashreplace").decode() for text in (known.reason, known.fix))
    return _Failure(reason, fix, known.guard, known.failure_class, known.exit_code)


def _watch(log: _Log, request: _Request, look_again: Callable[[], Work]) -> NoReturn:
    """Interrupt the run, as Ctrl-C would, once it is not wanted."""
    looked = time.monotonic()
    with suppress(Exception):  # the task or its checkout may be gone
        while log.is_current:
            time.sleep(_POLL_SECONDS)
            if min(log.idle_seconds, time.monotonic() - looked) > _ALONE_SECONDS:
                if _state(look_again()) != request.state:
                    break
                looked = time.monotonic()
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)  # each gate's watchdog then ends it


@contextmanager
def timed(repo: Repo, command: str, show: Callable[[Stage], None]) -> Iterator[Callable[[str], None]]:
    """Give a Lab's `announce`, which expects each stage to take as long as the last time that it ended."""
    # The git folder serves every worktree, and outlasts the one that `finish` removes.
    file = (repo.local_state if repo.writable else repo.path / ".harness" / "cache") / "durations"
    earlier = _read_durations(file)
    lines: list[str] = []
    began: dict[str, float] = {}

    def announce(line: str) -> None:
        key, now = digest(command, line, lines.count(line)), time.time()
        lines.append(line)
        began[key] = now
        show(Stage(line, now, now + earlier[key] if key in earlier else None))

    yield announce
    latest = {key: time.time() - start for key, start in began.items()}
    if any(max(seconds, earlier.get(key, 0)) >= _WORTH_KEEPING_SECONDS for key, seconds in latest.items()):
        others = [(key, seconds) for key, seconds in _read_durations(file).items() if key not in latest]
        with suppress(OSError):
            files.write(file, msgspec.json.encode(dict(others[-_KEPT_DURATIONS:]) | latest))


def _read_durations(file: Path) -> dict[str, float]:
    return records.load(file, dict[str, float]) or {}
