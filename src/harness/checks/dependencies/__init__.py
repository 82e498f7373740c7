"""Dependencies that a change adds: approved by a person, audited, and held to the licence policy."""

import re

from harness.checks.dependencies import advisories, manifests, spdx
from harness.checks.dependencies.installed import Installed
from harness.checks.dependencies.manifests import Dependency, Identity
from harness.config.licences import Licences
from harness.done.finding import Finding, for_person
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git.trees import digest
from harness.lab.lab import Lab
from harness.redaction import redact
from harness.wording import some

_DENIAL = r"(?i)\b(?:not|never|no|without|avoid|instead of)\b|n't"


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
        outcome.add(advisories.of(work, installed, new))
        outcome.add(_unapproved(work, [dependency for _, dependency in new]))
    return outcome


def _unapproved(work: Work, new: list[Dependency]) -> Outcome:
    """In CI, a change with no task is for the forge's review to judge."""
    said = _approved_words(work)
    unnamed = [each for each in new if not (_is_named(each.name, said) and each.source in said)]
    if not unnamed or (work.in_ci and not work.contract) or work.reviewed_apart:
        return Outcome()
    names = [each.name for each in unnamed]
    reason = f"New dependencies wait for approval{', as the spec does not name them' * bool(work.contract)}"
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
        finding = Finding(
            id=name,
            guard="licences",
            reason=f"The new dependency {dependency.name} in {path} {objection}.",
            detail="Use another package, or have a person accept this one.",
            fix=f'harness waive {name} --reason "..."',
            failure_class="policy",
            actor="person",
            question="waive",
            facts=digest(dependency.identity, licence),
        )
        outcome.findings.append(finding)
    return outcome


def _objection(policy: Licences, name: str, licence: str) -> str:
    if spdx.listed(policy.exempt, name):
        return ""
    if not licence:
        return "has no known licence" if policy.unknown == "ask" else ""
    return (
        ""
        if spdx.permits(policy, licence)
        else f"is under {licence}, which the config's [licences] does not permit"
    )
