"""A task builds on the branch where it began, and lands there."""

import pytest

from support.project import Project

TWO = {"src/app.py": "VALUE = 2\n"}


@pytest.fixture
def feature(project):
    """On a branch with a commit of the person's own."""
    project.git("switch", "--quiet", "--create", "feature/T-1")
    project.write({"NOTES.txt": "Mine\n", "src/mine.py": "MINE = 1\n"})
    project.commit("Mine")
    return project


def start(project, *flags, title="Change it"):
    task = project.plan(title)
    project.harness("approve", task)
    work = Project(project.harness("start", task, *flags, "--json").json["worktree"])
    work.task = task
    return work


def landed(project, branch):
    return project.git("show", "--name-only", "--format=", branch, "--", ":!.harness").split()


def subjects(project, branch):
    return project.git("log", "--format=%s", branch).splitlines()


@pytest.mark.parametrize("flags", [[], ["--worktree"]])
@pytest.mark.medium
def test_it_lands_on_the_persons_branch(feature, flags):
    work = start(feature, *flags)
    work.write(TWO)
    assert work.harness("status", "--json").json["changed"] == ["src/app.py"]
    work.harness("finish")
    assert (subjects(feature, "HEAD"), subjects(feature, "main")) == (
        ["Change it", "Mine", "Begin"],
        ["Begin"],
    )
    assert feature.git("status", "--short", "--branch") == "## feature/T-1"
    feature.git("switch", "--quiet", "main")
    assert feature.harness("status", work.task, "--json").json["state"] == "completed"


@pytest.mark.slow
def test_the_targets_config_judges_it(feature):
    feature.git("switch", "--quiet", "main")
    feature.write({".harness/config.toml": 'version = 1\n[gates]\nlint = "grep -q 1 src/app.py"\n'})
    feature.commit()
    feature.git("switch", "--quiet", "-")
    start(feature).write(TWO)
    assert list(feature.harness("finish", "--json", code=1).findings) == ["gate:lint"]


@pytest.mark.slow
def test_from_chooses_another_branch(feature):
    start(feature, "--from", "main").write(TWO)
    feature.harness("finish")
    assert subjects(feature, "main") == ["Change it", "Begin"]


@pytest.mark.slow
def test_a_branch_of_the_users_choice_is_made_for_it(project):
    start(project, "--branch", "fix/T-2").write(TWO)
    project.harness("finish")
    assert (project.git("branch", "--show-current"), subjects(project, "main")) == ("fix/T-2", ["Begin"])
    assert landed(project, "fix/T-2") == ["src/app.py"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--from", "feature/T-2"], "feature/T-1"),
        (["--from", "HEAD"], "--branch NAME"),
        (["--branch", "two words"], "cannot be the name"),
        (["--from", "main", "--branch", "feature/T-1"], "exists"),
    ],
)
def test_a_start_that_cannot_be_placed_says_why(feature, flags, cause):
    feature.harness("approve", feature.plan())
    assert cause in feature.harness("start", *flags, code=2).err
    assert feature.git("branch", "--show-current") == "feature/T-1"


def test_commits_that_were_made_before_can_become_its_work(feature):
    feature.harness("approve", feature.plan(scope=[], flags=["--scope", "src", "--scope", "NOTES.txt"]))
    feature.harness("start", "--take-commits")
    feature.harness("finish")
    assert landed(feature, "main") == ["NOTES.txt", "src/mine.py"]
    assert subjects(feature, "main") == subjects(feature, "feature/T-1") == ["Mine", "Begin"]


def test_abandon_returns_to_the_persons_branch(feature):
    start(feature).write(TWO)
    feature.harness("abandon", "--discard")
    assert feature.git("status", "--short", "--branch") == "## feature/T-1"


@pytest.mark.slow
def test_it_outlives_the_squash_merge_of_its_branch(feature):
    work = start(feature, "--worktree")
    work.write(TWO)
    feature.run("git switch -q main && git merge -q --squash feature/T-1 && git commit -qm Squashed")
    feature.git("branch", "-D", "feature/T-1")
    finding = work.harness("finish", "--json", code=3).findings["base"]
    assert "feature/T-1, which is gone" in finding["reason"]
    work.run(finding["fix"])
    work.harness("finish")
    assert (subjects(feature, "main")[1], landed(feature, "main")) == ("Squashed", ["src/app.py"])


