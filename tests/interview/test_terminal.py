"""The interview in a plain terminal. The agent is a script that plays prepared replies."""

import json
import os
import subprocess
import sys

import pytest

from interview.samples import ARCHITECT_CLEAR, BLUEPRINT, CLEAR, SPEC
from support.model import ALWAYS, say
from support.project import BIN

PLAYER = """\
import json, os, pathlib, sys
folder = pathlib.Path(sys.argv[1])
number = len(list(folder.glob("prompt-*")))
role = os.environ["HARNESS_ROLE"].encode()
(folder / f"prompt-{number}").write_bytes(role + b"\\n" + sys.stdin.buffer.read())
reply = json.loads((folder / "replies").read_bytes())[number]
sys.exit(1) if reply is None else print(json.dumps(reply))
"""


def turn(scores, question="About {}?"):
    rows = (
        {"name": name, "score": float(s), "question": question.format(name)} for name, s in scores.items()
    )
    return {"dimensions": list(rows)}


VAGUE = turn(CLEAR | {"criteria": "0.1"})


@pytest.fixture
def script(project, tmp_path):
    """Sets the agent's replies, and gives a function that reads the prompts that it got."""

    def play(*replies):
        (tmp_path / "replies").write_text(json.dumps(replies))
        return lambda: [file.read_text("utf-8") for file in sorted(tmp_path.glob("prompt-*"))]

    command = json.dumps([sys.executable, "-S", "-c", PLAYER, str(tmp_path)])
    config = ".harness/config.toml"
    project.write({config: f"{project.read(config)}[agents.mine]\ncommand = {command}\n"})
    project.commit()
    return play


def talk(project, *arguments, typed="", **options):
    return project.harness("interview", *arguments, "--agent", "mine", stdin=typed, **options)


@pytest.mark.parametrize(
    ("idea", "question", "reply", "title"),
    [
        ("출시 점검표 도우미", "무엇으로 확인하나요?", "변경 기록의 모든 항목", "출시 점검표"),
        (
            "Una lista de publicación",
            "¿Qué lo demuestra?",
            "Año y versión; ¡nada más!",
            "Lista de publicación",
        ),
    ],
    ids=["korean", "spanish"],
)
@pytest.mark.slow
def test_an_interview_in_another_language_ends_in_a_finished_task(
    project, script, idea, question, reply, title
):
    document = SPEC.replace("Release checklist", title).replace("The items are listed.", reply)
    prompts = script(turn(CLEAR | {"criteria": "0.1"}, question), turn(CLEAR), {"document": document})
    ran = talk(project, idea, typed=f"\n{reply}\n", env={"LC_ALL": "C"})
    assert f"Round 1: {question}" in ran.err
    assert prompts()[1].startswith("interviewer\n") and f"Its answer: {reply}" in prompts()[1]
    assert reply in project.harness("approve").out
    assert title in project.read(project.harness("seed", "--json").json["seed"])
    project.harness("start")
    project.write({"src/app.py": "ITEMS = []\n"})
    project.harness("finish")
    assert title in project.git("log", "-1", "--format=%s", "main")
    assert question in project.git("grep", "-h", "question", "main", "--", ".harness/interviews")


def test_the_harness_and_not_the_agent_picks_the_question_and_a_pause_costs_no_call(project, script):
    prompts = script(VAGUE, {"document": SPEC})
    assert "About criteria?" in talk(project, "A checklist", typed="/quit\n", code=3).err
    assert "Ended early" in talk(project, typed="/done\n").out
    assert len(prompts()) == 2


def test_an_answer_outlives_an_agent_that_fails(project, script):
    prompts = script(VAGUE, None, turn(CLEAR), {"document": SPEC})
    failed = talk(project, "A checklist", "--json", typed="A long answer\n", code=1)
    project.run(failed.findings["agent"]["fix"])
    assert "A1: A long answer" in prompts()[-1]


def test_a_refused_reply_goes_back_to_the_agent_a_bounded_number_of_times(project, script):
    prompts = script(turn(CLEAR | {"goal": "8"}), "Prose", turn({"context": "0.5"}), VAGUE)
    assert "no usable reply in 3 tries" in talk(project, "A checklist", code=1).err
    assert len(prompts()) == 3
    assert "from 0 to 1" in prompts()[1] and "did not end with the JSON" in prompts()[2]


def test_an_agent_cannot_call_it_ready_before_anyone_has_answered(project, script):
    script(turn(CLEAR))
    assert "Round 1: About goal?" in talk(project, "A checklist", code=3).err


def test_no_agent_starts_from_an_agents_shell_or_beside_private_paths(project, script):
    prompts = script()
    assert "Next: harness interview answer" in talk(project, "A checklist", env={"CLAUDECODE": "1"}).out
    project.write({".harness/config.toml": 'private = ["src"]\n' + project.read(".harness/config.toml")})
    assert "private paths" in talk(project, code=3).err
    assert prompts() == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_at_a_terminal_the_architect_lane_needs_no_flag_for_the_agent(project, script):
    script(turn(ARCHITECT_CLEAR), turn(ARCHITECT_CLEAR), {"document": BLUEPRINT})
    config = ".harness/config.toml"
    project.write({config: project.read(config) + '[routing]\nstrong = { agent = "mine" }\n'})
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"Parsing and reports\n")
    command = [BIN / "harness", "interview", "--architect"]
    done = subprocess.run(
        command, cwd=project.path, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, timeout=120
    )
    os.close(keyboard)
    os.close(terminal)
    assert b"Next: harness scaffold release" in done.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_pasted_lines_are_one_answer(project, script):
    prompts = script(VAGUE, turn(CLEAR), {"document": SPEC})
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"Two things:\n\n- tags\n- notes\n\n")
    command = [BIN / "harness", "interview", "A checklist", "--agent", "mine"]
    subprocess.run(command, cwd=project.path, stdin=terminal, capture_output=True, timeout=120, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert "Its answer: Two things:\n\n- tags\n- notes\n" in prompts()[1]


def test_a_command_or_a_refused_answer_costs_no_call_and_a_pause_keeps_the_model(project, script):
    prompts = script(VAGUE)
    ran = talk(project, "A checklist", "--model", "big", typed=f"/help\n{'a' * 20_001}\n/Quit\n", code=3)
    assert "over the limit" in ran.err and "--agent mine --model big" in ran.err
    assert len(prompts()) == 1


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_real_host_asks_and_drafts(project, make_rig, host):
    rig = make_rig(host)
    rig.model.play(
        say({"document": SPEC}, when="The interview is over", times=ALWAYS),
        say(turn(CLEAR), when="Its answer: Every item", times=ALWAYS),
        say(VAGUE, when="You are the interviewer", times=ALWAYS),
    )
    ran = rig.harness(project, "interview", "A checklist", "--agent", host, "--json", stdin="Every item\n")
    assert "About criteria?" in ran.err and ran.json["state"] == "draft"
