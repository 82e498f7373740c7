import re
import runpy
import shlex
import tomllib
from pathlib import Path

import click
import pytest

from harness import assets, hosts
from harness.cli.main import program
from harness.interview import documents, skills
from interview.samples import CLEAR, SPEC, answer

ROOT = Path(__file__).parents[2]
PROMPTS = sorted(path.relative_to(assets.FOLDER).as_posix() for path in assets.FOLDER.rglob("*.md"))
COMMANDS = [
    *("interview", "architect", "seed", "blueprint", "scaffold", "ralph"),
    *("run", "plan", "review", "check", "handoff", "ship"),
]


def parse(line):
    """Parse a command line without running it. A word in capitals stands for any value."""
    command, words = program, shlex.split(line)[1:]
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command = command.get_command(click.Context(command), words.pop(0))
        assert command, f"`{line}` names no command"
    given, left, _ = command.make_parser(click.Context(command)).parse_args(words)
    assert not left, f"`{line}` has words left over"
    for option in command.params:
        if isinstance(option.type, click.Choice) and isinstance(value := given.get(option.name), str):
            assert value.isupper() or value in option.type.choices, f"`{line}` has no such choice"
        if option.required and any(isinstance(value, str) for value in given.values()):
            assert isinstance(given.get(option.name), str | tuple | list), f"`{line}` lacks {option.name}"


def mentioned(text):
    return re.findall(r"`(harness [^`]+)`", text)


@pytest.mark.parametrize("name", PROMPTS)
def test_every_command_and_skill_that_a_prompt_names_exists(name):
    text = assets.text(name)
    for line in mentioned(re.sub(r"\{\{ .*? \}\}", "NAME", text)):
        parse(line)
    assert set(re.findall(r"(?<=\s)/(harness[\w-]*)", text)) <= set(skills.names())
    assert mentioned(text) or not name.startswith("skills/")


@pytest.mark.parametrize(
    "line",
    ["harness chek", "harness check --fast", "harness memory drop", "harness status a b",
     "harness plan T --kind big", "harness interview fact F"],
)  # fmt: skip
def test_a_command_that_has_drifted_would_be_noticed(line):
    with pytest.raises((AssertionError, click.UsageError)):
        parse(line)


@pytest.mark.slow
def test_every_next_step_of_an_interview_parses(begun):
    steps = [
        begun.harness("interview", *each, "--json").json["next"] for each in (["status"], ["ask", "Why?"])
    ]
    steps.append(answer(begun, **CLEAR)["next"])
    begun.harness("interview", "draft", stdin=SPEC)
    steps.append(begun.harness("interview", "status", "--id", begun.interview, "--json").json["next"])
    assert len(set(steps)) == 4
    for line in steps:
        parse(line)


def front_matter(path, text):
    return (
        tomllib.loads(text) if path.endswith(".toml") else documents.parse_yaml(text.split("---\n")[1], path)
    )


@pytest.mark.parametrize("host", hosts.NAMES)
def test_all_standing_context_stays_under_two_and_a_half_kilobytes(host):
    listed = {path: front_matter(path, text) for path, text in skills.render(host, user=True).items()}
    assert {"harness", *(f"harness-{name}" for name in COMMANDS)} <= {
        each["name"] for each in listed.values()
    }
    assert all(each["name"] in path for path, each in listed.items())
    lines = "".join(f"- {each['name']}: {each['description']}\n" for each in listed.values())
    assert len((assets.text("setup/instructions.md") + lines).encode()) < 2500


def test_hosts_that_share_a_folder_get_one_text():
    def of(host):
        return {path: text for path, text in skills.render(host).items() if "/skills/" in path}

    shared = [of(host) for host in hosts.NAMES if host != "claude"]
    assert all(each == shared[0] for each in shared)
    for path, text in (of("claude") | shared[0]).items():
        assert path.endswith("/SKILL.md") and "{{" not in text and len(text) < 2600


def test_the_committed_plugin_is_what_the_program_renders():
    rendered = runpy.run_path(str(ROOT / "plugins/render.py"))["render"]()
    folders = ("plugins/harness", ".claude-plugin", ".agents/plugins")
    found = (file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file())
    committed = {file.relative_to(ROOT).as_posix(): file.read_text(encoding="utf-8") for file in found}
    assert committed == rendered, "Run: python plugins/render.py"
