import json
import os
import pty
import re
import shutil
import subprocess

import pytest

from harness import config, hosts
from harness.git.repo import Repo
from harness.setup.adopt import adopt
from support.project import BIN, Project

SETTINGS = ".claude/settings.json"
MINE = """{
    // mine
    "permissions": {"allow": ["Bash(ls *)"]},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "other-tool"}]}]}
}
"""
PYTHON = {
    "pyproject.toml": '[project]\nname = "a"\n[dependency-groups]\ndev = ["pytest", "ruff", "mypy"]\n'
    "[tool.ruff.format]\n[tool.mypy]\n",
    "src/a/__init__.py": "",
    "tests/test_a.py": "",
}


def init_at_a_terminal(project, typed):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    subprocess.run(
        [BIN / "harness", "init"], cwd=project.path, stdin=terminal, stderr=terminal, check=True, timeout=120
    )
    os.close(keyboard)
    os.close(terminal)


def actions(ran):
    return {row["path"]: row["action"] for row in ran.json["files"]}


def test_init_adds_five_small_files_and_a_short_block(make_project):
    project = make_project(PYTHON)
    report = project.harness("init").out
    added = [n for n in project.git("ls-files", "--others").split() if not re.search("/(skills|agents)/", n)]
    assert len(added) <= 5
    assert sorted(file.stem for file in project.path.glob(".claude/agents/*")) == [
        "harness-reviewer",
        "harness-tester",
    ]
    assert sum((project.path / name).stat().st_size for name in added) <= 4096
    block = project.read("AGENTS.md")
    assert len(block.encode()) <= 700
    assert all(f"`harness {verb}" in block for verb in ("status", "plan", "start", "check", "note"))
    assert "@AGENTS.md" in project.read("CLAUDE.md")
    assert json.loads(project.read(SETTINGS)) == hosts.load("claude").WIRING.settings
    assert "trust the folder, then accept the hooks" in report
    assert "one that fails holds up every task: harness doctor" in report
    assert "claude plugin install pyright-lsp@" in report
    assert report.endswith("Next: harness init --commit\n")


@pytest.mark.xfail(strict=True, reason="missed: Codex's commands for Windows take it past the limit")
def test_a_repository_of_many_projects_stays_within_four_kilobytes(make_project):
    names = [f"src/{name}service" for name in ("checkout", "catalogue", "shipping", "payment", "currency")]
    project = make_project({f"{name}/{file}": "" for name in names for file in ("go.mod", "main.go")})
    assert len(project.harness("init", "--json").json["gates"]) >= 15
    added = [n for n in project.git("ls-files", "--others").split() if not re.search("/(skills|agents)/", n)]
    assert sum((project.path / name).stat().st_size for name in added) <= 4096


@pytest.mark.parametrize("indent", ["  ", "    ", "\t"])
def test_beside_a_formatter_the_hook_entries_are_spread_out_as_it_would_leave_them(make_project, indent):
    project = make_project(
        {"package.json": json.dumps({"devDependencies": {"prettier": "3"}}, indent=indent)}
    )
    project.harness("init")
    assert project.read(SETTINGS) == json.dumps(hosts.load("claude").WIRING.settings, indent=indent) + "\n"


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({}, "---\nname:"),
        ({"biome.json": "{}"}, "---\n\nname:"),
        ({"biome.jsonc": '{"markdown": {"parser": {"frontmatter": true}}}'}, "---\nname:"),
        ({"biome.json": "{}", ".prettierrc": "{}"}, "---\nname:"),
    ],
)
def test_a_skills_header_is_written_as_the_projects_formatter_wants_it(make_project, files, start):
    project = make_project(files)
    project.harness("init")
    assert project.read(".claude/skills/harness/SKILL.md").startswith(start)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "prepare", "check"),
    [
        ("@biomejs/biome@2.6", "npx biome init && npx biome check --write .", "npx biome check ."),
        ("prettier@3", "npx prettier --write .", "npx prettier --check ."),
        ("prettier@3", "npx prettier --write .", "npx prettier --single-quote --check '.*/**/*.md'"),
    ],
)
def test_init_leaves_a_real_formatter_content(make_project, machine_environment, package, prepare, check):
    if not shutil.which("npm"):
        pytest.skip("The formatters are installed with npm")
    project = make_project({"package.json": "{}", ".gitignore": "node_modules\n"})
    subprocess.run(["npm", "install", package], cwd=project.path, env=machine_environment, check=True)
    project.run(prepare)
    project.harness("init", *(word for name in hosts.NAMES for word in ("--host", name)))
    project.run(check)


