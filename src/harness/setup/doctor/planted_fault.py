"""Whether a test gate that passes can also fail: it is run once more, with the source broken."""

import posixpath
from collections.abc import Iterator

from harness import globs
from harness.done.outcome import Result
from harness.done.roles import Roles
from harness.done.work import Work
from harness.ecosystems import make, registry
from harness.git import trees
from harness.lab.gate import Gate
from harness.lab.installing import SetupError
from harness.lab.lab import Announce, Job, Lab
from harness.setup.doctor.diagnosis import Diagnosis
from harness.setup.doctor.remedies import Remedies
from harness.wording import counted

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


def tried(work: Work, remedies: Remedies, announce: Announce) -> Iterator[Diagnosis]:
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
                yield _diagnosis(lab, tree, gate, result, count, remedies)


def _broken(work: Work, tree: str, source: dict[str, trees.Entry]) -> str:
    faults = {path: _FAULTS.get(posixpath.splitext(path)[1], _DOES_NOT_COMPILE) for path in source}
    blobs = {text: trees.store(work.repo, text.encode()).id for text in set(faults.values())}
    changes = {path: trees.Entry(entry.mode, blobs[faults[path]]) for path, entry in source.items()}
    return trees.edit(work.repo, tree, changes)


def _diagnosis(lab: Lab, tree: str, gate: Gate, result: Result, count: int, remedies: Remedies) -> Diagnosis:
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
