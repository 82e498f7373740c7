"""What the words around a path say: change it, or leave it alone.

Only listed words are understood. Any other word may turn the meaning round, so it is never passed over.
"""

import re
from typing import Literal

from harness.spec.markdown import name_of

Stance = Literal["allows", "forbids", "neutral"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


EXCEPT = r"except(?:ing)?|excluding|excl|but not|other than|apart from|aside from|minus|save for"
# These forbid wherever they stand. The others that `FORBIDS` adds do so only under Scope.
_BANS = (
    r"(?:out of|outside(?: of)?(?: the)?|not in|non) scope|out of bounds|off limits|hands off|read only"
    r"|readonly|non goals?|(?:stay|keep) (?:out|away)|excluded?|excludes|exclusions?|forbidden|prohibited"
    r"|disallowed|not allowed|den(?:y|ied)|blocked|protected|frozen|avoid|untouched|unchanged|unmodified"
    r"|alone|as is|as (?:it is|they are)"
)
FORBIDS = re.compile(
    rf"\b(?:{EXCEPT}|{_BANS}|(?:don|doesn|won|mustn|shouldn|can) t|cannot|not|no|never|nothing|none|out"
    r"|exceptions?|locked|leave|skip|ignored?|deferred|later|future|references?|context|read)\b"
)
_OUTRIGHT = re.compile(rf"touch|chang|edit|modif|alter|\b(?:{_BANS})\b")
_FILLER = _words(
    """a all an and any anything are at be below beneath but by can code content contents dir directories
    directory do does else even every everything explicitly file files folder folders following for from here
    important in inside is it its just keep list may must need needed needs note of on one only or our part
    path paths please pr remain remains required s shall should stay stays strictly task that the them these
    they things this those to under warning we what will within work you"""
)
_CHANGES = _words(
    """affected allow allowed alter change changed changes changing confined edit editable edited editing
    edits impacted include included includes limited modification modifications modified modifies modify
    modifying owned scope touch touched touches touching writable write writes"""
)
_ACTIONS = _words(
    """add added adding create created creating delete deleted extend fix implement move moved new refactor
    remove removed rename renamed replace rewrite update updated updates updating"""
)
_AREAS = _words(
    """also api app application assets backend build ci cli client components config configuration core
    corresponding data database db dependencies doc docs documentation end existing expected fixtures front
    frontend implementation including infra infrastructure integration library likely main matching migration
    migrations mobile models module modules optional other package packages plus possibly primary production
    schema scripts secondary server service services shared source sources src styles supporting test testing
    tests their tooling types ui unit web with"""
)
_ONLY = re.compile(
    rf"(?:do not|don t|never|no|nothing)\b.* (?:outside(?: of)?|beyond|but|{EXCEPT})(?: for| in)?"
    r"|(?:\w+ )*restricted to"
)
_CHANGE_IN = re.compile(
    rf"(?:{'|'.join(sorted(_ACTIONS))}|change|modify|edit) .*\b(?:in|to|into|under|inside)(?: the)?"
)
_RESTRICTS = re.compile(
    rf"\b(?:(?<!try ){EXCEPT}|not|never|nothing|(?:don|doesn|won|mustn|shouldn) t|without|avoid|leave"
    r"|untouched|unchanged|off limits|read only|out of scope|excluded?|(?:stay|keep) (?:out|away))\b"
    r"|^no\b|^only (?!if\b|when\b)"
)
_STAYS = re.compile(r"\b(?:as is|as (?:it is|they are)|(?:stays?|remains?) (?:the same|intact)|frozen)\b")
BREAK = re.compile(r"[.;:,()|#–—\[\]]|\s-+\s|//|\b(?:because|since|which)\b")


def words_of(text: str) -> str:
    return name_of(re.sub("[❌🚫⛔✗✘]", " not ", text))


def of(label: str) -> Stance | None:
    """What a heading, a label or a clause says of its paths; None when it has words beyond our list."""
    name = words_of(label)
    if _ONLY.fullmatch(name):
        return "allows"
    rest, forbids = FORBIDS.subn("", name)
    words = set(rest.split()) - _FILLER
    if forbids:  # "no new files" and "not the API" forbid only a part
        return "forbids" if words <= _CHANGES else None
    if not words <= _CHANGES | _ACTIONS | _AREAS:
        return None
    return "allows" if words - _AREAS or name == "in" else "neutral"


def orders_a_change(text: str) -> bool:
    """Whether the words before a path order a change in it, as "Add the flag to" does."""
    return bool(_CHANGE_IN.fullmatch(words_of(text))) and not restricts(text)


def names_any_change(text: str) -> bool:
    """Whether words mean every change of a path, as "Changes to" does and "Refactoring" does not."""
    return set(words_of(text).split()) <= _FILLER | _CHANGES


def bans(text: str) -> bool:
    """Whether words forbid a change even outside Scope. "References" does not."""
    return of(text) == "forbids" and bool(_OUTRIGHT.search(words_of(text)))


def restricts(text: str) -> bool:
    """Whether words set some limit, understood or not."""
    return any(_RESTRICTS.search(words_of(clause)) for clause in BREAK.split(text))


def limits_changes(text: str) -> bool:
    words = words_of(text)
    return bool(_STAYS.search(words) or (restricts(text) and _OUTRIGHT.search(words)))
