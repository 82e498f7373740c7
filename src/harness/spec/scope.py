"""Reading a spec's scope: what may change, less all that the spec forbids."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import zip_longest

import msgspec

from harness import globs
from harness.spec import markdown, paths, stances
from harness.spec.markdown import Block
from harness.spec.paths import Entry
from harness.spec.sections import Reading, Section, says_nothing
from harness.spec.stances import Stance

_PATH_COLUMN = re.compile(r"\b(files?|paths?|globs?|patterns?|folders?|director(y|ies)|locations?)\b")
_PERMISSION_COLUMN = re.compile(r"chang|edit|allow|scope|touch|action|access|modif|writ")
_SHUTS_OUT_THE_REST = re.compile(r"(nothing else|no other files?)( \w+){0,3}")


class Rule(msgspec.Struct):
    pattern: str
    block: Block
    worded: bool = False
    """An exclusion that was said in words. It holds wherever it stands, which a `!` does not."""


def read_scope(sections: list[Section], others: list[Section], reading: Reading) -> tuple[str, ...]:
    found = rules(sections, reading)
    allowed = [rule.pattern for rule in found if rule.pattern[0] != "!"]
    for section in others:
        for path, block in _forbidden(section.blocks, section.forbids):
            with suppress(ValueError):  # what lies outside the repository is outside every scope
                path = paths.clean_pattern(path.removeprefix("!"))
                if any(paths.overlap(each, path) for each in allowed):
                    found.append(Rule(f"!{path}", block, worded=True))
    return _in_order(found, reading)


def rules(sections: list[Section], reading: Reading) -> list[Rule]:
    """What the sections under Scope say, each with the block that says it."""
    has_file_list = len({markdown.name_of(each.title) for each in sections if not each.parent}) > 1
    reader = _Reader(reading)
    for section in sections:
        reader.takes_prose = has_file_list and "scope" in markdown.name_of(section.title)
        if section.parent and reader.is_entry(section.title):
            reader.entry(Block("heading", section.title, section.number, section.number), section.forbids)
            reader.notes(section.blocks, reader.rules[-1:])
            continue
        if section.parent and stances.of(section.title) is None and section.blocks:
            reader.refuse_label(section.title, section.number)
        reader.blocks(section.blocks, section.forbids)
    scope = [rule.pattern.removeprefix("!") for rule in reader.rules]
    for path, line in reader.mentions:
        if not any(globs.matches(each, path) or each.endswith(f"/{path}") for each in scope):
            problem = (
                f"`{path}` is named only in a note. Give it an entry of its own, or move the note to Plan."
            )
            reading.refuse(line, problem)
    return reader.rules


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.rules: list[Rule] = []
        self.mentions: list[tuple[str, int]] = []
        self.takes_prose = False

    def is_entry(self, text: str) -> bool:
        return bool(paths.named_in(text)) or bool(markdown.CODE_SPAN.match(text.lstrip("*_")))

    def refuse_label(self, label: str, line: int) -> None:
        problem = f"it is unclear whether the paths under `{label.strip('*_: ')}` may change. "
        self.reading.refuse(line, problem + "Remove that line, or make it `In scope:` or `Out of scope:`.")

    def blocks(self, blocks: list[Block], inherited: bool) -> None:
        forbids = inherited
        for block, below in zip_longest(blocks, blocks[1:]):
            text = block.words
            if self._leads_into_a_list(block, below):
                problem = "write each path below in full, from the repository's root, and remove this line."
                self.reading.refuse(block.line, problem)
            elif block.kind == "quote":
                self.blocks(block.children, forbids)
            elif block.kind == "fence":
                self._fence(block, forbids)
            elif block.kind == "row":
                self._row(block, forbids)
            elif self.is_entry(text) or not self._is_label(block):
                known = len(self.rules)
                stance = self.entry(block, forbids)
                self.notes(block.children, self.rules[known:])
                forbids = forbids and (inherited or stance != "allows" or block.kind == "item")
            elif block.children:
                self.blocks(block.children, self._under(block, forbids, forbids))
            else:
                forbids = self._under(block, forbids, inherited)

    def _leads_into_a_list(self, block: Block, below: Block | None) -> bool:
        """Whether it is like "In `web/`:", which may give the folder or only say where the list lies."""
        has_list = block.children or (block.kind == "paragraph" and below and below.kind != "paragraph")
        named = paths.named_in(block.words)
        if not (has_list and named and markdown.is_label(block.words)) or stances.restricts(block.words):
            return False
        is_placed = re.match(r"(?i)\W*(in|inside|within|under|below)\b", block.words)
        return not paths.is_file(named[-1]) and bool(is_placed or block.kind == "paragraph")

    def _is_label(self, block: Block) -> bool:
        text = block.words
        if markdown.is_label(text):
            return text.rstrip("*_ ").endswith(":") or block.kind != "item" or bool(block.children)
        if block.children:
            return not re.fullmatch(r"[a-z][\w-]*", text) or stances.of(text) == "forbids"
        return block.kind != "item" and " " in text and text[-1] != "." and stances.of(text) is not None

    def _under(self, label: Block, forbids: bool, inherited: bool) -> bool:
        """Whether what follows a label is forbidden."""
        stance = stances.of(label.words)
        if (stance is None and not inherited) or (stance == "neutral" and forbids != inherited):
            self.refuse_label(label.words, label.line)
        return inherited or stance == "forbids"

    def _fence(self, fence: Block, forbids: bool) -> None:
        for number, text in enumerate(fence.text.split("\n"), fence.line + 1):
            line = Block("item", markdown.without_bullet(text), number, number)
            if re.match(r"\s+\S|[│├└]|[|+`]--", text):
                self.reading.refuse(number, "write each path in full, from the repository's root.")
            elif text.startswith("# ") or markdown.is_label(text):
                if forbids or stances.restricts(text) or stances.of(text) == "forbids":
                    forbids = self._under(line, forbids, False)
            else:
                self.entry(line, forbids)

    def _row(self, row: Block, forbids: bool) -> None:
        columns = [(markdown.name_of(name), cell) for name, cell in row.cells]
        said = [stances.of(name) for name, _ in columns]
        if "forbids" in said and None not in said and "neutral" not in said:
            for stance, (_, cell) in zip(said, columns, strict=True):
                self.entry(msgspec.structs.replace(row, text=cell), forbids or stance == "forbids")
            return
        named = (n for n, (name, _) in enumerate(columns) if _PATH_COLUMN.search(name))
        place = next(named, next((n for n, (_, cell) in enumerate(columns) if self.is_entry(cell)), 0))
        heading, path = columns.pop(place)
        notes = []
        for name, cell in columns:
            answer = markdown.name_of(cell) or cell
            if answer in ("yes", "y", "x", "✅", "✓") and stances.of(name) == "forbids":
                forbids = True
            elif answer in ("no", "n", "none", "❌", "✗") and stances.of(name) != "forbids":
                forbids = forbids or bool(_PERMISSION_COLUMN.search(name) and stances.of(name))
            elif answer not in ("no", "n"):
                notes.append(cell)
        notes.sort(key=lambda cell: stances.of(cell) != "forbids")
        text = " | ".join([path, *notes])
        self.entry(msgspec.structs.replace(row, text=text), forbids or stances.of(heading) == "forbids")

    def entry(self, block: Block, forbids: bool) -> Stance:
        stance: Stance = "neutral"
        begins_anew = partial(_is_another_entry, in_paragraph=block.kind == "paragraph")
        for number, text in markdown.statements(block, begins_anew):
            if says_nothing(text):
                continue
            try:
                entry = paths.read_entry(text)
                stance = entry.stance
                self._add(entry, text, block, number, forbids)
            except ValueError as error:
                if forbids and not paths.named_in(text):
                    self.reading.keep("non goals", f"- {text}")
                    continue
                self.reading.refuse(number, str(error))
                for path in paths.named_in(text)[:1]:
                    self.rules.append(Rule(("!" if forbids else "") + path, block))
        return stance

    def _add(self, entry: Entry, text: str, block: Block, line: int, forbids: bool) -> None:
        is_topic = forbids and text.isalpha() and text.istitle() and not paths.is_file(text)
        if not entry.paths or is_topic:
            self._pathless(text, block, forbids)
            return
        excluded = forbids or entry.stance == "forbids"
        patterns = [paths.clean_pattern(each) for each in entry.paths]
        exceptions = [paths.clean_pattern(each.removeprefix("!")) for each in entry.exceptions]
        if excluded and exceptions:
            raise ValueError(
                f"list `{exceptions[0]}` with the paths that may change, in an entry of its own."
            )
        for path in exceptions:
            is_within = any(paths.overlap(each, path) or paths.is_file(each) for each in patterns)
            if not is_within and not _is_rooted(path, patterns):
                raise ValueError(
                    f"the exception `{path}` is not within `{patterns[0]}`. Write it from the root."
                )
        for pattern in patterns:
            self.rules.append(Rule(f"!{pattern.removeprefix('!')}" if excluded else pattern, block, excluded))
        self.rules += [Rule(f"!{path}", block, worded=True) for path in exceptions]
        self.mentions += [(path, line) for path in entry.mentions if not excluded]

    def _pathless(self, text: str, block: Block, forbids: bool) -> None:
        label, colon, rest = text.partition(":")
        if forbids or (colon and stances.of(label) == "forbids"):
            self.reading.keep("non goals", f"- {text if forbids else rest.lstrip('*_ ')}")
        elif (
            self.takes_prose
            or _SHUTS_OUT_THE_REST.fullmatch(markdown.name_of(text))
            or (block.kind == "paragraph" and _may_stay_prose(text))
        ):
            self.reading.keep("scope notes", f"- {text}")
        else:
            raise ValueError(
                f"`{text}` is not a path. Write one entry a line, as in - `src/**`, and prose under Goal."
            )

    def notes(self, blocks: list[Block], above: list[Rule]) -> None:
        """What is nested under an entry: more entries, or a note on it."""
        if not above:
            self.blocks(blocks, False)
            return
        parent = above[0].pattern.removeprefix("!")
        excluded = above[0].pattern != parent
        for block in blocks:
            text, known = block.words, len(self.rules)
            if block.kind == "fence":
                continue
            if block.children and not self.is_entry(text) and stances.of(text) == "forbids":
                self.blocks(block.children, True)
            elif self._begins_with_path(text):
                self.entry(block, excluded)
                self.notes(block.children, self.rules[known:] or above)
            else:
                self._note(block, parent, above[0])
                self.notes(block.children, above)
            for rule in self.rules[known:] if not paths.is_file(parent) else ():
                path = rule.pattern.removeprefix("!")
                if not paths.overlap(parent, path) and not _is_rooted(path, [parent]):
                    problem = f"write `{path}` from the repository's root, in an entry that is not nested."
                    self.reading.refuse(rule.block.line, problem)

    def _begins_with_path(self, text: str) -> bool:
        named = paths.named_in(text)
        before = text.replace("\\", "/").partition(named[0].replace("\\", "/"))[0] if named else ""
        return bool(named) and (not markdown.name_of(before) or stances.of(before) == "forbids")

    def _note(self, block: Block, parent: str, rule: Rule) -> None:
        if rule.pattern != parent:
            if re.search(r"(?i)\b(except|unless|but)\b", block.words):
                self.reading.refuse(block.line, "list an exception with the paths that may change.")
            return
        try:
            entry = paths.read_entry(f"{markdown.code_span(parent)} — {block.words}")
        except ValueError as error:
            self.reading.refuse(block.line, str(error))
            return
        if entry.stance == "forbids":
            self.reading.refuse(block.line, f"to exclude `{parent}`, write its entry as - `!{parent}`.")
        self.rules += [Rule(f"!{path}", block, worded=True) for path in entry.exceptions]
        self.mentions += [(path, block.line) for path in (*entry.paths[1:], *entry.mentions)]


def _is_rooted(path: str, patterns: list[str]) -> bool:
    """Whether `path` begins as one of the patterns does, and so is not meant to lie beneath it."""
    return "/" in path and any(path.split("/")[0] == each.split("/")[0] for each in patterns)


def _may_stay_prose(text: str) -> bool:
    """A sentence that shuts out the rest says what every scope says. Any other limit needs its paths."""
    return not stances.restricts(text) or bool(
        re.search(r"(?i)\b(else|other|these|following|listed)\b", text)
    )


def _is_another_entry(above: str, line: str, *, in_paragraph: bool) -> bool:
    if " " not in above and " " not in line:
        return True
    if not paths.named_in(line.split(" ")[0]):
        return False
    words = above.split(" ")
    if in_paragraph and paths.named_in(words[0]) and not stances.restricts(above):
        return True
    return not re.search(r"[,(:]$|^[a-z]+$", words[-1]) and not stances.restricts(above)


def _forbidden(blocks: list[Block], inherited: bool) -> Iterator[tuple[str, Block]]:
    listed = inherited
    for block in blocks:
        text = block.words
        announces = markdown.is_label(text) or bool(block.children)
        forbids = announces and stances.bans(text)
        if block.kind == "paragraph":
            listed = inherited or forbids
        if block.kind != "fence" or listed:
            for line in text.split("\n") if block.kind == "fence" else [text]:
                yield from ((path, block) for path in paths.forbidden_in(line, listed=listed))
        yield from _forbidden(block.children, forbids or (listed and not paths.named_in(text)))


def _in_order(found: list[Rule], reading: Reading) -> tuple[str, ...]:
    """The last pattern that matches decides, so an exclusion must follow all that is wider than it."""
    scope: list[str] = []
    for pattern in (rule.pattern for rule in found if not rule.worded):
        if pattern in scope and globs.covers(scope, pattern.lstrip("!")) == (pattern[0] != "!"):
            continue
        undone = [each for each in scope if each[0] == "!" and _is_wider(pattern, each[1:])]
        spared = [each for each in scope if any(_is_wider(other[1:], each) for other in undone)]
        spared = [each for each in spared if globs.covers(scope, each)]
        moved = [pattern, *undone, *spared]
        scope = [*(each for each in scope if each not in moved), *moved]
    for rule in (rule for rule in found if rule.worded and rule.pattern not in scope):
        path = rule.pattern[1:]
        within = [each for each in scope if each[0] != "!" and globs.matches(path, each.rstrip("/"))]
        if any(not _is_wider(path, each) for each in within):
            problem = f"`{path}` is both in the scope and forbidden. Remove one of the two."
            reading.refuse(rule.block.line, problem)
            continue
        spared = [each for each in within if globs.covers(scope, each)]
        scope = [*(each for each in scope if each not in spared), rule.pattern, *spared]
    return tuple(scope)


def _is_wider(pattern: str, other: str) -> bool:
    if "!" in (pattern[0], other[0]):
        return False
    return paths.overlap(pattern, other) and not globs.matches(other, pattern.rstrip("/"))
