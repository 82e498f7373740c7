import json

import pytest

from harness import hosts
from harness.setup import layout
from harness.setup.additions.hook_entries import without_hooks
from harness.setup.additions.marked import Block, OwnedFile
from harness.setup.changes import Site
from support.project import Project

SETTINGS = ".claude/settings.json"
BRIDGE = ".pi/extensions/harness.js"
OTHER = {"type": "command", "command": "other-tool"}
EVERY_HOST = [word for name in hosts.NAMES for word in ("--host", name)]


@pytest.fixture
def adopted(make_project):
    project = make_project({"AGENTS.md": "Mine\n", SETTINGS: '{\n  "model": "opus"\n}\n'})
    project.harness("init", "--host", "claude", "--host", "pi", "--commit")
    return project


def test_update_refreshes_an_older_install_and_retires_its_files(adopted):
    retired = ".claude/skills/harness-old/SKILL.md"
    adopted.write(
        {
            "AGENTS.md": Block("Old words").added("Mine\n") + "Later\n",
            BRIDGE: OwnedFile(BRIDGE, "old();").added(""),
            retired: OwnedFile(retired, "Old skill").added(""),
            ".claude/skills/mine/SKILL.md": "Mine\n",
        }
    )
    adopted.commit()
    assert "-Old words" in adopted.harness("update", "--dry-run").out
    assert adopted.git("status", "--porcelain") == ""
    report = adopted.harness("update", "--json").json
    changed = {row["path"]: row["action"] for row in report["files"] if row["action"] != "unchanged"}
    assert changed == {"AGENTS.md": "updated", BRIDGE: "updated", retired: "removed"}
    assert adopted.read("AGENTS.md").endswith("<!-- harness:end -->\nLater\n")
    adopted.run(report["next"])
    assert adopted.git("status", "--porcelain") == ""


def test_update_and_uninstall_keep_edits_inside_what_the_harness_owns_until_forced(adopted):
    edited = {name: adopted.read(name).replace("\n\n", "\n\nMy line\n") for name in ("AGENTS.md", BRIDGE)}
    adopted.write(edited)
    assert adopted.harness("update").out.count("it holds your edits") == 2
    adopted.harness("uninstall")
    assert {name: adopted.read(name) for name in edited} == edited
    backups = adopted.harness("uninstall", "--force", "--json").json["backups"]
    assert not (adopted.path / ".pi").exists()
    assert Project(backups).read(BRIDGE) == edited[BRIDGE]


def test_a_formatter_or_a_change_of_line_ends_is_not_an_edit(adopted):
    adopted.write(
        {
            "AGENTS.md": adopted.read("AGENTS.md")
            .replace(". ", ".\n  ")
            .replace("\n- ", "\n* ")
            .replace("\n", "\r\n")
        }
    )
    assert "Nothing to change" in adopted.harness("update").out


def test_update_replaces_an_old_entry_in_place_and_keeps_what_the_user_added(adopted):
    settings = json.loads(adopted.read(SETTINGS))
    events = settings["hooks"]
    current = events["PreToolUse"][0]
    events["PreToolUse"] = [{**current, "matcher": "Old"}, {"hooks": [OTHER]}]
    events["Retired"] = [current]
    events["SessionStart"] *= 2
    events["Stop"][0]["hooks"][0] |= {"timeout": 5, "command": "uv run harness-hook claude || exit 1"}
    adopted.write({SETTINGS: json.dumps(settings)})
    adopted.harness("update")
    updated = json.loads(adopted.read(SETTINGS))["hooks"]
    assert updated["PreToolUse"] == [current, {"hooks": [OTHER]}]
    assert updated["Stop"] == events["Stop"]
    assert len(updated["SessionStart"]) == 1
    assert "Retired" not in updated


@pytest.mark.parametrize(
    ("host", "commands"),
    [
        ("codex", {"command": "uv run {} || exit 1", "commandWindows": "uv run {}"}),
        ("gemini", {"command": "uv run {}; exit 0"}),
        ("cursor", {"command": "uv run {}; exit 0"}),
    ],
)
@pytest.mark.parametrize("level", ["", " user"])
def test_update_rewrites_the_first_releases_commands_where_they_stand(tmp_path, host, commands, level):
    call = f"harness-hook {host}{level}"
    site = Site(tmp_path, tmp_path, user=bool(level))
    entries = layout.wanted(site, [host])[layout.hook_file(site, host)]

    def settings(spelled):
        found = json.loads(entries.added(""))
        for groups in found["hooks"].values():
            for handler in (each for group in groups for each in group.get("hooks", [group])):
                handler.pop("commandWindows", None)
                handler |= {key: text.format(call) for key, text in spelled.items()} | {"timeout": 7}
            groups[0].get("hooks", groups).append(OTHER)
        return found

    updated = entries.added(json.dumps(settings({"command": "uv run {} || exit 1"}), indent=2))
    assert json.loads(updated) == settings(commands)
    assert entries.added(updated) == updated


def test_entries_in_another_layout_are_current_and_come_out_whole(make_project):
    project = make_project({})
    project.harness("init")
    project.write({SETTINGS: json.dumps(json.loads(project.read(SETTINGS)), indent=2) + "\n"})
    assert "Nothing to change" in project.harness("update").out
    project.harness("uninstall")
    assert project.git("status", "--porcelain") == ""


