"""Stacked tasks and a person's own branch, on their way through a forge that squashes."""

import pytest

from support.project import Project

TWO = {"src/app.py": "VALUE = 2\n"}


class Forge(Project):
    """The remote, with a clone in which it merges."""

    def squash(self, branch, message="Squashed"):
        self.git("fetch", "--quiet")
        self.git("merge", "--quiet", "--squash", f"origin/{branch}")
        self.git("commit", "--quiet", "--message", message)
        self.git("push", "--quiet", "origin", "main", f":{branch}")

    def holds(self, branch):
        self.git("fetch", "--quiet")
        return self.git("log", "--format=%s", f"main..origin/{branch}").splitlines()


@pytest.fixture
def connect(project, tmp_path):
    def connect(land="merge", ignored=""):
        config = f'version = 1\nland = "{land}"\n[team]\nforge = "gitlab"\n'
        project.write({".harness/config.toml": config, ".gitignore": ignored})
        project.commit()
        project.git("clone", "--quiet", "--bare", ".", tmp_path / "remote.git")
        project.git("remote", "add", "origin", tmp_path / "remote.git")
        project.git("push", "--quiet", "--set-upstream", "origin", "main")
        project.git("clone", "--quiet", tmp_path / "remote.git", tmp_path / "forge")
        return Forge(tmp_path / "forge")

    return connect


@pytest.mark.parametrize(("land", "ignored"), [("pr", ""), ("merge", ""), ("pr", ".harness/archive/\n")])
@pytest.mark.slow
def test_two_stacked_tasks_land_by_squash_merge(project, connect, land, ignored):
    forge = connect(land, ignored)
    parent = project.start("Parent").task
    project.write(TWO)
    project.harness("ship")
    child = project.start("Child").task
    project.write({"src/app.py": "VALUE = 3\n"})
    assert f"into harness/{parent}" in project.harness("ship").out
    assert forge.holds(f"harness/{child}") == ["Child", "Parent"]

    forge.squash(f"harness/{parent}")
    assert "into main" in project.harness("ship").out
    assert forge.holds(f"harness/{child}") == ["Child"]
    forge.squash(f"harness/{child}")
    for _ in range(2):
        assert "is merged" in project.harness("ship").out
    assert project.git("branch") == "* main"
    assert project.read("src/app.py") == "VALUE = 3\n"
    assert (".harness/archive" in forge.git("log", "--name-only")) != bool(ignored)
    assert project.harness("status", parent, "--json").json["state"] == "completed"


@pytest.mark.slow
def test_a_stack_follows_a_parent_that_changed_in_review(project, connect):
    forge = connect("pr")
    parent = project.start("Parent")
    parent.write({**TWO, "src/draft.py": "DRAFT = 1\n"})
    task = project.plan("Child")
    project.harness("approve", task)
    child = Project(project.harness("start", task, "--from", parent.task, "--json").json["worktree"])
    child.write({"src/app.py": "VALUE = 3\n"})
    child.run(child.harness("ship", "--json", code=1).findings["remote"]["fix"])
    child.harness("ship")

    parent.write({"src/draft.py": None})
    parent.harness("ship")
    forge.squash(f"harness/{parent.task}")
    child.harness("ship")
    forge.squash(f"harness/{task}")
    assert (forge.git("ls-files", "src"), forge.read("src/app.py")) == ("src/app.py", "VALUE = 3\n")


@pytest.mark.slow
def test_ship_keeps_the_message_of_finish_and_takes_another(project, connect):
    forge = connect("pr")
    branch = f"harness/{project.start().task}"
    project.write(TWO)
    finished = project.harness("finish", "--message", "feat: two", "--signoff", "--json").json["commit"]
    assert project.harness("ship", "--json").json["commit"] == finished
    assert forge.holds(branch) == ["feat: two"]
    project.harness("ship", "--message", "fix: two")
    assert forge.holds(branch) == ["fix: two"]
    assert "Signed-off-by: Test" in forge.git("log", "-1", "--format=%(trailers)", f"origin/{branch}")


