"""The commit that lands follows the team's hooks, and keeps what its authors wrote."""

import json
import shutil
import subprocess
import sys

import pytest

from support.host_programs import CACHE
from support.project import BIN

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the hooks are shell scripts")

TWO = {"src/app.py": "VALUE = 2\n"}
MATE = "Mate <mate@example.com>"
PRE_COMMIT = """\
repos:
  - repo: local
    hooks:
      - {id: format, name: format, language: system, entry: ruff format --no-cache, types: [python]}
      - {id: no-print, name: no print, language: pygrep, entry: 'print\\(', types: [python]}
"""


def hook(project, name, script):
    project.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (project.path / ".git/hooks" / name).chmod(0o755)


def last(project, layout):
    return project.git("log", "-1", f"--format={layout}", "main")


@pytest.mark.medium
def test_a_hook_sees_all_of_the_work_and_can_refuse_it(project):
    project.start()
    project.write({"src/key.py": "ACME = 1\n"})
    project.commit()
    project.write(TWO)
    hook(project, "pre-commit", "git branch --show-current; git diff --cached --name-only; exit 1")
    finding = project.harness("finish", "--json", code=1).findings["hook:pre-commit"]
    assert finding["detail"].splitlines()[:-1] == ["main", "src/app.py", "src/key.py"]
    project.harness("finish", "--no-verify", env={"CODEX_THREAD_ID": "1"}, code=3)
    project.harness("finish", "--no-verify")


@pytest.mark.parametrize("ending", ["git add src", "git diff --quiet"])
@pytest.mark.parametrize(("value", "code"), [(2, 0), (3, 1)])
@pytest.mark.slow
def test_what_a_hook_rewrites_is_tested(project, ending, value, code):
    project.start(check=["git grep -q 2 src/app.py"])
    project.write({"src/app.py": "VALUE=2\n", "README.md": "A project\n"})
    hook(project, "pre-commit", f"echo 'VALUE = {value}' > src/app.py; {ending}")
    project.harness("finish", code=code)
    assert project.git("show", "main:src/app.py") == f"VALUE = {1 if code else 2}"
    assert project.read("src/app.py") == f"VALUE = {value}\n"


@pytest.mark.slow
def test_a_hook_finds_its_programs_among_ignored_files(project):
    project.write(
        {".gitignore": "tools/\n", "tools/hooks/commit-msg": "#!/bin/sh\necho 'Change-Id: 1' >> $1\n"}
    )
    (project.path / "tools/hooks/commit-msg").chmod(0o755)
    project.commit()
    project.git("config", "core.hooksPath", "tools/hooks")
    work = project.start(worktree=True)
    work.write(TWO)
    work.harness("finish")
    assert last(project, "%(trailers:key=Change-Id,valueonly)") == "1"


@pytest.mark.slow
def test_a_message_keeps_its_trailers_and_holds_for_the_next_try(project):
    task = project.start(check=["git grep -q 3 src/app.py"]).task
    project.write(TWO)
    project.harness("finish", "--message", "feat: three\r\n\r\nRefs: T-1", code=1)
    project.write({"src/app.py": "VALUE = 3\n"})
    project.harness("finish", "--signoff")
    trailers = f"Refs: T-1\nSigned-off-by: Test <test@example.com>\nHarness-Task: {task}"
    assert last(project, "%s|%(trailers)") == f"feat: three|{trailers}"


@pytest.mark.slow
def test_one_commit_with_all_the_work_keeps_its_message_and_author(project):
    project.start()
    project.write(TWO)
    project.git("commit", "--quiet", "-a", "--signoff", "--author", MATE, "-m", "fix: two\n\nOne was wrong.")
    project.harness("finish")
    assert last(project, "%an <%ae>%n%B").startswith(
        f"{MATE}\nfix: two\n\nOne was wrong.\n\nSigned-off-by: Test"
    )


@pytest.mark.parametrize("first", [["status"], ["sync", "--rebase"]])
@pytest.mark.slow
def test_several_commits_keep_their_words_and_authors(project, first):
    project.start("Count up")
    for value, author in enumerate([MATE, "Test <test@example.com>"], 2):
        project.write({"src/app.py": f"VALUE = {value}\n"})
        message = f"Make it {value}\n\nReviewed-by: Number {value}"
        project.git("commit", "--quiet", "--all", "--author", author, "--message", message)
    project.harness(*first)
    project.write({"src/more.py": "MORE = 1\n"})
    project.harness("finish")
    assert last(project, "%an|%B").splitlines()[:-1] == [
        *("Mate|Count up", "", "* Make it 2", "", "* Make it 3", ""),
        *("Reviewed-by: Number 2", "Reviewed-by: Number 3", "Co-authored-by: Test <test@example.com>"),
    ]


