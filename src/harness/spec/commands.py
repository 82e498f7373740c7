"""The commands in a line or a fence of a spec. A ValueError says why one cannot be run as it was meant."""

import re
from contextlib import suppress

from harness.spec import paths, stances
from harness.spec.markdown import CODE_SPAN, Block, masked, name_of

_PROGRAMS = (
    "bash|bats|biome|bunx?|cargo|cmake|composer|ctest|curl|deno|docker|dotnet|eslint|flake8|flutter|git"
    "|golangci-lint|gradle|grep|jest|mocha|mvn|mypy|nox|npm|npx|pdm|phpunit|pipenv|playwright|pnpm|poetry"
    "|pre-commit|pyright|pytest|python3?|rg|rspec|rubocop|ruff|shellcheck|terraform|tox|tsc|uvx?|vitest|yarn"
)
# These are also English words or the names of languages, and count only between backticks.
_WORDS_TOO = "black|bundle|cd|cmp|dart|diff|go|hatch|just|make|mix|node|php|prettier|rake|ruby|sh|swift|test"
_COMMAND = re.compile(
    rf"(?:\$ |! )?\(?(?:\w+=\S* )*(?:(?:{_PROGRAMS}|{_WORDS_TOO})(?:\s|$)|\./\S|\S*bin/\w|\S+\.sh(?:\s|$))"
)
_PREPARES = re.compile(r"(?:cd|pushd|source|\.|unset) [^\s;&|]+|export \w+=\S*|set -\w+(?: pipefail)?")
# One also goes to a page and switches to a mode, so what follows those verbs must look like a folder.
_FOLDER = (
    r"(?:\S+ ){0,2}(?:sub)?(?:folder|directory|dir)(?: \S+)?\W*$|`?[\w.][\w./-]*/(?![\w/])"
    r"|`[\w.-]+/[\w./-]+`|[\w.-]+/[\w./-]+\W*$"
)
_SAYS_TO_PREPARE = re.compile(
    r"(?i)(?:first,? )?(?:cd |(?:set|export) `\w+=|(?:go|change) (?:in)?to `[\w.-]+`\W*$"
    rf"|(?:go|change|switch) (?:in)?to (?:the )?(?:{_FOLDER}))"
)
_SETS_A_CONDITION = re.compile(
    r"(?i)(?:^|[.;:,]\s)\W*(?:in|inside|within|from|under|with|using|given|after|once|on|against|cd|set|export)\b"
    r"(?! (?:the )?(?:repo\w* |project )?root\b| addition\b| the (?:fix|change|end)\b)[^.;]*$"
)
_HAS_ARGUMENTS = re.compile(r"[a-z][\w-]* (?:.* )?(?:--?[a-zA-Z]|[\w.]+/)|exit \d|(?:true|false)$")
_UNQUOTED = re.compile(rf"(?:\$ )?(?:(?:{_PROGRAMS})\s|(?:go|make) (?:test|vet|lint|check|build)\b|\./\w)")
_SHELLS = ("sh", "bash", "shell", "zsh", "console", "shell-session", "terminal")
_OTHER_LABELS = (
    r"checks|check (?:with|by|via|command)|verif(?:y|ied|ication)(?: with| by| via)?|validat(?:e|ion)|tests?"
    r"|test command|run|command|cmd|proof"
)
_LABEL = re.compile(
    r"(?i)(?:^|\s)[*_(\[]{0,4}check[*_]*\s*[:：][*_]*\s*"
    rf"|(?:^|(?<=[.;,–—(-])\s*|\s(?=[(*]))[*_(\[]{{0,4}}(?:{_OTHER_LABELS})[*_]*\s*[:：][*_]*\s*(?=`|$)"
    r"|(?:^|(?<=[.;,–—(])\s*|\s\()(?:check(?:ed)?|verif(?:y|ied)) (?:with|by running|by|via|using)\s+(?=`)"
)
_AND = re.compile(r"(?i)(?:[\s,;&+*_]|\b(?:and|then|also|plus|run)\b|<br\s*/?>|\bcheck[*_]*:|\.\s)*(?=`)")
_BEFORE_PASSES = (
    "and|which|it|they|that|expect(?:ed|s)?|result|all|both|the|existing|new|tests?|suite|still|must|should"
    "|will|to|continues?|make sure|ensure|confirm|verify|is|are|be|stays?|remains?|runs?|completes?|builds?"
)
_PASSING = (
    r"pass(?:es|ing)?|succeeds?|success(?:ful(?:ly)?)?|ok|green|clean(?:ly)?|locally|too|as well|full suite"
    r"|(?:exits?|returns?)(?: with)?(?: exit)?(?: code| status)? zero|new(?: tests?)?"
    r"|(?:with no|without|no) (?:errors|failures)|afterwards|after|the (?:fix|change)"
    r"|fails (?:today|now|before)|from the (?:repo\w* |project )?root"
)
_PASSES = re.compile(rf"(?>(?:(?:{_BEFORE_PASSES}) )*(?:{_PASSING}) )*")
_NAMES_A_PROOF = re.compile(
    r"(?i)\b(?:pass\w*|green|clean|ok|succe\w+|lint\w*|tests?|types?|typecheck|builds?|regressions?|gate"
    r"|compiles)\b.{0,30}[:(–—-][*_\s]*$|\bpass(?:es)? (?:with|via|under) $"
)
PASS_WORDS = "pass|succe|green|clean"
EXPECTS = re.compile(
    r"(?i)\W*(expect|output|result|stdout|(prints?|should|must|returns?|shows?|exits?)\b)|→|[=-]>"
)
_BY_A_PERSON = re.compile(r"(?:by )?(?:a )?(?:person|human|manual(?:ly)?|hand|eye|visual(?:ly)?|none|n a)\b")
_PROSE = re.compile(
    r"(?<!\S)(?:the|that|and|or|should|must|passes|prints|returns|shows|is|are|sure|it|to)(?!\S)|\w\.$|[(→—]"
)


