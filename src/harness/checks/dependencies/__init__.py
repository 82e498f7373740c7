"""Dependencies that a change adds: approved by a person, audited, and held to the licence policy."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from msgspec.structs import replace

from harness import files, process
from harness.checks.dependencies import licences, manifests
from harness.checks.dependencies.licences import Installed
from harness.checks.dependencies.manifests import Dependency, Identity, python_name
from harness.config import Licences
from harness.done.finding import for_person
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git.trees import digest
from harness.lab.lab import Lab
from harness.redaction import redact
from harness.wording import shortened, some

_DENIAL = r"(?i)\b(?:not|never|no|without|avoid|instead of)\b|n't"

_AUDIT_SECONDS = 60
_Advisories = dict[str, list[str]]  # advisories, by package


def check(work: Work, lab: Lab) -> Outcome:
    outcome = Outcome()
    known: set[Identity] = set()
    declared: dict[Identity, tuple[str, Dependency]] = {}
    for edit in work.edits:
        known |= {each.identity for each in manifests.read(edit.path, edit.old) or ()}
        now = manifests.read(edit.path, edit.new)
        if now is None:
            outcome.notices.append(f"{edit.path} does not parse, so its new dependencies are unknown.")
        for each in now or ():
            declared.setdefault(each.identity, (edit.path, each))
    if new := [declared[identity] for identity in declared if identity not in known]:
        installed = Installed(work.repo, lab.home)
        for path, dependency in new:
            outcome.add(_judge(work.config.licences, path, dependency, installed.licence(path, dependency)))
        outcome.add(_advisories(work, installed, new))
        outcome.add(_unapproved(work, [dependency for _, dependency in new]))
    return outcome


def _unapproved(work: Work, new: list[Dependency]) -> Outcome:
    """In CI, a change with no task is for the forge's review to judge."""
    said = _approved_words(work)
    unnamed = [each for each in new if not (_is_named(each.name, said) and each.source in said)]
    if not unnamed or (work.in_ci and not work.contract) or work.reviewed_apart:
        return Outcome()
    names = [each.name for each in unnamed]
    reason = (
        f"New dependencies wait for approval{', as the spec does not name them' if work.contract else ''}"
    )
    facts = digest(sorted(each.identity for each in unnamed))
    finding = for_person("dependencies", "policy", f"{reason}: {some(names, 10)}.", facts=facts)
    return Outcome(findings=[finding], rests_on_memories=True)


def _approved_words(work: Work) -> str:
    """What a spec rules out is not approved by it."""
    if not (spec := work.contract):
        return ""
    prose = (text for name, text in spec.prose.items() if name != "non goals")
    stories = (text for story in spec.stories for text in (story.title, story.text))
    lines = "\n".join([spec.title, *prose, *stories, *(each.text for each in spec.criteria)])
    return "\n".join(part for part in re.split(r"[.;]\s|\n", lines) if not re.search(_DENIAL, part))


def _is_named(name: str, text: str) -> bool:
    spelt = "[-_.]".join(map(re.escape, re.split("[-_.]", name)))
    return bool(re.search(rf"(?i)(?<![\w@/-]){spelt}(?![\w/-])", text))


def _judge(policy: Licences, path: str, dependency: Dependency, licence: str) -> Outcome:
    origin = redact(f" from {dependency.source}") if dependency.source else ""
    said = f"licence {licence}" if licence else "licence unknown: no local metadata names one"
    outcome = Outcome(notices=[f"New dependency {dependency.name}{origin} in {path} ({said})."])
    if objection := _objection(policy, dependency.name, licence):
        name = "licence:" + re.sub(r"[^\w./-]+", "-", dependency.name).strip("-")
        reason = f"The new dependency {dependency.name} in {path} {objection}."
        detail = "Use another package, or have a person accept this one."
        finding = for_person(name, "policy", reason, detail, digest(dependency.identity, licence))
        outcome.findings.append(replace(finding, guard="licences"))
    return outcome


