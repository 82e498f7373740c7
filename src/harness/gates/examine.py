"""Runs a change's gates and criteria on a clean export."""

from typing import Literal

from harness import events, process, trees
from harness.gates import transcripts, workbench
from harness.gates.finding import Finding, Refusal
from harness.gates.trial import Outcome, Result, Trial


def examine(trial: Trial) -> Outcome:
    outcome = Outcome()
    checks: list[tuple[Literal["gate", "criterion"], str, str]] = []
    checks += [("gate", name, command) for name, command in trial.gates.items()]
    checks += [("criterion", name, command) for name, command in trial.criteria.items()]
    if not checks:
        return outcome
    ran = {}
    try:
        with workbench.prepared(trial.repo, trial.config, trial.change.tree, trial.change.base) as export:
            for command in dict.fromkeys(command for _, _, command in checks):
                log = transcripts.path(trial.repo, trees.digest(command))
                seconds = trial.config.limits.gate_seconds
                ended = process.run(command, export.folder, log, seconds=seconds, env=export.env)
                ran[command] = ended, log, transcripts.failing_part(transcripts.read(log, export.folder))
    except Refusal as refusal:
        return Outcome(findings=refusal.findings)
    for kind, name, command in checks:
        ended, log, detail = ran[command]
        status: Literal["passed", "failed"] = "passed" if ended.ok else "failed"
        outcome.results.append(
            Result(
                kind=kind,
                name=name,
                command=command,
                status=status,
                seconds=ended.seconds,
                detail="" if ended.ok else detail,
                log=str(log),
            )
        )
        events.log(
            trial.repo, f"quality_gate_{status}", task=trial.task, kind=kind, gate=name, seconds=ended.seconds
        )
        if not ended.ok:
            outcome.findings.append(
                Finding(
                    id=f"{kind}:{name}",
                    guard=kind,
                    reason=f"The {kind} {name} fails: `{command}` {transcripts.ending(ended)}.",
                    fix="harness check",
                    failure_class="check",
                    actor="agent",
                    detail=detail,
                )
            )
    return outcome