def looks_like_one(text: str) -> bool:
    text = text.strip()
    return bool(_COMMAND.match(text) or _HAS_ARGUMENTS.match(text) or _PREPARES.fullmatch(text))


def only_prepares(text: str) -> bool:
    """Whether a command or a sentence only sets the folder or a variable, which the next check forgets."""
    return bool(_PREPARES.fullmatch(text) or _SAYS_TO_PREPARE.match(text))


def only_says_it_passes(text: str) -> bool:
    text = re.sub(r"\b0\b", "zero", text)
    words = "".join(f"{word} " for word in name_of(text).split())
    return not re.search(r"[\d`\"“]", text) and bool(_PASSES.fullmatch(words))


def has_label(text: str) -> bool:
    return bool(_LABEL.search(masked(text)))


def ends_with_label(text: str) -> bool:
    return any(label.end() == len(text) for label in _LABEL.finditer(masked(text)))


def is_labelled(block: Block) -> bool:
    """Whether it has `Check:` before a command, which nobody writes but to have it run."""
    if block.kind == "fence":
        return False
    text = " ".join(block.words.split())
    for label in re.finditer(
        r"(?:(?:^|[.;(*_–—-]\s*)[*_]*(?i:check)|\sCheck)[*_]*\s*:[*_]*\s*", masked(text)
    ):
        rest = text[label.end() :]
        if rest[:1] == "`" or looks_like_one(rest) or (not rest and any(map(holds_one, block.children))):
            return True
    return False


def holds_one(block: Block) -> bool:
    if block.kind == "fence":
        return is_shell(block)
    return is_labelled(block) or bool(_first_in(block.text))


def is_indented_script(block: Block) -> bool:
    first = block.text.partition("\n")[0]
    return (
        block.kind == "paragraph" and block.indent >= 4 and looks_like_one(first) and not _PROSE.search(first)
    )


def is_shell(fence: Block) -> bool:
    lines = (line for line in fence.text.split("\n") if line.strip() and not line.startswith("#"))
    return fence.markup in _SHELLS or (not fence.markup and looks_like_one(next(lines, "")))


def of_fence(fence: Block) -> str:
    if fence.markup not in ("", "text", *_SHELLS):
        raise ValueError(f"a check is run by /bin/sh, and this block is `{fence.markup}`. Give a command.")
    lines = fence.text.split("\n")
    for line in lines:
        if (remark := re.search(r"(?:^|\s)# *(.*)", line)) and EXPECTS.match(remark[1]):
            _require_nothing_more(remark[1], "COMMAND")
    if not any(line.startswith("$ ") for line in lines):
        return fence.text
    for above, line in zip(["", *lines], lines, strict=False):
        if line.strip() and not line.startswith(("$ ", "#")) and not above.endswith("\\"):
            raise unchecked(line, above.removeprefix("$ "))
    return "\n".join(line.removeprefix("$ ") for line in lines)


def split(text: str) -> tuple[str, list[str]]:
    """A line's sentence and its commands. An empty command stands for a person's judgement."""
    for label in _LABEL.finditer(masked(text)):
        before, rest = text[: label.start()], text[label.end() :]
        if not rest:
            return before, []
        is_check = name_of(label[0]) == "check"
        if rest[0] == "`" and (is_check or _begins_with_command(rest)):
            listed = _listed(rest)
            said = _said_to_pass(before) if any(listed) else []
            return before, [*(each for each in said if each not in listed), *listed]
        begins_sentence = not before.strip("*_") or before[-1] in ".;,-–—" or "(" in label[0]
        if is_check and (begins_sentence or looks_like_one(rest) or _BY_A_PERSON.fullmatch(name_of(rest))):
            return _unquoted(before, rest.removesuffix(")") if "(" in label[0] else rest)
    commands = _unlabelled(text)
    return ("" if commands and CODE_SPAN.fullmatch(text) else text), commands


