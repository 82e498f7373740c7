"""The real programs, against a scripted model."""

import re

import pytest

from harness import hosts
from support.model import say


@pytest.mark.slow
def test_doctor_follows_codexs_two_trust_steps(project, make_rig):
    rig = make_rig("codex")
    project.harness("init", "--commit")

    def detail():
        checks = rig.harness(project, "doctor", "--no-gates", "--json").json["checks"]
        return next(check["detail"] for check in checks if check["name"] == "codex")

    assert "does not trust this folder" in detail()
    rig.trust(project)
    assert "; trusted;" in detail()
    project.write(
        {".codex/hooks.json": project.read(".codex/hooks.json").replace('"type"', '"timeout": 9, "type"', 1)}
    )
    assert "1 of the hooks" in detail()


@pytest.mark.parametrize(
    "host",
    [
        "claude",
        "codex",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("gemini", "opencode", "pi")),
    ],
)
@pytest.mark.slow
def test_user_and_project_hooks_together_brief_once(project, make_rig, host):
    rig = make_rig(host)
    project.harness("init", "--host", host, "--commit")
    rig.harness(project, "init", "--global", "--host", host)
    project.start()
    project.harness("note", "A note to count")
    rig.trust(project)
    rig.chat(project, host, "Hello", say("Hello"))
    assert max(call.text.count("A note to count") for call in rig.model.calls) == 1
    signed = project.read(".git/harness/events-answered")
    assert "user;" in signed and "project;" in signed


@pytest.mark.slow
@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode", "pi"])
def test_hosts_read_a_skills_header_in_the_form_that_biome_wants(project, make_rig, host):
    rig = make_rig(host)
    project.write({"biome.json": "{}"})
    project.harness("init", "--host", host, "--commit")
    skill = project.read(f"{hosts.load(host).WIRING.skills}/harness-plan/SKILL.md")
    assert skill.startswith("---\n\n")
    rig.trust(project)
    rig.chat(project, host, "Hello", say("Hello"))
    # Codex tells the scripted model only the names of skills, whatever their headers look like.
    listed = "- harness-plan: " if host == "codex" else re.search("description: (.*)", skill)[1]
    assert any(listed in call.text for call in rig.model.calls)


@pytest.mark.slow
def test_opencode_loads_the_users_plugin_from_under_xdg_config_home(project, make_rig, home):
    rig = make_rig("opencode")
    rig.env["XDG_CONFIG_HOME"] = str((home / ".config").rename(home / "moved"))
    rig.harness(project, "init", "--global", "--host", "opencode")
    rig.chat(project, "opencode", "Hello", say("Hello"))
    assert (project.path / ".git/harness/seen/opencode").exists()


@pytest.mark.medium
def test_the_users_hooks_cover_claude_started_in_a_subfolder(project, make_rig):
    rig = make_rig("claude")
    project.harness("init", "--commit")
    rig.harness(project, "init", "--global")
    project.start("A title to find")
    rig.chat(project, "claude", "Hello", say("Hello"), cwd="src")
    assert any("A title to find" in call.text for call in rig.model.calls)


@pytest.mark.parametrize(
    ("host", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_a_comment_that_makes_a_host_skip_the_hooks_is_kept_and_warned_of(project, make_rig, host, file):
    rig = make_rig(host)
    project.write({file: "{\n// mine\n}\n"})
    assert f"{file} is not plain JSON" in project.harness("init", "--commit").out
    rig.trust(project)
    rig.chat(project, host, "Hello", say("Hello"))
    assert not (project.path / ".git/harness/seen" / host).exists()
    assert f"{file} is not plain JSON" in rig.harness(project, "doctor").out
