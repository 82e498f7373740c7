import json
import os
import shutil

import pytest

from support.project import Project

CONFIG = ".harness/config.toml"
SETTINGS = ".claude/settings.json"


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch, home):
    """The only programs on PATH, so that no host of this machine is found."""
    folder = tmp_path / "programs"
    folder.mkdir()
    for name in ("git", "harness", "harness-hook"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))

    def add(name, script="exit 0"):
        (folder / name).unlink(missing_ok=True)
        if script:
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)

    return add


@pytest.fixture
def adopted(make_project):
    project = make_project({CONFIG: 'version = 1\n[gates]\ntest = "test -f a.txt"\n', "a.txt": ""})
    project.harness("init", "--commit")
    return project


def session_start(project):
    return json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(project.path)})


def examined(project, *flags, code=0):
    return {
        check["name"]: check
        for check in project.harness("doctor", "--json", *flags, code=code).json["checks"]
    }


def test_a_fresh_clone_is_healthy_even_strictly(adopted, tmp_path):
    adopted.git("clone", ".", tmp_path / "clone")
    checks = examined(Project(tmp_path / "clone"), "--strict")
    assert "passes" in checks["gate test"]["detail"]
    assert "never seen firing" in checks["claude"]["detail"]


def test_a_repository_that_was_not_adopted_is_told_so(make_project):
    assert examined(make_project({}), "--fix", code=1)["config"]["fix"] == "harness init"


def test_a_bad_config_gets_its_line(adopted):
    adopted.write({CONFIG: 'version = 1\nland = "marge"\n'})
    assert f"{CONFIG}:2" in examined(adopted, code=1)["config"]["detail"]


def test_an_uncommitted_config_is_a_warning_whose_remedy_works(make_project):
    project = make_project({})
    project.harness("init")
    examined(project, "--strict", code=1)
    project.run(examined(project)["config"]["fix"])
    assert examined(project)["config"]["status"] == "ok"


@pytest.mark.parametrize(("script", "cause"), [("", "not on PATH"), ("echo broken >&2; exit 1", "broken")])
def test_a_missing_or_crashing_hook_program_is_named(adopted, programs, script, cause):
    programs("harness-hook", script)
    assert cause in examined(adopted, "--no-gates", code=1)["program"]["detail"]


def test_gates_are_run_on_a_clean_export(adopted):
    gates = '[gates]\ntest = "test -f built"\nlint = "no-such-linter"\nbuild = "exit 0"\n'
    adopted.write(
        {CONFIG: f'version = 1\nsource = ["gone/**"]\n{gates}', ".gitignore": "built\n", "built": ""}
    )
    checks = examined(adopted, code=1)
    statuses = [checks[name]["status"] for name in ("gate test", "gate lint", "gate build", "source")]
    assert statuses == ["warn", "fail", "ok", "warn"]
    assert "remove `gates.test`" in checks["gate test"]["fix"]


def test_a_missing_program_does_not_keep_the_other_gates_from_being_tried(adopted, programs):
    programs("golangci-lint", "")
    adopted.write({CONFIG: 'version = 1\n[gates]\nlint = "golangci-lint run"\ntest = "exit 0"\n'})
    checks = examined(adopted, code=1)
    assert "golangci-lint" in checks["gates"]["detail"]
    assert "passes" in checks["gate test"]["detail"]


def test_a_formatter_that_objects_to_the_harnesss_files_is_told_what_to_skip(make_project):
    project = make_project({CONFIG: f'version = 1\n[gates]\nformat = "echo {SETTINGS}; exit 1"\n'})
    project.harness("init", "--commit")
    assert "skip .agents, .claude, .codex, .harness." in examined(project)["gate format"]["fix"]
    report = (
        make_project({"biome.json": "{}", ".prettierrc": "{}"}, name="web")
        .harness("init", "--host", "claude")
        .out
    )
    assert "skip .claude, .harness." in report


