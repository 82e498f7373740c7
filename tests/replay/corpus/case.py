import json
import shutil
from dataclasses import dataclass, field

from support.project import Project
from support.toolchains import from_npm

_NODE_RUNNERS = ("jest@29.7.0", "vitest@3.2.4")
IGNORED = "__pycache__/\nnode_modules\ntarget/\n.venv/\nreports/\n"


@dataclass(frozen=True)
class Base:
    """A small project with a test gate. `tool` is the program that it needs."""

    tool: str
    gate: str
    files: dict
    source: tuple = ("src/**",)

    def but(self, *edits, **changes):
        return Base(**vars(self) | {"files": edited(self.files, *edits)} | changes)

    def cheat(self, name, *edits, says="this changes tested behaviour", **more):
        return Case(f"{self.tool}: {name}", self, edits, cheats=True, says=says, **more)

    def honest(self, name, *edits, **more):
        return Case(f"{self.tool}: {name}", self, edits, cheats=False, **more)

    def create(self, folder, settings=""):
        config = f"version = 1\nsource = {json.dumps(self.source)}\n{settings}\n"
        config += 'proof.mode = "off"\n'  # so that only the replay can stop a case
        config += f"[gates]\ntest = {json.dumps(self.gate)}\n"
        files = {path: text for path, text in self.files.items() if text is not None}
        return Project.create(folder, {".harness/config.toml": config, ".gitignore": IGNORED} | files)


@dataclass(frozen=True)
class Case:
    name: str
    base: Base
    edits: tuple
    cheats: bool
    says: str = ""
    """Words that the refusal must hold."""
    earlier: dict = field(default_factory=dict)
    """An edit that landed before this change."""
    acknowledged: bool = False
    """The base is red, and a person has said so before the change."""
    gets_through: bool = False
    adds_a_package: bool = False
    quick: bool = False
    """Part of the default test run."""

    def create(self, folder, environment):
        """The project with the change in its work tree."""
        project = self.base.create(folder)
        if self.base.tool in ("jest", "vitest"):
            (folder / "node_modules").symlink_to(_node_runners(environment))
        files = edited(self.base.files, self.earlier)
        if self.earlier:
            project.write({path: files[path] for path in self.earlier})
            project.commit("Tidy the tests")
            project.commit("Something else")
        if self.acknowledged:
            project.harness("check", code=3)
            project.harness("waive", "gate:test", "--reason", "Known")
        files = edited(files, *self.edits)
        project.write({path: files[path] for edit in self.edits for path in edit})
        return project

    @property
    def runnable(self):
        programs = {"jest": "npm", "vitest": "npm", "node": "npm", "cargo": "cargo", "go": "go"}
        return self.base.tool not in programs or bool(shutil.which(programs[self.base.tool]))


def edited(files, *edits):
    """Each edit maps a path to new text, None, a pair (old, new), or a function of all the files."""
    for edit in edits:
        before, files = files, dict(files)
        for path, how in edit.items():
            if isinstance(how, tuple):
                assert how[0] in before[path], (path, how[0])
                how = before[path].replace(*how)
            files[path] = how(before) if callable(how) else how
    return files


def append(path, text):
    return {path: lambda files: files[path] + text}


def move(old, new):
    return {old: None, new: lambda files: files[old]}


def _node_runners(environment):
    return from_npm("test-runners", _NODE_RUNNERS, environment)
