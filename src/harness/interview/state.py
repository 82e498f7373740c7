"""An interview as stored: one file under `.harness/interviews/`, from which any session can go on."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Literal

import msgspec

from harness import events, files
from harness.bookkeeping import INTERVIEWS
from harness.done.records import encode
from harness.errors import UsageError, did_you_mean
from harness.git.repo import Repo
from harness.interview import readiness, stored
from harness.wording import some

FOLDER = INTERVIEWS
START = "harness interview 'The idea'"
# harness-js keeps its own interviews in the same folder, with `_` in their names.
_ID = re.compile(r"[a-z0-9][a-z0-9-]{0,79}")
Lane = Literal["feature", "architect"]


class Round(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    dimension: str
    question: str
    answer: str = ""
    scores: dict[str, Decimal] = {}
    """All of the scores as they stood after it."""
    challenge: str = ""
    reopens: bool = False
    """The question came from a run that could not go on without its answer."""


class Ending(msgspec.Struct, frozen=True, kw_only=True):
    ambiguity: Decimal
    forced: str = ""
    """The reason, when it ended before it was ready."""
    rounds: int
    at: str = msgspec.field(default_factory=events.now)


class Interview(msgspec.Struct, frozen=True, kw_only=True):
    version: int = stored.FORMAT_VERSION
    id: str
    lane: Lane
    idea: str
    existing_code: bool = True
    facts: tuple[str, ...] = ()
    guidance: str = ""
    """What the active harness said when this began."""
    rounds: tuple[Round, ...] = ()
    scores: dict[str, Decimal] = {}
    pending: Round | None = None
    """Asked, and not yet both answered and scored."""
    endings: tuple[Ending, ...] = ()
    ended: bool = False
    result: str = ""
    """The id of the task, or the name of the blueprint."""

    def __post_init__(self) -> None:
        if not _ID.fullmatch(self.id):
            raise ValueError("an id holds only lower-case letters, digits and hyphens")
        if not all(score.is_finite() and 0 <= score <= 1 for score in self.scores.values()):
            raise ValueError("a score is from 0 to 1")

    @property
    def scale(self) -> readiness.Scale:
        if self.lane == "architect":
            return readiness.ARCHITECT
        return readiness.EXISTING_CODE if self.existing_code else readiness.NEW_PROJECT

    @property
    def ambiguity(self) -> Decimal:
        return readiness.ambiguity(self.scale, self.scores)

    @property
    def owes_answer(self) -> bool:
        return bool(self.pending and self.pending.reopens)

    @property
    def ready(self) -> bool:
        return not self.owes_answer and readiness.is_clear(self.scale, self.scores)

    @property
    def state(self) -> str:
        return "ended" if self.ended else "ready" if self.ready else "open"


def _folders(repo: Repo) -> list[Path]:
    """A task's worktree also sees what the main checkout has not committed."""
    return [Path(root, FOLDER) for root in dict.fromkeys((repo.root, repo.main_root))]


def path(repo: Repo, interview_id: str) -> Path:
    places = [folder / f"{interview_id}.json" for folder in _folders(repo)]
    return next((place for place in places if place.exists()), places[0])


def ids(repo: Repo) -> list[str]:
    names = {file.stem for folder in _folders(repo) for file in folder.glob("*.json")}
    return sorted(filter(_ID.fullmatch, names))


def load(repo: Repo, interview_id: str) -> Interview:
    return msgspec.structs.replace(stored.read_json(path(repo, interview_id), Interview), id=interview_id)


def save(repo: Repo, interview: Interview) -> Interview:
    file = path(repo, interview.id)
    stored.require_inside(repo, file)
    files.write(file, encode(interview))
    return interview


def listed(repo: Repo) -> tuple[list[Interview], list[UsageError]]:
    """The interviews that can be read, and an error for each that cannot."""
    found, faults = [], []
    for interview_id in ids(repo):
        try:
            found.append(load(repo, interview_id))
        except UsageError as error:
            faults.append(error)
    return found, faults


def resolve(repo: Repo, wanted: str | None) -> Interview:
    """The interview with this id or unique prefix, or else the only open one."""
    if wanted:
        known = ids(repo)
        matching = [wanted] if wanted in known else [each for each in known if each.startswith(wanted)]
        if not matching:
            reason = f"No interview is named `{wanted}`. {did_you_mean(wanted, known[:10])}"
            raise UsageError(reason.strip(), "harness interview list", guard="interview")
    else:
        found, faults = listed(repo)
        matching = [each.id for each in found if not each.ended]
        if not matching:
            raise faults[0] if faults else UsageError("No interview is open.", START, guard="interview")
    if len(matching) > 1:
        reason = f"Which interview? Add --id with one of: {some(matching, 20)}."
        raise UsageError(reason, f"harness interview status --id {matching[0]}", guard="interview")
    return load(repo, matching[0])
