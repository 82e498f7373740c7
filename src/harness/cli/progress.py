"""Signs of life from a long command, on standard error. Hosts cancel a command that stays silent."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import click

from harness import process
from harness.cli import output
from harness.git.repo import Repo
from harness.tasks import detached
from harness.tasks.detached import Stage
from harness.wording import shortened

_PIPE_SECONDS = 15
_REDRAW_SECONDS = 0.5
_QUIET_SECONDS = 2  # at a terminal, a run that is shorter than this gets no clock


class Display:
    """A clock under the last line at a terminal, and a line now and then anywhere else."""

    def __init__(self, began: float, is_busy: Callable[[], bool], hint: str = "") -> None:
        """`hint` follows the first line to a pipe."""
        self._began, self._is_busy, self._hint = began, is_busy, hint
        self._at_terminal = output.interactive()
        self._stage = Stage("", began)
        self._drawn = 0
        self._lock, self._over = threading.Lock(), threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> "Display":
        self._ticker.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._over.set()
        self._ticker.join()
        self._draw("")

    def show(self, stage: Stage) -> None:
        with self._lock:
            self._stage = stage
            self._draw("")
            output.announce(stage.line)

    def say(self, line: str) -> None:
        """Print a line at once, wherever the output goes."""
        with self._lock:
            self._stage = Stage(line, time.time())
            self._draw("")
            output.progress(line)

    def _tick(self) -> None:
        while not self._over.wait(_REDRAW_SECONDS if self._at_terminal else _PIPE_SECONDS):
            with self._lock, suppress(OSError):  # the reader may have gone
                if not self._at_terminal:
                    # Gates run side by side, so the one that began last may be over.
                    last = shortened(" ".join(self._stage.line.split()), 100) if self._is_busy() else ""
                    what = f"Last begun: {last}" if last else "Still working."
                    output.progress(f"{self._clock()} {what}{self._hint}")
                    self._hint = ""
                elif self._is_busy() and time.time() - self._stage.began >= _QUIET_SECONDS:
                    self._draw(self._clock())
                else:  # git may be asking for a password
                    self._draw("")

    def _clock(self) -> str:
        now, end = time.time(), self._stage.expected_end
        spent = f"{_span(now - self._began)} so far"
        if end is None:
            return f"[{spent}]"
        return (
            f"[{spent}, about {_span(end - now)} left]" if end > now else f"[{spent}, longer than last time]"
        )

    def _draw(self, text: str) -> None:
        """Overwrite the last line, with spaces since a Windows console may not know the escape code."""
        if text or self._drawn:
            text = text[: shutil.get_terminal_size().columns - 1]
            click.echo(f"\r{' ' * self._drawn}\r{text}", nl=False, err=True)
            self._drawn = len(text)


@contextmanager
def shown(repo: Repo, command: str) -> Iterator[tuple[Callable[[str], None], Callable[[str], None]]]:
    """For a command that runs gates in this process. Gives its `report` and its `announce`."""
    with (
        Display(time.time(), process.is_busy) as display,
        detached.timed(repo, command, display.show) as announce,
    ):
        yield display.say, announce


def _span(seconds: float) -> str:
    minutes, rest = divmod(max(1, round(seconds)), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
