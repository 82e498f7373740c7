import pytest

from released import state
from support.project import Project


@pytest.fixture
def root(tmp_path, monkeypatch):
    """The repositories and the home folder as release 0.1.0 left them."""
    folder = tmp_path.resolve()
    state.unpack(folder)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder / "home"))
    return folder


@pytest.fixture
def shop(root):
    """With its tasks' ids by title as `.tasks`, and the answers of the release as `.views`."""
    project, shown = Project(root / "shop"), state.shown(root.as_posix())
    project.tasks, project.views = shown["tasks"], shown["views"]
    return project
