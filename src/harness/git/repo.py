"""The one place that runs git."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

from harness import files, reftable
from harness.errors import TRY_AGAIN, HarnessError, UsageError, WaitingError
from harness.git import spawn
from harness.globs import shell_word
from harness.locate import Checkout, find_checkout
from harness.redaction import redact

# A signal to our process group must not stop these halfway: git would leave its lock files behind.
_HOLDS_LOCKS = (
    "switch",
    "worktree",
    "update-ref",
    "update-index",
    "symbolic-ref",
    "merge",
    "reset",
)
# Git itself waits for a stalled remote for ever, which would hang an unattended worker.
_REACHES_A_REMOTE = ("fetch", "push", "ls-remote")
REMOTE_SECONDS = 1800
_MOVED = "The worktree {} has lost its repository, which has moved."
# The environment in which git reads paths as patterns. By default we have it take them literally.
PATTERNS = {"GIT_LITERAL_PATHSPECS": "0"}
OUR_EMAIL = "harness@localhost"
OUR_IDENTITY = {
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "harness"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), OUR_EMAIL),
}


class GitError(HarnessError):
    failure_class = "environment"


def call(
    folder: files.StrPath, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run git in any folder, whatever its exit code."""
    try:
        done = subprocess.run(
            spawn.git_command(os.fspath(folder), *arguments),
            input=stdin,
            capture_output=True,
            timeout=REMOTE_SECONDS if arguments[0] in _REACHES_A_REMOTE else None,
            start_new_session=arguments[0] in _HOLDS_LOCKS,
            env=spawn.git_environment() | {"GIT_LITERAL_PATHSPECS": "1", **(env or {})},
        )
    except subprocess.TimeoutExpired as error:
        return subprocess.CompletedProcess(error.cmd, 1, b"", b"no answer in %d seconds" % REMOTE_SECONDS)
    except FileNotFoundError:
        raise UsageError("git is not on PATH.", spawn.INSTALL) from None
    if done.returncode == spawn.UNKNOWN_OPTION:
        spawn.require_recent()
    return done