@pytest.mark.parametrize("mine", ['{"hooks": null, "a": 1}', '{"hooks": {"Stop": null}, "a": 1}'])
def test_null_stands_for_no_hooks_and_comes_back_on_uninstall(make_project, mine):
    project = make_project({SETTINGS: mine})
    project.harness("init")
    assert json.loads(project.read(SETTINGS)) == {**hosts.load("claude").WIRING.settings, "a": 1}
    project.harness("uninstall")
    assert project.read(SETTINGS) == mine


def test_the_harnesss_own_scripts_earn_no_language_server(make_project):
    project = make_project({})
    project.harness("init", "--host", "claude", "--host", "pi")
    assert "typescript-lsp" not in project.harness("doctor", "--no-gates").out


def test_a_dry_run_shows_each_diff_and_writes_nothing(make_project):
    project = make_project({SETTINGS: MINE})
    report = project.harness("init", "--dry-run", "--commit", "--format-on-edit", "strict").out
    assert f"--- a/{SETTINGS}" in report
    assert "+++ b/.harness/config.toml" in report
    assert report.endswith("Next: harness init --commit --format-on-edit strict\n")
    assert project.git("status", "--porcelain", "--ignored") == ""
    assert not (project.path / ".git/harness").exists()


def test_init_twice_keeps_the_users_settings_and_adds_ours_once(make_project):
    project = make_project({SETTINGS: MINE})
    backups = project.harness("init", "--json").json["backups"]
    once = project.read(SETTINGS)
    assert set(actions(project.harness("init", "--json", cwd=".claude")).values()) == {"unchanged"}
    assert project.read(SETTINGS) == once
    assert once.startswith(MINE[: MINE.index("}]}]}") + 3])
    assert Project(backups).read(SETTINGS) == MINE


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (SETTINGS, '{\n  "a": 1\n  "b": 2\n}', f"{SETTINGS}:3: not valid JSON"),
        (SETTINGS, '{\n  "hooks": []\n}', f"{SETTINGS}:2: `hooks` must be an object"),
        (SETTINGS, '{"a": "Stop",\n"hooks": {\n"Stop": 1}}', f"{SETTINGS}:3: `hooks.Stop` must be a list"),
        (SETTINGS, "[]", "not a JSON object"),
        (SETTINGS, "[" * 100_000, "nested too deeply"),
        (SETTINGS, "{}".encode("utf-16"), "not UTF-8"),
        ("AGENTS.md", "x" * 1_100_000, "over the limit"),
        ("AGENTS.md", "Mine\n<!-- harness:begin 00 -->\nMine too\n", "AGENTS.md:2:"),
    ],
    ids=["syntax", "shape", "inner shape", "list", "deep", "utf-16", "huge", "half a block"],
)
def test_a_file_that_cannot_be_read_is_left_alone_and_named(make_project, name, content, cause):
    project = make_project({name: content})
    ran = project.harness("init", "--commit", code=1)
    assert cause in ran.out
    assert project.git("diff", "HEAD~", "--", name) == ""
    assert "harness-hook codex" in project.read(".codex/hooks.json")
    project.write({name: None})
    project.run(ran.out.splitlines()[-1].partition(": ")[2])
    assert "harness" in project.read(name)


@pytest.mark.parametrize(("link", "real"), [("CLAUDE.md", "AGENTS.md"), ("AGENTS.md", "CLAUDE.md")])
def test_instructions_that_are_one_linked_file_get_one_block(make_project, link, real):
    project = make_project({real: "Mine\n"})
    (project.path / link).symlink_to(real)
    project.commit()
    project.harness("init", "--commit")
    assert os.readlink(project.path / link) == real
    assert project.read(real).count("harness:begin") == 1
    assert "harness status" in project.git("show", f"HEAD:{real}")
    assert project.git("status", "--porcelain") == ""


def test_a_link_to_itself_is_named_and_left_alone(make_project):
    project = make_project({})
    (project.path / "CLAUDE.md").symlink_to("CLAUDE.md")
    assert "skipped  CLAUDE.md: cannot be read" in project.harness("init", "--commit", code=1).out


