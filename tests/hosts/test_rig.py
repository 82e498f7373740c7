"""The promises of the rig that runs the real hosts."""

import os
import shutil

import pytest

from support import host_programs


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_without_npm_a_test_skips_but_fails_in_ci(monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setattr(host_programs, "CACHE", tmp_path)

    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="npm is needed") as raised:
        host_programs.install("claude", {"PATH": str(tmp_path), "CI": ci})

    assert raised.type is outcome


@pytest.mark.skipif(os.name == "nt", reason="the rig needs a POSIX shell")
def test_the_developer_s_own_hosts_are_hidden(tmp_path):
    (folder := tmp_path / "bin").mkdir()
    for name in ("claude", "node"):
        (folder / name).touch(0o755)

    path = host_programs.path_without_hosts(str(folder), tmp_path)

    assert [bool(shutil.which(name, path=path)) for name in ("claude", "node")] == [False, True]
