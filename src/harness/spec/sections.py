"""A spec's sections, each under the name of the part that its heading means, and what their readers share."""

import re
from itertools import takewhile

import msgspec

from harness.spec import HEADINGS, commands, markdown, stances
from harness.spec.markdown import Block, Document, Line, Mistake

_OWN = {name: name for name in HEADINGS} | {
    "goals": "goal",
    "nongoals": "non goals",
    "out of scope": "non goals",
    "acceptance criteria": "criteria",
    "checks": "criteria",
    "user stories": "stories",
    "rollback plan": "rollback",
    "questions": "open questions",
}
_USUAL = {
    "criteria": r"acceptance( tests| checks)?|(success|done|exit|completion) criteria|definition of done"
    r"|done when|verification( steps| commands| plan)?|how to verify|verify",
    "scope": r"(what|where) (to|will|may) (change|edit|touch)",
    "open questions": r"(open|unresolved|outstanding|remaining) (questions?|points)|unknowns",
    "changing tests": r"(changed|changing) tests?|tests (that|to|which) (may |will )?change",
}
# These are criteria when they hold a command, and otherwise prose.
_ABOUT_PROOF = re.compile(
    r"\b(test(s|ing)?|verif\w+|validat\w+|check\w*|accept\w+|done|proof|qa|criteri\w+"
    r"|gates?|commands to run)\b"
)
_PARTS = ("scope", "criteria", "stories", "open questions", "changing tests")
_INNERMOST = 7

_NOTHING = re.compile(
    r"(?:(?:there (?:are|is)|currently|we have) )?"
    r"(?:|none|n a|na|nil|nope|not applicable|nothing|all (?:questions )?(?:are )?(?:resolved|answered|clear)"
    r"|no(?: (?:open|outstanding|blocking|further|remaining|known|existing|other|unresolved))*"
    r"(?: (?:questions?|tests?|blockers|unknowns))?)"
    r"(?: (?:at|this|the|time|moment|present|point|stage|for|now|so|far|yet|right|currently|open|outstanding"
    r"|known|identified|remain|remains|remaining|left|blocking|expected|needed|change|recorded|today))*"
)


class Section(msgspec.Struct):
    depth: int
    title: str
    number: int
    lines: list[Line] = []
    blocks: list[Block] = []
    name: str = "title"
    """The part of the spec that it belongs to. A sub-heading takes the name of its section."""
    parent: "Section | None" = None
    forbids: bool = False
    """Its heading, or one above it, says that the paths beneath must not change."""
    is_label: bool = False


def meaning(title: str) -> str:
    """The part that a heading names; empty for any other."""
    name = markdown.name_of(title)
    for each in (name, markdown.name_of(re.sub(r"\(.*\)", "", title))):
        if known := _OWN.get(each) or next(
            (k for k, usual in _USUAL.items() if re.fullmatch(usual, each)), ""
        ):
            return known if known != "scope" or not stances.restricts(title) else ""
    names_files = re.search(r"\b(files?|paths?|scope)\b", name)
    adds_more = re.search(r"\b(also|needs?)\b", name) and stances.of(title) == "allows"
    return "scope" if (names_files or adds_more) and stances.of(title) in ("allows", "neutral") else ""


def outline(document: Document) -> list[Section]:
    found = [Section(0, "", 0)]
    open_sections: list[Section] = []
    start = 0
    for place, block in enumerate(document.blocks):
        if block.kind == "item" and _is_underlined(block, document.lines):  # as in `3. Scope`
            block = Block("heading", block.text, block.line, block.line + 1, level=2, markup="-")
        section = _begun_by(block, document.blocks[place + 1 : place + 4], open_sections)
        if section is None:
            _add(block, found[-1].blocks)
            continue
        found[-1].lines += document.lines[start : block.line - 1]
        start = block.last
        is_known = meaning(section.title) in HEADINGS
        if len(found) > 1 or (is_known and (section.depth > 1 or section.is_label)):
            _place(section, open_sections)
        found.append(section)
    found[-1].lines += document.lines[start:]
    _find_proofs(found)
    return found


def _add(block: Block, blocks: list[Block]) -> None:
    """What is indented beneath an item belongs to it, even where Markdown wants more spaces."""
    if blocks and blocks[-1].kind == "item" and block.indent > blocks[-1].indent + (block.kind == "item"):
        blocks[-1].children.append(block)
        blocks[-1].last = block.last
    elif commands.is_indented_script(block):
        script = "\n".join(line.strip() for line in block.text.split("\n"))
        blocks.append(msgspec.structs.replace(block, kind="fence", text=script))
    else:
        blocks.append(msgspec.structs.replace(block, kind="paragraph") if block.kind == "heading" else block)


def _is_underlined(item: Block, lines: list[Line]) -> bool:
    below = lines[item.line].text if item.line < len(lines) else ""
    return (
        bool(re.fullmatch("-{3,}", below))
        and lines[item.line - 1].text[:1].isdigit()
        and _is_recognised(item.text)
    )