def test_a_file_in_the_place_of_a_folder_is_named_once(make_project):
    project = make_project({".claude/skills": "../.agents/skills"})
    for command in (["init"], ["doctor", "--no-gates"]):
        assert project.harness(*command, code=1).out.count(".claude/skills: it is a file") == 1
    other = make_project({".harness": ""}, name="other")
    assert "Move .harness away" in other.harness("init", code=2).err


def test_commit_waits_for_conflicts_to_be_resolved(make_project):
    project = make_project({"a.txt": "1"})
    project.write({"a.txt": "2"})
    project.git("stash")
    project.write({"a.txt": "3"})
    project.commit()
    project.run("git", "stash", "pop", code=1)
    assert "other files have conflicts" in project.harness("init", "--commit", code=1).err
    project.git("add", "a.txt")
    assert project.harness("init", "--commit", "--json").json["committed"] == ["main"]


def test_an_import_written_by_hand_is_not_repeated(make_project):
    project = make_project({"CLAUDE.md": "See @AGENTS.md\n"})
    project.harness("init")
    assert project.read("CLAUDE.md") == "See @AGENTS.md\n"


def test_a_link_to_dotfiles_is_followed_but_not_one_to_any_other_file(make_project, home):
    project = make_project({".claude/x": ""})
    Project(home).write({"claude.json": "{}", ".profile": "mine"})
    (project.path / SETTINGS).symlink_to(home / "claude.json")
    (project.path / "AGENTS.md").symlink_to(home / ".profile")
    report = project.harness("init", code=1).out
    assert "harness-hook" in (home / "claude.json").read_text()
    assert f"through a link to {home / 'claude.json'}" in report
    assert (home / ".profile").read_text() == "mine"


def test_hosts_are_the_default_two_and_those_in_use_unless_named(make_project):
    project = make_project({"GEMINI.md": "Mine\n", "opencode.json": "{}"})
    assert project.harness("init", "--dry-run", "--json").json["hosts"] == [
        "claude",
        "codex",
        "gemini",
        "opencode",
    ]
    assert project.harness("init", "--host", "pi", "--json").json["hosts"] == ["pi"]
    assert project.harness("init", "--json").json["hosts"] == ["pi"]
    assert sorted(project.harness("init", "--host", "Cursor", "--json").json["hosts"]) == ["cursor", "pi"]
    assert not (project.path / "CLAUDE.md").exists()


def test_commit_takes_none_of_the_users_edits_even_in_the_same_files(make_project):
    project = make_project({"AGENTS.md": "Mine\n", "a.txt": "1"})
    project.write({"AGENTS.md": "Mine\nStaged\n", "a.txt": "2"})
    project.git("add", "--all")
    project.write({"AGENTS.md": "Mine\nStaged\nUnstaged\n", SETTINGS: '{"env": {"KEY": "private"}}'})
    project.harness("init")
    assert project.harness("init", "--commit", "--json").json["committed"] == ["main"]
    committed = project.git("show", "HEAD")
    assert "harness status" in committed
    assert not any(word in committed for word in ("Staged", "Unstaged", "private", "a.txt"))
    assert project.git("diff", "--cached", "--numstat").split() == ["1", "0", "AGENTS.md", "1", "1", "a.txt"]
    assert "+Unstaged" in project.git("diff")
    assert project.harness("init", "--commit", "--json").json["committed"] == []


@pytest.mark.parametrize("elsewhere", [False, True])
def test_commit_from_another_branch_also_reaches_the_target(make_project, tmp_path, elsewhere):
    project = make_project({"a.txt": "1"})
    project.git("switch", "--create", "feature")
    project.write({"b.txt": "1"})
    project.commit()
    if elsewhere:
        project.git("worktree", "add", tmp_path / "other", "main")
    assert "on feature and main" in project.harness("init").out
    assert project.harness("init", "--commit", "--json").json["committed"] == ["feature", "main"]
    assert project.git("diff", "--name-only", "main", "feature") == "b.txt"
    assert project.git("status", "--porcelain") == ""
    assert not elsewhere or Project(tmp_path / "other").git("status", "--porcelain") == ""


def test_commit_leaves_out_ignored_files_and_says_so(make_project):
    project = make_project({".gitignore": ".claude/\n"})
    assert "Git ignores .claude/" in project.harness("init", "--commit").out
    assert ".claude" not in project.git("ls-files")


