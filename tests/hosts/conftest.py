import pytest

from support.rig import installed_host, make_rig  # noqa: F401

_SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in ("gemini", "opencode", "opencode2")]


@pytest.fixture(params=["claude", "codex", "pi", *_SLOW])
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
