"""Secrets that a change adds. No comment in the code clears one: only a person's waiver does."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

import msgspec

from harness import bookkeeping, redaction
from harness.done.finding import Finding, for_agent
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git import contents, history, listing, trees
from harness.git.repo import Repo
from harness.git.trees import digest
from harness.lab import included

_PLACEHOLDER = re.compile(
    r"(?i)example|sample|dummy|fake|mock|placeholder|redacted|change[_-]?(?:me|this|it)|replace|your|insert"
    r"|(?<![a-z])(?:test|todo|demo)|passw|p[@a]ssw0|secret|xxxx|\*\*\*|\.\.\.|abcdef|abc123|123456|(.)\1{5}"
)
# A variable, path, template or file name where the value would stand.
_REFERENCE = re.compile(
    r"^(?:[$%@/~#]|\.+/|ENC\b|sha\d+-)|[{}<>]|\$\(|\.[a-z]{2,5}$|^[A-Z0-9]+(?:_[A-Z0-9]+)+$"
)
_CODE = re.compile(r"[A-Za-z_]\w*(?:\(|\.[A-Za-z_]+\b)")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}")
_LOCAL_HOST = re.compile(r"^(?:[^.]*|127\..*|0\.0\.0\.0)$|(?:^|\.)(?:example|test|invalid|localhost)\b")
# Files whose random-looking values are checksums or examples.
_MADE_UP = re.compile(
    r"(?i)(?:\.lock|\.lockfile|[-.]lock\.\w+|shrinkwrap\.json|\.sum|\.snap|\.min\.js|\.map)$"
    r"|[._-](?:example|sample|template|dist)(?:\.\w+)?$"
)
# Where a value needs no quotes. Elsewhere a bare word is the name of a variable.
_BARE_VALUES = re.compile(
    r"(?i)(?:^|/)(?:[^./]*|\.[^/]*|dockerfile[^/]*)$|\.(?:env|ya?ml|ini|cfg|conf|properties|sh|bash|zsh|config)$"
)
# Settings that are meant to be seen, however random their values are.
_PUBLIC_NAME = re.compile(r"(?i)(?:^|_)(?:pub|public|publishable|anon|site_?key)(?:_|$)")
_NAME_OF_AN_ID = re.compile(
    r"(?i)(?:id|ids|sha|hash|commit|rev|version|image|tag|arn|host|domain|bucket|project|name|user|model|address)$"
)
# Such as `shop-db-2024-eu-west-1`.
_NAME_IN_PARTS = re.compile(r"(?:[a-z]+\d?|v?\d+)(?:[-_.](?:[a-z]+\d?|v?\d+))+")


class Secret(msgspec.Struct, frozen=True):
    """What was found and where, and never the value."""

    kind: str
    line: int


def find(text: str) -> list[Secret]:
    """The secrets in a piece of plain text."""
    return [secret for secret, _ in _scan(text, bare_values=True)]


def in_message(repo: Repo, base: str, text: str) -> list[Secret]:
    """The secrets in the message for a commit on `base`."""
    return [secret for secret, _ in _in_prose(text, _live_values(repo, base))]


def check(work: Work) -> Outcome:
    # Memories and interviews are no part of the work, but they land with it.
    base, tree = work.tested.base, work.tested.tree
    notes = trees.Change(base, tree, tuple(trees.diff(work.repo, base, tree, *bookkeeping.NOTES)))
    live = _live_values(work.repo, work.turn_base or base)
    outcome = _search(work, work.edits, live)
    outcome.add(_search(work, list(_env_files(work)), {}))
    in_notes = _search(work, contents.edits(work.repo, notes), live)
    in_notes.findings += _in_contract(work, live)
    outcome.add(in_notes)
    outcome.rests_on_memories = bool(in_notes.findings)
    return outcome


def _live_values(repo: Repo, base: str) -> dict[str, str]:
    """The kind of each secret in the env files, by its value. What the base holds is no secret."""
    found = _secrets_of(included.env_settings(repo))
    held = listing.lines_holding(repo, base, found, ()) if found else []
    return {value: kind for value, kind in found.items() if not any(value in line for _, line in held)}


def _secrets_of(settings: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {
        secret: f"the value of {name} in an env file"
        for name, value in settings
        for secret in _secrets_of_setting(name, value)
    }


def _secrets_of_setting(name: str, value: str) -> list[str]:
    """Fewer than are masked in output: a host, a region or an id may well stand in source."""
    if _PUBLIC_NAME.search(name):
        return []
    if shaped := [secret for _, secret in _scan(value, bare_values=True)]:
        return shaped
    if address := re.search(r"://(?:([^/\s@]*)@)?[^/\s?]*(\S*)", value):
        parts = re.split(r"[:/?&=#]", f"{address[1] or ''}/{address[2]}")
        return [each for each in parts if _is_generated(each, 12)]
    named = included.SECRET_NAME.search(name)
    if not named:
        return [value] if not _NAME_OF_AN_ID.search(name) and _is_generated(value, 20) else []
    # A cache has keys too, and a way to log in has a name.
    if named[1].lower() in ("key", "auth"):
        return [value] if _is_generated(value, 12) else []
    return [value] if _is_password(value) and not _PLACEHOLDER.search(value) else []


def _is_generated(value: str, length: int) -> bool:
    fits = len(value) >= length and " " not in value and not _PLACEHOLDER.search(value)
    return fits and _is_password(value) and _is_random(value) and not _NAME_IN_PARTS.fullmatch(value)


def _copies(text: str, live: dict[str, str]) -> Iterator[tuple[Secret, str]]:
    for value, kind in live.items():
        for found in re.finditer(re.escape(value), text):
            yield Secret(kind, text.count("\n", 0, found.start()) + 1), value


def _env_files(work: Work) -> Iterator[contents.Edit]:
    """The untracked `.env` files, where a person is about to commit and `git add --all` would take them."""
    person_commits = work.tested.files and not (work.task or work.by_agent or work.in_ci)
    for path in listing.unignored_env_files(work.repo) if person_commits else ():
        if (file := work.repo.path / path).is_file():
            yield contents.Edit(path, "", contents.as_text(file.read_bytes()))


def _in_prose(text: str, live: dict[str, str]) -> list[tuple[Secret, str]]:
    shaped = list(_scan(text, bare_values=True))
    known = {value for _, value in shaped}
    return [*shaped, *(each for each in _copies(text, live) if each[1] not in known)]


def _in_contract(work: Work, live: dict[str, str]) -> Iterator[Finding]:
    """The secrets in the spec, whose words reach the archive, the commit and the pull request."""
    for secret, value in _in_prose(work.contract_text, live):
        finding = _finding("spec.md", secret, digest("spec.md", value))
        detail = f"Edit the spec, then approve it again.\n{finding.detail}"
        yield msgspec.structs.replace(finding, detail=detail, fix="harness approve", actor="person")


def in_history(work: Work, tip: str, head: str) -> list[Finding]:
    """The unwaived secrets in the files or message of each commit of `head` that `tip` lacks."""
    found: dict[str, Finding] = {}
    live = _live_values(work.repo, tip)
    commits = history.between(work.repo, tip, head)
    messages = history.messages(work.repo, [each.id for each in commits])
    for commit in commits:
        for secret, value in _in_prose("\n\n".join(messages[commit.id]), live):
            finding = _message_finding(commit, secret, digest(commit.id, value))
            found[finding.id] = finding
        base = work.repo.merge_base(tip, commit.id) or tip
        change = trees.Change(base, commit.id, tuple(trees.diff(work.repo, base, commit.id)))
        found |= {each.id: each for each in _search(work, contents.edits(work.repo, change), live).findings}
    return [each for each in found.values() if not work.is_waived(each)]


def _search(work: Work, edits: list[contents.Edit], live: dict[str, str]) -> Outcome:
    outcome = Outcome()
    findings: dict[str, Finding] = {}
    for edit in edits:
        if edit.too_large:
            outcome.notices.append(f"{edit.path} is over 5 MB and was not searched for secrets.")
        made_up = work.roles.is_illustration(edit.path) or _MADE_UP.search(edit.path)
        lines = _added_lines(edit)
        added, bare_values = "\n".join(lines), bool(_BARE_VALUES.search(edit.path))
        # One that is being committed may no longer be in the checkout, or may hold other values there.
        own = live | _secrets_of(included.settings_in(added)) if listing.is_private_env(edit.path) else live
        for secret, value in (*_scan(added, bare_values=bare_values), *_copies(added, own)):
            counts = not made_up or secret.kind in redaction.VENDOR_SHAPES or value in own
            if not (counts or secret.kind == "private key"):
                continue
            if any(value in other.old for other in edits):  # moved or reformatted, not added
                continue
            if counts:
                finding = _finding(edit.path, secret, digest(edit.path, lines[secret.line - 1], value))
                findings.setdefault(finding.id, finding)
            else:
                outcome.notices.append(f"{edit.path}:{secret.line} adds a private key, taken for a fixture.")
    outcome.findings += findings.values()
    return outcome


def _added_lines(edit: contents.Edit) -> list[str]:
    """The new text with the old lines left blank. Only a private key spans lines, so its file stays whole."""
    old = set() if "PRIVATE KEY" in edit.new else set(edit.old.split("\n"))
    return ["" if line in old else line for line in edit.new.split("\n")]


def _finding(path: str, secret: Secret, facts: str) -> Finding:
    name = f"secret:{facts[:8]}"
    return Finding(
        id=name,
        guard="secrets",
        reason=f"{path}:{secret.line} adds what looks like a secret ({secret.kind}).",
        detail="Take it out and read it from the environment. If it was ever pushed, revoke it.\n"
        f'If it is no secret, a person can run: harness waive {name} --reason "..."',
        fix="harness check",
        failure_class="policy",
        actor="agent",
        facts=facts,
    )


def _message_finding(commit: history.Commit, secret: Secret, facts: str) -> Finding:
    """The fix makes one commit of a task's branch, in whose message the secret is masked."""
    reason = f"The message of {commit.short_id} holds what looks like a secret ({secret.kind})."
    return for_agent(f"secret:{facts[:8]}", "secrets", "policy", reason, "harness ship")


