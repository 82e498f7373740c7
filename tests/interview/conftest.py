import pytest

from interview.samples import ARCHITECT_CLEAR, BLUEPRINT, CLEAR, SPEC, answer
from support.rig import installed_host, make_rig  # noqa: F401


@pytest.fixture
def begun(project):
    project.interview = project.harness("interview", "start", "A release checklist", "--json").json["id"]
    return project


@pytest.fixture
def drafted(begun):
    """The feature lane, up to its draft."""
    answer(begun, **CLEAR)
    begun.task = begun.harness("interview", "draft", "--json", stdin=SPEC).json["id"]
    return begun


@pytest.fixture
def designed(project):
    """The architect lane, up to its blueprint."""
    project.interview = project.harness("interview", "start", "--architect", "A team", "--json").json["id"]
    answer(project, **ARCHITECT_CLEAR)
    project.harness("interview", "draft", stdin=BLUEPRINT)
    return project
