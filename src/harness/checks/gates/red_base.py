"""A gate that fails at the base as it does on the change. Either the export lacks something, or a person
must say that those failures may stand.
"""

import re
from pathlib import Path

from msgspec.structs import replace

from harness import files
from harness.done.finding import Finding, for_person
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.ecosystems import registry
from harness.ecosystems.ecosystem import file_of
from harness.git import trees
from harness.globs import shell_word
from harness.lab import comparison, included, logs
from harness.lab.gate import Gate
from harness.lab.lab import Job, Lab
from harness.lab.running import Run
from harness.locate import CONFIG
from harness.wording import shortened, some

_QUOTED_LINES = 5
_REFUSED = r"(?i)connection ?refused|ECONNREFUSED|(could not|can'?(no)?t|unable to|failed to) connect to"
_ADDRESS = r"""(?:localhost|127\.0\.0\.1|::1)\W{1,4}(?:port\W{1,2})?(\d{2,5})\b|\bport\W{1,2}(\d{2,5})\b"""
_SERVICES = {"5432": "PostgreSQL", "3306": "MySQL", "6379": "Redis", "27017": "MongoDB", "5672": "RabbitMQ"}


def outcome(work: Work, lab: Lab, gate: Gate, run: Run, base: Run) -> Outcome:
    failures = _failures(gate, run)
    found = Outcome(still_red={gate.id: failures})
    if len(comparison.among(failures, work.acknowledged(gate))) == len(failures):
        named = some(run.failing or [f"`{shortened(step, 80)}`" for step in run.steps])
        found.notices.append(f"Failing in the gate {gate.name} as at the base, and acknowledged: {named}.")
    else:
        asked = _lacking(lab, gate, run, base) or _preexisting(work, lab, gate, run)
        found.findings.append(replace(asked, failures=failures))
    programs = {word for step in run.steps for word in registry.words(step)}
    if stopping := [name for each in registry.ECOSYSTEMS for name in each.stop_early if name in programs]:
        found.unproved.append(
            f"In the gate {gate.name}, {stopping[0]} may stop at the old failure, before later steps. "
            "Give those a gate of their own."
        )
    return found


def _failures(gate: Gate, run: Run) -> tuple[str, ...]:
    """The command stands for its first failed step, which has a name only once the gate keeps going."""
    return gate.command, *run.failing, *run.steps[1:]


def finding(gate: Gate, run: Run, reason: str) -> Finding:
    lines = run.detail.splitlines()
    if len(lines) > _QUOTED_LINES:  # it is printed on every check, and is not the task's to fix
        lines = [*lines[-_QUOTED_LINES:], f"All output: {run.log}"]
    failing = sorted(map(comparison.lasting, run.failing))
    facts = trees.digest("preexisting", gate.name, gate.command, run.exit.code, failing, *run.steps[1:])
    return replace(for_person(gate.id, "preexisting", reason, "\n".join(lines), facts), for_all_tasks=True)


def _preexisting(work: Work, lab: Lab, gate: Gate, run: Run) -> Finding:
    if run.exit.code == logs.NOT_FOUND:
        reason = (
            f"The gate {gate.name} needs a program that is not installed. Install it, or waive {gate.id}."
        )
        return replace(finding(gate, run, reason), fix="harness check")
    known = work.acknowledged(gate)
    new = [name for name in run.failing if name not in known]
    new = new or [f"`{shortened(step, 80)}`" for step in run.steps if step not in (gate.command, *known)]
    reason = f"The gate {gate.name} already fails at the base (preexisting)"
    reason += f": {some(new)}." if new else "."
    if theirs := work.persons.in_base:
        reason += f" The base holds the person's uncommitted edits of {some(theirs)}, which may be the cause."
        reason += " An agent leaves them as they are, and tells the person."
        return replace(finding(gate, run, reason), fix="harness check")
    altered = _altered_dependencies(work)
    if run.failing and altered and not (work.config.every_setup and lab.base_has_own_export):
        reason += " The base ran with the dependencies as they are now, "
        reason += f"so {some(altered)} may be the cause."
    else:
        reason += (
            f" Repair it, change it in {CONFIG} on the target, or waive it once for all tasks."
            " Until it passes, the steps behind it are then run all the same, and a new failure still blocks."
        )
    return finding(gate, run, reason)


