"""`verify` on a change that holds several tasks, as a release branch does."""

import pytest


@pytest.fixture
def release(project):
    """Two reviewed tasks; the second excludes what the first changed. Gives the commit before them."""
    base = project.git("rev-parse", "HEAD")
    for name, scope in (("a", ["src/**"]), ("b", ["src/**", "!src/a*"])):
        work = project.start(name, scope=scope, flags=["--level", "standard", "--criterion", "It reads well"])
        work.write({f"src/{name}{number}.py": "VALUE = 1\n" for number in range(2)})
        work.harness("review", "--accept", "--reason", "Read it")
        work.harness("finish")
    return base


@pytest.mark.slow
def test_tasks_that_were_each_reviewed_pass_together(project, release):
    assert len(project.harness("verify", "--base", release, "--json").json["tasks"]) == 2


@pytest.mark.parametrize("how", [[], ["--amend"]])
@pytest.mark.slow
def test_an_edit_beyond_their_finishes_needs_a_review(project, release, how):
    message = project.git("log", "-1", "--format=%B") if how else "More"
    project.write({"src/b1.py": "VALUE = 2\n"})
    project.git("commit", "--quiet", "--all", *how, "--message", message)
    findings = project.harness("verify", "--base", release, "--json", code=1).findings
    assert "review" in findings and "scope" not in findings


@pytest.mark.slow
def test_a_replaced_message_and_a_queued_task_change_nothing(project, release):
    project.git("commit", "--quiet", "--amend", "--message", "Squashed")
    project.harness("approve", project.plan("Queued", check=["exit 1"]))
    project.commit()
    assert len(project.harness("verify", "--base", release, "--json").json["tasks"]) == 2


@pytest.mark.slow
def test_a_criterion_that_a_later_task_broke_is_refused(project):
    base = project.git("rev-parse", "HEAD")
    for value in (2, 3):
        work = project.start(f"Make it {value}", check=[f"git grep --quiet {value} src"])
        work.write({"src/app.py": f"VALUE = {value}\n"})
        work.harness("finish")
    assert list(project.harness("verify", "--base", base, "--json", code=1).findings) == ["criterion:1-C1"]
