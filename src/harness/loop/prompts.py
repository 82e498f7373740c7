"""What agents are told. A story's prompt holds nothing that grows with the stories before it."""

import os

from harness import assets, globs
from harness.context import catalogue
from harness.done.work import Work
from harness.git import trees
from harness.graph import citations
from harness.loop.context import StoryRun
from harness.redaction import redact
from harness.review.reviewing import fenced
from harness.spec import HEADINGS, Spec, Story

ROOT_CAUSE = "Root cause"
MAX_PART = 4000
MAX_DIFF = 100_000
_MAX_NOTES = 3
_MAX_STALE = 20


def for_writer(run: StoryRun, *, is_briefed: bool = False) -> str:
    """A session that `is_briefed` has the instructions and the contract already."""
    task, story, contract = run.task, run.story, run.task.contract
    gates = [f"- {name}: `{command}`" for name, command in run.config.commands.items()]
    programs = (command.partition(" ")[0] for command in run.config.commands.values())
    if run.config.setup and any("/" in each and not (task.repo.path / each).exists() for each in programs):
        gates.append(f"To run them yourself, first set this folder up: `{run.config.setup}`")
    parts = {
        "Contract": _contract(contract),
        "Your story": _story(story),
        "Gates that must stay green": "\n".join(gates),
        "Memory": catalogue.relevant(
            task.repo, f"{contract.title} {story.title} {story.text}", contract.scope
        ),
        "How this repository works": guidance(run, "implementer"),
        "Documents that name files which do not exist": _stale_documents(run),
        "Latest notes": _notes(run),
        "Why the last attempt was not accepted": fenced(clip(run.progress.feedback)),
    }
    if not run.options.in_session:
        return join(["implementer", f"kind-{contract.kind}"], parts, "report")
    if is_briefed:
        due = ("Your story", "Why the last attempt was not accepted" if run.progress.feedback else "Memory")
        return join([], {heading: parts[heading] for heading in due}, "then-next")
    return join(["in-session", f"kind-{contract.kind}"], parts, "then-next")


def for_judge(run: StoryRun, work: Work, role: str) -> str:
    contract, outcome = run.task.contract, work.outcome
    assert outcome
    change = trees.compare(work.repo, run.reviewed if role == "reviewer" else run.base, work.change.tree)
    stories = [*contract.stories, *run.ledger.counters.follow_ups] if run.is_whole else [run.story]
    results = [f"{each.status}: {each.command}" for each in outcome.results]
    parts = {
        "Contract": _contract(contract),
        "Stories": "\n\n".join(_story(story) for story in stories),
        "How this repository works": guidance(run, role),
        "Latest notes": fenced(_notes(run)),
        "Evidence": fenced("\n".join([*results, *outcome.notices, *outcome.unproved])),
        "Diff": fenced(clip(redact(trees.patch(run.task.repo, change)), MAX_DIFF) or "Nothing changed."),
    }
    return join([role], parts, "critic-answer" if role == "critic" else "../review/answer")


def join(openings: list[str], parts: dict[str, str], ending: str) -> str:
    sections = [f"## {heading}\n\n{text.strip()}\n" for heading, text in parts.items() if text]
    *first, last = (assets.text(f"prompts/{name}.md") for name in (*openings, ending))
    return "\n".join([*first, *sections, last])


def clip(text: str, limit: int = MAX_PART) -> str:
    """Text from outside, bounded and fit to store: JSON and file names can hold half a character."""
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[...]\n{text[-limit // 2 :]}"


def guidance(run: StoryRun, role: str) -> str:
    return clip(run.ledger.counters.guidance.get(role, ""))


def _notes(run: StoryRun) -> str:
    """The latest root cause, which replaces earlier ones, and the last few other notes."""
    causes = [note for note in run.task.notes if note.text.lower().startswith(ROOT_CAUSE.lower())]
    shown = causes[-1:] + [note for note in run.task.notes if note not in causes][-_MAX_NOTES:]
    lines = [f"- {note.kind}: {clip(note.text, 500)}" for note in shown]
    if run.is_whole and run.task.contract.kind == "bug" and not causes:
        lines.append("- Nobody has named this bug's root cause.")
    return "\n".join(lines)


def _stale_documents(run: StoryRun) -> str:
    if run.task.contract.kind != "docs":
        return ""
    repo, scope = run.task.repo, run.task.contract.scope
    paths = trees.entries(repo, "HEAD")
    documents = [p for p in paths if p.endswith(globs.DOCUMENTS) and globs.covers(scope, p)]
    folders = {path.partition("/")[0] for path in paths if "/" in path}
    stale = [
        f"- {document}: {cited}"
        for document, text in repo.read_texts("HEAD", documents).items()
        for cited in dict(citations.references(text))
        if cited.partition("/")[0] in folders and not os.path.lexists(repo.path / cited)
    ]
    return "\n".join(stale[:_MAX_STALE])


def _contract(contract: Spec) -> str:
    prose = [f"{HEADINGS.get(name, name)}: {clip(text)}" for name, text in contract.prose.items()]
    lines = [contract.title, *prose, f"Scope: {', '.join(contract.scope)}"]
    if contract.changing_tests:
        lines.append(f"Tests that may change: {', '.join(contract.changing_tests)}")
    return "\n".join(lines)


def _story(story: Story) -> str:
    lines = [f"{story.id}: {story.title}", story.text]
    for criterion in story.criteria:
        text = "" if criterion.text == criterion.check else f" {criterion.text}"
        check = f" Check: `{criterion.check}`" if criterion.check else ""
        lines.append(f"-{text}{check}")
    return "\n".join(filter(None, lines))