def test_commit_is_clean_where_git_converts_line_ends(make_project):
    project = make_project({".gitattributes": "* text eol=crlf\n", "AGENTS.md": "Mine\r\n"})
    project.harness("init", "--commit")
    assert project.git("status", "--porcelain") == ""


def test_init_works_before_the_first_commit(tmp_path):
    project = Project(tmp_path)
    project.git("init", "--initial-branch", "trunk")
    project.harness("init", "--commit")
    assert 'target = "trunk"' in project.git("show", "trunk:.harness/config.toml")


@pytest.mark.parametrize(("answer", "commits"), [(b"\n", "2"), (b"n\n", "1")])
def test_a_terminal_is_asked_about_the_commit(make_project, answer, commits):
    project = make_project({})
    init_at_a_terminal(project, answer)
    assert project.git("rev-list", "--count", "HEAD") == commits


@pytest.mark.parametrize("branch", ["master", "trunk"])
def test_the_default_branch_is_found_from_another_branch(make_project, branch):
    project = make_project({}, branch=branch)
    project.git("switch", "--create", "feature")
    assert project.harness("init", "--dry-run", "--json").json["target"] == branch


def test_the_remotes_default_branch_wins(make_project, tmp_path):
    origin = make_project({}, branch="stable")
    origin.git("clone", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.git("switch", "--create", "main")
    assert clone.harness("init", "--dry-run", "--json").json["target"] == "stable"


def test_a_profile_is_set_without_disturbing_the_config(project):
    mine = '\ufeffversion = 1  # mine\r\n[gates]\r\ntest = "x"\r\n'
    project.write({".harness/config.toml": mine})
    project.harness("init", "--profile", "strict")
    assert (project.path / ".harness/config.toml").read_bytes().startswith(mine.encode())
    assert config.in_work_tree(Repo.at(project.path)).hooks.profile == "strict"


def test_a_broken_config_stops_init_before_any_write(project):
    project.write({".harness/config.toml": 'version = 1\ntaget = "main"\n'})
    assert "Did you mean `target`" in project.harness("init", code=2).err
    assert not (project.path / "AGENTS.md").exists()


def test_another_tools_folder_at_home_is_not_a_project(home):
    Project(home).write({".harness/config.toml": "version = 1\n", "work/a.txt": ""})
    for command in ("init", "update", "uninstall", "doctor"):
        assert "not in a git repository" in Project(home).harness(command, cwd="work", code=2).err
    assert (home / ".harness/config.toml").exists()


def test_init_offers_to_import_another_tools_files(make_project):
    project = make_project({".specify/memory/constitution.md": "# Rules\n", "specs/001-a/spec.md": "# A\n"})
    assert "harness import" in project.harness("init", "--dry-run").out
    init_at_a_terminal(project, b"n\ny\n")
    assert any((project.path / ".harness/tasks").iterdir())


def test_a_callers_settings_win_over_detection(make_project):
    repo = Repo.at(make_project(PYTHON).path)
    adopt(repo, hosts=["codex"], settings={"gates": {"test": "make test"}, "setup": "make", "land": "pr"})
    written = config.in_work_tree(repo)
    assert (written.gates, written.setup, written.land) == ({"test": "make test"}, "make", "pr")
    assert written.source == ("src/**",)


def test_a_hosts_folder_may_be_a_link_or_a_submodule_and_stays_out_of_the_commit(make_project, home):
    project, shared = make_project({}), make_project({"a.md": ""}, name="shared")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", shared.path, ".agents")
    (home / "dotfiles").mkdir()
    (project.path / ".claude").symlink_to(home / "dotfiles")
    project.commit()
    project.harness("init", "--commit")
    assert "harness-hook" in (home / "dotfiles/settings.json").read_text()
    committed = project.git("diff", "--name-only", "HEAD~", "HEAD").split()
    assert committed[2:] == [".codex/hooks.json", ".harness/config.toml", "AGENTS.md", "CLAUDE.md"]
    project.harness("uninstall")
    assert list((home / "dotfiles").iterdir()) == []


def test_skills_folders_that_are_linked_hold_one_copy(make_project):
    project = make_project({".agents/skills/mine/SKILL.md": "Mine\n", ".claude/a.md": ""})
    (project.path / ".claude/skills").symlink_to("../.agents/skills")
    project.commit()
    project.harness("init", "--commit")
    assert project.git("status", "--porcelain") == ""
    assert "Nothing to change" in project.harness("update").out
    project.harness("uninstall")
    assert project.git("diff", "HEAD~") == ""
