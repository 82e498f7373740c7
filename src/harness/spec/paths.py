"""The paths in a line of a spec, and which of them the line allows or forbids."""

import math
import re
from collections.abc import Iterator

import msgspec

from harness import globs
from harness.spec import stances
from harness.spec.markdown import CODE_SPAN, name_of
from harness.spec.stances import BREAK, EXCEPT, Stance

# In a line's shape these stand for a path, and for other code, which is a path only where one is expected.
_PATH, _CODE = "\ue000", "\ue001"
_EITHER = f"[{_PATH}{_CODE}]"
_EXTENSIONS = (
    "py|pyi|ipynb|js|jsx|mjs|cjs|ts|tsx|vue|svelte|go|mod|sum|rs|rb|java|kt|kts|swift|c|h|cc|cpp|hpp|cs"
    "|csproj|php|ex|exs|dart|scala|lua|sh|ps1|sql|proto|graphql|prisma|tf|md|mdx|rst|txt|html|css|scss|json"
    "|jsonl|ya?ml|toml|ini|cfg|conf|xml|csv|lock|gradle|svg|png|snap|example"
)
_FILE_NAME = re.compile(
    rf"(?!(?:Node|Next|Nuxt|Vue|React|Express|Three|Chart|D3)\.js$)[^/]*[\w*}}\]]\.(?:{_EXTENSIONS})"
    r"|\.(?:env|git|docker|npm|editor|eslint|prettier|nvm|worktree)[\w.-]*"
    r"|(?:Make|Docker|Gem|Rake|Proc|Just|Jenkins|Pip|Container)file|LICENSE|CODEOWNERS"
)
_WORD = re.compile(
    rf"(?:\{{[\w,.*/-]*\}}|\([\w.-]+\)(?=/)|[^\s,;:()\"“”‘’'|–—→{_PATH}{_CODE}])+(?::\d[\d,-]*)?"
)
_EMPHASIS = re.compile(
    r"(?<![\w/*\\])\*\*(?=[^\s/*]|\*\*/)(.+?)\*\*(?![\w/*])"
    rf"|(?<![^\s(])(?:\*|__?)((?:[^\s*_./][^\s*]*[./][^\s*]*[^\s*_./]|{_EITHER}))(?:\*|__?)(?![^\s:,)])"
)
_REMARK = r"\s*\((?:new|new file|modified|modify|edit|create|update)\)"
_JOINT = rf"(?:{_REMARK})?(?:[\s,;&+→\"'“”‘’]|->|\b(?:and|or)\b)+"
_LIST = re.compile(rf"{_EITHER}(?:{_JOINT}{_EITHER})*")
# What a note on a file says about the code in it, as opposed to whether the file may change.
_WITHIN_A_FILE = re.compile(
    r"(?:do not|don t|never) \w+ (?:the|its|any|existing|public|code)\b"
    r"|no \w+ \w|(?:read|skip|ignore) (?!for)"
)
_EXAMPLE = re.compile(r"(?:mainly|mostly|especially|primarily|including|incl|such as|like|g|new|add|see)\b.*")
_CONDITION = re.compile(rf"\b(?:{EXCEPT}|unless|but)\b")


class Entry(msgspec.Struct):
    paths: list[str] = []
    """The paths that the line is about."""
    stance: Stance = "neutral"
    exceptions: list[str] = []
    mentions: list[str] = []
    """The paths that a note names in passing."""


def clean_pattern(pattern: str) -> str:
    sign = "!" if pattern.startswith("!") else ""
    path = pattern.removeprefix("!").strip().replace("\\", "/").removeprefix("./")
    if not path or ".." in path.split("/") or re.match(r"/|~/|[A-Za-z]:/", path):
        raise ValueError(
            f"the scope entry `{pattern}` must be a path from the repository's root, as in `src/**`."
        )
    if (
        "\n" in path
        or path.count("{") > 6
        or math.prod(each.count(",") + 1 for each in path.split("{")) > 1000
    ):
        raise ValueError(
            f"the scope entry `{pattern}` holds too much. Give each pattern an entry of its own."
        )
    return sign + ("**" if path == "." else path)


def is_file(path: str) -> bool:
    return "*" not in path and bool(_FILE_NAME.fullmatch(path.rpartition("/")[2]))


def overlap(pattern: str, other: str) -> bool:
    """Whether `other` may name something that `pattern` covers."""
    if globs.matches(pattern, other.rstrip("/")):
        return True
    fixed, other_fixed = (re.split(r"[*?{\[]", each)[0] for each in (pattern, other))
    if "**" in other and fixed.startswith(other_fixed) and not is_file(pattern):
        return True
    return (
        "**" in pattern
        and other_fixed.startswith(fixed)
        and not is_file(other)
        and bool(fixed or "/" in other)
    )


def without_emphasis(text: str) -> str:
    return _EMPHASIS.sub(lambda found: found[1] or found[2], text)


