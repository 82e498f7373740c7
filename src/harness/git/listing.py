"""Which files a checkout has, and what git makes of them. Paths are from the checkout's root."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness import files
from harness.files import StrPath
from harness.git import spawn
from harness.git.repo import PATTERNS, GitError, Repo, call, nul_joined, nul_split
from harness.locate import Checkout, find_checkout

_PRESENT = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")
_ENV = r"(?:.*/)?(?:\.env(?:rc)?((?:\.[^/.]+)*)|([^/]+)\.env)"
# The parts of a name that mark an example, an encrypted file or code.
_NOT_SETTINGS = (
    r"(?i)\.(examples?|sample|template|tmpl|tpl|dist|defaults?|schema|vault|enc|encrypted|gpg|age|sops"
    r"|[cm]?[jt]s|py|rb|php|md|j2)\b"
)
_OFTEN_COMMITTED = (".test", ".testing", ".ci")


def tracked_and_untracked(repo: Repo) -> list[str]:
    """Untracked files that are ignored are left out. A tracked file is listed even when it is deleted."""
    return repo.fields(*_PRESENT)


def in_untrusted(folder: StrPath) -> list[str]:
    """`tracked_and_untracked`, with no monitor run that the folder's config names. Empty outside git."""
    return nul_split(call(folder, "-c", "core.fsmonitor=false", *_PRESENT).stdout)


def tracked(repo: Repo, *under: str) -> list[str]:
    return repo.fields("ls-files", "-z", "--", *under)


def untracked(repo: Repo) -> list[str]:
    """The untracked files that are not ignored. A nested repository is one entry, ending in a slash."""
    return repo.fields(*_UNTRACKED)


def untracked_or_ignored(repo: Repo, under: str) -> list[str]:
    return repo.fields("ls-files", "-z", "--others", "--", under)


def tracked_but_ignored(repo: Repo) -> list[str]:
    return repo.fields("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")


def ignored(repo: Repo) -> list[str]:
    """Also those `as_if_ignored`. A folder that a rule names is one entry, which ends in a slash."""
    status = repo.fields(*spawn.STATUS, "--ignored=matching")
    return [entry[3:] for entry in status if entry.startswith("!!")] + as_if_ignored(repo, status)


def as_if_ignored(checkout: Checkout, status: Sequence[str]) -> list[str]:
    """The untracked files in git's status that stay out of every tree, although no rule ignores them now."""
    untracked = [entry[3:] for entry in status if entry.startswith("??")]
    return list(dict.fromkeys([*env_files(status), *ignored_at_start(checkout, untracked)]))


def note_ignored(repo: Repo, task: str) -> None:
    """Once for a task, so that its edit of `.gitignore` cannot make the user's files a part of its work."""
    if not (record := _ignored_record(repo, task)).exists():
        private = dict.fromkeys([*ignored(repo), *filter(is_env_file, untracked(repo))])
        files.write(record, nul_joined(each for each in private if not each.startswith(".harness/")))


def ignored_at_start(checkout: Checkout, paths: Sequence[str]) -> list[str]:
    """Those of the paths that were ignored, or untracked env files, when the checkout's task began."""
    if not paths or not (task := checkout.sealed_task):
        return []
    record = _ignored_record(checkout, task)
    entries = set(nul_split(record.read_bytes())) if record.exists() else set()
    folders = tuple(each for each in entries if each.endswith("/"))
    return [path for path in paths if path in entries or path.startswith(folders)]


def _ignored_record(checkout: Checkout, task: str) -> Path:
    return Path(checkout.common_dir, "harness", "seals", task, "ignored")


def _env_name(path: str) -> str | None:
    """What tells an env file from the others: `.prod` for both `.env.prod` and `prod.env`."""
    found = re.fullmatch(_ENV, path)
    return found and (f".{re.sub('[-_]', '.', found[2])}" if found[2] else found[1])


def is_env_file(path: str) -> bool:
    name = _env_name(path)
    return name is not None and (name.endswith(".local") or not re.search(_NOT_SETTINGS, name))


def is_private_env(path: str) -> bool:
    return is_env_file(path) and not (_env_name(path) or "").endswith(_OFTEN_COMMITTED)


def env_files(status: Iterable[str]) -> list[str]:
    """The untracked `.env` files in git's status. They count as ignored, to keep their secrets out of git."""
    return [entry[3:] for entry in status if entry.startswith("??") and is_private_env(entry[3:])]


def unignored_env_files(repo: Repo) -> list[str]:
    return env_files(repo.fields(*spawn.STATUS))


def tracked_env_files(repo: Repo) -> list[str]:
    """The `.env` files that git tracks, be it for years or since a careless `git add --all`."""
    found = repo.call("ls-files", "-z", "--", ":(glob)**/*.env*", env=PATTERNS)
    return list(filter(is_private_env, nul_split(found.stdout)))


