"""Reading a spec's stories, and criteria from list items, table rows and fenced commands."""

import re
from itertools import pairwise

import msgspec

from harness.spec import Criterion, Story, commands, markdown, stances
from harness.spec.markdown import CODE_SPAN, Block, Line
from harness.spec.sections import Reading, Section, meaning, says_nothing

_COMMAND_COLUMN = re.compile(r"\b(checks?|commands?|cmd|verif\w+|validat\w+|proof|run|how|test)\b")
_RESULT_COLUMN = re.compile(r"expect|output|result|exit|prints|pass")
_UNSAID_COLUMN = re.compile(r"|id|no|status|done")


class Found(msgspec.Struct):
    """One sentence with its commands, and the blocks that hold them."""

    blocks: list[Block]
    words: list[str] = []
    checks: list[str] = []
    implied: list[str] = []
    """The checks that had no label."""
    awaits: int = 0
    """The line of a label whose command is yet to come."""
    is_listing: bool = False

    @property
    def pairs(self) -> list[tuple[str, str]]:
        sentence = " ".join(" ".join(self.words).split())
        return [(sentence or check, check) for check in self.checks or [""]]


def read(blocks: list[Block], reading: Reading, *, in_story: bool = False) -> tuple[list[Found], list[Block]]:
    """The criteria, and the blocks that are none."""
    found: list[Found] = []
    others: list[Block] = []
    label: Block | None = None
    for place, block in enumerate(blocks):
        last = found[-1] if found and found[-1].blocks[-1] is blocks[place - 1] else None
        if last and _continues(last, block):
            last.blocks.append(block)
        elif block.kind == "row":
            found.append(_row(block, reading))
            continue
        elif block.kind == "item" and not block.children and says_nothing(block.words):
            continue
        elif _is_criterion(block, label if others and others[-1] is blocks[place - 1] else None, in_story):
            found.append(Found([block]))
        else:
            others.append(block)
            label = block if markdown.is_label(block.text) else None
            _refuse_lost_command(block, reading, in_story)
            continue
        _add(found[-1], block, reading)
        if label and found[-1].checks and stances.restricts(label.text) and "run" in label.text.lower():
            reading.refuse(
                block.line, f"a command here is run, whatever `{label.text}` says. Move it to Plan."
            )
    steps = [(*pair, each.blocks[0].line) for each in found for pair in each.pairs]
    for (sentence, check, line), (_, following, _) in pairwise(steps):
        if commands.only_prepares(check or sentence) and following:
            problem = "each check starts afresh in the root. Join the steps, as in `cd web && npm test`."
            reading.refuse(line, problem)
    for each in found:
        if each.awaits:
            reading.refuse(each.awaits, "`check:` needs a command, as in check: `pytest -q`.")
        elif not each.checks and (command := next(filter(None, map(commands.unused_in, each.words)), "")):
            problem = (
                f"is `{command[:80]}` to be run? If so, write Check: `COMMAND`. If not, add Check: `person`."
            )
            reading.refuse(each.blocks[0].line, problem)
    return [each for each in found if each.checks or any(each.words)], others


def _continues(last: Found, block: Block) -> bool:
    """Whether a block that is not indented still belongs to the criterion above it."""
    if last.blocks[-1].kind == "row":
        return False
    if block.kind == "fence":
        is_announced = markdown.is_label(last.blocks[-1].whole) and not last.checks
        return bool(last.awaits) or is_announced or (bool(last.checks) and not commands.is_shell(block))
    if last.checks and re.match(r"(?i)\W*(expected|output|result)\b[\w ]{0,12}[*_]*:", block.words):
        return True
    if block.kind == "item":
        return False
    if last.checks and commands.EXPECTS.match(block.text):
        return True
    return bool(re.match(r"(?i)[*_]*(check|verify)[*_]*:", block.text)) or bool(last.awaits)


def _is_criterion(block: Block, label: Block | None, in_story: bool) -> bool:
    if block.kind == "fence":
        is_announced = label is not None and commands.ends_with_label(label.text)
        return is_announced or (commands.is_shell(block) and not in_story)
    if block.kind != "paragraph":
        return block.kind == "item"
    try:
        return any(commands.split(text)[1] for _, text in markdown.statements(block, _begins_anew))
    except ValueError:
        return True


def _refuse_lost_command(block: Block, reading: Reading, in_story: bool) -> None:
    for each in markdown.walk([block]):
        is_lost = (
            commands.holds_one(each) if each.kind == "fence" or not in_story else commands.is_labelled(each)
        )
        is_lost = is_lost or (
            not in_story and each.kind == "paragraph" and bool(commands.unused_in(each.text))
        )
        if is_lost and (each is block or not in_story):
            problem = (
                "this command would not be run. Make it a criterion, as in - It rounds. Check: `pytest -q`"
            )
            reading.refuse(each.line, problem + ", or move it to Plan.")


