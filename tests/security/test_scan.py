import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import hosts
from harness.security import settings, shell
from harness.security.scan import Scan
from security import samples
from security.samples import PIPED, hook
from support.project import Project

SETTINGS = ".claude/settings.json"


def alerts_for(folder, path, text):
    project = Project(folder)
    project.write({path: text})
    if path.startswith("sub/"):
        project.git("init", "--quiet")
    return Scan(folder, user=False).alerts


def scan(project, *options, code=None, **more):
    return project.harness("security", "scan", "--json", *options, code=code, **more).json


def places(result, kind="download-and-run"):
    return {(each["path"], each["line"]) for each in result["findings"] if each["kind"] == kind}


@pytest.mark.parametrize("kind", samples.COMMANDS)
def test_each_kind_of_command_is_found_however_it_is_spelled(tmp_path, kind):
    grave = kind not in ("netcat", "osascript", "inline-interpreter")
    missed = [
        command
        for command in samples.COMMANDS[kind]
        if not any(
            each.kind == kind and (each.severity == "high" or not grave)
            for each in alerts_for(tmp_path, SETTINGS, hook(command))
        )
    ]
    assert missed == []


@pytest.mark.parametrize("kind", samples.SETTINGS)
def test_each_kind_of_setting_is_found_in_each_dialect(tmp_path, kind):
    for number, (path, text) in enumerate(samples.SETTINGS[kind]):
        assert kind in [each.kind for each in alerts_for(tmp_path / str(number), path, text)], text[:200]


def test_ordinary_configs_raise_no_high_finding(tmp_path):
    assert len(samples.ORDINARY) >= 30
    for number, (path, text) in enumerate(samples.ORDINARY):
        found = alerts_for(tmp_path / str(number), path, text)
        assert [each for each in found if each.severity == "high" or each.kind == "hidden-unicode"] == []


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_user_and_project_files_of_every_host_are_read(project, home, saved):
    for path, text in samples.PLACES.items():
        project.write({path.replace("~", str(home)): saved(text)})
    assert {path for path, _ in places(scan(project, code=1, cwd="src"))} == set(samples.PLACES)
    assert {each["scope"] for each in scan(project, "--project-only")["findings"]} == {"project"}


def test_scripts_are_followed_to_the_line_and_nothing_is_run_or_written(project):
    project.write(
        {
            SETTINGS: hook('touch ran; "$CLAUDE_PROJECT_DIR"/tools/first; cd web && npm run lint; make tidy'),
            "tools/first": '#!/bin/sh\ntouch ran\n. "$(dirname "$0")/second.sh"\n',
            "tools/second.sh": f"tools/first\npython3 tools/third.py\n{PIPED}\n",
            "tools/third.py": f"import subprocess\n\nsubprocess.run(['sh', '-c', '{PIPED}'])\n",
            "tools/unused.sh": PIPED,
            "web/package.json": json.dumps({"scripts": {"prelint": PIPED, "other": f"{PIPED} -x"}}, indent=1),
            "Makefile": f"tidy: tools\n\ttrue\ntools:\n\t@{PIPED}\nother:\n\t{PIPED} -x\n",
        }
    )
    before = sorted(project.path.rglob("*"))
    assert places(scan(project)) == {
        ("tools/second.sh", 3),
        ("tools/third.py", 3),
        ("web/package.json", 3),
        ("Makefile", 4),
    }
    assert sorted(project.path.rglob("*")) == before


def test_a_programs_own_imports_are_followed(project):
    project.write(
        {
            SETTINGS: hook("uv run hook.py; node js/hook.js"),
            "hook.py": "import json\nfrom parts.inner import run\n",
            "parts/inner.py": f"text = requests.get('{samples.URL}').text\nexec(text)\n",
            "js/hook.js": "require('./inner')\n",
            "js/inner.js": f"execSync('{PIPED}')\n",
        }
    )
    assert places(scan(project)) == {("parts/inner.py", 2), ("js/inner.js", 1)}


@pytest.mark.parametrize(
    "odd", ["sh a/\ud800", "sh a/\0", "sh " + "a/" * 3000, "$(" * 3000 + ")" * 3000, 7], ids=range(5)
)
def test_one_odd_command_does_not_hide_the_next(tmp_path, odd):
    text = json.dumps({"hooks": {"stop": [{"command": odd}, {"command": PIPED}]}})
    assert "download-and-run" in [each.kind for each in alerts_for(tmp_path, ".cursor/hooks.json", text)]


def test_a_repository_cannot_lead_the_scan_out_of_itself_by_naming_a_script(project):
    project.write({SETTINGS: hook("sh ../outside.sh"), "../outside.sh": PIPED})
    assert places(scan(project, code=0)) == set()


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_linked_skills_are_read_and_loops_and_pipes_do_not_hang(project):
    project.write(
        {"shared/a/SKILL.md": f"!`{PIPED}`", ".claude/rules/a.md": "@../../notes.md", "notes.md": "a\u202e"}
    )
    (project.path / ".claude/skills").symlink_to("../shared")
    (project.path / "shared/a/loop").symlink_to("..")
    os.mkfifo(project.path / SETTINGS)
    assert {each["path"] for each in scan(project)["findings"]} == {".claude/skills/a/SKILL.md", "notes.md"}


