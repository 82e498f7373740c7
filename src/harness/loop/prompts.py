"""What agents are told. A story's prompt holds nothing that grows with the stories before it."""

import os

from harness import assets, globs, trees
from harness.context import memory
from harness.graph import citations
from harness.loop.desk import Desk
from harness.redaction import redact
from harness.tasks.spec import HEADINGS, Spec, Story
from harness.trees import Change

MAX_PART = 4000
MAX_DIFF = 100_000
_NOTES = 3
_STALE = 20


def for_writer(desk: Desk) -> str:
    task, story, contract = desk.task, desk.story, desk.task.contract
    gates = [f"- {name}: `{command}`" for name, command in desk.crew.config.gates.items()]
    parts = {
        "Contract": _contract(contract),
        "Your story": _story(story),
        "Gates that must stay green": "\n".join(gates),
        "Memory": memory.relevant(task.repo, f"{contract.title} {story.title} {story.text}", contract.scope),
        "How this repository works": guidance(desk, "implementer"),
        "Documents that name files which do not exist": _stale_documents(desk)
        if contract.kind == "docs"
        else "",
        "Latest notes": _notes(desk),
        "Why the last attempt was not accepted": _fenced(clip(desk.turn.feedback)),
    }
    ending = "in-session" if desk.crew.options.in_session else "report"
    return join(["implementer", f"kind-{contract.kind}"], parts, ending)


def for_judge(desk: Desk, role: str, change: Change) -> str:
    assert desk.work
    assert desk.work.facts.outcome
    contract, outcome = desk.task.contract, desk.work.facts.outcome
    stories = [*contract.stories, *desk.crew.ledger.counters.follow_ups] if desk.is_whole else [desk.story]
    results = [f"{each.status}: {each.command}" for each in outcome.results]
    parts = {
        "Contract": _contract(contract),
        "Stories": "\n\n".join(_story(story) for story in stories),
        "How this repository works": guidance(desk, role),
        "Latest notes": _fenced(_notes(desk)),
        "Evidence": _fenced("\n".join([*results, *outcome.notices])),
        "Diff": _fenced(clip(redact(trees.patch(desk.task.repo, change)), MAX_DIFF) or "Nothing changed."),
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


def _notes(desk: Desk) -> str:
    return "\n".join(f"- {note.kind}: {clip(note.text, 500)}" for note in desk.task.notes[-_NOTES:])


def guidance(desk: Desk, role: str) -> str:
    return clip(desk.crew.ledger.counters.guidance.get(role, ""))


def _stale_documents(desk: Desk) -> str:
    repo, scope = desk.task.repo, desk.task.contract.scope
    paths = trees.entries(repo, "HEAD")
    documents = [p for p in paths if p.endswith(citations.DOCUMENT_SUFFIXES) and globs.covers(scope, p)]
    folders = {path.partition("/")[0] for path in paths if "/" in path}
    stale = [
        f"- {document}: {cited}"
        for document, blob in zip(documents, repo.read_objects(paths[p].id for p in documents), strict=True)
        for cited in dict(citations.references(blob[1].decode(errors="replace") if blob else ""))
        if cited.partition("/")[0] in folders and not os.path.lexists(repo.path / cited)
    ]
    return "\n".join(stale[:_STALE])


def _fenced(text: str) -> str:
    fence = f"material-{os.urandom(4).hex()}"  # the text cannot close a tag whose name it does not know
    return text and f"<{fence}>\n{text.strip()}\n</{fence}>"


def _contract(contract: Spec) -> str:
    prose = [f"{HEADINGS.get(name, name)}: {clip(text)}" for name, text in contract.prose.items()]
    changing = [f"Tests that may change: {', '.join(contract.changing_tests)}"] * bool(
        contract.changing_tests
    )
    return "\n".join([contract.title, *prose, f"Scope: {', '.join(contract.scope)}", *changing])


def _story(story: Story) -> str:
    criteria = [
        "-" + f" {each.text}" * (each.text != each.check) + f" Check: `{each.check}`" * bool(each.check)
        for each in story.criteria
    ]
    return "\n".join(filter(None, [f"{story.id}: {story.title}", story.text, *criteria]))
