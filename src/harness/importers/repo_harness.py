"""repo-harness: a plan with its contract and notes, and its capabilities, lessons and policy."""

import re
import shlex
from pathlib import Path
from typing import Any

import msgspec

from harness import files
from harness.importers import checklists, data, outline, work
from harness.importers.outline import Node
from harness.importers.work import Criterion, Draft, Left, Lesson, Reading, Setting

_CEREMONY = (
    "agentic routing|workflow inventory|task contracts|handoff|evidence (contract|links)|promotion candidates"
)
_FILLER = re.compile(r"(?i)captured (plan|planning output)|^[^|]*: (\.\.\. \| )+\.\.\.$")
_CLOSED = ("archived", "fulfilled", "done", "completed", "abandoned", "superseded")
_OWN_STATE = ".ai/harness/"  # its scripts write there, and git ignores it


class _Match(msgspec.Struct):
    path: str
    pattern: str = ""


class _Exit(msgspec.Struct):
    files_exist: list[str] = []
    artifacts_exist: list[str] = []
    files_not_exist: list[str] = []
    tests_pass: list[_Match | str] = []
    commands_succeed: list[Any] = []
    files_contain: list[_Match] = []
    files_not_contain: list[_Match] = []
    qa_scores: list[dict[str, str]] = []
    manual_checks: list[Any] = []


class _Terms(msgspec.Struct):
    allowed_paths: list[str] = []
    exit_criteria: _Exit | None = None


class _Capability(msgspec.Struct):
    id: str
    prefixes: list[str]
    contract_files: dict[str, str] | list[str] = []
    verification_hints: list[str] = []


class _Capabilities(msgspec.Struct):
    capabilities: list[_Capability] = []


class _Policy(msgspec.Struct):
    worktree_strategy: dict[str, Any] = {}


def plan(root: Path, path: Path) -> Reading:
    page = outline.read(path)
    stem = path.stem.removeprefix("plan-")
    draft = Draft(page.title("plan", stem), page.part("summary").prose())
    draft.closed = path.parent.name == "archive" or _status(path) in _CLOSED
    # A captured plan holds its breakdown twice, and the last one is kept up to date.
    steps = {box.whole: box for box in checklists.boxes(page.part("task breakdown"))}
    draft.stories = checklists.in_order([work.Story(text, claimed=box.ticked) for text, box in steps.items()])
    _add_pages(draft, page)
    if contract := _contract_of(root, path):
        _add_contract(draft, contract)
        _add_pages(
            draft, outline.read(root / "tasks" / "notes" / contract.name.replace(".contract.", ".notes."))
        )
    draft.goal = draft.goal or draft.title
    yield draft


def lone_contract(root: Path, path: Path) -> Reading:
    plans = (*root.glob("plans/plan-*.md"), *root.glob("plans/archive/plan-*.md"))
    if not any(_contract_of(root, each) == path for each in plans):
        title = outline.read(path).title(r"(\w+ )?contract", path.stem)
        draft = Draft(title, closed=_status(path) in _CLOSED)
        _add_contract(draft, path)
        yield checklists.required(draft, path)


def _contract_of(root: Path, plan: Path) -> Path | None:
    """By the plan's stem or, as older versions named it, by the slug alone."""
    stem = plan.stem.removeprefix("plan-")
    names = (stem, re.sub(r"^\d{8}-\d{4}-", "", stem))
    return next(
        filter(Path.is_file, (root / "tasks" / "contracts" / f"{name}.contract.md" for name in names)), None
    )


def _status(path: Path) -> str:
    found = re.search(r"(?im)^> *\*\*status\W+(\w+)", files.read_text(path))
    return found[1].lower() if found else ""


def _add_pages(draft: Draft, page: Node) -> None:
    checklists.add_usual_sections(draft, page)
    page.sections(_CEREMONY)
    draft.notes += [line for line in page.rest() if not _FILLER.search(line) and "**Status**" not in line]


def _add_contract(draft: Draft, path: Path) -> None:
    page = outline.read(path)
    draft.goal = " ".join(dict.fromkeys(filter(None, [page.part("goal").prose(), draft.goal])))
    criteria: list[Criterion] = []
    for fence in page.walk("fence"):
        if re.search(r"(?m)^(allowed_paths|exit_criteria):", fence.text):
            terms = data.from_yaml(path, _Terms, (_quoted(fence.text), fence.line))
            draft.scope += [_pattern(work.inside(each, path)) for each in terms.allowed_paths]
            criteria += _criteria(terms.exit_criteria or _Exit(), path)
    page.sections("allowed paths|exit criteria")
    criteria += page.part("acceptance notes").criteria()
    draft.stories = work.closing("Exit criteria", criteria, draft.stories)
    _add_pages(draft, page)


