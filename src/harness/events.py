"""The one writer of `.harness/logs/*.jsonl`. Hooks use it, so it imports almost nothing."""

import os
import time

from harness import files, quickjson
from harness.locate import Checkout
from harness.redaction import redact

FORMAT_VERSION = 1
# Ties together all that one command, hook call or loop logged. `run` hands its own to its agents.
RUN_ID = os.environ.get("HARNESS_RUN_ID") or os.urandom(6).hex()

_STREAMS = (
    ("quality_gate_", "quality-gates"),
    ("eval_", "evals"),
    ("human_", "approvals"),
    ("refusal", "guards"),
    ("hook_", "guards"),
    ("tool_", "trace"),
)
# The events of a run all have these, so that a reader never has to tell missing from unknown.
_RUN_EVENTS = ("agent_run_", "loop_", "quality_gate_", "eval_", "rollback_", "human_approval_required")
_RUN_FIELDS = (
    *("adapter", "agent", "model", "task", "spec", "files_changed", "commands_run", "tests_run", "evals_run"),
    *("token_estimate", "cost_estimate", "status", "risk_level", "approval_status"),
)


def now() -> str:
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{nanoseconds // 1000:06}Z"


def log(checkout: Checkout, event: str, **fields: object) -> None:
    """Append one event. A log that cannot be written never fails the work that it describes."""
    stream = next((name for prefix, name in _STREAMS if event.startswith(prefix)), "runs")
    record = {"version": FORMAT_VERSION, "timestamp": now(), "run_id": RUN_ID, "event": event}
    fields = dict.fromkeys(_RUN_FIELDS) | fields if event.startswith(_RUN_EVENTS) else fields
    line = quickjson.dumps(record | {name: _redacted(value) for name, value in fields.items()})
    # Logs outlive a task's worktree in the main checkout, unless a sandbox keeps us out of it.
    for root in dict.fromkeys((checkout.main_root, checkout.root)):
        try:
            append(os.path.join(files.ignored_folder(root, "logs"), f"{stream}.jsonl"), f"{line}\n".encode())
            return
        except OSError:
            continue


def refusal(
    checkout: Checkout, guard: str, reason: str, fix: str, failure_class: str, **more: object
) -> None:
    log(checkout, "refusal", guard=guard, reason=reason, fix=fix, failure_class=failure_class, **more)


def append(path: str, lines: bytes) -> None:
    with open(path, "a+b", buffering=0) as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a line torn by a crash must not take the next one with it
                lines = b"\n" + lines
        file.write(lines)


def _redacted(value: object) -> object:
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {name: _redacted(item) for name, item in value.items()}
    return [_redacted(item) for item in value] if isinstance(value, list | tuple) else value
