"""kairo: specs, decisions, limits, risk triggers and eval cases."""

import re
from pathlib import Path
from typing import Any

import msgspec

from harness.done.areas import Areas
from harness.ecosystems import registry
from harness.evals.cases import Kind
from harness.importers import data, outline, work
from harness.importers.work import Criterion, Draft, LeftOut, Origin, Reading, Setting

# Its table is in Spanish as installed.
_LIMITS = {
    "repair_attempts": r"repair attempts",
    "review_after_files": r"(archivos|files).*review",
    "stalled_iterations": r"sin progreso|(without|no) progress",
}


class _Manifest(msgspec.Struct):
    files: dict[str, str] = {}


class _Sizing(data.Camel):
    hard_triggers: list[str] = []


class _Case(msgspec.Struct):
    id: str
    type: Kind


def spec(origin: Origin, path: Path) -> Reading:
    page = outline.read(path)
    title = page.title(r"(\w+ )?spec", path.name.removesuffix(".spec.md"))
    draft = Draft(title, page.take("goals?$").prose() or page.take("problem").prose())
    outline.add_usual(draft, page)
    level = re.search("basic|standard|complex", page.take("spec level").prose().lower())
    draft.level = level[0] if level else ""
    phases = outline.grouped(outline.take_with_boxes(page, "implementation phases"))
    stories = work.in_order([outline.story_of(name, boxes) for name, boxes in phases])
    criteria = page.take("acceptance criteria").criteria() + _validation(page.take("validation"))
    draft.stories = work.with_final_story("Acceptance criteria", criteria, stories)
    draft.notes = page.untaken_lines()
    yield work.not_empty(draft, path)


def _validation(section: outline.Node) -> list[Criterion]:
    """The lines after `Command:` are commands, and those after `Manual check:` are for a person."""
    criteria, commands = [], False
    blocks = [each.text if each.kind == "fence" else each.one_line for each in section.children]
    for line in "\n".join(blocks).split("\n"):
        if label := re.match(r"(?i)\W*(command|manual check)[\w()]*:", line):
            commands, line = label[1].lower() == "command", line[label.end() :]
        if text := re.sub(r"^[-*+] ", "", line.strip()):
            criteria.append(work.command_passes(text.strip("`")) if commands else Criterion(text))
    return criteria


def decisions(origin: Origin, path: Path) -> Reading:
    page = outline.read(path)
    for row in page.walk("row"):
        date, decision, *reasons = [*row.text.split(" | "), ""]
        if decision:
            yield work.Memory("decision", decision, "\n".join(filter(None, [*reasons, f"Decided: {date}"])))
    for section in page.walk("section"):
        if section.level == 2 and not any(section.walk("row")) and section.lines():
            yield work.Memory("decision", section.text, "\n".join(section.lines()))


def limits(origin: Origin, path: Path) -> Reading:
    for row in outline.read(path).walk("row"):
        name, _, value = row.text.partition(" | ")
        key = next((key for key, words in _LIMITS.items() if re.search(words, name, re.IGNORECASE)), None)
        number = re.match(r"\W*?(\d+)", value)
        if key and not number:
            raise work.Broken(path, row.line, f"`{value}` is not a number.")
        if key and number:
            yield Setting(("limits", key), int(number[1]))
        elif not number or int(number[1]):  # no risky change without approval is the rule here already
            yield LeftOut(f"The limit `{name}` of {value}", "There is no such setting.")


def sizing(origin: Origin, path: Path) -> Reading:
    """Risk rules here look at paths, so a trigger carries over when it is one word."""
    triggers = data.from_json(path, _Sizing).hard_triggers
    areas = Areas({}, (), registry.is_named_as_test)
    if words := [each for each in triggers if each.isalnum() and not areas.of(each)]:
        yield Setting(("risk", "rules", "imported"), words)
    if phrases := [each for each in triggers if not each.isalnum()]:
        yield LeftOut(
            f"The triggers {', '.join(phrases)}", "They name no path. The built-in risk rules apply."
        )


def eval_case(origin: Origin, path: Path) -> Reading:
    case = data.from_json(path, _Case)
    fields = data.from_json(path, dict[str, Any])
    yield work.EvalCase(work.checked_name(case.id, path), case.type, fields)


def manifest(origin: Origin, path: Path) -> Reading:
    count = len(data.from_json(path, _Manifest).files)
    yield LeftOut(
        f"The list of the {count} files that kairo installed",
        "Its rules, skills and agents stay as they are.",
    )