def _add(found: Found, block: Block, reading: Reading) -> None:
    for each in markdown.walk([block]):
        is_fence = each.kind == "fence"
        for number, text in [(each.line, "")] if is_fence else markdown.statements(each, _begins_anew):
            try:
                if is_fence:
                    _add_fence(found, each)
                else:
                    _add_line(found, text, number, is_first=each is found.blocks[0])
            except ValueError as error:
                reading.refuse(number, str(error))
                _add_unclear(found, text)


def _add_unclear(found: Found, text: str) -> None:
    """For a spec that can no longer be edited: the words, and the command after `Check:` if there is one."""
    labelled = re.search(r"(?i)check[*_]*\s*:[*_]*\s*(?=`)", markdown.masked(text))
    span = labelled and CODE_SPAN.match(text, labelled.end())
    found.words.append(text)
    found.checks += [span[2].strip()] if span else []
    found.awaits = 0


def _add_fence(found: Found, fence: Block) -> None:
    if found.awaits or commands.is_shell(fence):
        if not fence.text.strip():
            raise ValueError("this block needs a command, as in `pytest -q`.")
        found.checks.append(commands.of_fence(fence))
        found.awaits = 0
    elif found.checks:
        raise commands.unchecked(fence.text.split("\n")[0], found.checks[-1])
    else:
        found.words.append(fence.text)


def _add_line(found: Found, text: str, number: int, *, is_first: bool) -> None:
    if found.awaits or (found.is_listing and text.startswith("`")):
        found.awaits, found.is_listing, text = 0, True, f"Check: {text}"
    span = CODE_SPAN.fullmatch(text)
    is_example = span and not commands.looks_like_one(span[2]) and (not is_first or found.blocks[0].children)
    sentence, checks = (text, []) if is_example else commands.split(text)
    is_expectation = commands.EXPECTS.match(text) and not commands.only_says_it_passes(text)
    if any(found.checks) and not checks and is_expectation:
        raise commands.unchecked(text, found.checks[-1])
    if commands.has_label(text):  # a label has the last word
        overruled = found.implied if "" in checks else [each for each in found.implied if each in checks]
        found.checks = [each for each in found.checks if each not in overruled]
        if not any(found.words) and "" in checks:
            found.words += map(markdown.code_span, overruled)
    else:
        found.implied += checks
    found.words.append(sentence)
    found.checks += checks
    if commands.ends_with_label(text):
        if markdown.name_of(text).endswith("check"):
            found.awaits = number
        else:
            found.words[-1] = text


def _begins_anew(above: str, line: str) -> bool:
    """Whether a line is a statement of its own, and not the rest of one that was wrapped."""
    if "`" in CODE_SPAN.sub("", above):  # a code span is still open
        return False
    begins_sentence = re.match(r"[*_]*(?:[A-Z]|check[*_]*:)", line)
    return bool(begins_sentence or (CODE_SPAN.fullmatch(above) and line[:1] == "`"))


def _row(row: Block, reading: Reading) -> Found:
    found = Found([row])
    columns = [(markdown.name_of(name), cell) for name, cell in row.cells if cell.strip("-–— ")]
    results = []
    for name, cell in columns:
        is_command = (
            cell.startswith("`")
            or commands.looks_like_one(cell)
            or markdown.name_of(cell) in ("manual", "person")
        )
        if _RESULT_COLUMN.search(name) and not _COMMAND_COLUMN.search(name):
            results.append(cell)
        elif not _UNSAID_COLUMN.fullmatch(name):
            is_check = is_command and _COMMAND_COLUMN.search(name)
            span = CODE_SPAN.fullmatch(cell)
            if span and not is_check and not commands.looks_like_one(span[2]):
                found.words.append(cell)
            else:
                _add(
                    found, Block("item", f"Check: {cell}" if is_check else cell, row.line, row.line), reading
                )
    for cell in results:
        if not any(found.checks):
            found.words.append(cell)
        elif not commands.only_says_it_passes(cell) and cell.strip("`") != "0":
            reading.refuse(row.line, str(commands.unchecked(cell, found.checks[-1])))
    return found


def read_stories(
    title: str, sections: list[Section], overall: list[Section], reading: Reading
) -> tuple[tuple[Story, ...], list[Section]]:
    """The stories, and the lists of files within them, which belong to the scope."""
    headed = _headed(sections, reading)
    files = [each for section in headed for each in _take_files(section)]
    stories = [_story(position, section, reading) for position, section in enumerate(headed, 1)]
    ids = [story.id for story in stories]
    for position, (story, section) in enumerate(zip(stories, headed, strict=True)):
        if ids.index(story.id) != position:
            reading.refuse(section.number, f"two stories are named {story.id}. Number them differently.")
        for unknown in sorted(set(story.depends_on) - set(ids)):
            problem = f"{story.id} depends on `{unknown}`, which is no story. Choose from: {', '.join(ids)}."
            reading.refuse(section.number, problem)
    whole = _numbered([each for section in overall for each in _overall(section, reading)], "C")
    if whole or not stories:  # criteria of the whole task come last
        stories.append(Story("all" if stories else "S1", title, whole, tuple(ids)))
    return tuple(stories), files