@pytest.mark.medium
def test_an_ignored_archive_stays_out_of_the_history(project):
    project.write({".gitignore": ".harness/archive/\n.harness/tasks/\n"})
    project.commit()
    task = project.start(check=["git grep -q 2 src/app.py"]).task
    project.write(TWO)
    project.harness("finish")
    assert project.git("show", "--name-only", "--format=", "main") == "src/app.py"
    assert project.harness("status", task, "--json").json["state"] == "completed"
    project.harness("check", task)


@pytest.mark.slow
def test_the_real_pre_commit_refuses_rewrites_and_passes(project):
    project.write({".pre-commit-config.yaml": PRE_COMMIT})
    project.commit()
    project.run(BIN / "pre-commit", "install")
    project.write({"README.md": "My edit, which no hook may stash\n"})
    project.start(check=["git grep -q 'VALUE = 2' src/app.py"])
    project.write({"src/app.py": "VALUE = 2\nprint(VALUE)\n"})
    agent = {"CODEX_THREAD_ID": "1", "SKIP": "no-print"}
    finding = project.harness("finish", "--json", code=1, env=agent).findings["hook:pre-commit"]
    assert "src/app.py:2:print(VALUE)" in finding["detail"]

    project.write({"src/app.py": "VALUE=2\n"})
    assert "rewrote src/app.py" in project.harness("finish").out
    assert project.git("show", "main:src/app.py") == "VALUE = 2"
    assert project.git("status", "--short") == "M README.md"

    project.start()
    project.write({"src/app.py": "VALUE = 3\n"})
    assert "rewrote" not in project.harness("finish").text


@pytest.fixture(scope="session")
def node_modules(machine_environment):
    npm = shutil.which("npm", path=machine_environment["PATH"]) or pytest.skip("npm is not installed")
    folder = CACHE / "commitlint"
    if not (folder / "node_modules/.bin/commitlint").exists():
        packages = ["@commitlint/cli@19.8.1", "@commitlint/config-conventional@19.8.1", "husky@9.1.7"]
        command = [npm, "install", "--silent", "--no-package-lock", "--prefix", folder, *packages]
        subprocess.run(command, env=machine_environment, check=True)
    return folder / "node_modules"


@pytest.mark.slow
def test_the_real_commitlint_under_husky_refuses_and_passes(project, node_modules):
    rules = json.dumps({"extends": ["@commitlint/config-conventional"]})
    husky = {".commitlintrc.json": rules, ".husky/commit-msg": 'commitlint --edit "$1"\n'}
    project.write({**husky, ".gitignore": "node_modules/\n"})
    project.commit()
    shutil.copytree(node_modules, project.path / "node_modules", symlinks=True)
    project.run("node node_modules/husky/bin.js")

    work = project.start("Double it", worktree=True)
    work.write(TWO)
    finding = work.harness("finish", "--json", code=1).findings["hook:commit-msg"]
    assert "type may not be empty" in finding["detail"]
    work.run(finding["fix"].replace("...", "feat: double it"))
    assert last(project, "%s") == "feat: double it"

    project.start("fix: triple it", flags=["--goal", "A long goal. " * 30]).write(
        {"src/app.py": "VALUE = 3\n"}
    )
    project.harness("finish")


@pytest.mark.slow
def test_a_hook_that_wants_a_sign_off_gets_one_on_every_later_try(project):
    project.start(check=["git grep -q 3 src/app.py"])
    project.write(TWO)
    hook(project, "commit-msg", 'grep -q ^Signed-off-by "$1" || { echo Missing Signed-off-by; exit 1; }')
    fix = project.harness("finish", "--json", code=1).findings["hook:commit-msg"]["fix"]
    project.harness(*fix.split()[1:], code=1)
    project.write({"src/app.py": "VALUE = 3\n"})
    project.harness("finish")
    assert "Signed-off-by: Test" in last(project, "%(trailers)")


def test_a_hook_that_stages_everything_leaves_ignored_folders_alone(project):
    project.write({".git/info/exclude": "data/\n", "data/rows": "Precious\n"})
    project.write({".git/hooks/pre-commit": "#!/bin/sh\ngit add --all\n"})
    (project.path / ".git/hooks/pre-commit").chmod(0o755)
    project.start().write({"src/app.py": "VALUE = 2\n"})
    project.harness("finish")
    assert project.read("data/rows") == "Precious\n"
    assert "data" not in project.git("ls-tree", "--name-only", "main").split()