def _quoted(text: str) -> str:
    """Its own reader goes by lines, so contracts hold patterns and commands that YAML would misread."""

    def quote(found: re.Match[str]) -> str:
        value = found[2].strip()
        if value[0] == value[-1] and value[0] in "\"'":
            value = value[1:-1]
        return "{}'{}'".format(found[1], value.replace("'", "''"))

    entry = r"(?m)^( *(?:- +)?(?:path|pattern): +| *- +(?!(?:path|dimension):))(\S.*?)(?: +#[^\n\"']*)?$"
    return re.sub(entry, quote, re.sub(r"(?m)^( *)[*+] ", r"\1- ", text))


def _pattern(entry: str) -> str:
    """In a shell pattern `*` also spans folders."""
    if entry.endswith("/"):
        return f"{entry}**"
    return re.sub(r"(^|/)\*(?!\*)(?=[^/]*$)", r"\1**/*", entry) if "**" not in entry else entry


def _criteria(wanted: _Exit, path: Path) -> list[Criterion]:
    def quoted(name: str) -> str:
        return shlex.quote(work.inside(name, path))

    criteria = [Criterion(f"{name} exists", f"test -e {quoted(name)}") for name in wanted.files_exist]
    for name in wanted.artifacts_exist:
        criteria.append(
            Criterion(f"{name} exists", "" if name.startswith(_OWN_STATE) else f"test -e {quoted(name)}")
        )
    criteria += [Criterion(f"{name} is gone", f"test ! -e {quoted(name)}") for name in wanted.files_not_exist]
    for test in wanted.tests_pass:
        criteria.append(work.passing(f"bun test {quoted(test if isinstance(test, str) else test.path)}"))
    criteria += [work.passing(command) for command in wanted.commands_succeed]
    for matches, verb, test in (
        (wanted.files_contain, "matches", ""),
        (wanted.files_not_contain, "does not match", "! "),
    ):
        for each in matches:
            search = f"{test}grep -Eq -e {shlex.quote(each.pattern)} {quoted(each.path)}"
            criteria.append(
                Criterion(f"{each.path} {verb} {each.pattern}", f"test -f {quoted(each.path)} && {search}")
            )
    for score in wanted.qa_scores:
        criteria.append(Criterion(f"A review scores {score.get('dimension')} at {score.get('min')} or more"))
    return criteria + [Criterion(text) for text in data.lines(wanted.manual_checks)]


def capabilities(root: Path, path: Path) -> Reading:
    for each in data.from_json(path, _Capabilities).capabilities:
        table: dict[str, Any] = {"paths": [work.inside(prefix, path) for prefix in each.prefixes]}
        contracts = each.contract_files
        for name in list(contracts.values() if isinstance(contracts, dict) else contracts)[:1]:
            table["contract"] = work.inside(name, path)
        yield Setting(("capabilities", work.inside(each.id, path)), table, each.verification_hints)


def policy(root: Path, path: Path) -> Reading:
    strategy = data.from_json(path, _Policy).worktree_strategy
    if base := strategy.get("base_branch"):
        yield Setting(("target",), base)
    if (root / "docs" / "spec.md").is_file():
        yield Setting(("product",), "docs/spec.md")
    if (root / "tasks" / "research.md").is_file():
        yield Left("tasks/research.md", "Add what is worth keeping with `harness memory add`.")
    yield Left("The rest of the policy", "Branches and worktrees are named by the harness.")
    yield Left(
        "Reviews, check results and handoffs", "They are claims; state is computed and checks run afresh."
    )


def lessons(root: Path, path: Path) -> Reading:
    groups: list[list[str]] = [[]]
    for item in outline.read(path).entries():
        if item.kind == "item":
            if re.match(r"(?i)\W*date\b", item.text) or not re.match(r"[\w* ]{1,40}:", item.text):
                groups.append([])
            groups[-1].append(item.whole)
    for lines in filter(None, groups):
        rule = next((line for line in lines if re.match(r"(?i)\W*prevention rule", line)), lines[0])
        yield Lesson("lesson", re.sub(r"(?i)^\W*prevention rule\W+", "", rule), "\n".join(lines))


def deferred(root: Path, path: Path) -> Reading:
    for row in outline.read(path).part("deferred goals").walk("row"):
        goal, *why = row.text.split(" | ")
        if goal.strip("() ").lower() != "none":
            yield Lesson("decision", f"Deferred: {goal}", "\n".join(why))
