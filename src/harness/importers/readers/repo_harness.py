"""repo-harness: a plan with its contract and notes, and its capabilities, lessons and policy."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from harness import files
from harness.importers import checklists, data, formats, outline, sections, work
from harness.importers.outline import Node
from harness.importers.readers import repo_harness_contracts
from harness.importers.work import Draft, LeftOut, Memory, Origin, Reading, Setting

_BOILERPLATE = (
    "agentic routing|workflow inventory|task contracts|handoff|evidence (contract|links)|promotion candidates"
)
_FILLER = re.compile(r"(?i)captured (plan|planning output)|^[^|]*: (\.\.\. \| )+\.\.\.$")
_CLOSED = ("archived", "fulfilled", "done", "completed", "abandoned", "superseded")


class _Capability(msgspec.Struct):
    id: str
    prefixes: list[str]
    contract_files: dict[str, str] | list[str] = []
    verification_hints: list[str] = []


class _Capabilities(msgspec.Struct):
    capabilities: list[_Capability] = []


class _Policy(msgspec.Struct):
    worktree_strategy: dict[str, Any] = {}


def plan(origin: Origin, path: Path) -> Reading:
    page = outline.read(path)
    stem = path.stem.removeprefix("plan-")
    draft = Draft(page.title("plan", stem), page.take("summary").prose())
    draft.closed = path.parent.name == "archive" or _status(path) in _CLOSED
    # A captured plan holds its breakdown twice, and the last one is kept up to date.
    breakdown = checklists.take_with_boxes(page, "task breakdown")
    steps = {box.one_line: box for box in checklists.boxes(breakdown)}
    draft.stories = work.in_order([work.Story(text, claimed=box.ticked) for text, box in steps.items()])
    _add_page(draft, page)
    if contract := _contract_of(origin.root, path):
        _add_contract(draft, contract)
        notes = origin.root / "tasks" / "notes" / contract.name.replace(".contract.", ".notes.")
        _add_page(draft, outline.read(notes))
    draft.goal = draft.goal or draft.title
    yield draft


def lone_contract(origin: Origin, path: Path) -> Reading:
    """A contract is a task of its own only when it has no plan."""
    if path not in _contracts_of_plans(origin):
        title = outline.read(path).title(r"(\w+ )?contract", path.stem)
        draft = Draft(title, closed=_status(path) in _CLOSED)
        _add_contract(draft, path)
        yield work.not_empty(draft, path)


@cache
def _contracts_of_plans(origin: Origin) -> set[Path | None]:
    plans = formats.paths_of(formats.REPO_HARNESS_PLANS, origin.root)
    return {_contract_of(origin.root, each) for each in plans}


def _contract_of(root: Path, plan: Path) -> Path | None:
    """By the plan's stem or, as older versions named it, by the slug alone."""
    stem = plan.stem.removeprefix("plan-")
    names = (stem, re.sub(r"^\d{8}-\d{4}-", "", stem))
    contracts = (root / "tasks" / "contracts" / f"{name}.contract.md" for name in names)
    return next(filter(Path.is_file, contracts), None)


def _status(path: Path) -> str:
    found = re.search(r"(?im)^> *\*\*status\W+(\w+)", files.read_text(path))
    return found[1].lower() if found else ""


def _add_page(draft: Draft, page: Node) -> None:
    sections.add_usual(draft, page)
    page.take(_BOILERPLATE)
    draft.notes += [
        line for line in page.untaken_lines() if not _FILLER.search(line) and "**Status**" not in line
    ]


def _add_contract(draft: Draft, path: Path) -> None:
    page = outline.read(path)
    draft.goal = " ".join(dict.fromkeys(filter(None, [page.take("goal").prose(), draft.goal])))
    draft.scope, criteria = repo_harness_contracts.scope_and_criteria(page, path)
    page.take("allowed paths|exit criteria")
    criteria += page.take("acceptance notes").criteria()
    draft.stories = work.with_final_story("Exit criteria", criteria, draft.stories)
    _add_page(draft, page)


def capabilities(origin: Origin, path: Path) -> Reading:
    for each in data.from_json(path, _Capabilities).capabilities:
        table: dict[str, Any] = {"paths": [work.checked_name(prefix, path) for prefix in each.prefixes]}
        if contracts := each.contract_files:
            first, *_ = contracts.values() if isinstance(contracts, dict) else contracts
            table["contract"] = work.checked_name(first, path)
        yield Setting(("capabilities", work.checked_name(each.id, path)), table, each.verification_hints)


def policy(origin: Origin, path: Path) -> Reading:
    strategy = data.from_json(path, _Policy).worktree_strategy
    if base := strategy.get("base_branch"):
        yield Setting(("target",), base)
    if (origin.root / "docs" / "spec.md").is_file():
        yield Setting(("product",), "docs/spec.md")
    if (origin.root / "tasks" / "research.md").is_file():
        yield LeftOut("tasks/research.md", "Add what is worth keeping with `harness memory add`.")
    yield LeftOut("The rest of the policy", "Branches and worktrees are named by the harness.")
    yield LeftOut(
        "Reviews, check results and handoffs", "They are claims; state is computed and checks run afresh."
    )


def lessons(origin: Origin, path: Path) -> Reading:
    """A lesson is a plain item, or a run of labelled items that begins with its date."""
    groups: list[list[str]] = [[]]
    for item in outline.read(path).entries():
        if item.kind == "item":
            if re.match(r"(?i)\W*date\b", item.text) or not re.match(r"[\w* ]{1,40}:", item.text):
                groups.append([])
            groups[-1].append(item.one_line)
    for lines in filter(None, groups):
        rule = next((line for line in lines if re.match(r"(?i)\W*prevention rule", line)), lines[0])
        yield Memory("lesson", re.sub(r"(?i)^\W*prevention rule\W+", "", rule), "\n".join(lines))


def deferred(origin: Origin, path: Path) -> Reading:
    for row in outline.read(path).take("deferred goals").walk("row"):
        goal, *why = row.text.split(" | ")
        if goal.strip("() ").lower() != "none":
            yield Memory("decision", f"Deferred: {goal}", "\n".join(why))