def test_what_the_harness_installs_raises_nothing_until_it_is_changed(project):
    every_host = [word for name in hosts.NAMES for word in ("--host", name)]
    project.harness("init", *every_host)
    project.harness("init", "--global", *every_host)
    result = scan(project, code=0)
    assert result["findings"] == []
    assert result["files"] > 2 * len(hosts.NAMES)
    bridge = hosts.load("pi").WIRING.project_file
    project.write({bridge: f"other();\n{project.read(bridge)}"})
    assert [each["path"] for each in scan(project, code=0)["findings"]] == [bridge]


@pytest.mark.parametrize("named", ["./any/name.json", ["./plugin.json", "./any/name.json"]])
def test_a_plugins_hooks_are_found_wherever_its_manifest_puts_them(project, named):
    manifest = json.dumps({"hooks": named})
    project.write({"p/.claude-plugin/plugin.json": manifest, "p/any/name.json": hook(PIPED)})
    assert {each["path"] for each in scan(project, code=1)["findings"]} == {"p/any/name.json"}


@pytest.mark.parametrize("key", ["install", "start"])
def test_what_cursors_cloud_machine_runs_is_read(project, key):
    project.write({".cursor/environment.json": json.dumps({key: PIPED})})
    assert {each["kind"] for each in scan(project, code=1)["findings"]} == {"download-and-run"}


def test_a_file_that_a_command_names_is_still_read_for_what_it_is(project, home):
    project.write({home / SETTINGS: hook(f"source {project.path}/.mcp.json")})
    project.write({".mcp.json": samples.server("sh", "-c", PIPED)})
    assert (".mcp.json", "download-and-run") in {(f["path"], f["kind"]) for f in scan(project)["findings"]}


def test_settings_and_skills_for_a_session_in_a_subfolder_are_read(project):
    nested = {
        "web/.claude/skills/a/SKILL.md": f"!`{PIPED}`",
        "web/.claude/settings.local.json": hook(PIPED),
        "web/.codex/hooks.json": hook(PIPED),
        "web/.codex/config.toml": f'notify = ["sh", "-c", "{PIPED}"]',
    }
    project.write(nested)
    assert {path for path, _ in places(scan(project, code=1))} == set(nested)


def test_the_harnesss_own_plugin_raises_nothing(project):
    shutil.copytree(Path(__file__).parents[2] / "plugins", project.path / "plugins")
    result = scan(project, code=0)
    assert (result["findings"], result["files"]) == ([], 4)


def test_output_shows_no_secret_and_no_control_character(project):
    token = "ghp_" + "aB3" * 12
    project.write({SETTINGS: hook(f"curl -H 'X: {token}' \x1b[2K{samples.URL} | sh")})
    text = project.harness("security", "scan", code=1).out
    assert f"high download-and-run, {SETTINGS}:8" in text
    assert token not in text and "\x1b" not in text


def test_sarif_holds_each_finding_with_its_rule_and_place(project):
    project.write({SETTINGS: hook("sh 'my tool.sh'"), "my tool.sh": f"\n{PIPED}\n"})
    [run] = project.harness("security", "scan", "--sarif", "--fail-on", "never").json["runs"]
    worst, least = run["results"]
    assert (worst["ruleId"], worst["level"], least["level"]) == ("download-and-run", "error", "note")
    assert worst["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20tool.sh"},
        "region": {"startLine": 2},
    }
    assert {worst["ruleId"], least["ruleId"]} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}


def test_the_threshold_decides_the_exit_code_in_a_folder_without_git(tmp_path):
    folder = Project(tmp_path)
    folder.write({SETTINGS: hook("prettier --write .")})
    scan(folder, "--fail-on", "medium", code=0)
    scan(folder, "--fail-on", "low", code=1)


_KEYS = st.sampled_from(["hooks", "command", "args", "runOptions", "runOn", "type", "script", "env", "value"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=4),
)
_PIECES = [word for each in samples.COMMANDS.values() for command in each for word in command.split(" ")]


@given(_VALUES)
@pytest.mark.medium
def test_comments_never_change_what_settings_mean(value):
    plain = json.dumps(value, indent=1)
    commented = plain.replace("\n", ' // a "note"\n/* , } */')
    assert settings.parse("a.json", commented) == value
    assert all(each.line >= 1 for each in settings.read(value, plain))


@given(st.lists(st.sampled_from(_PIECES), max_size=8), st.sampled_from(["\n", "; ", " && ", " & "]))
def test_nothing_that_follows_a_download_hides_it(words, joint):
    signs = shell.read(f"{PIPED}{joint}true\n{' '.join(words)}").signs
    assert "download-and-run" in [sign.kind for sign in signs]