def ignored_among(checkout: Checkout, paths: Iterable[str]) -> list[str]:
    """The paths that git would ignore, even if they do not exist, and those that are `as_if_ignored`."""
    paths = list(paths)
    named = [*filter(is_private_env, paths), *ignored_at_start(checkout, paths)]
    untracked = as_if_ignored(checkout, spawn.status(checkout, *named).fields()) if named else []
    # `check-ignore` takes no patterns, and yet it refuses to be told so.
    asked = call(checkout.root, "check-ignore", "-z", "--stdin", stdin=nul_joined(paths), env=PATTERNS)
    return nul_split(asked.stdout) + untracked


def ignored_matching(repo: Repo, patterns: Iterable[str]) -> list[str]:
    """The ignored files that these patterns name, in the syntax of .gitignore."""
    listed = repo.fields(
        "ls-files", "-z", "--others", "--ignored", *(f"--exclude={each}" for each in patterns)
    )
    return ignored_among(repo, (path for path in listed if not path.endswith("/")))


def uncommitted(repo: Repo) -> list[str]:
    return [entry[3:] for entry in repo.fields(*spawn.STATUS)]


def differing_from(repo: Repo, base: str) -> list[str]:
    """Tracked paths that may differ from `base`, among them submodules with edits of their own."""
    return repo.fields("diff-index", "--name-only", "--ignore-submodules=none", "-z", base)


def unmerged(repo: Repo) -> list[str]:
    rows = repo.fields("ls-files", "-z", "--unmerged")
    return list(dict.fromkeys(row.partition("\t")[2] for row in rows))


def is_worktree(repo: Repo, path: str) -> bool:
    """Whether another session or person has a worktree at `path`. It is no part of this checkout's work."""
    found = find_checkout(str(repo.path / path)) if (repo.path / path / ".git").is_file() else None
    return found is not None and found.common_dir != found.git_dir


def is_submodule(repo: Repo, path: str) -> bool:
    listed = repo.ask("config", "--file=.gitmodules", "--get-regexp", r"\.path$") or ""
    return any(line.endswith(f".path {path}") for line in listed.splitlines())


def blobs(checkout: Checkout, endings: tuple[str, ...]) -> dict[str, str]:
    """The blob of each plain file with one of the endings; empty where the disk may hold something else."""
    index = spawn.Query(checkout, "ls-files", "-z", "-v", "--stage", "--modified")
    others = spawn.Query(checkout, *_UNTRACKED)
    rows = index.fields()
    # A row is `H 100644 BLOB 0<tab>path`. Another tag than H is a modified or unmerged file, or one that git
    # was told not to look at.
    tab = rows[0].index("\t") if rows else 0
    found = {
        row[tab + 1 :]: row[9 : tab - 2] if row[0] == "H" else ""
        for row in rows
        if row.endswith(endings) and row[2:5] == "100"
    }
    return found | {path: "" for path in others.fields() if path.endswith(endings)}


def holding(
    repo: Repo, texts: Iterable[str], patterns: Sequence[str], tree: str = "", without: Sequence[str] = ()
) -> list[str]:
    """The files of a tree, or else of the work tree, that match a pattern and hold any of the texts."""
    found = repo.call(
        *("grep", "-lzF", "--text", "--no-recurse-submodules", "-f", "-", tree or "--untracked", "--"),
        *patterns,
        *(f":(exclude){path}" for path in without),
        stdin=os.fsencode("\n".join(texts)),
        env=PATTERNS,
    )
    return [entry.removeprefix(f"{tree}:") for entry in nul_split(found.stdout)]


def with_words(repo: Repo, words: Iterable[str], tree: str) -> list[str]:
    """The files of a tree that hold any of these as a whole word."""
    found = repo.call("grep", "-lzwF", "-f", "-", tree, stdin=os.fsencode("\n".join(words)))
    return [entry.removeprefix(f"{tree}:") for entry in nul_split(found.stdout)]


def lines_holding(
    repo: Repo, tree: str, texts: Iterable[str], skipped: Iterable[str]
) -> list[tuple[str, str]]:
    """Each line of a tree's text files that holds any of the texts in any case, with its file."""
    plain = ("--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
    # `--text` overrules attributes, which could hide a file; so the content decides.
    where = (tree, "--", ".", *(f":(exclude){pattern}" for pattern in skipped))
    found = repo.call(
        "grep", "-ziF", "--text", *plain, "-f", "-", *where, stdin=os.fsencode("\n".join(texts)), env=PATTERNS
    )
    if found.returncode > 1:
        raise GitError(f"git could not search {tree}.", "git fsck", guard="git")
    rows = re.findall(rb"([^\0]*)\0(.*)\n", found.stdout)
    return [
        (os.fsdecode(path).removeprefix(f"{tree}:"), os.fsdecode(line))
        for path, line in rows
        if b"\0" not in line
    ]
