"""Path patterns, matched without `re`, whose import would double the cost of a hook.

A pattern is relative to the repository's root and also covers everything beneath what it names.
`*`, `?` and `[a-z]` stay within one name, `**` spans folders, and `{a,b}` offers alternatives.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

PLAIN_DOCUMENTS = (".md", ".markdown", ".rst", ".adoc")
DOCUMENTS = (*PLAIN_DOCUMENTS, ".mdx")  # MDX is also code, which a build may read
_WILDCARDS = frozenset("*?[{")


def covers(patterns: "Iterable[str]", path: str) -> bool:
    """Whether `path` is in the set. The last pattern that matches decides; `!` takes paths out."""
    inside = False
    for pattern in patterns:
        excludes = pattern.startswith("!")
        if inside == excludes and matches(pattern[1:] if excludes else pattern, path):
            inside = not excludes
    return inside


def matches(pattern: str, path: str) -> bool:
    # The literal reading comes first: `app/[id]/page.tsx` is an ordinary file name.
    folder = pattern.removesuffix("/**").rstrip("/")
    if path == folder or path.startswith(folder + "/"):
        return True
    if _WILDCARDS.isdisjoint(folder) and not folder.startswith("/"):
        return False
    names = path.split("/")
    return any(_match_names(option.strip("/").split("/"), names) for option in expand_braces(pattern))


def expand_braces(pattern: str) -> list[str]:
    close = pattern.find("}")
    start = pattern.rfind("{", 0, max(close, 0))
    if start < 0:
        return [pattern]
    before, options, after = pattern[:start], pattern[start + 1 : close], pattern[close + 1 :]
    return [full for option in options.split(",") for full in expand_braces(before + option + after)]


def _match_names(parts: list[str], names: list[str]) -> bool:
    reached = {0}  # how many names the parts so far can have consumed
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and match_name(part, names[at])}
        if not reached:
            return False
    return True


def match_name(pattern: str, name: str) -> bool:
    """Match one file name, going back only to the latest `*`."""
    if pattern == name:
        return True
    at = seen = 0
    star: tuple[int, int] | None = None
    while seen < len(name):
        if pattern[at : at + 1] == "*":
            at += 1
            star = at, seen
        elif width := _match_character(pattern, at, name[seen]):
            at, seen = at + width, seen + 1
        elif star:
            star = at, seen = star[0], star[1] + 1
        else:
            return False
    return not pattern[at:].strip("*")


def _match_character(pattern: str, at: int, character: str) -> int:
    """How much of the pattern `character` consumes; 0 when it does not fit."""
    token = pattern[at : at + 1]
    close = pattern.find("]", at + 2) if token == "[" else -1
    if close < 0:
        return int(token in ("?", character))
    negated = pattern[at + 1] in "!^"
    members = pattern[at + 1 + negated : close]
    found = False
    while members:
        width = 3 if members[1:2] == "-" and len(members) > 2 else 1
        found = found or members[0] <= character <= members[width - 1]
        members = members[width:]
    return close + 1 - at if found != negated else 0


def shell_word(text: str) -> str:
    """A path or pattern as one argument of a command that we suggest. `shlex` would import `re`."""
    if text and all(character.isalnum() or character in "/._-:@+" for character in text):
        return text
    return "'" + text.replace("'", "'\"'\"'") + "'"
