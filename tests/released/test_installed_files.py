"""The hooks and files that release 0.1.0 installed keep working, and can be updated and removed."""

import json
import re

import pytest

from released import state
from support.project import Project

# How each host names the event before an edit, and its tool.
EDITS = {
    "claude": ("PreToolUse", "Write"),
    "gemini": ("BeforeTool", "write_file"),
    "cursor": ("preToolUse", "Write"),
}


def old_hook(shop, host, event):
    [command] = set(re.findall(r'"(harness-hook .*?)"', shop.read(state.HOOK_FILES[host])))
    return shop.run(command, stdin=json.dumps(event)).out


def files_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


def test_the_old_hook_commands_brief_and_guard(shop):
    assert shop.tasks["Here"] in old_hook(shop, "codex", state.session_start(shop))
    for host, (event, tool) in EDITS.items():
        edit = state.edit(shop, "README.md") | {"hook_event_name": event, "tool_name": tool}
        assert "deny" in old_hook(shop, host, edit), host
    assert "deny" not in old_hook(shop, "claude", state.edit(shop, "shop/sign.txt"))


@pytest.mark.parametrize("host", ["opencode", "pi"])
@pytest.mark.slow
def test_the_call_of_an_old_script_is_answered(shop, host):
    edit = state.edit(shop, "README.md") | {"tool_name": "write"}
    edit["tool_input"] = dict.fromkeys(("path", "filePath"), "README.md")
    assert "scope" in shop.run("harness-hook", host, "project", stdin=json.dumps(edit)).json["refusal"]


@pytest.mark.medium
def test_update_renews_every_file_and_keeps_the_users(shop):
    before = files_in(shop.path / ".claude")
    shop.harness("update")
    checks = shop.harness("doctor", "--no-gates", "--json").json["checks"]
    assert {each["status"] for each in checks if each["name"] in ("config", "files")} == {"ok"}
    assert files_in(shop.path / ".claude") == before | {"agents/harness-tester.md"}
    assert shop.read("AGENTS.md").startswith(state.OWN_FILES["AGENTS.md"])
    stop = json.loads(shop.read(".claude/settings.json"))["hooks"]["Stop"]
    assert [entry["hooks"][0]["command"].split()[0] for entry in stop] == ["date", "harness-hook"]


@pytest.mark.slow
def test_update_takes_no_old_file_for_one_that_the_user_edited(shop):
    for flags in ([], ["--global"]):
        shop.harness("update", *flags)
        forced = shop.harness("update", *flags, "--force", "--dry-run", "--json").json
        assert {each["action"] for each in forced["files"]} <= {"unchanged"}


@pytest.mark.slow
def test_doctor_passes_before_an_update_and_names_the_old_files(shop):
    checks = shop.harness("doctor", "--json").json["checks"]
    assert [each["status"] for each in checks if each["name"] == "files"] == ["warn"]


@pytest.mark.parametrize("updated", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.medium
def test_uninstall_leaves_only_the_users_files(shop, updated):
    if updated:
        shop.harness("update")
    steps = shop.harness("scaffold", "--remove", "--json").json["files"]
    assert {each["action"] for each in steps} == {"remove"}
    shop.harness("uninstall")
    assert {name: shop.read(name) for name in state.OWN_FILES} == state.OWN_FILES
    left = {name for name in files_in(shop.path) if not name.startswith((".git/", ".harness/"))}
    assert {name for name in left if name.startswith(".")} == {".claude/settings.json", ".gitignore"}


@pytest.mark.slow
def test_uninstall_empties_the_hosts_folders_in_the_home(root):
    Project(root).harness("uninstall", "--global")
    left = files_in(root / "home")
    assert {name for name in left if not name.startswith((".config/harness/", ".local/"))} == {".gitconfig"}
