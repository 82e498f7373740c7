"""What reading a spec shows to be wrong with it."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

import msgspec

from harness import globs
from harness.bookkeeping import TASKS
from harness.globs import shell_word
from harness.spec import Criterion, Spec, commands, markdown, paths, stances

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""", re.DOTALL)
_HARMLESS = re.compile(r"(?:/(?:usr/)?bin/)?(?:true|:|pwd|date|ls|exit 0|(?:echo|printf|sleep)(?:\s.*)?)")
# At the end of a pipe, these hand on how the command before them ended.
_PASSES_ON = re.compile(r"(?:cat|head|tail|tee|sort|wc)(?:\s.*)?")
_BEYOND_READING = re.compile(
    r"(?<![\w-])(?:set -\w*[eo]|exit\b(?! 0)|exec |if |for |while |case )|[(){}`]|<<"
)
_UNSETTLED = re.compile(r"\[NEEDS CLARIFICATION|\bTBD\b|\?\?\?")

# Sections that describe, and ask for nothing.
_DESCRIBES = re.compile(
    r"plan|rollback|context|background|repro|example|usage|setup|evidence|status|decision"
)
# Sections that list paths in order to tell about them.
_LISTS = re.compile(
    r"goal|constraint|entities|note|refer|read|relevant|related|key|input|step|task|implement|deliver|design"
    r"|approach|summary|overview|structure|test|change|requirement|criteria"
)
_PROVES = re.compile(r"test|lint|check|verify|mypy|tsc|vet|clippy|spec\b")
_OCCASION = re.compile(
    r"(?i)\b(?:when(?:ever)?|if|unless)\b(?! (?:at all )?(?:possible|you|we)\b| \w+ing\b)|(?<!\w)--\w"
    r"|\b(?:on|after) (?:\w+ ){0,3}(?:error|failure|crash)|\bdry.run\b|\bin (?:\S+ ){1,2}(?:mode|case)\b"
    r"|\bthe (?:command|program|tool|script)\b"
)
_STATE = re.compile(r"(?i)\b(?:left|leaves|(?:must|should) leave|stays?|remains?|is|are)\b")


class Gap(msgspec.Struct, frozen=True):
    id: str
    problem: str
    fix: str
    blocks: bool = False
    """A spec with such a gap cannot be approved. The others are shown to whoever approves."""


def gaps(spec: Spec, task: str) -> list[Gap]:
    return [
        gap
        for rule in (_scope, _loose_ends, _questions, _order, _sections, _criteria)
        for gap in rule(spec, task)
    ]


def _amend(task: str, flags: str, *dropped: str) -> str:
    return " ".join([f"harness amend {task}", *(f"--drop {shell_word(each)}" for each in dropped), flags])


def _scope(spec: Spec, task: str) -> Iterator[Gap]:
    def is_everything(entry: str) -> bool:
        return all(globs.covers([entry], path) for path in ("any/other.file", "another.thing"))

    if all(entry.startswith("!") for entry in spec.scope):
        yield Gap(
            "scope",
            "The spec has no scope. No path stands under a heading such as Scope or Files.",
            _amend(task, "--scope 'src/**'"),
            blocks=True,
        )
    elif wide := list(filter(is_everything, spec.scope)):
        yield Gap("wide-scope", "The scope covers everything.", _amend(task, "--scope 'src/**'", *wide))


def _loose_ends(spec: Spec, task: str) -> Iterator[Gap]:
    for path, line in _paths_set_apart(spec).items():
        problem = f"The scope allows `{path}`, yet the spec says: {line[:200]}"
        advice = "Exclude it, or leave out the `!` if it may change."
        fix = _amend(task, f"--scope {shell_word(f'!{path}')}")
        yield Gap(f"limit:{path}", f"{problem} ({advice})", fix, blocks=True)
    for number, (command, section) in enumerate(_commands_left_out(spec).items(), 1):
        problem = f"`{command[:200]}` under {section} would not be run. Make it a check, or move it to Plan."
        yield Gap(f"not-run:{number}", problem, _amend(task, f"--check {shell_word(command)}"), blocks=True)


def _questions(spec: Spec, task: str) -> Iterator[Gap]:
    for number, question in enumerate(spec.questions, 1):
        fix = _amend(task, "--constraint 'The answer'", question)
        yield Gap(f"question:{number}", f"A question is open: {question}", fix, blocks=True)
    said = [*spec.prose.values(), *(story.text for story in spec.stories), *(c.text for c in spec.criteria)]
    if marked := [line for text in said for line in text.split("\n") if _UNSETTLED.search(line)]:
        yield Gap("unsettled", f"This is not settled: {marked[0][:200]}", f"Edit {TASKS}/{task}/spec.md")


def _order(spec: Spec, task: str) -> Iterator[Gap]:
    try:
        TopologicalSorter({story.id: story.depends_on for story in spec.stories}).prepare()
    except CycleError as error:
        problem = f"Stories depend on each other in a circle: {' -> '.join(error.args[1])}."
        yield Gap("cycle", problem, f"Edit `Depends on:` in {TASKS}/{task}/spec.md", blocks=True)


