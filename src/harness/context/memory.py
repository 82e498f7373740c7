"""What a project has learnt: adding to it, searching it, and taking from it."""

import re
import shlex
import time
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import islice

import msgspec

from harness import bookkeeping, files
from harness.checks import secrets
from harness.context import memory_file
from harness.context.catalogue import UNREADABLE, Catalogue, consult, is_empty, read_entry, telling, terms
from harness.context.memory_file import Entry, Kind
from harness.errors import HarnessError, UsageError
from harness.git.repo import Repo
from harness.graph import citations
from harness.tasks.planning import new_id

_SAME = 0.85
_WHY = "\n\nWhy: "
_NEGATIONS = frozenset(("not", "no", "never", "t", "without", "avoid"))

_EMAIL = re.compile(r"(?<![\w.+/:-])([\w.+-]{1,64})@((?:[a-zA-Z0-9-]{1,63}\.)+[a-zA-Z]{2,24})(?![\w-]|:\S)")
# An address of a role, or one that is kept for examples, is no person's.
_ROLES = re.compile(r"(?i)git|no-?reply|support|security|admin|info|team|ops|help|root|postmaster")
_EXAMPLES = re.compile(r"(?i)(?:.+\.)?(?:example(?:\.(?:com|org|net))?|test|invalid|localhost)|\dx\.\w+")
_PHONE = re.compile(
    r"(?<![\w.+/=-])(?:\+[1-9]\d{0,2}(?:[ .-]?\(?\d\)?){7,12}"
    r"|(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}"
    r"|(?i:phone|tel|mobile|cell|fax|whatsapp)(?: number| no)?(?: is)?[.:]? ?\(?\d(?:[ ()/.-]{0,2}\d){6,12})"
    r"(?![\w-]|\.\d)"
)


class Note(msgspec.Struct, frozen=True):
    """What is to be remembered. The first line of `text` is its title."""

    text: str
    kind: Kind | None = None
    """Without one, that of the memory which it renews or replaces, or else `lesson`."""
    why: str = ""
    cites: Sequence[str] = ()
    """`path`, `path:Name` or `path:line`, from the repository's root."""
    created: str = ""


def add(repo: Repo, note: Note, replaces: str = "") -> Entry:
    """Raises `HarnessError` for a secret, a duplicate, or a citation of code that is not there."""
    old = find(repo, replaces) if replaces else None
    return consult(repo, lambda catalogue: _add(catalogue, note, old))


def add_all(repo: Repo, many: Sequence[Note]) -> list[Entry | HarnessError]:
    """Add the notes. Gives for each its entry, or the error that refused it."""

    def attempt(catalogue: Catalogue, note: Note) -> Entry | HarnessError:
        try:
            return _add(catalogue, note, None)
        except HarnessError as error:
            return error

    return consult(repo, lambda catalogue: [attempt(catalogue, note) for note in many])


def _add(catalogue: Catalogue, note: Note, old: Entry | None) -> Entry:
    repo = catalogue.repo
    entry = _entry(repo, note)
    twins = _twins(catalogue, entry)
    if old and any(old.id == each.id for each in twins):  # two branches may each have added it
        twins = []
    if same := old or next(iter(twins), None):
        entry.id, entry.path = same.id, same.path
        entry.kind = note.kind or (same.kind if same.kind in memory_file.KINDS else entry.kind)
    if twins:
        if old or not _renews(entry, twins[0]):
            raise _duplicate(repo, entry, twins[0])
        entry.cites = twins[0].cites | entry.cites
    files.write(repo.path / entry.path, memory_file.render(entry))
    with catalogue.database:
        catalogue.update(entry.path, hash(files.stamp(repo.path / entry.path)))
    return entry


def _renews(entry: Entry, twin: Entry) -> bool:
    """Whether the entry repeats its twin, but about code that has changed since or about more code."""
    is_same = (twin.text, twin.kind) == (entry.text, entry.kind)
    return is_same and not entry.cites.items() <= twin.cites.items()


def _duplicate(repo: Repo, entry: Entry, twin: Entry) -> HarnessError:
    cites = [f"--cite={cite}" for cite in twin.cites | entry.cites if memory_file.citation(repo, cite)]
    options = ["--kind", entry.kind, *cites, "--replaces", twin.id]
    words = [*options, "--", entry.text] if entry.text.startswith("-") else [entry.text, *options]
    fix = ["harness", "memory", "add", *words]
    reason = f"This is already remembered as {twin.id}: {twin.title}"
    return HarnessError(reason, shlex.join(fix), guard="memory-duplicate")


