"""What `git commit` does besides making the commit: trailers, and the repository's commit hooks."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from harness import files
from harness.git import checkouts, listing, refs
from harness.git.repo import Repo, nul_joined

HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_LINKS = "harness-links"


def with_trailers(repo: Repo, message: str, trailers: Sequence[str]) -> str:
    """Git adds each that is new to the message's last paragraph, if that is one of trailers."""
    tidy = repo.git_bytes("stripspace", stdin=os.fsencode(message))
    rules = ("--no-divider", "--where=end", "--if-exists=addIfDifferent", "--if-missing=add")
    return (
        repo.git("interpret-trailers", *rules, *(f"--trailer={each}" for each in trailers), stdin=tidy) + "\n"
    )


def installed_hooks(repo: Repo) -> list[str]:
    """The names of the commit hooks. The main checkout's count too, as husky makes its folder only there."""
    folder = repo.git("rev-parse", "--git-path", "hooks")
    roots = (repo.root, repo.main_root)
    return [name for name in HOOKS if any(os.access(Path(root, folder, name), os.X_OK) for root in roots)]


def hook_command(name: str, *arguments: str) -> list[str]:
    return ["git", "hook", "run", "--ignore-missing", name, "--", *arguments]


def staged_apart(repo: Repo, scratch: Path, parent: str, branch: str, tree: str) -> Repo:
    """A checkout of `parent` with `tree` staged, so that no hook stashes or rewrites the user's files.

    Git does not list it, so a crash leaves nothing behind in the repository.
    """
    root = Path(scratch, Path(repo.main_root).name).resolve()
    files.write(root / ".git" / "commondir", f"{repo.common_dir}\n")
    files.write(root / ".git" / "HEAD", "ref: refs/heads/.invalid\n")
    (root / ".git" / "reftable").mkdir()
    apart = Repo(str(root), str(root / ".git"))
    if repo.commit_id(f"refs/heads/{branch}") == parent:  # hooks read the branch's name
        refs.attach_head(apart, f"refs/heads/{branch}", "harness finish")
    else:
        refs.detach_head(apart, parent)
    checkouts.share_filter_keys(checkouts.filter_key_folders(repo), apart)
    apart.git("-c", "core.sparseCheckout=false", "read-tree", "--reset", "-u", tree)
    sources = map(Repo.at, dict.fromkeys([repo.root, repo.main_root]))
    files.write(root / ".git" / _LINKS, nul_joined(path for each in sources for path in _linked(each, root)))
    return apart


def _linked(source: Repo, root: Path) -> list[str]:
    """Links to the ignored files, among which are the hooks' own programs, as in `node_modules`."""
    made = []
    for path in (each.rstrip("/") for each in listing.ignored(source) if not each.startswith(".harness/")):
        with suppress(OSError):  # the nearer checkout has given it already
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).symlink_to(source.path / path, (source.path / path).is_dir())
            made.append(path)
    return made


def staged_with(repo: Repo, paths: Iterable[str]) -> str:
    """The staged tree, once the edits of these files are in it.

    A rule such as `data/` does not ignore our link to that folder, so a hook's `git add` may have staged it.
    """
    links = Path(repo.git_dir, _LINKS).read_bytes()
    repo.git("update-index", "--force-remove", "-z", "--stdin", stdin=links)
    repo.git("update-index", "--remove", "-z", "--stdin", stdin=nul_joined(paths))
    return repo.git("write-tree")
