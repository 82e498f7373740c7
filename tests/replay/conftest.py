import json

import pytest

from replay.corpus import python


@pytest.fixture
def gated(make_project):
    """Makes an adopted repository with the given gates and config lines."""

    def make(gates, files=None, settings=""):
        table = "".join(f"{name} = {json.dumps(command)}\n" for name, command in gates.items())
        config = f'version = 1\nsource = ["src/**"]\n{settings}\n[gates]\n{table}'
        start = {".harness/config.toml": config, ".gitignore": "__pycache__/\n", "src/app.py": "VALUE = 1\n"}
        return make_project(start | (files or {}))

    return make


@pytest.fixture
def shop(tmp_path):
    """A package with two unittest tests."""
    return python.UNITTEST.create(tmp_path.resolve() / "repo")


class Tally:
    """Counts how often a command ran, in a file outside the repository."""

    def __init__(self, file):
        self.file, self.command = file, f"echo >> {file}"

    @property
    def count(self):
        return len(self.file.read_text()) if self.file.exists() else 0


@pytest.fixture
def tally(tmp_path):
    return Tally(tmp_path / "tally")