def start_on_a_branch(project):
    project.git("switch", "--quiet", "--create", "mine")
    project.write({"NOTES.txt": "Mine\n"})
    project.commit("My own")
    project.start()
    project.write(TWO)


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.slow
def test_ship_sends_the_persons_branch(project, connect, finished):
    forge = connect("pr")
    start_on_a_branch(project)
    if finished:
        project.harness("finish")
    said = project.harness("ship").out
    assert "from mine into main" in said and "commits of no task: My own" in said
    assert forge.holds("mine") == ["Change it", "My own"]
    assert "exit 0: passed" in project.read(".harness/cache/pull-request.md")
    assert project.git("branch", "--show-current") == "mine"


@pytest.mark.slow
def test_ship_replaces_no_commit_of_the_persons_branch(project, connect):
    forge = connect()
    start_on_a_branch(project)
    project.git("push", "--quiet", "origin", "mine")
    forge.run("git fetch -q && git switch -q mine && git commit -q --allow-empty -m Theirs && git push -q")
    project.run(project.harness("ship", "--json", code=1).findings["remote"]["fix"])
    project.harness("ship")
    assert forge.holds("mine") == ["Change it", "Theirs", "My own"]


@pytest.mark.slow
def test_ship_sends_no_unpushed_commit_of_the_target_with_the_branch(project, connect):
    forge = connect()
    project.commit("Do not push")
    start_on_a_branch(project)
    assert "Do not push" in project.harness("ship", code=1).err
    assert "mine" not in forge.git("ls-remote", "origin")


def start_named(project, title, branch, *flags):
    task = project.plan(title)
    project.harness("approve", task)
    project.harness("start", task, "--branch", branch, *flags)
    return task


def follow_the_fix(project):
    project.run(project.harness("ship", "--json", code=1).findings["remote"]["fix"])


@pytest.mark.parametrize("ignored", ["", ".harness/archive/\n"])
@pytest.mark.slow
def test_a_branch_that_was_merged_is_not_sent_again(project, connect, ignored):
    forge = connect("pr", ignored)
    start_on_a_branch(project)
    project.harness("ship")
    forge.squash("mine")
    assert "is merged" in project.harness("ship").out
    assert "mine" not in forge.git("ls-remote", "origin")


@pytest.mark.parametrize("sent_early", [False, True])
@pytest.mark.slow
def test_named_branches_stack_and_survive_a_squash_merge(project, connect, sent_early):
    forge = connect("pr")
    parent = start_named(project, "Parent", "one")
    project.write(TWO)
    project.harness("ship")
    project.git("switch", "--quiet", "main")
    start_named(project, "Child", "two", "--from", parent)
    project.write({"src/app.py": "VALUE = 3\n"})
    if sent_early:
        assert "from two into one" in project.harness("ship").out
        assert parent not in project.read(".harness/cache/pull-request.md")
    forge.squash("one")
    assert f"{parent} is merged" in project.harness("ship", parent).out
    follow_the_fix(project)
    assert "from two into main" in project.harness("ship").out
    assert forge.holds("two") == ["Child"]
    forge.squash("two")
    assert forge.read("src/app.py") == "VALUE = 3\n"


@pytest.mark.slow
def test_a_named_branch_sends_no_commit_that_was_dropped_from_the_target(project, connect):
    forge = connect()
    project.write({"NOTES.txt": "Private\n"})
    project.commit("Do not push")
    start_named(project, "Named", "one")
    project.write(TWO)
    project.harness("finish")
    project.git("branch", "--force", "main", "origin/main")
    follow_the_fix(project)
    project.harness("ship")
    assert forge.holds("one") == ["Named"]


def finish_on_a_branch(project, connect, ignored=""):
    """The gate fails on a negative value, and counts its runs in the file that this also gives."""
    forge, runs = connect("pr", ignored), project.path.parent / "runs"
    gate = f"echo >> {runs.as_posix()}; ! grep -q -e -1 src/app.py"
    project.write(
        {".harness/config.toml": project.read(".harness/config.toml") + f"[gates]\nlint = '{gate}'\n"}
    )
    project.commit()
    project.git("push", "--quiet")
    forge.git("pull", "--quiet")
    start_on_a_branch(project)
    forge.task = project.harness("finish", "--json").json["id"]
    return forge, runs