def test_many_stale_files_make_one_warning(adopted):
    shutil.rmtree(adopted.path / ".claude/skills")
    assert adopted.harness("doctor", "--no-gates").out.count("warn ") == 1


def test_a_deleted_hook_file_is_noticed_and_restored(adopted):
    adopted.write({".codex/hooks.json": None})
    assert ".codex/hooks.json" in examined(adopted, "--no-gates", "--strict", code=1)["files"]["detail"]
    examined(adopted, "--fix", "--no-gates", "--strict")
    assert adopted.git("status", "--porcelain") == ""


def test_hosts_that_were_taken_out_stay_out(adopted):
    adopted.harness("uninstall", "--host", "claude", "--host", "codex")
    assert "Nothing to change" in adopted.harness("update").out


def test_switched_off_hooks_are_seen_where_claude_code_is_not_installed(adopted):
    adopted.write({SETTINGS: adopted.read(SETTINGS).replace("{", '{"disableAllHooks": true,', 1)})
    assert "disableAllHooks" in examined(adopted, "--no-gates", "--strict", code=1)["claude"]["detail"]


def test_a_marker_in_the_users_prose_is_not_the_block(adopted):
    block = adopted.read("AGENTS.md")
    adopted.write({"AGENTS.md": f"It ends at `<!-- harness:end -->`.\n\n{block}"})
    assert examined(adopted, "--no-gates")["context"]["detail"].endswith(f" {len(block.strip())}.")


def test_a_failing_setup_is_reported(adopted):
    adopted.write({CONFIG: 'version = 1\nsetup = "echo no index; exit 1"\n[gates]\ntest = "exit 0"\n'})
    assert "no index" in examined(adopted, code=1)["setup"]["detail"]


def test_fix_restores_entries_and_forgets_only_the_tasks_lost_worktrees(adopted, tmp_path):
    adopted.write({SETTINGS: adopted.read(SETTINGS).replace("Edit|Write|", "", 1), "CLAUDE.md": None})
    for branch in ("harness/lost-1234", "mine"):
        adopted.git("worktree", "add", "-b", branch, tmp_path / branch)
        shutil.rmtree(tmp_path / branch)
    checks = examined(adopted, "--no-gates", "--strict", code=1)
    assert checks["files"]["fix"] == checks["worktrees"]["fix"] == "harness doctor --fix"
    examined(adopted, "--fix", "--no-gates", "--strict")
    assert adopted.git("status", "--porcelain") == ""
    assert "[mine]" in adopted.git("worktree", "list")


def test_fix_restores_a_hosts_hooks_that_were_deleted_whole(adopted):
    adopted.write({SETTINGS: '{"model": "opus"}'})
    examined(adopted, "--no-gates", "--strict", code=1)
    examined(adopted, "--fix", "--no-gates", "--strict")
    assert "harness-hook claude" in adopted.read(SETTINGS)


def test_settings_that_no_longer_parse_fail_with_their_line(adopted):
    adopted.write({SETTINGS: adopted.read(SETTINGS) + "}"})
    assert "not valid JSON" in examined(adopted, "--fix", "--no-gates", code=1)["files"]["detail"]


def test_hooks_that_a_host_would_skip_are_warned_of(adopted, programs, home):
    adopted.harness("init", "--host", "gemini", "--host", "pi")
    for host in ("claude", "gemini", "pi"):
        programs(host)
    adopted.write({".claude/settings.local.json": '{"disableAllHooks": true}'})
    Project(home).write({".gemini/trustedFolders.json": f'{{"{adopted.path.parent}": "TRUST_FOLDER"}}'})
    checks = examined(adopted, "--no-gates")
    assert "disableAllHooks" in checks["claude"]["detail"]
    assert "; trusted;" in checks["gemini"]["detail"]
    assert "does not trust" in checks["pi"]["detail"]


