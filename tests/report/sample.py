"""A made-up history of any size, written straight into git and the logs."""

import json
import random
from datetime import UTC, datetime, timedelta

TITLES = (
    *("Round half to even", "Retry failed webhooks", "Export invoices as CSV", "Prorate plan changes"),
    *("Cache exchange rates", "Validate VAT numbers", "Page the invoice list", "Log declined cards"),
    *("Number credit notes by year", "Show the due date in reminders", "Reject negative quantities"),
)
GATES = {"lint": "ruff check .", "typecheck": "mypy", "test": "pytest -q"}
MODELS = (("haiku", 0.35), ("sonnet", 1.1), ("opus", 2.6))
REFUSALS = ("scope", "scope", "scope", "gate:test", "gate:test", "unchecked", "replay", "secrets")


def spec(title, name):
    return (
        f"# {title}\n\n## Goal\n\n{title}, and leave stored invoices as they are.\n\n"
        f"## Scope\n\n- `src/billing/**`\n- `tests/**`\n\n## Criteria\n\n"
        f"- The new behaviour holds. Check: `pytest tests/test_{name}.py`\n"
        "- Stored invoices keep their totals. Check: `pytest tests/test_archive.py`\n"
    )


def _commit(ref, at, message, files, parent=""):
    def data(text):
        return f"data {len(text.encode())}\n{text}\n"

    start = f"commit {ref}\ncommitter Test <test@example.com> {int(at.timestamp())} +0000\n{data(message)}"
    return start + parent + "".join(f"M 100644 inline {path}\n{data(text)}" for path, text in files.items())


def _stamp(at):
    return at.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def events_of(task, at, chance):
    """One task's way through the loop."""

    def event(name, **fields):
        nonlocal at
        at += timedelta(seconds=fields.get("seconds", 2))
        return {
            "version": 1,
            "timestamp": _stamp(at),
            "run_id": task[-12:],
            "event": name,
            "task": task,
        } | fields

    def session(role, model, price, attempt):
        size = chance.uniform(0.4, 1.6)
        about = {"adapter": "claude", "agent": role, "model": model, "story": "S1", "attempt": attempt}
        usage = {"token_estimate": int(size * 60_000), "cost_estimate": round(size * price, 4)}
        more = {
            "commands_run": ["pytest -q", "harness check"],
            "files_changed": None,
            "risk_level": "standard",
        }
        return event(
            "agent_run_finished", **about, **usage, **more, status="finished", seconds=int(size * 150)
        )

    yield event("task_started")
    attempts = chance.choice((1, 1, 1, 2, 2, 3))
    for attempt in range(1, attempts + 1):
        model, price = MODELS[max(attempt - 1, chance.random() < 0.4)]
        yield session("implementer", model, price, attempt)
        failing = chance.choice(("test", "test", "test", "typecheck", "lint")) * (attempt < attempts)
        for gate in GATES:
            status = "failed" if gate == failing else "passed"
            yield event(f"quality_gate_{status}", kind="gate", gate=gate, status=status, cached=False)
        failures = [f"gate:{failing}"] * bool(failing)
        status = "failed" if failing else "passed"
        yield event("loop_iteration", story="S1", model=model, status=status, failures=failures)
    yield event("refusal", id=chance.choice(REFUSALS), reason="Something is still missing.")
    yield session("reviewer", "opus", 0.5, 1)
    yield event("loop_stopped", stop_reason="done", cost_estimate=99.0)


def fill(project, landed, on_branches=0, drafts=0, days=20, lines=40):
    """Adds tasks of three kinds, each with `lines` lines of diff. Gives their ids, the oldest first."""
    chance, count = random.Random(7), landed + on_branches + drafts
    stream, log, ids, now = ["reset refs/heads/main\nfrom refs/heads/main^0\n"], [], [], datetime.now(UTC)
    for number in range(count):
        title, at = TITLES[number % len(TITLES)], now - timedelta(days=days * (1 - number / count))
        name = f"{title.split()[0].lower()}_{number}"
        ids.append(task := f"{title.lower().replace(' ', '-')}-{number:04x}")
        text = spec(title, name)
        code = "".join(f"def step_{n}(invoice): return invoice.total * {number}\n" for n in range(lines // 2))
        files = {f"src/billing/{name}.py": code, f"tests/test_{name}.py": code}
        if number < landed:
            verdict = {"record": "verdict", "by": "claude", "kind": "review", "subject": "", "approved": True}
            checks = [*GATES.values(), f"pytest tests/test_{name}.py", "pytest tests/test_archive.py"]
            receipt = {"version": 1, "outcome": "completed", "at": _stamp(at), "approved_by": "maintainer"}
            receipt["checks"] = dict.fromkeys(checks, "passed")
            receipt["records"] = [verdict | {"at": _stamp(at), "summary": "It does what the contract asks."}]
            folder = f".harness/archive/{task}"
            files |= {f"{folder}/spec.md": text, f"{folder}/receipt.json": json.dumps(receipt)}
            stream.append(_commit("refs/heads/main", at, f"{title}\n\nHarness-Task: {task}\n", files))
        elif number < landed + on_branches:
            files[f".harness/tasks/{task}/spec.md"] = text
            stream.append(_commit(f"refs/heads/harness/{task}", at, title, files, "from refs/heads/main\n"))
        else:
            project.write({f".harness/tasks/{task}/spec.md": text})
            continue
        log += events_of(task, at, chance)
    project.git("fast-import", "--quiet", stdin="".join(stream))
    project.git("reset", "--hard", "--quiet")
    runs = "".join(json.dumps(each) + "\n" for each in log)
    project.write({".harness/logs/.gitignore": "*\n", ".harness/logs/runs.jsonl": runs})
    return ids