def _entry(repo: Repo, note: Note) -> Entry:
    text = note.text.strip()
    if why := note.why.strip():
        text += _WHY + why
    text = files.decode(text.encode(errors="replace"), "The memory", memory_file.MAX_BYTES // 2)
    if not note.text.strip():
        raise UsageError("The memory has no text.", "harness memory add --help")
    if found := secrets.find(text):
        raise HarnessError(
            f"Line {found[0].line} of the memory holds a secret ({found[0].kind}). Memories are committed.",
            "Say where the secret is kept instead, and add it again.",
            guard="memory-secret",
        )
    if kind_of_data := personal_data_in(text):
        raise HarnessError(
            f"The memory holds {kind_of_data}. Memories are committed, so they keep no personal data.",
            "Name the role or the team instead, and add it again.",
            guard="memory-personal",
        )
    taken = {cite: memory_file.citation(repo, cite) for cite in note.cites}
    if missing := [cite for cite, digests in taken.items() if not digests]:
        raise UsageError(f"There is no `{missing[0] or '.'}` to cite.", "Cite PATH, PATH:NAME or PATH:LINE.")
    mentioned = (f"{path}:{name}".rstrip(":") for path, name in islice(citations.references(text), 20))
    cites = dict(filter(None, taken.values() or (memory_file.citation(repo, cite) for cite in mentioned)))
    title, body = memory_file.split_title(text)
    kind = note.kind or "lesson"
    name = new_id(title if re.search("[A-Za-z0-9]", title) else kind)
    created = note.created or time.strftime("%Y-%m-%d")
    return Entry(name, f"{bookkeeping.MEMORY}/{name}.md", kind, title, body, created, cites)


def _twins(catalogue: Catalogue, entry: Entry) -> list[Entry]:
    """The memories that already say this, in their title or their text, whatever the reasons given."""
    said = entry.text.partition(_WHY)[0]
    close = map(catalogue.entry, catalogue.ranked(terms(said), 5, " AND "))
    return [
        other
        for other in close
        if other.kind in memory_file.KINDS
        and (_alike(said, other.title) or _alike(said, other.text.partition(_WHY)[0]))
    ]


def _alike(text: str, other: str) -> bool:
    """Whether two texts have much the same words in order, and agree in every "not" and every number."""
    words, theirs = telling(text), telling(other)
    decisive = any(word in _NEGATIONS or not word.isalpha() for word in set(words) ^ set(theirs))
    return not decisive and SequenceMatcher(None, words, theirs).ratio() >= _SAME


def find(repo: Repo, prefix: str) -> Entry:
    folder, prefix = repo.path / bookkeeping.MEMORY, prefix.rpartition("/")[2].removesuffix(".md")
    names = sorted(file.stem for file in folder.glob("*.md") if prefix and file.stem.startswith(prefix))
    if len(names := [prefix] if prefix in names else names) != 1:
        problem = f"could be {', '.join(names[:5])}" if names else "is not the id of a memory"
        raise UsageError(f"`{prefix}` {problem}.", "harness memory list")
    return read_entry(repo, f"{bookkeeping.MEMORY}/{names[0]}.md")


def forget(repo: Repo, prefix: str) -> Entry:
    entry = find(repo, prefix)
    files.remove(repo.path / entry.path)
    return entry


def confirm(repo: Repo, prefix: str) -> Entry:
    """Say that a memory holds for the code as it is now. Citations of code that is gone are dropped."""
    entry = find(repo, prefix)
    if entry.kind == UNREADABLE:
        raise UsageError(entry.title, f"Edit {entry.path}.")
    entry.cites = dict(filter(None, (memory_file.citation(repo, cite) for cite in entry.cites)))
    files.write(repo.path / entry.path, memory_file.render(entry))
    return entry


def search(repo: Repo, query: str, limit: int, kinds: Sequence[str] = ()) -> list[Entry]:
    def best(catalogue: Catalogue) -> list[Entry]:
        found = map(catalogue.entry, catalogue.ranked(terms(query), -1 if kinds else limit))
        return list(islice((entry for entry in found if not kinds or entry.kind in kinds), limit))

    return [] if is_empty(repo) else list(memory_file.mark_stale(repo, consult(repo, best)))


def listed(repo: Repo) -> list[Entry]:
    """The memories, newest first, and any that cannot be read."""
    every = [] if is_empty(repo) else consult(repo, Catalogue.entries)
    own = (entry for entry in every if entry.path.startswith(bookkeeping.MEMORY))
    return sorted(own, key=lambda entry: (entry.created, entry.id), reverse=True)


def personal_data_in(text: str) -> str:
    """The kind of contact detail that the text holds, or an empty string."""
    if any(not (_ROLES.fullmatch(name) or _EXAMPLES.fullmatch(host)) for name, host in _EMAIL.findall(text)):
        return "an e-mail address"
    return "a phone number" if _PHONE.search(text) else ""
