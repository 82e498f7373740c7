"""Files of format version 1, as they were written. Every later release must read them."""

import json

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


def test_an_approved_task_goes_on(project):
    approval = json.dumps(APPROVAL)
    project.write({".harness/tasks/old/spec.md": SPEC, ".git/harness/seals/old/approval-1.json": approval})
    project.harness("start")
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("finish")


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
