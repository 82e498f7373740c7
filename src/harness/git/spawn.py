"""How git is started, and the queries of the hooks, which cannot wait to import `subprocess`."""

import os

from harness.errors import TRY_AGAIN, HarnessError, UsageError
from harness.locate import REPOSITORY_VARIABLES, Checkout

# Every uncommitted file, each as two status letters, a space and its path, whatever the user's settings.
STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
OLDEST = (2, 38)
INSTALL = "Install git {}.{} or newer.".format(*OLDEST)
UNKNOWN_OPTION = 129  # git's exit code
_NEUTRAL_SETTINGS = (
    *("-c", "core.quotePath=false"),
    *("-c", "core.splitIndex=false"),
    *("-c", "core.safecrlf=false"),
    *("-c", "color.ui=never"),
    *("-c", "log.showSignature=false"),
    *("-c", "gc.auto=0"),
)
_NEUTRAL_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
}


def git_command(folder: str, *arguments: str) -> list[str]:
    return ["git", "-C", folder, *_NEUTRAL_SETTINGS, *arguments]


def git_environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    return inherited | _NEUTRAL_ENVIRONMENT


def require_recent() -> None:
    """Refuse an old git, once it has failed on an option. Asking first would cost every command a process."""
    import re
    import subprocess

    said = subprocess.run(["git", "version"], capture_output=True, text=True).stdout
    if (found := re.search(r"(\d+)\.(\d+)", said)) and (int(found[1]), int(found[2])) < OLDEST:
        raise UsageError(f"The git on PATH is {found[0]}, which is too old.", INSTALL, guard="git")


class Query:
    """A git command that runs beside the caller until `output` is asked for."""

    def __init__(self, checkout: Checkout, *arguments: str) -> None:
        self._command, self._env = git_command(checkout.root, *arguments), git_environment()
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
        if self._child:
            with open(self._file, "rb") as file:
                if os.waitstatus_to_exitcode(os.waitpid(self._child, 0)[1]) in (0, 1):
                    file.seek(0)
                    return os.fsdecode(file.read())
        import subprocess

        done = subprocess.run(self._command, capture_output=True, env=self._env)
        if done.returncode not in (0, 1):
            message = done.stderr.decode(errors="replace").strip()
            raise HarnessError(f"git failed: {message}", TRY_AGAIN, guard="git")
        return os.fsdecode(done.stdout)

    def fields(self) -> list[str]:
        """The entries of `-z` output."""
        return self.output().split("\0")[:-1]


def status(checkout: Checkout, *paths: str) -> Query:
    """Begin a `STATUS` query, of these paths or of all."""
    return Query(checkout, "--literal-pathspecs", *STATUS, "--", *paths)


def head(checkout: Checkout) -> str:
    """The commit that is checked out; empty before the first."""
    return Query(checkout, "rev-parse", "--quiet", "--verify", "HEAD").output().strip()


def is_ignored(checkout: Checkout, path: str) -> bool:
    return bool(Query(checkout, "check-ignore", "--", f"./{path}").output())


_begun_scans: dict[str, tuple[Query, Query]] = {}


def begin_scan(checkout: Checkout) -> None:
    """Let git look for edits while a hook loads the core. Only for a hook whose next step is a `scan`."""
    _begun_scans[checkout.root] = _scanning(checkout)


def scan(checkout: Checkout) -> tuple[list[str], str]:
    """The fields of `STATUS`, and the index's files with their flags. One that was begun serves once."""
    begun = _begun_scans.pop(checkout.root, None)
    edits, flags = begun or _scanning(checkout)
    return edits.fields(), flags.output()


def _scanning(checkout: Checkout) -> tuple[Query, Query]:
    return Query(checkout, *STATUS), Query(checkout, "ls-files", "-v", "-z")