def _looks_like_a_path(word: str, *, in_code: bool) -> bool:
    path = re.sub(r":\d[\d,:-]*$|::.*", "", word).replace("\\", "/")
    if "://" in path or "=" in path or not re.search(r"\w|\*\*/", path):
        return False
    if _FILE_NAME.fullmatch(path.rpartition("/")[2]):
        return " " not in path.partition("/")[0] or "/" not in path
    if "/" not in path or " " in path or path[0] in "/@":
        return path.startswith("*.")
    return in_code or bool(
        re.search(r"\*|/$|\.\w+$|/.*/|^!?(?:\.|(?:src|lib|app|tests?|docs|packages)/)", path)
    )


class _Shape:
    """A line with one character in place of each path and each piece of code."""

    def __init__(self, text: str, *, is_entry: bool = False) -> None:
        text = re.sub(_EITHER, "", " ".join(text.split()))
        spans = [span[2].strip() for span in CODE_SPAN.finditer(text)]
        text = re.sub(r"\[([^\[\]]+)\]\([^()\s]+\)", r"\1", CODE_SPAN.sub(_CODE, text))
        text = without_emphasis(re.sub(r"<br\s*/?>", ", ", text))
        if (text.count("\\*") > 1 and "/" in text) or re.search(r"/\\\*|\\_.*\\_|/.*\\_", text):
            text = text.replace("\\*", "*").replace("\\_", "_")  # a formatter's escapes, not Windows
        self._spans = iter(spans)
        self._bare = _bare_names(text) if is_entry else []
        self.values: list[str] = []
        spaced = "".join(f"{re.escape(name)}|" for name in self._bare if " " in name)
        self.text = re.sub(rf"{spaced}!?{_CODE}|{_WORD.pattern}", self._symbol, text)
        self._rank = {found.start(): n for n, found in enumerate(re.finditer(_EITHER, self.text))}

    def _symbol(self, found: re.Match[str]) -> str:
        word = found[0]
        if word.endswith(_CODE):
            value = word[:-1] + next(self._spans)
            if re.search(r"\w\(.*\)$", value) and not is_file(value):
                return "code"
            self.values.append(value)
            return _PATH if _looks_like_a_path(value, in_code=True) else _CODE
        value = word if word == "." else word.rstrip(".")
        if value in self._bare:
            self._bare.remove(value)
        elif not _looks_like_a_path(value, in_code=False):
            return word
        self.values.append(value)
        return _PATH + word[len(value) :]

    def paths(self, found: re.Match[str], *, sure: bool = False) -> list[str]:
        wanted = _PATH if sure else _PATH + _CODE
        named = (self.values[self._rank[at]] for at in range(*found.span()) if self.text[at] in wanted)
        return [re.sub(r"^\./(?=.)|(?::|#L)\d[\d,:L-]*$|::.*", "", each.replace("\\", "/")) for each in named]


def _bare_names(text: str) -> list[str]:
    """Words such as `src`, which are paths only because they stand where an entry begins."""
    head = re.split(rf"\s+(?:#|//|[-–—]{{1,2}}\s|\(|\||(?:{EXCEPT})\b)|:(?:\s|$)", text)[0]
    note = text[len(head) :]
    if note.startswith(":") and stances.of(head) and (not head.islower() or "/" in note or _CODE in note):
        return []  # a label
    names = re.split(r",\s+(?:and\s+)?|\s+and\s+", head.rstrip(",;"))
    if not all(_may_be_a_name(name, bool(note)) for name in names):
        return []
    return [name.strip("\"'“”‘’").rstrip(".") or "." for name in names if name and _CODE not in name]


def _may_be_a_name(text: str, has_note: bool) -> bool:
    words = text.split()
    if len(words) < 2:
        is_topic = text.isalpha() and text.istitle() and has_note and not is_file(text)
        return not is_topic and text.lower() not in ("all", "everything", "tbd", "todo")
    if re.fullmatch(r'"[^"]+"', text):
        return True
    is_prose = text[0].isupper() or stances.of(words[0]) is not None
    return (
        len(words) == 2 and not is_prose and "/" not in words[1] and is_file(text) and not is_file(words[0])
    )


def named_in(text: str) -> list[str]:
    shape = _Shape(text)
    return [path for found in _LIST.finditer(shape.text) for path in shape.paths(found, sure=True)]


