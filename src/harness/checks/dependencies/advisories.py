"""What an ecosystem's own auditor says of the new dependencies. It installs nothing."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from harness import files, process
from harness.checks.dependencies.installed import Installed
from harness.checks.dependencies.manifests import Dependency, python_name
from harness.done.finding import for_person
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git.trees import digest
from harness.wording import shortened, some

_SECONDS = 60
Found = dict[str, list[str]]  # advisories, by package


class Auditor(NamedTuple):
    command: str
    reads: tuple[str, ...]
    """The files that it needs, the lock file first."""
    advisories: Callable[[Any], Found]


def _of_npm(report: Any) -> Found:
    def named(cause: Any) -> str:
        return f"through {cause}" if isinstance(cause, str) else f"{cause['title']} ({cause['severity']})"

    return {name: list(map(named, each["via"])) for name, each in report["vulnerabilities"].items()}


def _of_pip(report: Any) -> Found:
    audited = (each for each in report["dependencies"] if each.get("vulns"))
    return {python_name(each["name"]): [one["id"] for one in each["vulns"]] for each in audited}


def _of_cargo(report: Any) -> Found:
    found: Found = {}
    for each in report["vulnerabilities"]["list"]:
        found.setdefault(each["package"]["name"], []).append(each["advisory"]["id"])
    return found


_AUDITORS = {
    "npm": Auditor(
        "npm audit --json --package-lock-only", ("package-lock.json", "package.json", ".npmrc"), _of_npm
    ),
    "python": Auditor("pip-audit --format json --no-deps --disable-pip -r pinned.txt", (), _of_pip),
    "cargo": Auditor("cargo-audit audit --json", ("Cargo.lock",), _of_cargo),
}


def of(work: Work, installed: Installed, new: list[tuple[str, Dependency]]) -> Outcome:
    found: Found = {}
    unaudited = []
    for manifest, ecosystem in dict.fromkeys((path, each.ecosystem) for path, each in new):
        names = [each.name for path, each in new if path == manifest]
        auditor = _AUDITORS.get(ecosystem)
        given = _inputs(work, auditor, manifest) if auditor else {}
        if ecosystem == "python":
            versions = {name: installed.python_version(manifest, name) for name in names}
            pins = "".join(f"{name}=={version}\n" for name, version in versions.items() if version)
            given = {"pinned.txt": pins.encode()} if pins else {}
            unaudited += [name for name in names if pins and not versions[name]]
        said = _run(auditor, given) if auditor and given else None
        if said is None:
            unaudited += names
        else:
            found |= {name: said[name] for name in names if said.get(name)}
    outcome = Outcome(notices=[f"No auditor has checked {some(unaudited)} for advisories."] * bool(unaudited))
    if found:
        detail = "\n".join(f"{name}: {shortened(some(each, 5), 300)}" for name, each in found.items())
        reason = f"Advisories name the new {some(list(found))}. Another version may have none."
        outcome.findings.append(
            for_person("advisories", "policy", reason, detail, digest(sorted(found.items())))
        )
    return outcome


def _inputs(work: Work, auditor: Auditor, manifest: str) -> dict[str, bytes]:
    """From the nearest folder that has the lock file. The auditor's settings are the base's."""
    repo, change = work.repo, work.tested
    for folder in PurePosixPath(manifest).parents if auditor.reads else ():
        texts = {
            name: repo.read(change.base if name.startswith(".") else change.tree, str(folder / name))
            for name in auditor.reads
        }
        if texts[auditor.reads[0]]:
            return {name: text for name, text in texts.items() if text}
    return {}


def _run(auditor: Auditor, given: dict[str, bytes]) -> Found | None:
    """None when it is not installed, or gave no report, as with no network."""
    name, *arguments = auditor.command.split()
    if not (program := shutil.which(name)):
        return None
    with process.scratch() as scratch:
        for file, content in given.items():
            files.write(Path(scratch, file), content)
        report = scratch / "report"
        process.run([program, *arguments], scratch, report, seconds=_SECONDS, errors=scratch / "errors")
        try:
            return auditor.advisories(json.loads(report.read_bytes()))
        except (ValueError, KeyError, TypeError, AttributeError):
            return None