def _objection(policy: Licences, name: str, licence: str) -> str:
    if licences.listed(policy.exempt, name):
        return ""
    if not licence:
        return "has no known licence" if policy.unknown == "ask" else ""
    return (
        ""
        if licences.permits(policy, licence)
        else f"is under {licence}, which the config's [licences] does not permit"
    )


class _Auditor(NamedTuple):
    command: str
    reads: tuple[str, ...]
    """The files that it needs, the lock file first."""
    advisories: Callable[[Any], _Advisories]


def _of_npm(report: Any) -> _Advisories:
    def named(cause: Any) -> str:
        return f"through {cause}" if isinstance(cause, str) else f"{cause['title']} ({cause['severity']})"

    return {name: list(map(named, each["via"])) for name, each in report["vulnerabilities"].items()}


def _of_pip(report: Any) -> _Advisories:
    audited = (each for each in report["dependencies"] if each.get("vulns"))
    return {python_name(each["name"]): [one["id"] for one in each["vulns"]] for each in audited}


def _of_cargo(report: Any) -> _Advisories:
    found: _Advisories = {}
    for each in report["vulnerabilities"]["list"]:
        found.setdefault(each["package"]["name"], []).append(each["advisory"]["id"])
    return found


_AUDITORS = {
    "npm": _Auditor(
        "npm audit --json --package-lock-only", ("package-lock.json", "package.json", ".npmrc"), _of_npm
    ),
    "python": _Auditor("pip-audit --format json --no-deps --disable-pip -r pinned.txt", (), _of_pip),
    "cargo": _Auditor("cargo-audit audit --json", ("Cargo.lock",), _of_cargo),
}


def _advisories(work: Work, installed: Installed, new: list[tuple[str, Dependency]]) -> Outcome:
    found: _Advisories = {}
    unaudited = []
    for manifest, ecosystem in dict.fromkeys((path, each.ecosystem) for path, each in new):
        names = [each.name for path, each in new if path == manifest]
        auditor = _AUDITORS.get(ecosystem)
        given = _auditor_inputs(work, auditor, manifest) if auditor else {}
        if ecosystem == "python":
            versions = {name: installed.python_version(manifest, name) for name in names}
            pins = "".join(f"{name}=={version}\n" for name, version in versions.items() if version)
            given = {"pinned.txt": pins.encode()} if pins else {}
            unaudited += [name for name in names if pins and not versions[name]]
        said = _audit(auditor, given) if auditor and given else None
        if said is None:
            unaudited += names
        else:
            found |= {name: said[name] for name in names if said.get(name)}
    outcome = Outcome(
        notices=[f"No auditor has checked {some(unaudited)} for advisories."] if unaudited else []
    )
    if found:
        detail = "\n".join(f"{name}: {shortened(some(each, 5), 300)}" for name, each in found.items())
        reason = f"Advisories name the new {some(list(found))}. Another version may have none."
        outcome.findings.append(
            for_person("advisories", "policy", reason, detail, digest(sorted(found.items())))
        )
    return outcome


def _auditor_inputs(work: Work, auditor: _Auditor, manifest: str) -> dict[str, bytes]:
    """The auditor's files, from the nearest folder with the lock file. Its settings are the base's."""
    repo, change = work.repo, work.tested
    for folder in PurePosixPath(manifest).parents if auditor.reads else ():
        texts = {
            name: repo.read(change.base if name.startswith(".") else change.tree, str(folder / name))
            for name in auditor.reads
        }
        if texts[auditor.reads[0]]:
            return {name: text for name, text in texts.items() if text}
    return {}


def _audit(auditor: _Auditor, given: dict[str, bytes]) -> _Advisories | None:
    """The advisories that the auditor reports.

    None when it is missing or gives no report, as when offline.
    """
    name, *arguments = auditor.command.split()
    if not (program := shutil.which(name)):
        return None
    with process.scratch() as scratch:
        for file, content in given.items():
            files.write(Path(scratch, file), content)
        report = scratch / "report"
        process.run([program, *arguments], scratch, report, seconds=_AUDIT_SECONDS, errors=scratch / "errors")
        try:
            return auditor.advisories(json.loads(report.read_bytes()))
        except (ValueError, KeyError, TypeError, AttributeError):
            return None
