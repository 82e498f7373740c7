"""Files of format version 1, as they were written. Every later release must read them."""

import json

import pytest

SPEC = """\
# Make it two

<!-- harness spec 1 -->

## Scope

- `src/**`

## Criteria

- Check: `grep -q 2 src/app.py`
"""
CONTRACT = "571f6136f8c8b79d16e102a9"
STAMP = {"version": 1, "at": "2027-01-02T09:00:00.000000Z", "by": "Test"}
APPROVAL = {
    "record": "approval",
    **STAMP,
    "target": "main",
    "contract": CONTRACT,
    "spec": SPEC,
    "shared": False,
}
NOTE = {"record": "note", **STAMP, "kind": "decision", "text": "Two is enough", "code": ""}
WAIVER = {"record": "waiver", **STAMP, "finding": "scope", "facts": "0", "reason": "A typo", "level": ""}
VERDICT = {
    "record": "verdict",
    **STAMP,
    "kind": "review",
    "subject": "0",
    "approved": True,
    "summary": "Fine",
    "findings": [],
}
RECEIPT = {
    "version": 1,
    "outcome": "completed",
    "at": STAMP["at"],
    "level": "basic",
    "contract": CONTRACT,
    "approved_by": "Test",
    "checks": {"grep -q 2 src/app.py": "passed"},
    "records": [VERDICT, WAIVER, NOTE],
}


@pytest.mark.medium
def test_an_approved_task_goes_on(project):
    approval = json.dumps(APPROVAL)
    project.write({".harness/tasks/old/spec.md": SPEC, ".git/harness/seals/old/approval-1.json": approval})
    project.harness("start")
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("finish")


@pytest.mark.medium
def test_an_archived_task_opens_whole_and_its_contract_keeps_its_hash(project):
    base = project.git("rev-parse", "HEAD")
    archive = {"spec.md": SPEC, "receipt.json": json.dumps(RECEIPT)}
    project.write({f".harness/archive/old/{name}": text for name, text in archive.items()})
    project.write({"src/app.py": "VALUE = 2\n"})
    project.commit()
    assert project.harness("show", "old", "--json").json["receipt"] == RECEIPT
    project.harness("verify", "--base", base)


def test_a_newer_format_is_refused_by_name(project):
    project.write(
        {
            ".harness/tasks/new/spec.md": SPEC,
            ".harness/tasks/new/note-1.json": json.dumps(NOTE | {"version": 2}),
        }
    )
    assert "note-1.json was written by a newer harness" in project.harness("status", code=2).err


# Each with the hash that the first release gave it, which left the exception and the output unread.
EXCEPTION = SPEC.replace("`src/**`", "`src/**` except `src/old/**`")
OUTPUT = SPEC.replace("app.py`", "app.py` prints `42`")


def _approved(project, text):
    approval = json.dumps(APPROVAL | {"spec": text})
    project.write({".harness/tasks/old/spec.md": text, ".git/harness/seals/old/approval-1.json": approval})


def _running(project, text):
    _approved(project, SPEC)
    project.harness("start")
    project.write({"src/app.py": "VALUE = 2\n"})
    _approved(project, text)


def test_a_task_that_now_reads_differently_does_not_start(project):
    _approved(project, EXCEPTION)
    assert "harness approve old" in project.harness("start", code=3).err


@pytest.mark.medium
def test_a_running_task_that_now_reads_differently_is_approved_again_with_the_difference(project):
    _running(project, EXCEPTION)
    assert project.harness("finish", "--json", code=3).findings["approval"]["fix"] == "harness approve old"
    assert "reads the approved spec differently" in project.harness("status").out
    shown = project.harness("approve", "old").out
    assert "- Scope: `src/**` except `src/old/**`" in shown and "+ Scope: `!src/old/**`" in shown
    project.harness("finish")


@pytest.mark.slow
def test_a_running_task_that_is_now_refused_names_the_line_to_edit(project):
    _running(project, OUTPUT)
    status = project.harness("status", "--json").json
    assert status["next"] == "Edit .harness/tasks/old/spec.md." and "spec.md:11" in status["notices"][1]
    assert "Make it two" in project.harness("list").out
    assert "spec.md:11" in project.harness("approve", "old", code=2).err
    project.write({".harness/tasks/old/spec.md": SPEC})
    assert "prints `42`" in project.harness("approve", "old").out
    project.harness("finish")


def _archived(project, text, receipt):
    base = project.git("rev-parse", "HEAD")
    archive = {"spec.md": text, "receipt.json": json.dumps(receipt)}
    project.write({f".harness/archive/old/{name}": content for name, content in archive.items()})
    project.write({"src/app.py": "VALUE = 2\n"})
    project.commit()
    return base


@pytest.mark.parametrize("text", [EXCEPTION, OUTPUT], ids=["read differently", "refused"])
@pytest.mark.medium
def test_an_archived_task_opens_however_it_reads_now(project, text):
    base = _archived(project, text, RECEIPT)
    assert "Make it two" in project.harness("list", "--all").out
    assert "$ grep -q 2 src/app.py" in project.harness("show", "old").out
    project.harness("report", "--output", project.path.parent / "page.html")
    assert "Make it two" in (project.path.parent / "page.html").read_text(encoding="utf-8")
    project.harness("verify", "--base", base)


@pytest.mark.parametrize(
    ("text", "receipt"), [(SPEC.replace("src/**", "**"), RECEIPT), (EXCEPTION, RECEIPT | {"text": "0"})]
)
def test_an_archived_spec_that_was_edited_does_not_verify(project, text, receipt):
    base = _archived(project, text, receipt)
    assert "contract:old" in project.harness("verify", "--base", base, "--json", code=1).findings
