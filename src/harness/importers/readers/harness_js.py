"""harness-js: the spec and the runs that it keeps around a seed."""

import re
from functools import cache
from pathlib import Path

from harness.importers import data, outline, sections, work
from harness.importers.work import Criterion, Draft, LeftOut, Origin, Reading, Story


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


def add_spec_and_runs(draft: Draft, origin: Origin, seed_id: str) -> None:
    """Add to a seed's draft what only its spec and its runs hold."""
    for path in files_naming(seed_id, origin, "specs/*.md"):
        spec = outline.read(path)
        draft.title = spec.title("spec", draft.title)
        sections.add_usual(draft, spec)
        known = [story.title for story in draft.stories]
        added = [each for each in spec.take("acceptance criteria").criteria() if each.text not in known]
        draft.stories += [Story(each.text, [each]) for each in added]
        spec.take("metadata|goal")  # the seed has these
        draft.notes += spec.untaken_lines()
    runs = [data.from_json(path, _Run) for path in files_naming(seed_id, origin, "runs/*/prd.json")]
    if stories := _stories(runs):
        # A run splits some criteria into several stories. The whole sentence is kept too.
        told = {each.text for story in stories for each in story.criteria}
        whole = [each for story in draft.stories for each in story.criteria if each.text not in told]
        draft.stories = work.with_final_story("The seed's other criteria", whole, stories)


def lone_run(origin: Origin, path: Path) -> Reading:
    """A run is a task of its own only when its seed is gone."""
    run = data.from_json(path, _Run)
    if not run.source_seed_id or not files_naming(run.source_seed_id, origin, "seeds/seed_*.yaml"):
        draft = Draft(run.goal or path.parent.name, run.goal, stories=_stories([run]))
        yield work.not_empty(draft, path)
    yield LeftOut(
        "The run's attempts, verdicts and hand-over notes", "They are claims; the checks run afresh."
    )


def files_naming(some_id: str, origin: Origin, pattern: str) -> list[Path]:
    """The files under `.harness/` that hold an id, which is all that ties its records together."""
    return _files_by_word(origin, pattern).get(some_id.encode(), [])


@cache
def _files_by_word(origin: Origin, pattern: str) -> dict[bytes, list[Path]]:
    index: dict[bytes, list[Path]] = {}
    for path in sorted((origin.root / ".harness").glob(pattern)):
        for word in set(re.findall(rb"[\w-]+", path.read_bytes())):
            index.setdefault(word, []).append(path)
    return index


def slug(name: str, path: Path, length: int) -> str:
    words = re.findall("[a-z0-9]+", work.checked_name(name, path).lower())
    return "-".join(words)[:length].rstrip("-") or "unnamed"


def _stories(runs: list[_Run]) -> list[Story]:
    stories = []
    for each in {story.title: story for run in runs for story in run.stories}.values():
        # Its commands are the repository's general ones, so they do not prove the sentences.
        criteria = [Criterion(text) for text in each.acceptance_criteria or [each.title]]
        criteria += map(work.command_passes, each.verification_commands)
        notes = [f"Expected: {text}" for text in each.expected_artifacts] + each.verification_focus
        stories.append(Story(each.title, criteria, notes, claimed=each.passes))
    return work.in_order(stories)
