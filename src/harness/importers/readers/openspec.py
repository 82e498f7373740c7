"""OpenSpec: one change, with its proposal, its tasks and the requirements that it adds, alters or removes."""

import re
from pathlib import Path

from harness.importers import outline, work
from harness.importers.work import Criterion, Draft, LeftOut, Origin, Reading, Story


def change(origin: Origin, folder: Path) -> Reading:
    if folder.name == "archive":
        yield LeftOut("Archived changes", "They are finished, and their requirements are in openspec/specs.")
        return
    proposal, design, tasks = (
        outline.read(folder / f"{name}.md") for name in ("proposal", "design", "tasks")
    )
    if not any(folder.rglob("*.md")):
        yield LeftOut("This change", "Nothing is written in it yet.")
        return
    title = proposal.title("change proposal|change|proposal", folder.name.replace("-", " ").capitalize())
    draft = Draft(title, proposal.take("why").prose() or outline.read(folder / "README.md").prose() or title)
    outline.add_usual(draft, proposal, design)
    draft.notes = proposal.untaken_lines()
    steps = [outline.story_of(re.sub(r"^\d+\. ", "", name), boxes) for name, boxes in outline.grouped(tasks)]
    draft.stories = work.in_order(steps)
    last_step = list(range(len(steps)))[-1:]
    for path in sorted(folder.glob("specs/**/spec.md")):
        draft.stories += _requirements(outline.read(path), last_step)
    yield from outline.with_other_pages(draft, folder, tasks, "proposal", "README")


def _requirements(spec: outline.Node, after: list[int]) -> list[Story]:
    stories = []
    for group in (spec, *spec.walk("section")):
        verb = re.match(r"(?i)(modified|removed|renamed) requirements", group.text)
        label = f"{verb[1].capitalize()}: " if verb else ""
        for node in group.children:
            if node.kind == "section" and re.match(r"(?i)requirement\s*[:：]", node.text):
                scenarios = node.take_each("scenario")
                criteria = [Criterion(f"{_name(each)}: {each.prose()}") for each in scenarios]
                node.children = [each for each in node.children if not each.taken]
                stories.append(Story(label + _name(node), criteria, node.lines(), after))
        if verb and (listed := [each.one_line for each in group.body]):
            stories.append(Story(f"{label}requirements", [Criterion(" ".join(listed))], after=after))
    return stories


def _name(section: outline.Node) -> str:
    return re.split("[:：]", section.text, maxsplit=1)[-1].strip()