def _scan(text: str, *, bare_values: bool) -> Iterator[tuple[Secret, str]]:
    """Each secret with its value, under the first kind that fits it."""
    seen: set[int] = set()
    line_ends: list[int] = []
    shapes = redaction.VENDOR_SHAPES | redaction.GENERAL_SHAPES
    for kind, pattern in redaction.shapes_in(text, shapes).items():
        for found in re.finditer(pattern, text):
            group = found.re.groupindex.get("secret", 0)
            value = _key_material(found[0]) if kind == "private key" else found[group]
            if found.start(group) not in seen and _is_real(kind, value, found, bare_values):
                seen.add(found.start(group))
                line_ends = line_ends or [end.start() for end in re.finditer("\n", text)]
                yield Secret(kind, bisect_left(line_ends, found.start()) + 1), value


def _key_material(block: str) -> str:
    """A key's base64. Code that only names the header has none."""
    return max(re.findall(r"[A-Za-z0-9+/]{60,}", block[:400]), key=lambda row: len(set(row)), default="")


def _is_real(kind: str, value: str, found: re.Match[str], bare_values: bool) -> bool:
    if kind == "private key":
        return bool(value)
    if _PLACEHOLDER.search(value[:60]):
        return False
    if kind in redaction.VENDOR_SHAPES:  # `sk-` also starts the names of CSS classes
        return bool(re.search(r"[A-Z].*[A-Z]|[a-z0-9]{20}", value[3:]))
    if kind == "signed token":
        return len(value.rpartition(".")[2]) >= 20 and not _PLACEHOLDER.search(value[-20:])
    if kind == "password in a URL":
        return _is_password(value) and not _LOCAL_HOST.search(found["host"])
    if kind == "credential":
        if _REFERENCE.search(value) or (not found["quote"] and (not bare_values or _CODE.match(value))):
            return False
        if found["name"].lower().startswith("pass"):
            return _is_password(value)
    return len(value) >= 16 and _is_random(value)


def _is_password(value: str) -> bool:
    if len(value) < 8 or _REFERENCE.search(value) or not re.search("[A-Za-z]", value):
        return False
    return bool(re.search(r"\d", value)) or (len(value) >= 16 and _is_random(value))


def _is_random(value: str) -> bool:
    """Generated text has few runs of letters that could be words."""
    tail = max(re.split(r"[-_./]", value), key=len)
    plain = tail if len(tail) >= 20 else re.sub(r"[\W_]", "", value)
    mixed = re.search(r"\d", plain) or len(re.findall("[a-z][A-Z]", plain)) * 7 > len(plain)
    in_words = sum(map(len, _WORD.findall(tail if len(tail) >= 20 else value)))
    digits = len(re.findall(r"\d+", plain))
    return bool(mixed) and value.isascii() and (in_words < 0.75 * len(plain) or digits >= 3)
