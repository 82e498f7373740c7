"""Reading and moving refs. No file of a checkout is touched."""

import msgspec

from harness.git.repo import Repo

_USUAL_BRANCHES = ("main", "master", "trunk", "develop")


class Tip(msgspec.Struct, frozen=True):
    """The commit that a ref points to."""

    commit: str
    subject: str
    body: str


def matching(repo: Repo, *patterns: str) -> list[str]:
    """Full names, sorted."""
    listed = repo.git("for-each-ref", "--format=%(refname)", *patterns)
    return listed.split("\n") if listed else []


def branches(repo: Repo) -> list[str]:
    return [ref.removeprefix("refs/heads/") for ref in matching(repo, "refs/heads")]


def tips(repo: Repo, prefix: str) -> dict[str, Tip]:
    """By the rest of each name that begins with `prefix`, sorted."""
    layout = "--format=%(refname)%00%(objectname)%00%(contents:subject)%00%(contents:body)%00"
    fields = [field.strip("\n") for field in repo.git("for-each-ref", layout, prefix).split("\0")]
    starts = range(0, len(fields) - 1, 4)
    return {fields[at].removeprefix(prefix): Tip(*fields[at + 1 : at + 4]) for at in starts}


def upstream(repo: Repo, branch: str) -> str | None:
    """The full name of the ref that a branch follows, if that exists here."""
    return repo.ask("rev-parse", "--symbolic-full-name", f"{branch}@{{upstream}}")


def upstream_name(repo: Repo, ref: str) -> str:
    """What a branch is set to follow, as a person writes it: `origin/main`. Empty for nothing."""
    return repo.git("for-each-ref", "--format=%(upstream:short)", ref)


def move(repo: Repo, ref: str, commit: str, *, expected: str | None = None, reason: str = "") -> None:
    """It fails unless the ref is at `expected`, where that is given. An empty one stands for no ref."""
    logged = ["-m", reason] if reason else []
    repo.git("update-ref", *logged, ref, commit, *([] if expected is None else [expected]))


def hold_in_log(repo: Repo, ref: str, commit: str, tip: str) -> None:
    """Point `ref` at `tip`, with `commit` in its reflog: safe from `git gc`, and part of no push."""
    for each in (commit, tip):
        repo.git("update-ref", "--create-reflog", ref, each)


def follow(repo: Repo, branch: str, remote_ref: str) -> None:
    """Make a local branch for a remote's."""
    repo.git("branch", "--quiet", "--track", "--", branch, remote_ref)


def is_branch_name(repo: Repo, name: str) -> bool:
    return repo.ask("check-ref-format", "--branch", name) == name


def delete(repo: Repo, ref: str, *, expected: str = "") -> None:
    repo.git("update-ref", "-d", ref, *([expected] if expected else []))


def attach_head(repo: Repo, ref: str, reason: str) -> None:
    repo.git("symbolic-ref", "-m", reason, "HEAD", ref)


def detach_head(repo: Repo, revision: str) -> None:
    repo.git("update-ref", "--no-deref", "HEAD", revision)


def default_branch(repo: Repo) -> str:
    """The branch that work is most likely to land on."""
    remote = (repo.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or "").removeprefix(
        "refs/remotes/origin/"
    )
    current, present = repo.branch, branches(repo)
    usual = sorted(_USUAL_BRANCHES, key=lambda name: name != current or name == "develop")
    return next((name for name in (remote, *usual) if name in present), remote or current or "main")
