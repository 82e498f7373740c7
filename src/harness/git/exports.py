"""An export as a git repository, which is moved from tree to tree."""

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness import bookkeeping, files, folders
from harness.git import checkouts, trees
from harness.git import repo as git
from harness.git.repo import OUR_IDENTITY, GitError, Repo

_SETTINGS = """\
[core]
    fsmonitor = false
    sparseCheckout = false
    ignoreStat = false
    trustctime = true
    checkStat = default
    fsync = none
[submodule]
    recurse = false
[include]
    path = filters
"""
_READY = "ready-2"  # raised when the settings change
# With a fixed date, one tree is always one commit, and so one version for a project that asks git.
_IDENTITY = OUR_IDENTITY | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "@1700000000 +0000")


class _Clone(Repo):
    def call(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        # Named outright: should a gate delete `.git`, git must not find a repository further up.
        own = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": self.root}
        return git.call(self.root, *arguments, stdin=stdin, env={**own, **(env or {})})


def code_tree(repo: Repo, revision: str) -> str:
    """The tree of `revision` without the bookkeeping folders."""
    listed = trees.entries(repo, revision, ".", ".harness/", recursive=False)
    top = {path: entry for path, entry in listed.items() if "/" not in path}
    kept = {
        path.removeprefix(".harness/"): entry
        for path, entry in listed.items()
        if path not in top and path not in bookkeeping.BOOKKEEPING
    }
    if kept:
        top[".harness"] = trees.Entry(trees.FOLDER, trees.make(repo, [kept])[0])
    return trees.make(repo, [top])[0]


def attach(origin: Repo, folder: Path) -> Repo:
    """Make `folder` a repository that reads the objects and refs of `origin`, and writes only its own."""
    git_dir = folder / ".git"
    if not (git_dir / _READY).exists():
        _create(origin, git_dir)
    files.remove(git_dir / "index.lock")  # we hold the export's lock, so this is a dead process's
    files.write(git_dir / "filters", os.fsencode(checkouts.filters_running_in(origin)))
    objects = [*origin.object_folders, Path(origin.root, ".harness", "cache", "objects")]
    found = "".join(f"{path.as_posix()}\n" for path in dict.fromkeys(objects) if path.is_dir())
    files.write(git_dir / "objects" / "info" / "alternates", found)
    refs = ("refs/heads", "refs/remotes", "refs/tags")
    files.write(
        git_dir / "packed-refs", origin.git_bytes("for-each-ref", "--format=%(objectname) %(refname)", *refs)
    )
    shallow = Path(origin.common_dir, "shallow")
    if shallow.exists():
        shutil.copyfile(shallow, git_dir / "shallow")
    else:
        files.remove(git_dir / "shallow")
    return _Clone(str(folder), str(git_dir))


def _create(origin: Repo, git_dir: Path) -> None:
    folders.delete(git_dir)
    git_dir.parent.mkdir(parents=True, exist_ok=True)
    options = ("--template=", f"--object-format={origin.git('rev-parse', '--show-object-format')}")
    git.call(git_dir.parent, "init", *options, env={"GIT_DEFAULT_REF_FORMAT": "files"})
    large_files = Path(origin.common_dir, "lfs").as_posix()
    with open(git_dir / "config", "a", encoding="utf-8", errors="surrogateescape") as config:
        config.write(f'{_SETTINGS}[lfs]\n    storage = "{large_files}"\n')
    (git_dir / _READY).touch()


def move(origin: Repo, export: Repo, tree: str, parent: str, kept: Iterable[str]) -> list[str]:
    """Leave exactly `tree` and the `kept` paths in the export. Gives the submodules that it lacks."""
    return _check_out([origin.path, Path(origin.main_root)], export, commit(export, tree, parent), list(kept))


def commit(repo: Repo, tree: str, *parents: str) -> str:
    flags = [word for parent in parents if parent for word in ("-p", parent)]
    return repo.git("commit-tree", "--no-gpg-sign", *flags, "-m", "Under test", tree, env=_IDENTITY)


def _check_out(origins: list[Path], export: Repo, commit: str, kept: list[str]) -> list[str]:
    # Bytecode is judged by its source's size and time to the second, so that of a changed file must go.
    for path in export.fields("diff-index", "-z", "--name-only", commit):
        for compiled in (export.path / path).parent.glob(f"__pycache__/{glob.escape(Path(path).stem)}.*"):
            compiled.unlink()
    files.write(Path(export.git_dir, "HEAD"), f"{commit}\n")
    export.git("read-tree", "--reset", "-u", commit)
    sweep(export, kept, ignored_too=True)
    if not (export.path / ".gitmodules").exists():
        return []
    missing = []
    for path, entry in trees.entries(export, commit).items():
        if entry.mode == trees.SUBMODULE:
            clones = [Repo.at(root / path) for root in origins if (root / path / ".git").exists()]
            if clone := next((clone for clone in clones if clone.commit_id(entry.id)), None):
                inside = [name.removeprefix(f"{path}/") for name in kept if name.startswith(f"{path}/")]
                inner = _check_out([clone.path], attach(clone, export.path / path), entry.id, inside)
                missing += [f"{path}/{name}" for name in inner]
            else:
                missing.append(path)
    return missing


def sweep(export: Repo, kept: Iterable[str], *, ignored_too: bool) -> None:
    """Delete the untracked files, except the `kept` paths."""
    export.git(*_clean(kept, ignored_too))


def has_litter(export: Repo, kept: Iterable[str], *, ignored_too: bool) -> bool:
    """Whether `sweep` would delete anything."""
    try:
        return bool(export.git(*_clean(kept, ignored_too), "--dry-run"))
    except GitError:  # a running command removed a folder under git's feet
        return True


def _clean(kept: Iterable[str], ignored_too: bool) -> list[str]:
    literal = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.rstrip("/")) for path in kept)
    return [
        "clean",
        "-ffdx" if ignored_too else "-ffd",
        "--exclude=__pycache__/",
        *(f"--exclude=/{path}" for path in literal),
    ]


def rewritten(export: Repo) -> list[str]:
    """The tracked files that a command has changed."""
    return _listed(export, "--modified")


def undo_rewrites(export: Repo) -> None:
    export.git("read-tree", "--reset", "-u", "HEAD")


def untracked_entries(export: Repo) -> list[str]:
    """The untracked and ignored paths. A folder with no tracked file is one entry, ending in a slash."""
    return export.fields("ls-files", "-z", "--others", "--directory")


def untracked_files(export: Repo, skipped: Iterable[str]) -> list[str]:
    return _listed(export, "--others", *(f"--exclude={pattern}" for pattern in skipped))


def _listed(export: Repo, *options: str) -> list[str]:
    """The output of `ls-files`; empty when a gate has damaged the repository."""
    return export.call("ls-files", "-z", *options).stdout.decode(errors="replace").split("\0")[:-1]
