"""An edit of `.gitignore` does not make the user's ignored files a part of the work."""

import pytest

pytestmark = pytest.mark.medium

PRIVATE = {"src/local.json": "Private\n", "data/rows": "Precious\n"}


@pytest.fixture
def project(project):
    project.write({".gitignore": "local.json\ndata/\n"})
    project.commit()
    project.write(PRIVATE)
    return project


def unignore(project, *scope):
    project.start(scope=["src/**", ".gitignore", *scope])
    project.write({".gitignore": "*.log\n", "src/app.py": "VALUE = 2\n"})


def landed(project):
    return project.git("show", "--name-only", "--format=", "main", "--", ":!.harness").split()


def test_they_stay_in_the_checkout_and_out_of_git(project):
    unignore(project)
    assert "no longer ignores" in project.harness("check").out
    project.harness("sync")
    project.harness("restore")
    project.harness("finish")
    assert landed(project) == [".gitignore", "src/app.py"]
    assert {path: project.read(path) for path in PRIVATE} == PRIVATE
    project.run("git", "cat-file", "-e", project.git("hash-object", "data/rows"), code=1)


def test_a_rollback_leaves_them(project):
    unignore(project)
    project.harness("rollback", "main", "--yes")
    assert {path: project.read(path) for path in PRIVATE} == PRIVATE


def test_those_that_git_add_has_taken_are_given_back(project):
    unignore(project)
    project.git("add", "--all")
    project.harness("restore")
    project.run(project.harness("check", "--json", code=1).findings["ignored"]["fix"])
    project.harness("finish")
    assert landed(project) == [".gitignore", "src/app.py"]
    assert {path: project.read(path) for path in PRIVATE} == PRIVATE


def test_one_that_the_scope_names_can_land(project):
    unignore(project, "src/local.json")
    project.git("add", "src/local.json")
    project.harness("finish")
    assert "src/local.json" in landed(project)


@pytest.mark.parametrize(
    "name", [".env", ".env.dev", ".env.production.local", ".env.test", ".envrc", "prod.env"]
)
@pytest.mark.slow
def test_an_env_file_from_before_the_task_stays_out_of_git(project, name):
    project.write({f"src/{name}": "WORD=private\n"})
    project.start()
    project.write({"src/app.py": "VALUE = 2\n"})
    told = project.harness("check").out
    assert f"src/{name} may hold secrets" in told and "no longer ignores" not in told
    project.harness("sync")
    project.harness("finish")
    project.run("git", "cat-file", "-e", project.git("hash-object", f"src/{name}"), code=1)


@pytest.mark.slow
def test_of_new_env_files_only_those_that_projects_share_land(project):
    project.start()
    shared = ["src/.env.dev.example", "src/.env.test", "src/app-sample.env"]
    project.write(dict.fromkeys([*shared, "src/.env.dev", "src/live.env"], "MODE=plain\n"))
    assert "src/live.env may hold secrets" in project.harness("finish").out
    assert landed(project) == shared


@pytest.mark.slow
def test_a_task_does_not_land_without_a_new_env_file_that_its_scope_names(project):
    project.start(scope=["src/**", ".env.production"])
    project.write({".env.production": "MODE=plain\n", "src/app.py": "VALUE = 2\n"})
    project.run(project.harness("finish", "--json", code=1).findings["env-file"]["fix"])
    assert ".env.production" in project.harness("status", "--json").json["changed"]
    assert "env-file" not in project.harness("check", "--json", code=None).findings
