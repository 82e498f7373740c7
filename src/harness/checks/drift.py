"""Asks for a document or a decision when a change makes the written architecture untrue."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from functools import cache

from harness import bookkeeping, globs
from harness.done.finding import Finding
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git import contents, trees
from harness.globs import covers
from harness.graph import citations, dependencies, index, resolve
from harness.graph.languages import language_of

# Such documents tell of the past, so no later change makes them wrong.
# A file or folder must be named for that as a whole: `change-password.md` and `migrations.md` are of today.
_HISTORY = re.compile(
    r"""(?ix) ^\.harness/ | (?:^|/) (?:blog|_posts)/ | (?:^|/) [._]? (?:v?\d+[-_.\ ])*
    (?: change[-_\ ]?(?:logs?|sets?|notes) | (?:breaking[-_\ ])?changes | history | news(?:fragments)?
      | releases | release[-_\ ]?(?:notes?|history) | what'?s[-_\ ]?new | archived? | archives
      | migration | migrating | upgrade | upgrading | (?:migrate|release)(?=[-_.\ ](?:(?:to|from)[-_\ ])?v?\d)
    ) (?: [-_.\ ] (?:(?:to|from)[-_\ ][^/]+ | guides? | notes | old | archive | d | v?\d[^/]*) )?
    (?: / | (?:\.[\w-]+)+$ )"""
)
_ARCHITECTURE = re.compile(r"(?i)architecture|design")


def check(work: Work) -> Outcome:
    outcome = Outcome()
    code = [
        file for file in work.tested.files if language_of(file.path) and not work.roles.is_test(file.path)
    ]
    if code:
        _check_dependencies(work, [file.path for file in code if file.new], outcome)
        _check_documents(work, [file.path for file in code if file.old], outcome)
    outcome.rests_on_memories = bool(outcome.findings)
    return outcome


def _check_dependencies(work: Work, paths: list[str], outcome: Outcome) -> None:
    capabilities, change = work.config.capabilities, work.tested
    groups = {name: each.paths for name, each in capabilities.items()}
    if len(groups) < 2 or not any(covers(patterns, path) for patterns in groups.values() for path in paths):
        return

    def added(now: index.Index) -> dependencies.Links:
        links = dependencies.between(resolve.Resolver(now), groups, paths)
        if not links:
            return {}
        before = now.before(change)
        users = {user for user, _ in links}
        sources = {path for user in users for path in before.under(groups[user])}
        known = dependencies.between(resolve.Resolver(before), groups, sources)
        return {pair: imports for pair, imports in links.items() if pair not in known}

    written = cache(lambda: list(_written(work, decisions_only=False)))
    for (user, used), imports in index.ask(work.repo, added, change.tree).items():
        contracts = {capabilities[user].contract: [used], capabilities[used].contract: [user]}
        records = [
            path
            for path, text in written()
            if all(_names(text, name) for name in contracts.get(path) or (user, used))
        ]
        reason = f"`{user}` now depends on `{used}`"
        if records:
            outcome.notices.append(f"{reason}, as {records[0]} records.")
            continue
        where = capabilities[user].contract or "a document"
        outcome.findings.append(
            _request(
                f"drift:{user}:{used}",
                f"{reason}. Remove the import, or say so in {where}, or record the decision.",
                [f"{each.path}:{each.line} imports {each.target}" for each in imports[:10]],
                f"{user} depends on {used}",
                [imports[0].path],
            )
        )


def _check_documents(work: Work, paths: list[str], outcome: Outcome) -> None:
    documents = _documents_that_name(work, paths)
    if not documents:
        return
    edits = {edit.path: edit for edit in work.edits}
    contracts = {each.contract for each in work.config.capabilities.values()}
    every_file = cache(lambda: list(trees.entries(work.repo, work.tested.base)))
    decisions = cache(lambda: list(_written(work, decisions_only=True)))
    for document, text in documents.items():
        if document in edits and edits[document].old.split() != edits[document].new.split():
            continue
        cited = _cited(document, text, paths, every_file)
        structural = document in contracts or bool(_ARCHITECTURE.search(document))
        unanswered = {}
        for path, names in cited.items():
            untrue = list(_untruths(edits[path], names, text, structural))
            if not untrue:
                if structural:
                    outcome.notices.append(
                        f"{document} describes {path}, which changed. It may need an update."
                    )
            elif record := next((file for file, said in decisions() if path in said or document in said), ""):
                outcome.notices.append(f"{document} cites {path}, and {record} answers for the change.")
            else:
                unanswered[path] = untrue
        if unanswered:
            outcome.findings.append(_outdated(work, document, unanswered))


def _cited(
    document: str, text: str, paths: list[str], every_file: Callable[[], list[str]]
) -> dict[str, set[str]]:
    """The paths that a document refers to, each with the definitions that it cites there."""
    cited: dict[str, set[str]] = {}
    for written, name in citations.references(text):
        exact = {written.removeprefix("/"), posixpath.normpath(posixpath.join(document, "..", written))}
        found = [path for path in paths if path in exact]
        if not found and "/" in written:  # the end of a path will do where only one file has it
            found = [path for path in paths if path.endswith(f"/{written}")]
            if found and sum(path.endswith(f"/{written}") for path in every_file()) != 1:
                continue
        if found:
            cited.setdefault(found[0], set()).update([name] if name else [])
    return cited


def _outdated(work: Work, document: str, untrue: dict[str, list[str]]) -> Finding:
    return _request(
        f"drift:{document}",
        f"{document} cites code that this changes. Update it, or record why it still holds.",
        [line for lines in untrue.values() for line in lines],
        f"{document} still holds after the change to {', '.join(untrue)}",
        [file.path for file in work.tested.files if file.new and file.path in untrue],
    )


def _untruths(edit: contents.Edit, cited: set[str], text: str, structural: bool) -> Iterator[str]:
    """What a document may now have wrong. Naming a file is no claim about each of its lines."""
    if not edit.new:
        if edit.old and not edit.too_large:
            yield f"{edit.path} is gone"
        return
    old, new = (citations.parts(edit.path, side.encode()) for side in (edit.old, edit.new))
    spoken = set(re.findall(r"`([\w.]+)(?:\([^`]*\))?`", text))
    exact, named = (
        {label for n in names for label in citations.labels_for(n, old)} for names in (cited, spoken)
    )
    for label, before in old.items():
        public = structural and "." not in label and not label.startswith("_")
        if label not in new:
            if label in exact or label in named or public:
                yield f"{edit.path}: `{label}` is gone"
        elif (label in named or public) and new[label].signature != before.signature:
            yield f"{edit.path}:{new[label].line}: `{label}` has another signature"
        elif label in exact and new[label].body != before.body:
            yield f"{edit.path}:{new[label].line}: `{label}` changed"


def _documents_that_name(work: Work, paths: list[str]) -> dict[str, str]:
    tree = work.tested.tree
    contracts = {each.contract for each in work.config.capabilities.values()}
    found = [
        path
        for path in citations.documents_that_hold(work.repo, map(posixpath.basename, paths), tree)
        if path in contracts
        or not (_HISTORY.search(path) or citations.is_decision_record(path) or work.roles.is_test(path))
    ]
    return work.repo.read_texts(tree, found)


def _written(work: Work, *, decisions_only: bool) -> Iterator[tuple[str, str]]:
    """The decisions that the change adds or renews, and the lines that it adds to documents."""
    repo, change = work.repo, work.tested
    memories = [file.path for file in trees.diff(repo, change.base, change.tree, bookkeeping.MEMORY)]
    for path, text in repo.read_texts(change.tree, memories).items():
        if re.search(r"""(?mi)^kind\s*=\s*["']decision""", text):
            yield path, text
    for edit in contents.edits(repo, change):
        is_document = edit.path.endswith(globs.DOCUMENTS) and not decisions_only
        if is_document or citations.is_decision_record(edit.path):
            old = set(edit.old.splitlines())
            yield edit.path, "\n".join(line for line in edit.new.splitlines() if line not in old)


def _names(text: str, name: str) -> bool:
    return bool(re.search(rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", text))


def _request(name: str, reason: str, lines: list[str], decision: str, cited: list[str]) -> Finding:
    cites = [word for path in cited for word in ("--cite", path)]
    return Finding(
        id=re.sub(r"[^\w:./-]", "-", name),
        guard="drift",
        reason=reason,
        fix=shlex.join(
            ["harness", "memory", "add", decision, "--kind", "decision", *cites, "--why", "REASON"]
        ),
        failure_class="policy",
        actor="agent",
        detail="\n".join(lines),
        facts=trees.digest(decision),
    )
