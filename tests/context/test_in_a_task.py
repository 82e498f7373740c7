"""The graph, memory and capabilities where an agent meets them: in hooks, `plan`, `check` and `finish`."""

import shlex
import shutil
import subprocess

import pytest

from support.events import Session
from support.project import BIN, Project

INVOICE = "src/billing/invoice.py"


def edit(session, path):
    reply = session.send("PreToolUse", tool_name="Edit", tool_input={"file_path": str(session.cwd / path)})
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def test_the_first_edit_under_a_capability_brings_its_contract_once(divided):
    session = Session(divided)
    assert "whole cents" not in edit(session, "src/auth/login.py")
    assert "whole cents" in edit(session, INVOICE)
    assert "whole cents" not in edit(session, INVOICE)
    assert "whole cents" in edit(Session(divided, "another"), INVOICE)


@pytest.mark.slow
def test_a_capabilitys_check_judges_a_task_that_removes_it_from_its_own_config(divided):
    before = divided.read(".harness/config.toml")
    divided.harness("capability", "add", "mail", "--path", "src/mail", "--check", "! grep -r twice src/mail")
    divided.commit()
    work = divided.start()
    work.write({"src/mail/send.py": "twice = True\n", ".harness/config.toml": before})
    findings = work.harness("check", "--json", code=1).findings
    assert findings["gate:capability.mail"]["failure_class"] == "check"


@pytest.mark.slow
def test_drift_holds_a_task_until_its_decision_is_recorded_and_the_decision_lands(divided):
    work = divided.start()
    work.write({"src/billing/pay.py": "import auth.login\n"})
    finding = work.harness("check", "--json", code=1).findings["drift:billing:auth"]
    work.harness(*shlex.split(finding["fix"])[1:])
    work.harness("check")
    work.harness("finish")
    assert ".harness/memory/billing-depends-on-auth" in divided.git("ls-tree", "-r", "--name-only", "main")


@pytest.mark.slow
def test_a_task_gets_a_scope_its_memories_and_a_review_with_callers(divided):
    divided.write({"src/auth/login.py": "from billing.invoice import total\ntotal([])\n"})
    divided.harness("memory", "add", "Tax is added last", "--cite", f"{INVOICE}:total")
    divided.commit()
    assert f"--scope {INVOICE}" in divided.harness("plan", "Round the invoice total").out
    divided.git("clean", "-fdq")
    work = divided.start()
    assert "Tax is added last" in Session(work).brief()
    work.write({INVOICE: work.read(INVOICE).replace("sum(", "max(")})
    assert "STALE" in work.harness("handoff").out
    work.harness("check")
    assert "src/auth/login.py:2 [resolved] total([])" in work.harness("review", "--prompt").out


@pytest.mark.slow
def test_all_of_it_works_in_a_worktree_when_the_main_checkout_and_git_are_read_only(divided, tmp_path):
    isolate = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*isolate, "true"], capture_output=True).returncode:
        pytest.skip("this system cannot make a mount namespace")
    divided.harness("graph", "index")
    divided.git("worktree", "add", "--quiet", str(tmp_path / "beside"))
    beside = Project(tmp_path / "beside")
    beside.write({"src/billing/pay.py": "from .invoice import total\nimport auth\ntotal([])\n"})
    questions = (
        "graph callers total",
        "graph impact",
        "memory add Cents",
        "context src/billing",
        "architecture",
    )
    steps = [shlex.join(["mount", "--bind", "-o", "ro", str(divided.path), str(divided.path)])]
    steps += [f"{BIN}/harness {question}" for question in (*questions, "check")]
    ran = beside.run(*isolate, "sh", "-c", " && ".join(steps), code=1)
    for expected in ("src/billing/pay.py:3 [resolved]", "Remembered", "whole cents", "c0 -->|1| c1"):
        assert expected in ran.out
    assert "[drift:billing:auth]" in ran.err
