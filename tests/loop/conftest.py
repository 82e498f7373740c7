import json
import sys
from pathlib import Path

import pytest

from support.project import Project
from support.rig import installed_host, make_rig  # noqa: F401


class Loop(Project):
    """A project with the scripted command agent `mine`. By default it does story S by writing src/S.txt."""

    def play(self, **script):
        """A name such as `implementer_S2` scripts one story."""
        named = {name.replace("_", " "): steps for name, steps in script.items()}
        (self.agent / "script.json").write_text(json.dumps(named))

    def calls(self, role=None):
        log = self.agent / "calls.jsonl"
        every = [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []
        return [call for call in every if role in (None, call["role"])]

    def approve(self, stories=1, header="", chained=False, scope="src/**", name="task", more=""):
        """An approved task whose story Sn passes when src/Sn.txt says `done`."""
        text = f"# Build it\n\n{header}\n\n## Scope\n\n- `{scope}`\n- `tests/**`\n\n{more}\n\n## Stories\n"
        for n in range(1, stories + 1):
            after = f"Depends on: S{n - 1}\n" * (chained and n > 1)
            text += f"\n### S{n}: Part {n}\n\n{after}\n- It is there. Check: `grep -qx done src/S{n}.txt`\n"
        self.write({f".harness/tasks/{name}/spec.md": text})
        self.harness("approve", name)
        return name

    def loop(self, *arguments, code=0, **options):
        return self.harness("run", "--agent", "mine", *arguments, "--json", code=code, **options).json

    def logged(self, event):
        return [each for each in self.events("runs") if each["event"] == event]


@pytest.fixture
def make_loop(make_project, tmp_path):
    def make(config="", files=None, **script):
        agent = tmp_path / "agent"
        agent.mkdir()
        command = [sys.executable, "-SE", str(Path(__file__).with_name("scripted_agent.py")), str(agent)]
        agents = "".join(f"[agents.{name}]\ncommand = {json.dumps(command)}\n" for name in ("mine", "spare"))
        settings = f'version = 1\nsource = ["src/**"]\n{config}\n{agents}'
        base = {".harness/config.toml": settings, ".gitignore": "__pycache__/\n", "src/app.py": "VALUE = 1\n"}
        loop = Loop(make_project(base | (files or {})).path)
        loop.agent = agent
        loop.play(**script)
        return loop

    return make
