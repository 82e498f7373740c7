"""What is wrong with a spec, as far as reading it can tell."""

import re
from graphlib import CycleError, TopologicalSorter

import msgspec

from harness import globs
from harness.gates.levels import planned_level
from harness.tasks.spec import Spec

_ALWAYS_PASSES = r"(?:.*(?:\|\||;)\s*)?(?:true|:|exit 0|echo\b[^|&;]*)\s*"


class Gap(msgspec.Struct, frozen=True):
    id: str
    problem: str
    fix: str
    blocks: bool = False
    """A spec with such a gap cannot be approved. The others are shown to whoever approves."""


def gaps(spec: Spec, task: str) -> list[Gap]:
    amend = f"harness amend {task}"
    found = []
    if not spec.scope:
        found.append(Gap("scope", "The spec has no scope.", f"{amend} --scope 'src/**'", blocks=True))
    elif globs.covers(spec.scope, "any/other/file") and globs.covers(spec.scope, "another"):
        found.append(
            Gap("wide-scope", "The scope covers everything.", f"{amend} --drop '**' --scope 'src/**'")
        )
    for number, question in enumerate(spec.questions, 1):
        fix = f"{amend} --drop {globs.shell_word(question)} --constraint 'The answer'"
        found.append(Gap(f"question:{number}", f"A question is open: {question}", fix, blocks=True))
    try:
        TopologicalSorter({story.id: story.depends_on for story in spec.stories}).prepare()
    except CycleError as error:
        problem = f"Stories depend on each other in a circle: {' -> '.join(error.args[1])}."
        found.append(
            Gap("cycle", problem, f"Edit `Depends on:` in .harness/tasks/{task}/spec.md", blocks=True)
        )
    if planned_level(spec.level, spec.size) == "complex" and "rollback" not in spec.prose:
        fix = f"{amend} --rollback 'How to undo it'"
        found.append(Gap("rollback", "A complex task needs a rollback plan.", fix, blocks=True))
    add_check = f"{amend} --check 'COMMAND'"
    for story in spec.stories:
        if not story.criteria:
            found.append(Gap(f"no-criteria:{story.id}", f"Nothing proves `{story.title}`.", add_check))
    for criterion in spec.criteria:
        if not criterion.check:
            problem = f"{criterion.id} has no check, so a person must judge it."
            found.append(Gap(f"no-check:{criterion.id}", problem, add_check))
        elif re.fullmatch(_ALWAYS_PASSES, criterion.check):
            problem = f"The check of {criterion.id} cannot fail."
            fix = f"{amend} --drop {globs.shell_word(criterion.check)} --check 'COMMAND'"
            found.append(Gap(f"cannot-fail:{criterion.id}", problem, fix))
    return found
