"""The real programs, against a scripted model: these prove the wiring, not that a model follows a skill."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness.interview import skills
from interview.samples import ARCHITECT_CLEAR, BLUEPRINT, CLEAR, SPEC, score_flags
from support.model import later, say, shell, tool, write

ROOT = Path(__file__).parents[2]
CALL = {"claude": "/", "codex": "$"}
INSTALL = {"claude": ("plugin", "install"), "codex": ("plugin", "add")}


def interview(*words):
    return shell(shlex.join(["harness", "interview", *words]))


def draft(document):
    return shell(f"harness interview draft <<'EOF'\n{document}EOF")


def listing(ran):
    """What Claude Code says that it has loaded."""
    return next(each for each in map(json.loads, ran.out.splitlines()) if each.get("subtype") == "init")


@pytest.fixture
def marketplace(tmp_path):
    """The files of this repository that a host installs from."""
    for folder in ("plugins/harness", ".claude-plugin", ".agents/plugins"):
        shutil.copytree(ROOT / folder, tmp_path / "market" / folder)
    return tmp_path / "market"


def install(rig, project, host, marketplace):
    rig.run(project, host, "plugin", "marketplace", "add", str(marketplace))
    rig.run(project, host, *INSTALL[host], "harness@harness")
    rig.trust(project)
    if host == "codex":  # it lists a plugin's hook with two hashes, and trusts it by the first
        config = ".codex/config.toml"
        rig.home.write({config: re.sub(r"/sha256:\w+", "", rig.home.read(config))})


@pytest.mark.parametrize(
    ("host", "idea", "question", "reply"),
    [
        ("claude", "출시 점검표 도우미", "누가 쓰나요?", "관리자, 'tag' 전에 $(쓴다)"),
        ("codex", "Una lista de publicación", "¿Quién la usa?", "Quien publica, cada año"),
    ],
    ids=["claude in korean", "codex in spanish"],
)
@pytest.mark.slow
def test_the_feature_lane_runs_from_the_slash_command_to_a_finished_task(
    project, make_rig, host, idea, question, reply
):
    rig = make_rig(host)
    project.harness("init", "--host", host, "--commit")
    rig.trust(project)
    opening = [interview("start", idea), interview("ask", question), say(question)]
    rig.chat(project, host, f"{CALL[host]}harness-interview {idea}", *opening)
    assert "Each reply names the dimension" in rig.model.calls[0].text and idea in rig.model.calls[0].text
    assert f"Ask the person, and wait: {question}" in rig.model.heard

    document = SPEC.replace("Release checklist", idea)
    steps = [interview("answer", reply, *score_flags(CLEAR)), draft(document), shell("harness lint --run")]
    rig.chat(project, host, reply, *steps, shell("harness approve"), say("Please approve"))
    for words in ("ready. Ambiguity 0.2 ", "Nothing to mend", "Only a person can do this"):
        assert words in rig.model.heard

    rig.chat(project, host, "harness approve --start", say("Thank you"))
    work = [write(project.path / "src/app.py", "ITEMS = []\n"), shell("harness check")]
    rig.chat(project, host, f"{CALL[host]}harness", *work, shell("harness finish"), say("Done"))
    if host == "codex":  # its sandbox keeps git read-only, so the person runs the command that is named
        assert "This must run outside it" in rig.model.heard
        project.harness("finish")
    assert idea in project.git("log", "-1", "--format=%s", "main")
    assert project.git("show", "main:src/app.py") == "ITEMS = []"
    assert reply in project.git("grep", "-h", "answer", "main", "--", ".harness/interviews")


@pytest.mark.slow
def test_the_architect_lane_runs_from_the_slash_command_to_agents_that_the_hosts_list(project, make_rig):
    rig = make_rig("claude", "codex")
    project.harness("init", "--skills", "all", "--commit")
    rig.trust(project)
    steps = [
        interview("start", "--architect", "A release team"),
        interview("answer", "Parsing", "--question", "What recurs?", *score_flags(ARCHITECT_CLEAR)),
        draft(BLUEPRINT),
        shell("harness scaffold"),
    ]
    rig.chat(project, "claude", "/harness-architect A release team", *steps, say("Done"))
    assert "It prints a profile" in rig.model.calls[0].text
    assert "release is the active harness" in rig.model.heard

    loaded = listing(rig.chat(project, "claude", "/release-golden", say("Hello")))
    assert {"release-builder", "release-checker", "harness-reviewer"} <= set(loaded["agents"])
    assert {"release", "release-golden", *skills.names()} <= set(loaded["skills"])
    assert "1. Run the report" in rig.model.heard
    rig.chat(project, "codex", "Hello", say("Hello"))
    assert "release-golden" in rig.model.heard and "Builds parser changes" in rig.model.heard


@pytest.mark.slow
@pytest.mark.parametrize("host", ["gemini", "opencode", "opencode2", "pi"])
def test_the_other_hosts_load_the_skills_and_a_scaffold(designed, make_rig, host):
    rig = make_rig(host)
    designed.harness("init", "--host", host.removesuffix("2"), "--commit")
    designed.harness("scaffold")
    rig.trust(designed)
    rig.chat(designed, host, "Hello", say("Hello"))
    assert "Refresh the golden file" in rig.model.heard and "Turn a vague idea" in rig.model.heard
    assert "Compares reports" in rig.model.heard or not host.startswith("opencode")


@pytest.mark.slow
def test_the_interview_skill_needs_no_permission_for_its_rounds(project, make_rig):
    rig = make_rig("claude")
    project.harness("init", "--host", "claude", "--commit")
    answer = interview("answer", "Us", "--question", "Who?", *score_flags(CLEAR))
    rig.model.play(interview("start", "A list"), answer, draft(SPEC), say("Done"))
    rig.run(project, "claude", "-p", "--permission-mode", "dontAsk", stdin="/harness-interview A list")
    assert project.harness("status", "--json").json["title"] == "Release checklist"


def test_the_plugin_and_the_marketplace_validate_strictly(project, make_rig, marketplace):
    rig = make_rig("claude")
    for folder in (marketplace, marketplace / "plugins/harness"):
        rig.run(project, "claude", "plugin", "validate", "--strict", str(folder))
    (marketplace / "plugins/harness/.claude-plugin/plugin.json").write_text('{"name": "harness"}')
    rig.run(project, "claude", "plugin", "validate", "--strict", str(folder), code=1)


@pytest.mark.parametrize("host", ["claude", "codex"])
@pytest.mark.slow
def test_the_plugin_beside_init_briefs_once(project, make_rig, marketplace, host):
    rig = make_rig(host)
    project.harness("init", "--host", host, "--commit")
    install(rig, project, host, marketplace)
    project.start(scope=["counted/**"])
    rig.chat(project, host, "Hello", say("Hello"))
    assert rig.model.heard.count("counted/**") == 1
    signed = project.read(".git/harness/events-answered")
    assert "plugin;" in signed and "project;" in signed


@pytest.mark.parametrize(
    ("host", "call"), [("claude", "/harness-setup"), ("codex", "$harness:harness-setup")]
)
def test_without_the_program_the_plugin_says_how_to_install_it(project, make_rig, marketplace, host, call):
    rig = make_rig(host)
    install(rig, project, host, marketplace)
    folders = rig.env["PATH"].split(os.pathsep)
    path = os.pathsep.join(each for each in folders if not shutil.which("harness-hook", path=each))
    ran = rig.chat(
        project, host, call, write(project.path / "src/b.py", "B = 1\n"), say("Hi"), env={"PATH": path}
    )
    assert "needs the harness program" in rig.model.heard and "never install it by name" in rig.model.heard
    assert project.read("src/b.py") == "B = 1\n"
    assert host != "claude" or "uv tool install" in ran.out


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_holding_the_plugins_files_switches_no_hook_on(project, make_rig, marketplace, host):
    rig = make_rig(host)
    shutil.copytree(marketplace, project.path, dirs_exist_ok=True)
    rig.trust(project)
    rig.chat(project, host, "Hello", say("Hello"))
    assert "harness-interview" not in rig.model.heard
    assert not (project.path / ".git/harness/events-answered").exists()


@pytest.mark.slow
def test_the_plugins_reviewer_gives_a_verdict_that_counts(project, make_rig, marketplace):
    rig = make_rig("claude")
    work = project.start(
        check=["git --version"], flags=["--level", "standard", "--kind", "docs"], scope=["README.md"]
    )
    work.write({"README.md": "More\n"})

    def verdict(call):
        ticket = call.text.rpartition('"ticket": "')[2].partition('"')[0]
        return say(json.dumps({"verdict": "approve", "summary": "Fine", "findings": [], "ticket": ticket}))

    reviewing = "You did not write this change"
    task = {"subagent_type": "harness:harness-reviewer", "prompt": "Review the task", "description": "Review"}
    steps = [
        tool("Agent", task | {"run_in_background": False}, unless=reviewing),
        shell("harness review --prompt", when=reviewing),
        later(verdict, when=reviewing),
    ]
    flags = ["--plugin-dir", str(marketplace / "plugins/harness")]
    rig.chat(work, "claude", "/harness-review", *steps, flags=flags)
    assert work.harness("status", "--json").json["next"] == "harness finish"
    assert [each["by"] for each in work.events("runs") if each["event"] == "review_recorded"] == [
        "claude subagent"
    ]
