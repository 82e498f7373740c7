"""Starts a git query at once, for callers that cannot wait for `subprocess` to be imported."""

import os

from harness.errors import TRY_AGAIN, HarnessError
from harness.locate import REPOSITORY_VARIABLES, Checkout


class Query:
    """It runs beside the caller until `output` is asked for."""

    def __init__(self, checkout: Checkout, *arguments: str) -> None:
        self._command = ["git", "-C", checkout.root, "--no-optional-locks", *arguments]
        self._env = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
        self._child = 0
        if hasattr(os, "memfd_create"):  # unlike a pipe, it never makes git wait for us
            self._file = os.memfd_create("git")
            into_file = [
                (os.POSIX_SPAWN_DUP2, self._file, 1),
                (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
            ]
            self._child = os.posix_spawnp("git", self._command, self._env, file_actions=into_file)

    def output(self) -> str:
        """Exit code 1 is git's "no", with nothing printed."""
        if self._child and os.waitstatus_to_exitcode(os.waitpid(self._child, 0)[1]) in (0, 1):
            with open(self._file, "rb") as file:
                file.seek(0)
                return os.fsdecode(file.read())
        import subprocess

        done = subprocess.run(self._command, capture_output=True, env=self._env)
        if done.returncode not in (0, 1):
            raise HarnessError(
                f"git failed: {done.stderr.decode(errors='replace').strip()}", TRY_AGAIN, guard="git"
            )
        return os.fsdecode(done.stdout)
