"""A pytest plugin that leaves out the tests that drive a repository, which take minutes each under Wine."""

import pytest

from support.project import Project


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not {"make_project", "make_rig"} & set(item.fixturenames)]


@pytest.fixture(autouse=True)
def no_commands(monkeypatch):
    monkeypatch.setattr(Project, "run", lambda *_, **__: pytest.skip("drives a repository"))
