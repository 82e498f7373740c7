"""Reading and moving refs, here and on a remote. No file of a checkout is touched."""

import time

import msgspec

from harness.errors import TRY_AGAIN, HarnessError, UsageError
from harness.git.repo import Repo
from harness.redaction import redact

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
    """The commit of each ref under `prefix`, by the rest of its name, sorted."""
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
    """Point a ref at a commit. It fails unless the ref is at `expected`, where "" stands for no ref."""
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


def remote_names(repo: Repo) -> list[str]:
    return repo.git("remote").split()


class PushError(HarnessError):
    """The remote, or a pre-push hook, did not take a push."""


class Remote:
    def __init__(self, repo: Repo, name: str) -> None:
        self.repo = repo
        self.name = name
        self.url = repo.setting(f"remote.{name}.url")

    def require(self) -> "Remote":
        if self.url is None:
            raise UsageError(
                f"There is no remote `{self.name}`.", f"git remote add {self.name} URL", guard="remote"
            )
        return self

    def rewritten_url(self) -> str:
        """The address once git's `insteadOf` settings are applied."""
        return self.repo.ask("remote", "get-url", self.name) or ""

    def tracking(self, branch: str) -> str:
        return f"refs/remotes/{self.name}/{branch}"

    def fetch(self, *refspecs: str, prune: bool = False) -> None:
        options = ["--quiet", "--no-write-fetch-head", "--no-tags", *(["--prune"] if prune else [])]
        for pause in (0.2, 1, None):  # two fetches at once contend for the same refs
            done = self.repo.call("fetch", *options, self.name, *refspecs)
            if not done.returncode:
                return
            if pause:
                time.sleep(pause)
        raise self._failure("fetch from", done.stderr)

    def fetch_branch(self, branch: str) -> None:
        self.fetch(f"+refs/heads/{branch}:{self.tracking(branch)}")

    def tip(self, ref: str) -> str:
        """Where `ref` is on the remote now; empty when it is not there."""
        done = self.repo.call("ls-remote", self.name, ref)
        if done.returncode:
            raise self._failure("read", done.stderr)
        rows = (line.split() for line in done.stdout.decode(errors="replace").splitlines())
        return next((commit for commit, name in rows if name == ref), "")

    def swap(self, moves: dict[str, tuple[str, str]], *, own_refs: bool = False) -> bool:
        """Move each ref from one commit to another, all or none. False when one was not where we expected.

        An empty commit stands for no ref. The user's pre-push hook is for code, so `own_refs` skips it.
        """
        leases = [f"--force-with-lease={ref}:{old}" for ref, (old, _) in moves.items()]
        refspecs = [f"{new}:{ref}" for ref, (_, new) in moves.items()]
        options = ["--atomic"] if len(moves) > 1 else []
        if own_refs:
            options.append("--no-verify")
        for _ in range(3):  # a server also refuses while another push holds a ref's lock
            done = self.repo.call("push", "--quiet", *options, *leases, self.name, *refspecs)
            if not done.returncode:
                return True
            now = {ref: self.tip(ref) for ref in moves}
            if now != {ref: old for ref, (old, _) in moves.items()}:
                return now == {ref: new for ref, (_, new) in moves.items()}  # only the answer was lost
            if b" ! [" not in done.stderr and b"fatal:" not in done.stderr:
                break  # the user's pre-push hook said no, and would again
        raise self._failure("push to", done.stdout + done.stderr, PushError)

    def _failure(self, verb: str, message: bytes, kind: type[HarnessError] = HarnessError) -> HarnessError:
        cause = redact(message.decode(errors="replace").strip())
        return kind(f"Could not {verb} {self.name}: {cause}", TRY_AGAIN, guard="remote")