@pytest.mark.parametrize("waived", [False, True])
@pytest.mark.slow
def test_a_branch_that_was_merged_in_is_not_the_tasks_work(feature, waived):
    work = start(feature, "--from", "main")
    work.write(TWO)
    work.git("merge", "--quiet", "--no-edit", "feature/T-1")
    finding = work.harness("finish", "--json", code=3).findings["base"]
    assert "Mine" in finding["reason"]
    work.run("harness waive base --reason Wanted" if waived else finding["fix"])
    changed = work.harness("status", "--json").json["changed"]
    assert changed == (["NOTES.txt", "src/app.py", "src/mine.py"] if waived else ["src/app.py"])


@pytest.mark.slow
def test_another_tasks_undone_merge_does_not_land_again(project):
    first = project.start("Risky")
    first.write({"src/risky.py": "RISKY = 1\n"})
    first.commit("Risky")
    project.run(f"git switch -q main && git merge -q --no-ff --no-edit harness/{first.task}")
    work = project.start(worktree=True)
    work.write(TWO)
    project.git("reset", "--quiet", "--hard", "HEAD~")
    work.run(work.harness("finish", "--json", code=3).findings["base"]["fix"])
    work.harness("finish")
    assert landed(project, "main") == ["src/app.py"]


@pytest.mark.slow
def test_a_pulled_commit_is_found_beside_a_rewritten_one(project, tmp_path):
    project.git("clone", "--quiet", ".", tmp_path / "clone")
    clone = Project((tmp_path / "clone").resolve())
    clone.write({"local.txt": "Local\n"})
    clone.commit()
    work = clone.start(worktree=True)
    for name, place, how in (("one", clone, "--rebase"), ("two", work, "--no-rebase")):
        project.write({f"src/{name}.py": ""})
        project.commit()
        place.git("pull", "--quiet", how, "--no-edit", "origin", "main")
    work.write(TWO)
    assert work.harness("status", "--json").json["changed"] == ["src/app.py"]
    work.run(work.harness("sync", "--json", code=3).findings["base"]["fix"])
    work.harness("finish")
    assert landed(clone, "main") == ["src/app.py"]


@pytest.mark.medium
def test_work_that_was_committed_on_the_target_by_hand_is_named(project):
    work = project.start(worktree=True)
    project.write(TWO)
    project.commit("Wrong folder")
    work.write({"src/more.py": "MORE = 1\n"})
    assert all("Wrong folder" in work.harness(command).out for command in ("check", "finish"))


@pytest.mark.slow
def test_a_stack_lands_parent_first(project):
    parent = project.start("Parent")
    parent.write(TWO)
    child = start(project, "--from", parent.task, title="Child")
    child.write({"src/app.py": "VALUE = 3\n"})
    parent.write({"src/more.py": "MORE = 1\n"})
    child.run(child.harness("finish", "--json", code=1).findings["merge"]["fix"])
    child.harness("finish")
    assert subjects(project, "main") == ["Child", "Parent", "Begin"]
    assert (landed(project, "main"), project.read("src/app.py")) == (["src/app.py"], "VALUE = 3\n")


@pytest.mark.slow
def test_the_work_of_an_abandoned_parent_does_not_land(project):
    parent = project.start("Parent")
    parent.write({"src/more.py": "MORE = 1\n"})
    child = start(project, "--from", parent.task, title="Child")
    child.write(TWO)
    project.harness("abandon", parent.task, "--discard")
    for _ in range(2):
        child.run(child.harness("finish", "--json", code=3).findings["base"]["fix"])
    child.harness("finish")
    assert landed(project, "main") == ["src/app.py"]


@pytest.mark.slow
def test_check_runs_a_finished_tasks_criteria_on_todays_code(project):
    task = project.start(check=["git grep -q 2 src/app.py"]).task
    project.write(TWO)
    project.harness("finish")
    assert "still pass" in project.harness("check", task).out
    project.write({"src/app.py": "VALUE = 3\n"})
    assert list(project.harness("check", task, "--json", code=1).findings) == ["criterion:C1"]
