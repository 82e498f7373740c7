"""With no task: what a turn's work is set against, however the agent has moved HEAD since it began."""

import os
import re
import time
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from harness import cache, files
from harness.git import exports, history, trees, worktree
from harness.git.history import Move
from harness.git.repo import Repo
from harness.tasks import sessions
from harness.tasks.receipts import TRAILER
from harness.wording import some

_WRITES = r"(commit|cherry-pick|revert|am)\b|.* \((pick|continue|reword|edit|squash|fixup|finish)\)$"
_MERGES = r"(merge|pull)\b(.*[^)])?|commit \(merge\)"
_KEPT_HEADS = 20


class Start(NamedTuple):
    """Where and when the work began that no check has passed."""

    head: str
    seconds: int


def under_way(repo: Repo) -> Start | None:
    """None unless an agent is working on a prompt in this checkout right now."""
    if prompt := _open_prompt(repo):
        return unsettled(repo, prompt.detail) or Start(prompt.detail, prompt.time // 10**9)
    return None


def _open_prompt(repo: Repo) -> sessions.Moment | None:
    logs = sessions.activity_in(repo, time.time_ns() - sessions.SILENCE).values()
    turns = [sessions.since_last_stop(log) for log in logs if log[-1].kind != "stop"]
    prompts = [turn[0] for turn in turns if turn[0].kind == "prompt" and turn[0].roots[0] == repo.root]
    return max(prompts, key=lambda prompt: prompt.time, default=None)


def leave_unsettled(repo: Repo) -> None:
    """What this turn has committed stays the agent's in the next one."""
    if (start := under_way(repo)) and start.head != (head := sessions.head(repo)):
        _store(repo, _unsettled(repo) | {head: unsettled(repo, head) or start})


def settle(repo: Repo) -> None:
    """The work has passed, with all the commits that led to it."""
    starts = _unsettled(repo)
    if start := under_way(repo) if starts else None:
        left = {head: each for head, each in starts.items() if each != start}
        _store(repo, {head: each for head, each in left.items() if not repo.is_ancestor(head, "HEAD")})


def look_back(repo: Repo) -> str:
    """At a turn's end, for the commits that HEAD has left. Gives news for the person.

    The agent's own stay its work until they are checked out or merged.
    """
    prompt = _open_prompt(repo)
    if not prompt or _has_head_stayed(repo, prompt):
        return ""
    start = Start(prompt.detail, prompt.time // 10**9)
    moves = _since(start, history.moves_of_head(repo))
    bases = _bases(repo, start, moves)
    tips = (tip.to for later, tip in pairwise(moves) if later.action == "checkout")
    left = (tip for tip in tips if bases.get(tip, tip) != tip and not repo.is_ancestor(tip, "HEAD"))
    if starts := {tip: Start(bases[tip], start.seconds) for tip in left}:
        _store(repo, _unsettled(repo) | starts)
    if starts and (files.stamp(repo.cache / "outcomes") or (0,))[0] < prompt.time:
        return (
            f"The agent has made commits that no check has seen, up to {some([tip[:7] for tip in starts])}."
        )
    return _news_of_dropped(repo, start.head) if any(move.action == "reset" for move in moves) else ""


def _has_head_stayed(repo: Repo, prompt: sessions.Moment) -> bool:
    """Without starting git. With reftable there is no such file, so git is asked."""
    written = files.stamp(os.path.join(repo.git_dir, "logs", "HEAD"))
    return written is not None and written[0] < prompt.time


def _news_of_dropped(repo: Repo, tip: str) -> str:
    """Commits whose work is still in the files have only been squashed or reworded."""
    if history.is_on_a_ref(repo, tip) or not (shared := repo.merge_base(tip, "HEAD")):
        return ""
    now = {file.path for file in worktree.changes_since(repo, shared)}
    if not (lost := [file.path for file in trees.diff(repo, shared, tip) if file.path not in now]):
        return ""
    return (
        f"The agent's reset has dropped commits that no branch holds, with their edits of {some(lost)}. "
        f"To keep them: git branch dropped-{tip[:7]} {tip[:12]}"
    )


def _store(repo: Repo, starts: dict[str, Start]) -> None:
    with suppress(OSError):
        cache.store(repo, "turns", "unsettled", dict([*starts.items()][-_KEPT_HEADS:]))


def _unsettled(repo: Repo) -> dict[str, Start]:
    return cache.load(repo, "turns", "unsettled", dict[str, Start]) or {}


def unsettled(repo: Repo, head: str) -> Start | None:
    return _unsettled(repo).get(head)


def base(repo: Repo, start: Start) -> str:
    """HEAD without what the agent has committed. What it has pulled, merged or rebased is not its own."""
    if sessions.head(repo) == start.head:
        return start.head
    moves = _since(start, history.moves_of_head(repo))
    return _bases(repo, start, moves)[""] if moves else repo.head


def _bases(repo: Repo, start: Start, moves: list[Move]) -> dict[str, str]:
    """What each commit that HEAD has been at builds on. Under the empty name, the last."""
    now = start.head
    bases = {head: each.head for head, each in _unsettled(repo).items() if each != start} | {now: now}
    for move in reversed(moves):
        if theirs := _brought_in(move):
            now = _joined(repo, now, bases.get(theirs) or _beneath_own(repo, start, theirs, bases))
        elif not re.match(_WRITES, move.action):
            now = bases.get(move.to, move.to)
        if not move.action.endswith("(start)"):
            bases[move.to] = now
    return bases | {"": now}


def _beneath_own(repo: Repo, start: Start, tip: str, bases: dict[str, str]) -> str:
    """A commit without what was made on top during the turn, as in another worktree, and by no task."""
    made = history.made_here_after(repo, tip, start.seconds, without=f"\n{TRAILER}: ")
    return bases.get(made[-1][1], made[-1][1]) if made else tip


def _brought_in(move: Move) -> str:
    """The commit that was merged or rebased onto."""
    is_merge = re.fullmatch(_MERGES, move.action)
    if move.action.endswith("(start)") or (is_merge and move.is_fast_forward):
        return move.to
    return move.parents[-1] if is_merge and len(move.parents) > 1 else ""


def _since(start: Start, moves: list[Move]) -> list[Move]:
    """HEAD may have come back to where it began, so the time tells which visit was the first."""
    visits = [place for place, move in enumerate(moves) if move.to == start.head]
    recent = next((place for place, move in enumerate(moves) if move.seconds < start.seconds), len(moves))
    return moves[: max((place for place in visits if place <= recent), default=min(visits, default=0))]


def _joined(repo: Repo, ours: str, theirs: str) -> str:
    """Where they conflict the resolution is the agent's work, which is set against the nearer side."""
    shared = repo.merge_base(ours, theirs)
    if shared in (ours, theirs):
        return theirs if shared == ours else ours
    tree, conflicts = trees.merge(repo, ours, theirs) if shared else ("", [""])
    if conflicts:
        return min(theirs, ours, key=lambda side: len(trees.diff(repo, side, repo.head)))
    return repo.head if tree == repo.tree_id(repo.head) else exports.commit(repo, tree, ours, theirs)
