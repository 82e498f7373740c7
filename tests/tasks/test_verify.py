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


def test_tasks_that_were_each_reviewed_pass_together(project, release):
    assert len(project.harness("verify", "--base", release, "--json").json["tasks"]) == 2


@pytest.mark.parametrize("how", [[], ["--amend"]])
def test_an_edit_beyond_their_finishes_needs_a_review(project, release, how):
    message = project.git("log", "-1", "--format=%B") if how else "More"
    project.write({"src/b1.py": "VALUE = 2\n"})
    project.git("commit", "--quiet", "--all", *how, "--message", message)
    findings = project.harness("verify", "--base", release, "--json", code=1).findings
    assert "review" in findings and "scope" not in findings
