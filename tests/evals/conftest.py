import json
import sys

import pytest

from support.rig import installed_host, make_rig  # noqa: F401

# Stands in for a model: the prompt is a table of questions and answers.
BOT = """\
import json, os, sys
if asked := os.environ.get("ASKED"):
    with open(asked, "a") as file:
        file.write("x")
print(json.load(open("prompts/answers.json")).get(sys.stdin.read(), "I do not know."))
"""


def config(command, more=""):
    lines = ["version = 1", 'source = ["src/**"]', "[evals]", 'paths = ["prompts/**"]']
    return "\n".join([*lines, f"command = {json.dumps(command)}", more, ""])


@pytest.fixture
def make_bot(make_project):
    """A project from JSON files by path. `script` is the program that answers."""

    def make(files, script=BOT, settings="", at="src/bot.py"):
        texts = {path: v if isinstance(v, str | bytes) else json.dumps(v) for path, v in files.items()}
        command = f'"{sys.executable}" -SE {at}'
        return make_project({".harness/config.toml": config(command, settings), at: script} | texts)

    return make