def test_uninstall_keeps_a_config_that_it_could_not_back_up(adopted):
    mine = "version = 1\n".encode("utf-16")
    adopted.write({".harness/config.toml": mine})
    assert "config.toml: not UTF-8" in adopted.harness("uninstall", code=1).out
    assert (adopted.path / ".harness/config.toml").read_bytes() == mine


def test_uninstall_does_not_follow_a_link_to_another_config(make_project, home):
    project = make_project({})
    Project(home).write({".harness/config.toml": "theirs = 1\n"})
    (project.path / ".harness").symlink_to(home / ".harness")
    project.harness("uninstall", code=1)
    assert (home / ".harness/config.toml").exists()


def test_opencodes_global_plugin_goes_where_xdg_config_home_says(home, tmp_path):
    Project(home).harness("init", "--global", "--host", "opencode", env={"XDG_CONFIG_HOME": str(tmp_path)})
    assert (tmp_path / "opencode/plugins/harness.js").is_file()


def test_uninstall_leaves_files_and_git_config_as_they_began(make_project):
    project = make_project({"CLAUDE.md": "Mine", SETTINGS: '{"hooks":{"Stop":[ ]}}'})
    (project.path / ".codex").mkdir()
    began = sorted(project.path.iterdir()), project.read(".git/config")
    project.harness("init", *EVERY_HOST, "--ci", "--format-on-edit", "advise")
    project.harness("no-such-command", code=2)  # leaves a log
    assert "+++ /dev/null" in project.harness("uninstall", "--dry-run").out
    project.harness("uninstall")
    assert project.git("status", "--porcelain", "--ignored") == ""
    assert (sorted(project.path.iterdir()), project.read(".git/config")) == began
    assert not (project.path / ".git/harness/format-on-edit").exists()
    assert "Nothing to change" in project.harness("uninstall").out


def test_uninstall_in_a_fresh_clone_restores_the_files(adopted, tmp_path):
    adopted.git("clone", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.harness("uninstall")
    assert clone.git("diff", "HEAD~") == ""


def test_uninstall_keeps_later_edits_and_the_users_records(adopted):
    settings = json.loads(adopted.read(SETTINGS))
    settings["hooks"]["Stop"][0]["hooks"].append(OTHER)
    adopted.write(
        {
            SETTINGS: json.dumps(settings),
            "AGENTS.md": f"Before\n{adopted.read('AGENTS.md')}After\n",
            ".harness/memory/a.md": "A lesson\n",
        }
    )
    adopted.harness("uninstall")
    assert json.loads(adopted.read(SETTINGS)) == {"model": "opus", "hooks": {"Stop": [{"hooks": [OTHER]}]}}
    assert adopted.read("AGENTS.md") == "Before\nMine\nAfter\n"
    assert adopted.read(".harness/memory/a.md") == "A lesson\n"


def test_uninstall_of_one_host_leaves_the_rest(adopted):
    adopted.harness("uninstall", "--host", "claude")
    assert adopted.read(SETTINGS) == '{\n  "model": "opus"\n}\n'
    assert not (adopted.path / "CLAUDE.md").exists()
    assert "Nothing to change" in adopted.harness("update").out


def test_a_file_of_the_users_in_our_place_is_never_touched(make_project):
    project = make_project({".github/workflows/harness.yml": "name: mine\n"})
    report = project.harness("init", "--ci").out
    assert "kept     .github/workflows/harness.yml: it is a file of yours" in report
    assert "--force" not in report
    project.harness("uninstall", "--force")
    assert project.git("status", "--porcelain") == ""


def test_a_global_install_honours_moved_folders_and_is_undone(home, tmp_path):
    user = Project(home)
    user.write({SETTINGS: '{"model": "opus"} // mine', ".pi/agent/auth.json": "{}"})
    began = sorted(home.rglob("*"))
    moved = {"CODEX_HOME": str(tmp_path / "codex"), "XDG_CONFIG_HOME": str(tmp_path / "config")}
    assert user.harness("init", "--global", "--json", env=moved).json["hosts"] == ["claude", "codex", "pi"]
    assert "harness-hook claude user || exit 1" in user.read(SETTINGS)
    assert "harness-hook codex user" in (tmp_path / "codex/hooks.json").read_text()
    assert 'const LEVEL = "user";' in user.read(".pi/agent/extensions/harness.js")
    assert "Nothing to change" in user.harness("update", "--global", env=moved).out
    user.harness("uninstall", "--global", env=moved)
    assert user.read(SETTINGS) == '{"model": "opus"} // mine'
    assert sorted(home.rglob("*")) == began


def test_another_tools_hooks_can_be_taken_out_alone():
    text = '{"hooks": {"Stop": [{"hooks": [{"command": "old"}, {"command": "a"}]}]}}'
    assert without_hooks(text, "old".__eq__) == '{"hooks": {"Stop": [{"hooks": [ {"command": "a"}]}]}}'


def test_uninstall_passes_over_files_that_init_could_not_use(make_project):
    project = make_project({"CLAUDE.md": "Notes".encode("utf-16"), ".codex": ""})
    project.harness("init", code=1)
    assert "skipped" not in project.harness("uninstall").out
    assert project.git("status", "--porcelain") == ""