def _altered_dependencies(work: Work) -> list[str]:
    on_demand = tuple(name for each in registry.ECOSYSTEMS for name in each.fetched_on_demand)
    changed = registry.setup_reads(work.config.every_setup, work.tested.paths)
    return [path for path in changed if not path.endswith(on_demand)]


def _lacking(lab: Lab, gate: Gate, run: Run, base: Run) -> Finding | None:
    """The base is tried with what the user's checkout has. The checkout itself is never run in."""
    subject = f"The gate {gate.name} fails in a clean copy, at the base too"
    candidates = included.unlisted(lab.repo, lab.export.inputs.included)
    if needed := _needed_files(lab, gate, base, candidates):
        reason = (
            f"{subject}, for lack of {some(needed, 5)}, which git ignores. To have it copied in, list it in "
            f"{included.FILE} on the target, or include it for this clone. If a command makes it, put that "
            "in `setup` or in a gate that this one `needs`."
        )
        fix = f"harness include {' '.join(map(shell_word, needed))}"
    elif lent := _needed_dependencies(lab, gate, base, candidates):
        reason = (
            f"{subject}, but not with the {some(lent)} of your checkout: `setup` does not install all that "
            f"it needs. Change `setup` in {CONFIG} on the target."
        )
        fix = "harness doctor"
    elif service := _service(base):
        reason = f"{subject}: {service} does not answer. Start it, or waive {gate.id}. "
        reason += f"With a table [services.NAME] in {CONFIG}, each run starts its own."
        fix = "harness check --fresh"
    else:
        return None
    return replace(finding(gate, run, reason), failure_class="environment", fix=fix, question="")


def _cures(lab: Lab, job: Job, base: Run) -> bool:
    run = lab.runs(job)[-1]
    files.remove(run.log)  # it may quote files that nobody has listed
    # A file that did not load at the base gives its tests other ids once it does.
    return run.green or not base.having("passed").issuperset(run.having("passed"))


def _job(lab: Lab, gate: Gate, base: Run, extra: dict[str, Path]) -> Job:
    only = list(map(file_of, base.failing))
    return Job(gate, lab.base, only, "base" if lab.base_has_own_export else "change", extra)


def _needed_files(lab: Lab, gate: Gate, base: Run, candidates: dict[str, dict[str, Path]]) -> list[str]:
    def cure(entries: list[str]) -> bool:
        extra = {path: file for entry in entries for path, file in candidates[entry].items()}
        return _cures(lab, _job(lab, gate, base, extra), base)

    needed = list(candidates)
    if not needed or not cure(needed):
        return []
    mentioned = [entry for entry in needed if base.printed.holds(re.escape(Path(entry).name))]
    if mentioned and mentioned != needed and cure(mentioned):
        needed = mentioned
    while len(needed) > 1:
        halves = needed[: len(needed) // 2], needed[len(needed) // 2 :]
        if not (half := next(filter(cure, halves), None)):
            break
        needed = half
    return needed


def _needed_dependencies(
    lab: Lab, gate: Gate, base: Run, candidates: dict[str, dict[str, Path]]
) -> list[str]:
    lendable = list(lab.export.inputs.lendable)
    if not (lab.config.every_setup and lendable):
        return []
    extra = {path: file for inside in candidates.values() for path, file in inside.items()}
    return lendable if _cures(lab, replace(_job(lab, gate, base, extra), export="borrowed"), base) else []


def _service(base: Run) -> str:
    """What refuses connections, as nearly as the output tells; empty when nothing does."""
    for block in base.printed.blocks():
        if refusal := re.search(_REFUSED, block):
            near = block[max(refusal.start() - 2000, 0) : refusal.end() + 500]
            ports = ["".join(groups) for groups in re.findall(_ADDRESS, near)]
            return f"{_SERVICES.get(ports[-1], 'the service')} on port {ports[-1]}" if ports else "a service"
    return ""
