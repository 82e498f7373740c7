import pytest

from support.rig import installed_host, make_rig, slow  # noqa: F401


@pytest.fixture(params=["claude", "codex", *slow("gemini", "opencode", "opencode2", "pi")])
def host(request):
    """Each real host in turn."""
    return request.param


@pytest.fixture
def agent(host):
    """The harness's name for it."""
    return host.removesuffix("2")


@pytest.fixture
def rig(make_rig, host):  # noqa: F811
    return make_rig(host)


@pytest.fixture
def adopt(make_project):
    """Makes a repository with the hooks that `harness init` writes for the named hosts."""

    def adopt(*agents):
        project = make_project({"README.md": "A project\n", "src/app.py": "VALUE = 1\n"})
        project.harness("init", *(word for name in agents for word in ("--host", name)))
        project.commit("Adopt")
        return project

    return adopt


@pytest.fixture
def repo(adopt, rig, agent):
    project = adopt(agent)
    rig.trust(project)
    return project
