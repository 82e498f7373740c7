"""With no task: what a turn's work is set against, however the agent has moved HEAD since it began."""

import re
import time
from contextlib import suppress
from typing import NamedTuple

from harness import cache
from harness.git import exports, history, trees
from harness.git.history import Move
from harness.git.repo import Repo
from harness.tasks import sessions

_WRITES = r"(commit|cherry-pick|revert|am)\b|.* \((pick|continue|reword|edit|squash|fixup|finish)\)$"
_MERGES = r"(merge|pull)\b(.*[^)])?|commit \(merge\)"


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
        earlier = cache.load(repo, "turns", "unsettled", dict[str, Start]) or {}
        heads = [head, *(each for each in earlier if earlier[each] == start)]
        with suppress(OSError):
            cache.store(repo, "turns", "unsettled", dict.fromkeys(heads, start))


def unsettled(repo: Repo, head: str) -> Start | None:
    return (cache.load(repo, "turns", "unsettled", dict[str, Start]) or {}).get(head)


def base(repo: Repo, start: Start) -> str:
    """HEAD without what the agent has committed. What it has pulled, merged or rebased is not its own."""
    if sessions.head(repo) == start.head:
        return start.head
    moves = _since(start, history.moves_of_head(repo))
    now = start.head if moves else repo.head
    bases = {now: now}
    for move in reversed(moves):
        if theirs := _brought_in(move):
            now = _joined(repo, now, bases.get(theirs, theirs))
        elif not re.match(_WRITES, move.action):
            now = bases.get(move.to, move.to)
        if not move.action.endswith("(start)"):
            bases[move.to] = now
    return now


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