def _headed(sections: list[Section], reading: Reading) -> list[Section]:
    """A section for each story. A heading within one becomes a label."""
    headed: list[Section] = []
    for section in sections:
        if section.parent is None:
            for block in section.blocks:
                if block.kind in ("item", "row") or commands.is_labelled(block) or block.kind == "fence":
                    reading.refuse(
                        block.line, "each story needs a heading, such as `### S1: Parse the file`."
                    )
        elif section.parent.parent is None:
            headed.append(msgspec.structs.replace(section, lines=[*section.lines], blocks=[*section.blocks]))
        else:
            label = Block("paragraph", f"{section.title}:", section.number, section.number)
            headed[-1].blocks += [label, *section.blocks]
            headed[-1].lines += section.lines
    return headed


def _take_files(story: Section) -> list[Section]:
    found: list[Section] = []
    kept: list[Block] = []
    listing = None
    for block in story.blocks:
        label, _, rest = block.words.partition(":")
        forbids = stances.bans(label)
        is_label = block.kind != "fence" and (":" in block.words or markdown.is_label(block.words))
        if is_label and (meaning(label) == "scope" or forbids):
            section = Section(
                story.depth, "Files", block.line, [], [*block.children], "scope", forbids=forbids
            )
            if rest := re.sub(r"^[*_]*(\s+|$)", "", rest):
                section.blocks.insert(0, Block("item", rest, block.line, block.line))
            found.append(section)
            listing = None if section.blocks else section
        elif listing and block.kind in ("item", "row", "fence") and not commands.is_labelled(block):
            listing.blocks.append(block)
        else:
            listing = None
            kept.append(block)
    story.blocks = kept
    return found


def _overall(section: Section, reading: Reading) -> list[Found]:
    blocks = section.blocks
    if section.parent and blocks and commands.is_labelled(blocks[0]) and blocks[0].kind == "paragraph":
        blocks = [Block("item", section.title, section.number, section.number), *blocks]
    found, others = read(blocks, reading)
    for block in others:
        if says_nothing(block.whole) or markdown.is_label(block.text):
            continue
        if markdown.name_of(section.title) == "criteria":
            reading.refuse(block.line, "a criterion is a list item, as in - It rounds. Check: `pytest -q`")
        elif found:
            reading.keep("criteria notes", block.whole)
        else:
            return [Found(others, [each.whole for each in others])]
    return found


def _story(position: int, section: Section, reading: Reading) -> Story:
    named = re.match(r"(?i)(?:s|story\s*)?(\d+)\s*[:.)–—-]\s*(.*)|s(\d+)\s+(.*)", section.title)
    story_id = f"S{int(named[1] or named[3]) if named else position}"
    depends = {line.number: ids for line in section.lines if (ids := _dependencies(line)) is not None}
    found, others = read(_without(section.blocks, depends), reading, in_story=True)
    numbers = {number for block in others for number in range(block.line, block.last + 1)} - set(depends)
    told = (
        line for line in section.lines if line.number in numbers and (line.code or line.text.strip("-*_ \t"))
    )
    title = (named[2] or named[4] or story_id) if named else section.title
    after = tuple(each for ids in depends.values() for each in ids)
    return Story(story_id, title, _numbered(found, f"{story_id}."), after, markdown.prose(told))


def _dependencies(line: Line) -> list[str] | None:
    label, colon, value = line.text.partition(":")
    if not colon or line.code or markdown.name_of(label) not in ("depends on", "depends", "after"):
        return None
    words = [] if says_nothing(value) else re.findall(r"[^\W_]+", value.upper())
    return [f"S{word}" if word.isdigit() else word for word in words if word not in ("AND", "STORY")]


def _without(blocks: list[Block], numbers: dict[int, list[str]]) -> list[Block]:
    """The blocks without these lines."""
    kept = []
    for block in blocks:
        children = _without(block.children, numbers)
        lines = [line for n, line in enumerate(block.text.split("\n"), block.line) if n not in numbers]
        if lines or block.kind == "fence":
            text = block.text if block.kind == "fence" else "\n".join(lines)
            kept.append(msgspec.structs.replace(block, text=text, children=children))
        else:
            kept += children
    return kept


def _numbered(found: list[Found], prefix: str) -> tuple[Criterion, ...]:
    pairs = [pair for each in found for pair in each.pairs]
    return tuple(Criterion(text, check, f"{prefix}{n}") for n, (text, check) in enumerate(pairs, 1))
