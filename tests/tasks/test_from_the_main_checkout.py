"""A task in a worktree, seen and steered from the main checkout."""

import pytest

pytestmark = pytest.mark.medium

TWO = {"src/app.py": "VALUE = 2\n"}


@pytest.fixture
def work(project):
    return project.start(worktree=True, check=["git grep --quiet 2 src"])


def _next(project):
    state = project.harness("status", "--json").json
    return state["next"], state["next_by"]


def test_status_leads_to_the_finish(project, work):
    assert _next(project) == (f"harness check {work.task}", "agent")
    project.harness("amend", work.task, "--scope", "docs")
    assert _next(project) == (f"harness approve {work.task}", "person")
    assert project.harness("approve", work.task, "--json").json["next"] == f"harness check {work.task}"
    work.write(TWO)
    project.harness("check", work.task)
    assert _next(project) == (f"harness finish {work.task}", "agent")


def test_waive_asks_which_task_is_meant(project, work):
    work.write({**TWO, "README.md": "Stray\n"})
    work.harness("check", code=1)
    project.run(
        project.harness("waive", "scope", "--reason", "It's fine", "--json", code=2).findings["task"]["fix"]
    )
    work.harness("check")


def test_check_says_that_it_passed_the_task_over(project, work):
    assert f"not a check of {work.task}" in project.harness("check").out
