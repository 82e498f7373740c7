"""Claude Code offers its plan dialog only interactively, so these send the hook that event themselves."""

import json

import pytest

from harness.spec import parsing
from interview.samples import SPEC
from support.project import BIN

PLAN = "# Plan: Cache the parser\n\n## Steps\n1. Add a cache\n\n## Checks\nRun `rm -rf build` first.\n"


def accept(project, plan, env=None):
    event = {
        "hook_event_name": "PostToolUse",
        "session_id": "one",
        "cwd": str(project.path),
        "tool_name": "ExitPlanMode",
        "tool_input": {},
        "tool_response": {"plan": plan},
    }
    project.run(
        BIN / "harness-hook", "claude", stdin=json.dumps(event), env={"CLAUDECODE": "1", **(env or {})}
    )
    return {task["title"]: task["state"] for task in project.harness("list", "--json").json["tasks"]}


def test_a_plan_in_prose_becomes_one_draft_with_no_command(project):
    for _ in range(2):
        assert accept(project, PLAN) == {"Cache the parser": "draft"}
    [file] = project.path.glob(".harness/tasks/*/spec.md")
    draft = parsing.parse(file.read_text())
    assert "Add a cache" in draft.prose["plan"] and not draft.criteria


def test_a_plan_written_as_a_spec_is_captured_whole_and_not_approved(project):
    assert accept(project, SPEC) == {"Release checklist": "draft"}
    assert project.harness("status", "--json").json["scope"] == ["src/**"]


@pytest.mark.parametrize("shown", [SPEC.replace("\n", "\r\n"), "I propose this.\n\n{}\n## Then\nI start."])
@pytest.mark.medium
def test_the_exact_spec_is_approved(drafted, shown):
    [file] = drafted.path.glob(".harness/tasks/*/spec.md")
    assert accept(drafted, shown.format(file.read_text())) == {"Release checklist": "approved"}
    assert accept(drafted, PLAN) == {"Release checklist": "approved"}


@pytest.mark.parametrize(
    "shown",
    [
        SPEC.replace("src/**", "src/app.py"),
        SPEC.replace("ITEMS", "OTHER"),
        f"# Fix a typo\n<!--\n{SPEC}\n-->\n",
    ],
    ids=["another scope", "another check", "in a comment"],
)
def test_anything_else_approves_nothing(project, shown):
    project.write({".harness/tasks/list-1/spec.md": SPEC})
    accept(project, shown)
    assert not list(project.path.glob(".harness/tasks/*/approval-*"))


def test_the_dialog_of_a_driven_agent_approves_nothing(project):
    project.write({".harness/tasks/list-1/spec.md": SPEC})
    assert accept(project, SPEC, {"HARNESS_ROLE": "implementer"}) == {"Release checklist": "draft"}


@pytest.mark.slow
def test_a_plan_for_the_task_under_way_makes_no_draft(project):
    project.start("The task")
    assert accept(project, PLAN) == {"The task": "running"}