def _begins_with_command(text: str) -> bool:
    span = CODE_SPAN.match(text)
    return (
        span is None
        or looks_like_one(span[2])
        or (" " in span[2].strip() and not text[span.end() :].strip(". "))
    )


def _unquoted(sentence: str, rest: str) -> tuple[str, list[str]]:
    if person := _BY_A_PERSON.match(name_of(rest)):
        return (sentence if person[0] == name_of(rest) else f"{sentence} {rest}"), [""]
    if verb := re.match(r"(?i)(?:run|running|execute)\s+(?=`)", rest):
        return sentence, _listed(rest[verb.end() :])
    plain = re.sub(r"'[^']*'|\"[^\"]*\"", "x", rest)
    if "`" in plain or _PROSE.search(plain) or not looks_like_one(rest):
        raise ValueError(
            "put the command between backticks, as in Check: `pytest -q`. "
            "For what a person must judge, write Check: `person`."
        )
    return sentence, [rest]


def _listed(text: str) -> list[str]:
    """The commands that `text` begins with. Nothing may follow them but that they pass."""
    commands: list[str] = []
    while span := CODE_SPAN.match(text):
        command = span[2].strip().removeprefix("$ ")
        if commands and not looks_like_one(command) and " " not in command:
            raise ValueError(f"is `{command}` a command? If so, give it a `Check:` on a line of its own.")
        commands.append("" if command.lower() in ("person", "manual") else command)
        text = text[span.end() :]
        remark = re.match(r"[^`]*?(?=(?:[,;.]|\band\b)[^`]*`)", text)
        for start in (0, remark.end() if remark and only_says_it_passes(remark[0]) else 0):
            if joint := _AND.match(text, start):
                text = text[joint.end() :]
                break
    if text.startswith("`"):
        raise ValueError("the command has no closing backtick.")
    _require_nothing_more(text, commands[-1])
    return commands


def _require_nothing_more(text: str, command: str) -> None:
    if not only_says_it_passes(text):
        raise unchecked(text, command)


def unchecked(words: str, command: str) -> ValueError:
    command = command or "COMMAND"
    must_fail = re.search(r"(?i)\b(fails?|non-?zero|(exits?|code|status) (with )?[1-9])", words)
    example = f"! {command}" if must_fail else f"{command} | grep -q TEXT"
    return ValueError(
        f'only the exit code of a check counts, so "{words.strip(" ,.;")[:80]}" would not be checked. '
        f"Write a command that exits with 0 only then, as in `{example}`."
    )


def _first_in(text: str) -> re.Match[str] | None:
    return next((span for span in CODE_SPAN.finditer(text) if looks_like_one(span[2])), None)


def _has_a_condition(text: str) -> bool:
    """Whether words such as "In `web/`," set a condition that the first command leaves out."""
    span = _first_in(text)
    return bool(span and _SETS_A_CONDITION.search(masked(text[: span.start()])))


def _unlabelled(text: str) -> list[str]:
    """Without a label, a line gives commands only where it says nothing but that they must pass."""
    span = CODE_SPAN.fullmatch(text)
    if span and span[1] not in span[2]:
        is_path = paths.is_file(span[2].split("::")[0]) or span[2][-1] in "/*"
        if is_path and " " not in span[2] and not looks_like_one(span[2]):
            raise ValueError(f"`{span[2]}` is a path. Give the command to run, or move it under Scope.")
        return [span[2].strip().removeprefix("$ ")]
    span = _first_in(text)
    before = text[: span.start()] if span else ""
    is_order = name_of(before) in ("", "run", "execute", "then run", "also run", "running")
    if span and (is_order or _NAMES_A_PROOF.search(before)) and not _has_a_condition(text):
        with suppress(ValueError):
            return _listed(text[span.start() :])
    return _said_to_pass(text)


def _said_to_pass(sentence: str) -> list[str]:
    return [] if _has_a_condition(sentence) else wanted_to_pass(sentence)


def wanted_to_pass(sentence: str) -> list[str]:
    """The commands that a sentence wants to pass, as in "Mail is sent, and `make test` passes"."""
    span = _first_in(sentence)
    if span is None or not re.search(rf"(?i)\b({PASS_WORDS})", masked(sentence)[span.end() :]):
        return []
    before = name_of(sentence[: span.start()])
    if stances.restricts(before) or re.search(r"\b(if|when|until|unless|before|even)\b", before):
        return []
    with suppress(ValueError):
        return _listed(sentence[span.start() :])
    return []


def unused_in(text: str) -> str:
    """A command in a sentence that has no check, where nothing says whether it is to be run."""
    if _UNQUOTED.match(text):
        return text
    quoted = (span[2].strip() for span in CODE_SPAN.finditer(text))
    runs = (each for each in quoted if (" " in each and _COMMAND.match(each)) or _UNQUOTED.match(f"{each} "))
    return next(runs, "")