def read_entry(text: str) -> Entry:
    """A line of Scope. A ValueError says why its meaning is in doubt."""
    if "~~" in text or (text.count("`") % 2 and not CODE_SPAN.search(text)):
        raise ValueError("write each path between backticks, and delete what is struck out.")
    shape = _Shape(text, is_entry=True)
    lists = list(_LIST.finditer(shape.text))
    if lists[1:] and lists[0][0].count(_PATH) == 0 and name_of(_between(shape, *lists[:2])) in ("in", "of"):
        del lists[0]  # a function in a file
    if not lists or (_PATH not in shape.text and stances.of(shape.text[: lists[0].start()]) is None):
        return Entry()
    lead, *later = lists
    before = shape.text[: lead.start()]
    stance = stances.of(before)
    if stance is None and stances.orders_a_change(before):
        stance = "allows"
    if stance is None or (
        re.search(r"(?i)\b(everything|anything|all)\b.*\b(except|but)\b", before) and stance == "forbids"
    ):
        raise ValueError(
            f"it is unclear whether `{shape.paths(lead)[0]}` may change. Begin the entry with the path, "
            "as in - `src/**`, or with `!` to exclude it."
        )
    entry = Entry(shape.paths(lead), stance)
    ends = [*(each.start() for each in later), len(shape.text)]
    gaps = [_clauses(shape.text[found.end() : end]) for found, end in zip(lists, ends, strict=True)]
    for found, above, below in zip(later, gaps, gaps[1:], strict=False):
        _read_later(entry, shape, found, above, below)
    _read_note(entry, [clause for clause in gaps[0] if clause], [c for gap in gaps[1:] for c in gap if c])
    return entry


def _between(shape: _Shape, first: re.Match[str], second: re.Match[str]) -> str:
    return shape.text[first.end() : second.start()]


def _clauses(text: str) -> list[str]:
    """The words of each clause. A colon at the end belongs to a label, and begins no clause."""
    return [stances.words_of(each) for each in BREAK.split(text.rstrip(": "))]


def _read_later(
    entry: Entry, shape: _Shape, found: re.Match[str], above: list[str], below: list[str]
) -> None:
    """Paths after the first ones. The clause that they stand in is taken out of `above` and `below`."""
    paths, sure = shape.paths(found), shape.paths(found, sure=True)
    if not sure and all(map(is_file, entry.paths)):
        above[-1] += " code"
        return
    clause = f"{above[-1]} {below[0]}".strip()
    stance = stances.of(clause)
    # To name a part of a folder is to except it as often as to stress it.
    is_within = any(overlap(each, path) and each != path for each in entry.paths for path in sure)
    if stance == "forbids" and entry.stance == "forbids" and not re.search(EXCEPT, clause):
        entry.paths += paths
    elif stance == "forbids":
        entry.exceptions += paths
    elif sure and (stances.restricts(clause) or (is_within and not _EXAMPLE.fullmatch(above[-1]))):
        raise ValueError(f"it is unclear whether `{sure[0]}` may change. Give it an entry of its own.")
    elif stance and sure and entry.exceptions and not clause:
        raise ValueError(f"it is unclear whether `{sure[0]}` is excepted too. Give it an entry of its own.")
    elif (
        stance
        and re.match(r"(and|plus|also|with)\b", clause)
        and not any(above[:-1])
        and not entry.exceptions
    ):
        entry.paths += sure
    else:
        entry.mentions += sure
        return
    above[-1] = below[0] = ""


def _read_note(entry: Entry, note: list[str], rest: list[str]) -> None:
    """`note` holds the clauses right after the first paths, and `rest` all later ones."""
    if note and stances.of(note[0]) == "forbids" and note[0] not in ("no", "none"):
        entry.stance = "forbids"
    clauses = [*note, *rest]
    if entry.stance == "forbids":
        doubts = [each for each in clauses if _CONDITION.search(each)]
    elif all(map(is_file, entry.paths)):
        doubts = [each for each in note[:1] if stances.FORBIDS.match(each) and not _WITHIN_A_FILE.match(each)]
        doubts += filter(stances.bans, clauses)
    else:
        doubts = [each for each in clauses if stances.restricts(each) or stances.of(each) == "forbids"]
    if doubts:
        raise ValueError(
            f'"{doubts[0]}" limits `{entry.paths[0]}` in a way that a scope cannot hold. Name what must not '
            "change, as in - `!src/old/**`, or move the words under Constraints."
        )


def forbidden_in(text: str, *, listed: bool) -> Iterator[str]:
    """The paths that prose forbids outright. `listed` says that it stands under a heading like Non-goals."""
    shape = _Shape(text)
    if re.search(rf"(?i)\b({EXCEPT}|unless|until|if|when|outside|beyond)\b", shape.text):
        return
    for found in _LIST.finditer(shape.text):
        sentence = re.split(r"[.;]\s", shape.text[: found.start()])[-1]
        after = BREAK.split(shape.text[found.end() :])[0]
        if re.search(_EITHER, sentence + after):
            continue
        for before in (sentence, re.split(r"[,:–—]\s*(?=\w)", sentence)[-1]):
            words, is_listed = f"{before} {after}", listed and before == shape.text[: found.start()]
            is_named = stances.of(words) == "forbids" or stances.names_any_change(words)
            if stances.bans(words) or (is_listed and is_named):
                yield from shape.paths(found, sure=True)
                break
