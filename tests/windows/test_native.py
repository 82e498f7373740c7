"""What only Windows does. On Linux, `test_under_wine.py` runs this file."""

import subprocess
import sys
import threading
import time

import psutil
import pytest

from harness import files, process
from harness.errors import UsageError

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")]

# Leaves a child whose parent has ended, which no walk of the tree can find.
ORPHAN = """\
import pathlib, subprocess, sys, time
middle = "import subprocess as s, sys; print(s.Popen([sys.executable, '-c', sys.argv[1]], stdout=-3).pid)"
pid = subprocess.check_output([sys.executable, "-c", middle, "import time; time.sleep(300)"])
pathlib.Path("partial").write_bytes(pid)
pathlib.Path("partial").rename("pid")
time.sleep(int(sys.argv[1]))
"""
CALLER = """\
import sys
from pathlib import Path
from harness import process
process.run([sys.executable, "-c", sys.argv[1], "300"], Path.cwd(), Path("output"), seconds=300)
"""


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


def test_what_a_command_leaves_running_ends_with_it(tmp_path):
    ended = process.run([sys.executable, "-c", ORPHAN, "0"], tmp_path, tmp_path / "output", seconds=60)
    assert ended.ok
    assert soon(lambda: int((tmp_path / "pid").read_text()) not in psutil.pids())


def test_a_commands_tree_ends_when_the_harness_is_killed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", CALLER, ORPHAN], cwd=tmp_path) as caller:
        try:
            assert soon((tmp_path / "pid").exists)
            orphan = int((tmp_path / "pid").read_text())
            assert orphan in psutil.pids()
        finally:
            caller.kill()
    assert soon(lambda: orphan not in psutil.pids())


def test_a_command_is_stopped_at_its_time_limit(tmp_path):
    command = [sys.executable, "-c", "import time; time.sleep(300)"]
    assert process.run(command, tmp_path, tmp_path / "output", seconds=1).stopped == "time"


def test_a_write_waits_for_a_reader_to_close_the_file(tmp_path):
    file = tmp_path / "state"
    file.write_text("old")
    with file.open() as reader:
        threading.Timer(0.5, reader.close).start()
        files.write(file, "new")
        assert reader.closed
    assert file.read_text() == "new"


def test_a_file_that_stays_open_keeps_its_old_text(tmp_path):
    file = tmp_path / "state"
    file.write_text("old")
    with file.open(), pytest.raises(PermissionError):
        files.write(file, "new")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("state", "old")]


def test_a_missing_shell_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match="Git for Windows"):
        process.run("true", tmp_path, tmp_path / "output", seconds=60)
