"""Which checkout holds a path, read from the files that git documents in gitrepository-layout."""

import os

CONFIG = ".harness/config.toml"
BRANCH_PREFIX = "harness/"
NO_TASK = "_repository"  # in place of a task's id, for what holds for the whole repository
# Set by git for its own hooks; inherited, they would point us and the gates at another repository.
REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
)


class Checkout:
    """A work tree with its own git folder, and the one that it shares with the other work trees."""

    def __init__(self, root: str, git_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir
        shared = _first_line(os.path.join(git_dir, "commondir"))
        self.common_dir = os.path.realpath(os.path.join(git_dir, shared)) if shared else git_dir
        self._main_root = ""

    @property
    def main_root(self) -> str:
        """The main work tree, or what stands in for it. This one when the git folder is kept apart."""
        if self.git_dir != self.common_dir and not os.path.exists(os.path.join(self.common_dir, "index")):
            self._main_root = self._main_root or _first_worktree(self.common_dir) or self.root  # it is bare
            return self._main_root
        parent, name = os.path.split(self.common_dir)
        return parent if name == ".git" else self.root

    @property
    def head_ref(self) -> str:
        """The checked-out ref; empty when detached."""
        head = _first_line(os.path.join(self.git_dir, "HEAD"))
        if head.endswith("/.invalid"):
            from harness import reftable

            return reftable.head_ref(self.git_dir)
        return head[5:] if head.startswith("ref: ") else ""

    @property
    def sealed_task(self) -> str:
        """The task whose branch is checked out, if this clone knows it."""
        task = self.head_ref.partition(f"refs/heads/{BRANCH_PREFIX}")[2]
        return task if task and os.path.isdir(os.path.join(self.common_dir, "harness", "seals", task)) else ""

    @property
    def opted_in(self) -> bool:
        # Deleting the config on a task's branch is no way out of the task.
        return os.path.isfile(os.path.join(self.root, CONFIG)) or bool(self.sealed_task)

    def relative(self, path: str) -> str:
        return path[len(self.root) :].lstrip(os.sep).replace(os.sep, "/")


def find_checkout(path: str) -> Checkout | None:
    """The innermost checkout around `path`, which must be resolved but need not exist."""
    while True:
        marker = os.path.join(path, ".git")
        if os.path.isfile(marker):
            link = _first_line(marker).removeprefix("gitdir: ")
            return Checkout(path, os.path.realpath(os.path.join(path, link)))
        if os.path.isfile(os.path.join(marker, "HEAD")):
            return Checkout(path, os.path.realpath(marker))
        parent = os.path.dirname(path)
        if parent == path:
            return None
        path = parent


def _first_worktree(common_dir: str) -> str:
    """The oldest that has opted in. Unlike the holder of a branch, it stays as tasks come and go."""
    found = []
    try:
        registered = list(os.scandir(os.path.join(common_dir, "worktrees")))
    except OSError:
        return ""
    for entry in registered:
        link = os.path.join(entry.path, _first_line(os.path.join(entry.path, "gitdir")))
        try:
            found.append((os.stat(os.path.join(entry.path, "commondir")).st_mtime_ns, os.path.dirname(link)))
        except OSError:
            continue
    roots = (root for _, root in sorted(found) if os.path.isfile(os.path.join(root, CONFIG)))
    return next(map(os.path.realpath, roots), "")


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline()).strip()
    except OSError:
        return ""
