"""Seeds, as Ouroboros and harness-js write them."""

import shlex
from pathlib import Path
from typing import Any

import msgspec

from harness.importers import data, work
from harness.importers.readers import harness_js
from harness.importers.work import Criterion, Draft, Origin, Reading, Story, checked_name

_TITLE_WORDS = 10


class _Ontology(msgspec.Struct):
    name: str = ""
    fields: list[Any] = []


class _Seed(msgspec.Struct):
    goal: str
    constraints: Any = []
    non_goals: Any = []
    acceptance_criteria: list[Any] = []
    ontology_schema: _Ontology = msgspec.field(default_factory=_Ontology)
    evaluation_principles: Any = []
    exit_conditions: Any = []
    metadata: dict[str, Any] = {}


def seed(origin: Origin, path: Path) -> Reading:
    read = data.from_yaml(path, _Seed)
    title = " ".join(read.goal.split()[:_TITLE_WORDS]).rstrip(".,")
    draft = Draft(title, data.words(read.goal), data.lines(read.constraints), data.lines(read.non_goals))
    draft.stories = [_story(each, path) for each in read.acceptance_criteria if each]
    for label, values in (
        ("Entity", read.ontology_schema.fields),
        ("Principle", read.evaluation_principles),
        ("Exit condition", read.exit_conditions),
    ):
        draft.notes += [f"{label}: {line}" for line in data.lines(values)]
    if path.parent == origin.root / ".harness" / "seeds":
        harness_js.add_spec_and_runs(draft, origin, str(read.metadata.get("seed_id", path.stem)))
    yield work.not_empty(draft, path)


def _story(criterion: Any, path: Path) -> Story:
    if not isinstance(criterion, dict) or "description" not in criterion:
        return Story(data.words(criterion), [Criterion(data.words(criterion))])
    text = data.words(criterion["description"])
    command = criterion.get("verify_command", "")
    if not isinstance(command, str):
        command = shlex.join(data.lines(command))
    criteria = [Criterion(text, command.strip())]
    for name in data.lines(criterion.get("expected_artifacts")):
        criteria.append(Criterion(f"{name} exists", f"test -e {shlex.quote(checked_name(name, path))}"))
    if expected := criterion.get("output_assertion"):
        criteria.append(Criterion(f"The output of its command holds: {data.words(expected)}"))
    return Story(text, criteria)
