"""harness-js: the spec and the runs that it keeps around a seed."""

import re
from pathlib import Path

from harness.importers import checklists, data, outline, work
from harness.importers.work import Criterion, Draft, Left, Reading, Story


class _Story(data.Camel):
    title: str
    acceptance_criteria: list[str] = []
    verification_commands: list[str] = []
    verification_focus: list[str] = []
    expected_artifacts: list[str] = []
    passes: bool = False


class _Run(data.Camel):
    stories: list[_Story]
    goal: str = ""
    source_seed_id: str = ""


def complete(draft: Draft, state: Path, seed_id: str) -> None:
    """Add to a seed's draft what only its spec and its runs hold."""
    for path in naming(seed_id, state, "specs/*.md"):
        spec = outline.read(path)
        draft.title = spec.title("spec", draft.title)
        checklists.add_usual_sections(draft, spec)
        known = [story.title for story in draft.stories]
        added = [each for each in spec.part("acceptance criteria").criteria() if each.text not in known]
        draft.stories += [Story(each.text, [each]) for each in added]
        spec.sections("metadata|goal")
        draft.notes += spec.rest()
    runs = [data.from_json(path, _Run) for path in naming(seed_id, state, "runs/*/prd.json")]
    if stories := _stories(runs):
        # A run splits some criteria into several stories. The whole sentence is kept too.
        told = {each.text for story in stories for each in story.criteria}
        whole = [each for story in draft.stories for each in story.criteria if each.text not in told]
        draft.stories = work.closing("The seed's other criteria", whole, stories)


def lone_run(root: Path, path: Path) -> Reading:
    run = data.from_json(path, _Run)
    if not run.source_seed_id or not naming(run.source_seed_id, root / ".harness", "seeds/seed_*.yaml"):
        yield checklists.required(
            Draft(run.goal or path.parent.name, run.goal, stories=_stories([run])), path
        )
    yield Left("The run's attempts, verdicts and hand-over notes", "They are claims; the checks run afresh.")


def naming(seed_id: str, state: Path, pattern: str) -> list[Path]:
    word = re.compile(rb"\b%s\b" % re.escape(str(seed_id).encode()))
    return [path for path in sorted(state.glob(pattern)) if word.search(path.read_bytes())]


def _stories(runs: list[_Run]) -> list[Story]:
    stories = []
    for each in {story.title: story for run in runs for story in run.stories}.values():
        # Its commands are the repository's general ones, so they do not prove the sentences.
        criteria = [Criterion(text) for text in each.acceptance_criteria or [each.title]]
        criteria += map(work.passing, each.verification_commands)
        notes = [f"Expected: {text}" for text in each.expected_artifacts] + each.verification_focus
        stories.append(Story(each.title, criteria, notes, claimed=each.passes))
    return checklists.in_order(stories)