def _begun_by(block: Block, below: list[Block], open_sections: list[Section]) -> Section | None:
    title = block.text.strip()
    if block.kind == "heading":
        is_rule = block.markup == "-" and not _is_recognised(title)
        return None if is_rule or block.indent > 3 else Section(block.level, title, block.line)
    if block.kind != "paragraph" or block.indent:
        return None
    inside = open_sections[0] if open_sections else None
    is_free = inside is None or inside.is_label  # no real heading has begun a section
    bold = markdown.BOLD_LINE.fullmatch(title)
    label, colon, rest = title.partition(":")
    if bold and _is_recognised(bold[1]):
        in_story = inside and inside.name == "stories" and not is_free and len(open_sections) > 1
        is_own = markdown.name_of(bold[1]) in _OWN
        if in_story and (not is_own or meaning(bold[1]) in ("criteria", "scope", "goal", "non goals")):
            return None
        beneath = takewhile(
            lambda each: not markdown.BOLD_LINE.fullmatch(each.text) and not each.level, below
        )
        if not meaning(bold[1]) and any(map(commands.holds_one, markdown.walk(beneath))):
            return Section(2, bold[1], block.line, is_label=True)
        if not meaning(bold[1]) and not is_free:
            return None
        if inside and inside.name == "scope" and not is_own and stances.of(bold[1]):
            return None
        return Section(2 if is_own or is_free else _INNERMOST, bold[1], block.line, is_label=True)
    is_part = meaning(label) in _PARTS or (inside and (meaning(label) or stances.bans(label)))
    if colon and is_free and is_part and not (inside and inside.name == "stories"):
        rest = re.sub(r"^[*_]*(\s+|$)", "", rest)
        first = [Block("item", rest, block.line, block.last)] if rest else []
        return Section(2, label, block.line, [Line(block.line, rest)], first, is_label=True)
    return None


def _is_recognised(title: str) -> bool:
    is_short = len(title.split()) <= 4 and not title.endswith(".")
    return bool(
        meaning(title) or stances.bans(title) or (is_short and _ABOUT_PROOF.match(markdown.name_of(title)))
    )


def _place(section: Section, open_sections: list[Section]) -> None:
    while open_sections and open_sections[-1].depth >= section.depth:
        open_sections.pop()
    above = open_sections[-1] if open_sections else None
    name = meaning(section.title)
    if above and above.name == "stories":
        stands_alone = False
    elif above and name == "scope":
        is_aside = above.forbids or stances.of(above.title) == "forbids"
        is_explicit = bool(re.search(r"(?i)\b(scope|allowed)\b", section.title))
        stands_alone = above.name != "scope" and (is_explicit or not is_aside)
    else:
        stands_alone = above is None or (name in _PARTS and name != above.name)
    if above and not stands_alone:
        section.name, section.parent = above.name, above
    else:
        section.name = name or markdown.name_of(section.title) or section.title
    in_scope = section.name == "scope" and stances.of(section.title) == "forbids"
    inherits = section.parent is not None and section.parent.forbids
    section.forbids = in_scope or inherits or name == "non goals" or stances.bans(section.title)
    open_sections.append(section)


def _find_proofs(sections: list[Section]) -> None:
    """A heading such as Testing means criteria only when there is a command beneath it."""
    for place, section in enumerate(sections):
        if section.name in (*_PARTS, "title", "rollback", "size") or section.forbids:
            continue
        if _ABOUT_PROOF.search(name := markdown.name_of(section.title)) or "requirements" in name:
            family = [section]
            for each in sections[place + 1 :]:
                if not any(each.parent is member for member in family):
                    break
                family.append(each)
            blocks = markdown.walk(block for each in family for block in each.blocks)
            if any(map(commands.is_labelled if "requirements" in name else commands.holds_one, blocks)):
                section.parent = None
                for each in family:
                    each.name = "criteria"


class Reading(msgspec.Struct):
    """A reader notes each mistake and goes on, so that a spec which can no longer be edited still opens."""

    mistakes: list[Mistake] = []
    prose: dict[str, list[str]] = {}
    """Sentences from among the paths, commands and questions, by the section that keeps them."""

    def refuse(self, line: int, problem: str) -> None:
        self.mistakes.append(Mistake(line, problem))

    def keep(self, section: str, text: str) -> None:
        self.prose.setdefault(section, []).append(text)


def says_nothing(text: str) -> bool:
    """`None at this time.` and its like, with or without a reason after it."""
    opening = re.split(r"[.;:,(–—]| - ", text.strip("(*_ "))[0]
    name = markdown.name_of(opening)
    if not name:
        return not re.search(r"[^\W_]|\*|^\.$", text)
    return bool(_NOTHING.fullmatch(name)) and not re.search(
        r"(?i)\?|`|\b(but|except|apart|other than)\b", text
    )
