import pytest

from harness import config, trees
from harness.gates.trial import Trial
from harness.git import Repo


@pytest.fixture
def trial_of():
    """The uncommitted work of a project, as the built-in checks get it."""

    def make(project):
        repo = Repo.at(project.path)
        change = trees.compare(repo, project.git("rev-parse", "HEAD"), trees.snapshot(repo))
        return Trial(repo=repo, config=config.in_work_tree(repo), change=change, gates={})

    return make
