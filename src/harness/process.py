"""The one place that runs other people's commands: with a time limit, and leaving nothing behind."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec

from harness.errors import HarnessError

if sys.platform == "win32":
    from harness import windows

    _APART = subprocess.CREATE_NEW_PROCESS_GROUP  # Ctrl-C then reaches only us, as with a new session
    _HELD = _APART | windows.CREATE_SUSPENDED  # until it is in its job
else:
    _APART = _HELD = 0

SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"  # of a virtual environment
MAX_OUTPUT_BYTES = 256 * 1024 * 1024
_POLL_SECONDS = 0.25
# Reads until our end of a pipe closes, which even `kill -9` causes, then ends the command's tree.
# A host may signal it along with us, which would leave the command stopped for ever.
_WATCHDOG = (
    'trap "" HUP INT TERM; read -r _; kill -s STOP -- "-$1"; "$2" -P -c "$3" "$1"; kill -s KILL -- "-$1"'
)
_END_DESCENDANTS = (
    "import sys; from harness.process import end_descendants; end_descendants(int(sys.argv[1]))"
)
_JANITOR = 'read -r _; rm -rf -- "$1"'
_UNDERTAKER = 'trap "" HUP INT TERM; read -r _; cd "$1"; eval "$2"'
SCRATCH_PREFIX = "harness-scratch-"
_running: set[subprocess.Popen[bytes]] = set()


class Exit(msgspec.Struct, frozen=True):
    code: int
    seconds: float
    stopped: str = ""  # why we ended it: "time" or "output"

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.stopped


def run(
    command: str | Sequence[str],
    folder: Path,
    output: Path,
    *,
    seconds: float,
    env: Mapping[str, str] | None = None,
    stdin: Path | None = None,
    errors: Path | None = None,
) -> Exit:
    """Run a shell line or an argument list. Standard error joins `output` unless `errors` is given."""
    started = time.monotonic()
    output.parent.mkdir(parents=True, exist_ok=True)
    stopped: list[str] = []
    with ExitStack() as stack:
        sink = stack.enter_context(output.open("wb"))
        source = stack.enter_context(open(stdin or os.devnull, "rb"))
        error_sink = stack.enter_context(errors.open("wb")) if errors else sink
        child = stack.enter_context(started_process(command, folder, env, source, sink, error_sink))
        ended = threading.Event()

        def watch() -> None:
            while not stopped and not ended.wait(min(_POLL_SECONDS, seconds)):
                if time.monotonic() - started >= seconds:
                    stopped.append("time")
                elif max(os.fstat(file.fileno()).st_size for file in (sink, error_sink)) > MAX_OUTPUT_BYTES:
                    stopped.append("output")
            if stopped:
                _end_tree(child)

        # In a thread, because waiting with a timeout polls, which adds up to 50 ms to every command.
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(ended.set)
        child.wait()
    return Exit(child.returncode, round(time.monotonic() - started, 3), "".join(stopped))


def shell_call(line: str, env: Mapping[str, str]) -> tuple[Sequence[str], Mapping[str, str]]:
    """The arguments and the variables that run a line in a POSIX shell, on every platform."""
    if sys.platform == "win32":
        return windows.shell_call(line, env)
    return ["/bin/sh", "-c", line], env


@contextmanager
def started_process(
    command: str | Sequence[str],
    folder: Path,
    env: Mapping[str, str] | None,
    stdin: IO[bytes] | int,
    stdout: IO[bytes] | int,
    stderr: IO[bytes] | int,
) -> Iterator[subprocess.Popen[bytes]]:
    """A running command whose whole process tree ends with the block, or with this process."""
    env = {**(os.environ if env is None else env), "PWD": str(folder)}
    arguments, env = shell_call(command, env) if isinstance(command, str) else (command, env)
    try:
        child = subprocess.Popen(
            arguments,
            cwd=folder,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            creationflags=_HELD,
        )
    except OSError as error:
        program = command if isinstance(command, str) else command[0]
        raise HarnessError(f"Could not start `{program}`: {error.strerror}.", guard="process") from None
    _running.add(child)
    stack = ExitStack()
    try:
        if sys.platform == "win32":
            stack.enter_context(windows.job(child.pid))
        else:
            stack.enter_context(_if_we_die(_WATCHDOG, str(child.pid), sys.executable, _END_DESCENDANTS))
        yield child
    finally:
        with stack:
            _end_tree(child)
            child.wait()
            _running.discard(child)


@contextmanager
def scratch() -> Iterator[Path]:
    """A private folder for unmasked output. It goes with the block, or with this process."""
    with ExitStack() as stack:
        folder = tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True)
        stack.enter_context(_if_we_die(_JANITOR, folder.name))
        yield Path(stack.enter_context(folder))


@contextmanager
def ending_with(command: str, folder: Path, env: Mapping[str, str], seconds: float) -> Iterator[None]:
    """Run a shell line when the block ends, or when this process does."""
    with _if_we_die(_UNDERTAKER, str(folder), command, env=env):
        try:
            yield
        finally:
            with scratch() as place:
                run(command, folder, place / "output", seconds=seconds, env=env)


def ask_to_end(child: subprocess.Popen[bytes], seconds: float) -> None:
    """A server that is killed outright leaves its shared memory behind."""
    if child.poll() is not None:
        return
    import psutil  # slow to load

    def is_alive(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    with suppress(psutil.Error):
        top = psutil.Process(child.pid)
        tree = [top, *top.children(recursive=True)]
        for each in tree:
            with suppress(psutil.Error):
                each.terminate()
        deadline = time.monotonic() + seconds
        while any(map(is_alive, tree)) and time.monotonic() < deadline:
            time.sleep(0.01)


@contextmanager
def _if_we_die(script: str, *arguments: str, env: Mapping[str, str] | None = None) -> Iterator[None]:
    """A shell that waits on a pipe from us for as long as the block lasts."""
    call, env = shell_call(f"set -- {shlex.join(arguments)}; {script}", os.environ if env is None else env)
    watchdog = subprocess.Popen(
        call,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=_APART,
    )
    try:
        yield
    finally:
        watchdog.kill()
        watchdog.communicate()


def is_busy() -> bool:
    return bool(_running)


def end_all() -> None:
    """End every running command. Ctrl-C reaches only the main thread, while others wait for theirs."""
    for child in list(_running):
        _end_tree(child)


def end_descendants(pid: int) -> None:
    """Kill all that a process has started, also what has left its group, as the shells of hosts do."""
    import psutil  # slow to load, and only a command that must be cut short needs it

    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def _end_tree(child: subprocess.Popen[bytes]) -> None:
    if child.poll() is None:
        end_descendants(child.pid)
        child.kill()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
