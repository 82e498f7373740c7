"""Remotes: fetching from one, and moving its refs by compare-and-swap."""

import time

from harness.errors import TRY_AGAIN, HarnessError, UsageError
from harness.git.repo import Repo
from harness.redaction import redact


def names(repo: Repo) -> list[str]:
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
        """After git's `insteadOf` settings."""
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