@pytest.mark.parametrize(
    "script",
    [
        "exit 1",
        "echo []",
        """read -r a; echo '{"id": 2, "result": null}'""",
        """read -r a; echo '{"id": 2, "result": {"data": [{"hooks": [{"command": "harness-hook"}]}]}}'""",
    ],
)
def test_a_codex_that_answers_otherwise_leaves_its_trust_unknown(adopted, programs, script):
    programs("codex", script)
    assert "trust unknown" in examined(adopted, "--no-gates")["codex"]["detail"]


def test_the_target_is_looked_for_on_the_teams_remote(adopted, tmp_path):
    adopted.write({CONFIG: 'version = 1\n[team]\nremote = "upstream"\n'})
    adopted.commit()
    adopted.git("clone", "--origin", "upstream", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.git("branch", "--move", "main", "feature")
    assert examined(clone, "--no-gates")["config"]["status"] == "ok"


@pytest.mark.parametrize("pattern", ["*.txt", "{a,b}.txt", "[a-c].tx?", "**/a.{md,txt}", "app/[id]/**"])
def test_a_source_pattern_that_matches_is_not_warned_of(adopted, pattern):
    adopted.write({CONFIG: f'version = 1\nsource = ["{pattern}"]\n', "app/[id]/page.tsx": ""})
    assert "source" not in examined(adopted, "--no-gates")


def test_a_hook_that_fired_is_shown_as_seen(adopted, programs):
    programs("claude")
    adopted.run("harness-hook", "claude", stdin=session_start(adopted))
    assert examined(adopted, "--no-gates")["claude"]["status"] == "ok"


def test_a_block_beyond_what_codex_reads_is_warned_of(adopted):
    adopted.write({"AGENTS.md": "Words\n" * 6000 + adopted.read("AGENTS.md")})
    assert "32 KiB" in examined(adopted, "--no-gates", "--strict", code=1)["context"]["detail"]


def test_companions_are_only_advice(adopted, programs, home):
    programs("engram")
    os.makedirs(home / ".claude/skills/gstack")
    assert "Engram, gstack" in examined(adopted, "--no-gates", "--strict")["companions"]["detail"]


def test_a_hooks_fault_is_shown_until_a_session_starts(adopted):
    adopted.run("harness-hook", "claude", stdin="not an event")
    assert "not JSON" in examined(adopted, "--no-gates", "--strict", code=1)["hooks"]["detail"]
    adopted.run("harness-hook", "claude", stdin=session_start(adopted))
    examined(adopted, "--no-gates", "--strict")


@pytest.mark.slow
def test_fix_completes_a_finish_that_was_killed(project):
    project.harness("init", "--commit")
    work = project.start(worktree=True)
    work.write({"src/app.py": "VALUE = 2\n"})
    # Git runs this hook just after it has moved the target.
    killer = (
        'while read -r _ _ ref; do [ "$1 $ref" = "committed refs/heads/main" ] && kill -9 "$FINISH"; done'
    )
    project.write({".git/hooks/reference-transaction": f"#!/bin/sh\n{killer}\nexit 0\n"})
    (project.path / ".git/hooks/reference-transaction").chmod(0o755)
    work.run("FINISH=$$ exec harness finish", code=-9)
    project.write({".git/hooks/reference-transaction": None})
    assert examined(project, code=1)["finish"]["fix"] == "harness doctor --fix"
    assert "finish" not in examined(work, "--fix")
    assert project.read("src/app.py") == "VALUE = 2\n"
    assert not work.path.exists()


@pytest.mark.slow
def test_a_worktree_whose_task_was_merged_elsewhere_has_a_remedy_that_works(project):
    project.write({CONFIG: 'version = 1\nland = "pr"\n'})
    project.harness("init", "--commit")
    work = project.start(worktree=True)
    work.write({"src/app.py": "VALUE = 2\n"})
    work.harness("finish")
    project.git("merge", "--squash", f"harness/{work.task}")
    project.commit()
    project.run(examined(project)["worktrees"]["fix"])
    assert "worktrees" not in examined(project)
