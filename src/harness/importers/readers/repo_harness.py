"""repo-harness: a plan with its contract and notes, and its capabilities, lessons and policy."""

import re
import shlex
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from harness import files
from harness.importers import data, formats, outline, work
from harness.importers.outline import Node
from harness.importers.work import Criterion, Draft, LeftOut, Memory, Origin, Reading, Setting

_BOILERPLATE = (
    "agentic routing|workflow inventory|task contracts|handoff|evidence (contract|links)|promotion candidates"
)
_FILLER = re.compile(r"(?i)captured (plan|planning output)|^[^|]*: (\.\.\. \| )+\.\.\.$")
_CLOSED = ("archived", "fulfilled", "done", "completed", "abandoned", "superseded")

_OWN_STATE = ".ai/harness/"  # its scripts write there, and git ignores it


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
    breakdown = outline.take_with_boxes(page, "task breakdown")
    steps = {box.one_line: box for box in outline.boxes(breakdown)}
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
    """The plan's contract, named by the plan's stem or, in older versions, by the slug alone."""
    stem = plan.stem.removeprefix("plan-")
    names = (stem, re.sub(r"^\d{8}-\d{4}-", "", stem))
    contracts = (root / "tasks" / "contracts" / f"{name}.contract.md" for name in names)
    return next(filter(Path.is_file, contracts), None)


def _status(path: Path) -> str:
    found = re.search(r"(?im)^> *\*\*status\W+(\w+)", files.read_text(path))
    return found[1].lower() if found else ""


def _add_page(draft: Draft, page: Node) -> None:
    outline.add_usual(draft, page)
    page.take(_BOILERPLATE)
    draft.notes += [
        line for line in page.untaken_lines() if not _FILLER.search(line) and "**Status**" not in line
    ]


def _add_contract(draft: Draft, path: Path) -> None:
    page = outline.read(path)
    draft.goal = " ".join(dict.fromkeys(filter(None, [page.take("goal").prose(), draft.goal])))
    draft.scope, criteria = _scope_and_criteria(page, path)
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


class _Match(msgspec.Struct):
    path: str
    pattern: str = ""


class _Exit(msgspec.Struct):
    files_exist: list[str] = []
    artifacts_exist: list[str] = []
    files_not_exist: list[str] = []
    tests_pass: list[_Match | str] = []
    commands_succeed: list[str] = []
    files_contain: list[_Match] = []
    files_not_contain: list[_Match] = []
    qa_scores: list[dict[str, str]] = []
    manual_checks: list[Any] = []


class _Terms(msgspec.Struct):
    allowed_paths: list[str] = []
    exit_criteria: _Exit | None = None


def _scope_and_criteria(contract: Node, path: Path) -> tuple[list[str], list[Criterion]]:
    scope, criteria = [], []
    for fence in contract.walk("fence"):
        if re.search(r"(?m)^(allowed_paths|exit_criteria):", fence.text):
            # The blank lines keep an error's line number that of the file.
            terms = data.from_yaml(path, _Terms, "\n" * fence.line + _as_valid_yaml(fence.text))
            scope += [_pattern(work.checked_name(each, path)) for each in terms.allowed_paths]
            criteria += _criteria(terms.exit_criteria or _Exit(), path)
    return scope, criteria


def _as_valid_yaml(text: str) -> str:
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
        return shlex.quote(work.checked_name(name, path))

    def searched(match: _Match, verb: str, grep: str) -> Criterion:
        file = quoted(match.path)
        command = f"test -f {file} && {grep} -Eq -e {shlex.quote(match.pattern)} {file}"
        return Criterion(f"{match.path} {verb} {match.pattern}", command)

    criteria = [Criterion(f"{name} exists", f"test -e {quoted(name)}") for name in wanted.files_exist]
    for name in wanted.artifacts_exist:
        command = "" if name.startswith(_OWN_STATE) else f"test -e {quoted(name)}"
        criteria.append(Criterion(f"{name} exists", command))
    criteria += [Criterion(f"{name} is gone", f"test ! -e {quoted(name)}") for name in wanted.files_not_exist]
    tests = [each if isinstance(each, str) else each.path for each in wanted.tests_pass]
    criteria += [work.command_passes(f"bun test {quoted(test)}") for test in tests]
    criteria += map(work.command_passes, wanted.commands_succeed)
    criteria += [searched(each, "matches", "grep") for each in wanted.files_contain]
    criteria += [searched(each, "does not match", "! grep") for each in wanted.files_not_contain]
    for score in wanted.qa_scores:
        criteria.append(Criterion(f"A review scores {score.get('dimension')} at {score.get('min')} or more"))
    return criteria + [Criterion(text) for text in data.lines(wanted.manual_checks)]