@pytest.mark.parametrize("how", [["--amend", "--no-edit"], ["--message", "More"]])
@pytest.mark.slow
def test_ship_checks_a_branch_that_changed_after_its_finish(project, connect, how):
    forge, _ = finish_on_a_branch(project, connect)
    project.write({"src/app.py": "VALUE = -1\n"})
    project.git("commit", "--quiet", "--all", *how)
    project.write({"src/app.py": "VALUE = 3\n"})  # a repair counts only once it is committed
    finding = project.harness("ship", "--json", code=1).findings["gate:lint"]
    assert "mine" not in forge.git("ls-remote", "origin")
    tip = project.commit("Repair")
    project.run(finding["fix"])
    body = project.read(".harness/cache/pull-request.md")
    assert f"Ran on {tip[:10]}" in body and "src/app.py: passed" in body
    assert "exit 0: passed" not in body


@pytest.mark.slow
def test_ship_pushes_no_secret_that_a_later_commit_drops(project, connect):
    forge, _ = finish_on_a_branch(project, connect)
    project.write({"src/key.py": f"T = 'ghp_{'Qw7Zr2Kx9' * 4}'\n"})
    project.commit()
    project.write({"src/key.py": None})
    project.commit()
    assert "src/key.py:1 adds what looks like a secret" in project.harness("ship", code=1).err
    assert "mine" not in forge.git("ls-remote", "origin")


@pytest.mark.parametrize("ignored", ["", ".harness/archive/\n"])
@pytest.mark.slow
def test_a_reworded_finish_is_sent_with_nothing_run_again(project, connect, ignored):
    forge, runs = finish_on_a_branch(project, connect, ignored)
    before = runs.read_text()
    project.git("commit", "--quiet", "--amend", "--message", "feat: two")
    project.harness("ship")
    assert forge.holds("mine") == ["feat: two", "My own"]
    assert runs.read_text() == before
    assert "exit 0: passed" in project.read(".harness/cache/pull-request.md")
    forge.squash("mine")
    assert "is merged" in project.harness("ship").out


@pytest.mark.slow
def test_a_named_task_is_sent_from_the_branch_that_holds_it(project, connect):
    forge, _ = finish_on_a_branch(project, connect)
    project.git("switch", "--quiet", "main")
    assert "Pushed mine" in project.harness("ship", forge.task).out
    project.git("branch", "--delete", "--force", "mine")
    assert "holds its commit" in project.harness("ship", forge.task, code=1).err


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.slow
def test_a_commit_made_after_the_squash_merge_is_carried_to_a_new_branch(project, connect, worktree):
    forge = connect("pr")
    work = project.start(worktree=worktree)
    work.write(TWO)
    work.harness("ship")
    forge.squash(f"harness/{work.task}")
    work.write({"src/app.py": "VALUE = 3\n"})
    work.commit("Later")
    project.run(project.harness("ship", "--json", code=1).findings["unmerged"]["fix"])
    assert "is merged" in project.harness("ship").out
    assert "harness/" not in project.git("branch")
    assert work.git("log", "-2", "--format=%s").splitlines() == ["Later", "Squashed"]
    assert work.read("src/app.py") == "VALUE = 3\n"


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.slow
def test_edits_made_after_the_squash_merge_are_carried_to_a_new_branch(project, connect, worktree):
    forge = connect("pr")
    work = project.start(worktree=worktree)
    work.write(TWO)
    work.harness("ship")
    forge.squash(f"harness/{work.task}")
    later = {"src/app.py": "VALUE = 3\n", "src/new.py": "NEW = 1\n"}
    work.write(later)
    work.run(work.harness("ship", "--json", code=1).findings["unmerged"]["fix"])
    assert "is merged" in work.harness("ship").out
    assert "harness/" not in project.git("branch")
    assert work.git("log", "-1", "--format=%s") == "Squashed"
    assert {path: work.read(path) for path in later} == later
