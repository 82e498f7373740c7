"""Whether `setup` and the gates work on a clean export, and whether a test gate can also fail."""

import posixpath
import re
from collections.abc import Iterator

from msgspec.structs import replace

from harness import globs
from harness.done.finding import Finding
from harness.done.outcome import Result
from harness.done.roles import Roles
from harness.done.work import Work
from harness.ecosystems import make, registry
from harness.git import trees
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.lab.gate import Gate, gates_of
from harness.lab.installing import SetupError
from harness.lab.lab import Announce, Job, Lab
from harness.locate import CONFIG
from harness.setup import advice
from harness.setup.adopt import Adoption
from harness.setup.doctor.remedies import Diagnosis, Remedies, installing
from harness.tasks import checking, standing
from harness.wording import counted, some

_INSTALL = f"Install what is missing, or edit {CONFIG}. Then: harness doctor"
_CANNOT_START = (
    r"(?m)not found$|is not recognized as|No module named \w+$|[Mm]issing script|No rule to make target"
)
# Where it can, the fault is valid code, so that a gate which only lints or parses does not notice it.
_FAULTS = {
    ".py": 'raise RuntimeError("planted fault")\n',
    ".rb": 'raise "planted fault"\n',
    ".php": '<?php\nthrow new Exception("planted fault");\n',
    ".sh": "exit 1\n",
    **dict.fromkeys(
        (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"), 'throw new Error("planted fault");\n'
    ),
    **dict.fromkeys((".vue", ".svelte"), '<script>throw new Error("planted fault");</script>\n'),
}
_DOES_NOT_COMPILE = ") planted fault (\n"
_SPARE_SECONDS = 30


def tried(
    repo: Repo, adoption: Adoption, remedies: Remedies, run: bool, announce: Announce
) -> Iterator[Diagnosis]:
    settings = adoption.config
    if not any(gate.is_test for gate in gates_of(settings)):
        yield Diagnosis(
            "gates",
            "warn",
            "There is no test gate, so nothing checks that a change keeps the tests passing.",
            remedies.real_tests("test"),
        )
    if missing := advice.missing_programs(settings):
        yield Diagnosis("gates", "fail", f"Not on PATH: {', '.join(missing)}.", installing(missing))
    if not run:
        yield Diagnosis("gates", "note", "They were not run.", "harness doctor")
    elif settings.gates:
        yield from _as_a_task_would(repo, adoption, remedies, announce)


def _as_a_task_would(
    repo: Repo, adoption: Adoption, remedies: Remedies, announce: Announce
) -> Iterator[Diagnosis]:
    work = checking.check(standing.as_next_base(repo), fresh=True, stop_early=False, announce=announce)
    findings = {finding.id: finding for finding in work.findings}
    for gate, result in work.gates_run:
        found = _gate(gate, result, findings.get(gate.id), adoption)
        if found.fix and (exact := remedies.red_gate(gate.name, result.detail)):
            found = replace(found, fix=f"{found.fix}\nTo try: {exact}")
        yield found
    for finding in (each for each in work.findings if each.guard == "setup"):
        fix = remedies.service(finding.service) if finding.service else remedies.setup()
        yield Diagnosis(
            finding.id.replace(":", " "), "fail", f"{finding.reason}\n{finding.detail}".strip(), fix
        )
    yield from _with_planted_fault(work, remedies, announce)


def _gate(gate: Gate, result: Result, finding: Finding | None, adoption: Adoption) -> Diagnosis:
    name, command = f"gate {gate.name}", f"`{gate.command}`"
    if finding and finding.failure_class == "environment":
        return Diagnosis(
            name,
            "warn",
            f"{finding.reason}\n{result.detail}".strip(),
            f"{finding.fix}\nOr change or remove `gates.{gate.name}` in {CONFIG}.",
        )
    if finding and not result.tests_run and re.search(_CANNOT_START, result.detail):
        return Diagnosis(name, "fail", f"{command} cannot start in a clean copy.\n{result.detail}", _INSTALL)
    if finding:
        how = "is flaky" if result.status == "flaky" else "does not pass in a clean copy"
        if named := finding.failures[1:]:
            how += f" ({some(named)})"
        return Diagnosis(
            name,
            "warn",
            f"{command} {how}.\n{result.detail}".strip(),
            _remedy(result, finding, adoption),
            finding.for_all_tasks,
        )
    if result.status != "passed":
        return Diagnosis(
            name, "note", f"{command} fails, as a person has acknowledged. New failures still block."
        )
    if gate.is_test and not result.tests_run:
        return Diagnosis(name, "note", f"{command} passes but names no tests, so only its exit code counts.")
    tests = f", {result.tests_run:,} tests" if result.tests_run else ""
    return Diagnosis(name, "ok", f"{command} passes in a clean copy ({result.seconds:.1f} s{tests}).")


def _remedy(result: Result, finding: Finding, adoption: Adoption) -> str:
    ours = (path.relative_to(adoption.survey.root).as_posix() for path in adoption.additions)
    if any(path.startswith(".") and path in result.detail for path in ours):
        return f"It names the harness's files. {advice.skipping(adoption)}"
    repair = (
        f"Repair it, or change or remove `gates.{result.name}` in {CONFIG}. Its output is in {result.log}"
    )
    if not finding.for_all_tasks:
        return repair
    waive = f"harness waive {shell_word(finding.id)} --reason 'Why'"
    return f"Every task would wait for it. {repair}\nOr a person lets it stand until it passes: {waive}"


def _with_planted_fault(work: Work, remedies: Remedies, announce: Announce) -> Iterator[Diagnosis]:
    """All files are broken at once: then no test can miss the fault, and most runners end as they load."""
    passed = [
        (gate, result) for gate, result in work.gates_run if gate.role == "test" and result.status == "passed"
    ]
    if not passed:
        return
    with Lab(work.repo, work.config, work.tested) as lab:
        roles, entries = Roles(work.config), trees.entries(work.repo, lab.tree)
        source = {
            path: entry
            for path, entry in entries.items()
            if (registry.is_code(path) or path.endswith((*_FAULTS, *make.SUFFIXES)))
            and entry.mode.startswith("100")
            and roles.is_source(path)
        }
        tree = _broken(work, lab.tree, source) if source else ""
        for gate, result in passed:
            if count := sum(not gate.paths or globs.covers(gate.paths, path) for path in source):
                announce(f"Running with a fault planted in the source: {gate.command}")
                yield _fault_diagnosis(lab, tree, gate, result, count, remedies)


def _broken(work: Work, tree: str, source: dict[str, trees.Entry]) -> str:
    faults = {path: _FAULTS.get(posixpath.splitext(path)[1], _DOES_NOT_COMPILE) for path in source}
    blobs = {text: trees.store(work.repo, text.encode()).id for text in set(faults.values())}
    changes = {path: trees.Entry(entry.mode, blobs[faults[path]]) for path, entry in source.items()}
    return trees.edit(work.repo, tree, changes)


def _fault_diagnosis(
    lab: Lab, tree: str, gate: Gate, result: Result, count: int, remedies: Remedies
) -> Diagnosis:
    name, planted = f"fault {gate.name}", f"a fault planted in {counted(count, 'source file')}"
    try:
        run = lab.runs(Job(gate, tree, seconds=2 * result.seconds + _SPARE_SECONDS), "never")[-1]
    except SetupError as error:
        return Diagnosis(name, "note", f"It could not be tried with {planted}. {error.reason}")
    # A check would not let a gate pass that has lost its tests.
    if not run.green or (result.tests_run and not run.having("passed")):
        return Diagnosis(name, "ok", f"It goes red with {planted} ({run.exit.seconds:.1f} s).")
    return Diagnosis(
        name,
        "fail",
        f"`{gate.command}` still passes with {planted}, so broken code would land.\n"
        "It runs no tests, drops their exit code, or tests a copy. If that is a build, it `needs` the gate "
        "that makes it. If the code lies elsewhere, `source` is wrong.",
        remedies.real_tests(gate.name),
    )