def as_author(author: str) -> dict[str, str]:
    """The environment for a commit by `Name <address>`. With no author it is the user's."""
    name, _, address = author.removesuffix(">").rpartition(" <")
    return {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": address} if name else {}


def nul_joined(entries: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(entry) + b"\0" for entry in entries)


def nul_split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


class Repo(Checkout):
    """A checkout, and git run in it."""

    @classmethod
    def at(cls, folder: files.StrPath = ".") -> "Repo":
        try:
            found = find_checkout(os.path.realpath(folder))
        except FileNotFoundError:
            reason = "This folder no longer exists. A task's worktree is removed when the task ends."
            raise UsageError(reason, "Change to the repository's folder.") from None
        if found is None:
            reason = f"{os.path.abspath(folder)} is not in a git repository."
            raise UsageError(reason, "Change to your project's folder, or start one: harness new DIR")
        if not os.path.isdir(found.git_dir):
            raise UsageError(_MOVED.format(found.root), "In the repository's new folder: git worktree repair")
        return cls(found.root, found.git_dir)

    @property
    def path(self) -> Path:
        return Path(self.root)

    def or_main(self) -> "Repo":
        """This checkout, or the main one if this has been removed."""
        return self if self.path.exists() else Repo.at(self.main_root)

    @property
    def local_state(self) -> Path:
        """Shared by every worktree and never pushed: seals, counters, journals."""
        return Path(self.common_dir, "harness")

    @property
    def checkouts(self) -> list[str]:
        """Every work tree of the repository, the innermost first."""
        links = Path(self.common_dir).glob("worktrees/*/gitdir")
        linked = [(link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent for link in links]
        return sorted({self.root, self.main_root, *map(str, linked)}, key=len, reverse=True)

    @property
    def cache(self) -> Path:
        return Path(files.ignored_folder(self.root, "cache"))

    @cached_property
    def writable(self) -> bool:
        """Whether the git folder can be written to. Codex's sandbox mounts it read-only."""
        return os.access(self.git_dir, os.W_OK) and os.access(Path(self.common_dir, "objects"), os.W_OK)

    def require_writable(self, command: str) -> None:
        if not self.writable:
            raise WaitingError(
                "The git folder is read-only here, as in a sandbox. This must run outside it.",
                command,
                guard="sandbox",
            )

    @cached_property
    def object_folders(self) -> list[Path]:
        """Where objects are found. New ones go to the first."""
        shared = Path(self.common_dir, "objects")
        if self.writable:
            return [shared]
        try:
            private = self.cache / "objects"
            private.mkdir(exist_ok=True)
        except OSError:  # the work tree is read-only too, and reading needs no folder of ours
            return [shared]
        return [private, shared]

    def call(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        environment = dict(env or {})
        if len(self.object_folders) > 1:
            private, shared = self.object_folders
            environment["GIT_OBJECT_DIRECTORY"] = str(private)
            environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{shared.as_posix()}"'
        return call(self.root, *arguments, stdin=stdin, env=environment)

    def git_bytes(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.call(*arguments, stdin=stdin, env=env)
        if done.returncode:
            message = (done.stderr or done.stdout).decode(errors="replace").strip()
            name = next(word for word in arguments if word[0] != "-" and "=" not in word)
            raise GitError(f"git {name} failed: {redact(message)}", TRY_AGAIN, guard="git")
        return done.stdout

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.git_bytes(*arguments, stdin=stdin, env=env)).removesuffix("\n")

    def fields(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> list[str]:
        """The entries of a command's `-z` output."""
        return nul_split(self.git_bytes(*arguments, stdin=stdin, env=env))

    def ask(self, *arguments: str) -> str | None:
        """The output of a query that may have no answer."""
        done = self.call(*arguments)
        return None if done.returncode else os.fsdecode(done.stdout).strip()

    def commit_id(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    @property
    def head(self) -> str:
        """The id of the commit that is checked out now. Before the first commit, asking is an error."""
        return self.git("rev-parse", "HEAD")

    def tree_id(self, revision: str) -> str:
        return self.git("rev-parse", f"{revision}^{{tree}}")

    def merge_base(self, revision: str, *others: str) -> str | None:
        """The newest commit that `revision` shares with a merge of the others, if there is one."""
        return self.ask("merge-base", revision, *others)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.call("merge-base", "--is-ancestor", older, newer).returncode == 0

    @property
    def branch(self) -> str:
        """The checked-out branch; empty when detached."""
        ref = self.head_ref
        if ref == reftable.PLACEHOLDER:
            ref = self.ask("symbolic-ref", "--quiet", "HEAD") or ""
        return ref.removeprefix("refs/heads/")

    def setting(self, name: str, kind: Literal["bool", "path"] | None = None) -> str | None:
        """A value of git's config, in the canonical form of its kind."""
        return self.ask("config", *([f"--type={kind}"] if kind else []), name)

    def is_enabled(self, name: str) -> bool:
        return self.setting(name, "bool") == "true"

    def object_sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """The size of each object in bytes. One that git lacks is left out."""
        rows = self.git("cat-file", "--batch-check", stdin="\n".join(ids).encode()).splitlines()
        return {row[0]: int(row[-1]) for row in map(str.split, rows) if row[-1].isdigit()}

    def read_objects(self, names: Iterable[str]) -> list[tuple[str, bytes] | None]:
        """The id and content of each object (`BLOB`, `REVISION:path`), in one call."""
        wanted = list(names)
        if not wanted:
            return []
        output = self.git_bytes("cat-file", "--batch", "-z", stdin=nul_joined(wanted))
        found: list[tuple[str, bytes] | None] = []
        at = 0
        for name in map(os.fsencode, wanted):
            echoed = output.startswith(name, at)  # as a missing one is, with any line break in its path
            end = output.index(b"\n", at + len(name) if echoed else at)
            header = output[at:end].split()
            at = end + 1
            if header[-1].isdigit():
                found.append((header[0].decode(), output[at : at + int(header[-1])]))
                at += int(header[-1]) + 1
            else:
                found.append(None)
        return found

    def read_texts(self, revision: str, paths: Iterable[str]) -> dict[str, str]:
        """The text of each of these files that the revision has, in one call."""
        wanted = list(paths)
        found = zip(wanted, self.read_objects(f"{revision}:{path}" for path in wanted), strict=True)
        return {path: blob[1].decode(errors="replace") for path, blob in found if blob}

    def read(self, revision: str, path: str) -> bytes | None:
        found = self.read_objects([f"{revision}:{path}"])[0]
        return found[1] if found else None

    def worktrees(self) -> dict[str, Path]:
        """The folder where each branch is checked out."""
        folders: dict[str, Path] = {}
        folder = Path()
        for field in self.fields("worktree", "list", "--porcelain", "-z"):
            if field.startswith("worktree "):
                folder = Path(field.removeprefix("worktree ")).resolve()
            elif field.startswith("branch ") and self._owns(folder):
                folders[field.removeprefix("branch refs/heads/")] = folder
        return folders

    def _owns(self, folder: Path) -> bool:
        """A copy of a repository still lists the worktrees of the original."""
        found = find_checkout(str(folder)) if folder.is_dir() else None
        if found and not os.path.isdir(found.git_dir):
            raise UsageError(_MOVED.format(folder), f"git -C {shell_word(self.main_root)} worktree repair")
        return found is not None and found.common_dir == self.common_dir

    def commit(
        self, tree: str, parents: Iterable[str], message: str, *, publish: bool = False, author: str = ""
    ) -> str:
        """A commit object. One to `publish` is the user's and is signed as theirs are; others are ours."""
        options = [word for parent in parents for word in ("-p", parent)]
        if publish:
            self.require_identity()
            options += ["-S"] if self.is_enabled("commit.gpgSign") else []
        identity = as_author(author) if publish else OUR_IDENTITY
        return self.git("commit-tree", *options, tree, stdin=os.fsencode(message), env=identity)

    def identity(self, role: Literal["AUTHOR", "COMMITTER"]) -> str:
        """The user, as `Name <address>`."""
        self.require_identity()
        return self.git("var", f"GIT_{role}_IDENT").rsplit(" ", 2)[0]

    def require_identity(self) -> None:
        if self.ask("var", "GIT_COMMITTER_IDENT") is None:
            fix = (
                "git config --global user.name 'Your name' && git config --global user.email you@example.com"
            )
            raise GitError("Git does not know who you are, so it cannot commit.", fix, guard="git")