def _sections(spec: Spec, task: str) -> Iterator[Gap]:
    level = spec.planned_level
    if level == "complex" and "rollback" not in spec.prose:
        fix = _amend(task, "--rollback 'How to undo it'")
        yield Gap("rollback", "A complex task needs a rollback plan.", fix, blocks=True)
    if level != "basic" and "goal" not in spec.prose:
        problem = f"A {level} task should state its goal: the reviewer judges by it."
        yield Gap("goal", problem, _amend(task, "--goal 'What should be true, and why'"))
    if level == "complex" and "non goals" not in spec.prose:
        problem = "A complex task should say what it leaves out."
        yield Gap("non-goals", problem, _amend(task, "--non-goal 'What to leave out'"))


def _criteria(spec: Spec, task: str) -> Iterator[Gap]:
    for story in spec.stories:
        if not story.criteria:
            by_hand = f"Add a criterion under {story.id} in {TASKS}/{task}/spec.md"
            fix = _amend(task, "--check 'COMMAND'") if story.title == spec.title else by_hand
            yield Gap(f"no-criteria:{story.id}", f"Nothing proves `{story.title}`.", fix)
    for each in spec.criteria:
        if not each.check:
            problem = f"{each.id} has no check, so a person must judge it."
            yield Gap(f"no-check:{each.id}", problem, another_check(each, task))
        elif cannot_fail(each.check):
            problem = f"The check of {each.id} cannot fail."
            yield Gap(f"cannot-fail:{each.id}", problem, another_check(each, task))


def another_check(criterion: Criterion, task: str) -> str:
    if criterion.id.startswith("S"):  # `amend --check` adds to the whole task, not to a story
        return f"Edit the check of {criterion.id} in {TASKS}/{task}/spec.md"
    return _amend(task, "--check 'COMMAND'", criterion.check or criterion.text)


def cannot_fail(command: str) -> bool:
    """Whether every step would pass whatever the code does. False where it cannot tell."""
    plain = re.sub(r"(?m)(?:^|\s)#.*", "", _QUOTED.sub("x", command)).strip().rstrip(";")
    if _BEYOND_READING.search(plain):
        return False
    lines = re.split(r";|\n", re.sub(r"(?<=[&|])\s*\n", " ", plain))
    return all(_always_passes(line.strip()) for line in lines if line.strip())


def _always_passes(line: str) -> bool:
    if re.search(r"(?<!&)&$", line):
        return True
    parts = re.split(r"(&&|\|\|)", line)
    certain = True
    for joint, pipeline in zip(["&&", *parts[1::2]], parts[::2], strict=True):
        first, *readers = (stage.strip() for stage in pipeline.split("|"))
        passes = bool(_HARMLESS.fullmatch(first)) or "--exit-zero" in first.split()
        passes = passes and all(_PASSES_ON.fullmatch(each) or _HARMLESS.fullmatch(each) for each in readers)
        certain = (certain and passes) if joint == "&&" else (certain or passes)
    return certain


def _paths_set_apart(spec: Spec) -> dict[str, str]:
    """The paths that the scope covers without naming them, each with a line that seems to forbid it."""
    named = {entry.rstrip("/*") for entry in spec.scope}
    found: dict[str, str] = {}
    for name, text in _texts(spec):
        limits = _without_behaviour(text) if name in ("goal", "criteria") else text
        for line in map(markdown.without_bullet, limits.split("\n")):
            said = paths.named_in(line)
            is_listed = said and line.lstrip("`*").startswith(said[0]) and not _LISTS.search(name)
            if is_listed or name == "non goals" or stances.bans(name) or stances.limits_changes(line):
                unnamed = (path for path in said if path.rstrip("/*") not in named)
                found |= {path: line for path in unnamed if globs.covers(spec.scope, path.rstrip("/"))}
    return found


def _without_behaviour(text: str) -> str:
    """A sentence such as "On an error, `out.csv` is left untouched" limits the product and not the work."""
    parts = re.split(r"((?<=[.!?])\s+|\n(?=\s*(?:\n|[-*+] |\d+[.)] )))", text)
    return "".join(part for part in parts if not (_OCCASION.search(part) and _STATE.search(part)))


def _commands_left_out(spec: Spec) -> dict[str, str]:
    """The commands that the prose seems to want passing and that are no check, each with its section."""
    run = {line.strip() for each in spec.criteria for line in each.check.split("\n")}
    found: dict[str, str] = {}
    for name, text in _texts(spec):
        if name in ("criteria", "non goals") or not re.search(f"```|~~~|{commands.PASS_WORDS}", text):
            continue
        for block in markdown.walk(markdown.read(text).blocks):
            if block.kind != "fence":
                asked = commands.wanted_to_pass(" ".join(block.words.split()))
            else:
                lines = (line.strip().removeprefix("$ ") for line in block.text.split("\n"))
                asked = [line for line in lines if commands.looks_like_one(line) and _PROVES.search(line)]
                asked = asked if commands.is_shell(block) and name != "goal" else []
            found |= {command: name.capitalize() for command in asked if command not in run}
    return found


def _texts(spec: Spec) -> Iterator[tuple[str, str]]:
    yield from ((name, text) for name, text in spec.prose.items() if not _DESCRIBES.search(name))
    yield from (("criteria", story.text) for story in spec.stories if not story.text.startswith(">"))
    yield from (("criteria", each.text) for each in spec.criteria if not each.check)
