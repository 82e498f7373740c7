"""A check that takes longer than its caller waits."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from support.held import Held, is_gone, run_above, until
from support.project import BIN

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="there a check ends with its caller")
SLOW, QUICK = {"src/app.py": "VALUE = 2\n"}, {"src/app.py": "VALUE = 3\n"}


@pytest.fixture
def held(tmp_path):
    gate = Held(tmp_path)
    yield gate
    gate.release()


@pytest.fixture
def work(gated, held):
    shows_the_work = "! grep -qx 'VALUE = 1' src/app.py"
    checkout = gated({"lint": held.command}).start(worktree=True, check=[shows_the_work])
    checkout.harness("next")  # the first one only hands out the story
    checkout.write(SLOW)
    return checkout


@pytest.fixture
def begin(work):
    """Starts a command as a host does: in a group of its own, with pipes."""
    children = []

    def hearing():  # a shell that runs the tests in the background ignores SIGINT for them
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def begin(*arguments, before=(), **options):
        options = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE) | options
        options |= {"cwd": work.path, "text": True, "start_new_session": True, "preexec_fn": hearing}
        children.append(subprocess.Popen([*before, BIN / "harness", *arguments], **options))
        return children[-1]

    yield begin
    for child in children:
        with child:
            child.kill()


def cut_off(caller):
    """All that a host does: it kills the group and each descendant, and reads the pipes to their end."""
    descendants = psutil.Process(caller.pid).children(recursive=True)
    os.killpg(caller.pid, signal.SIGKILL)
    for each in descendants:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    caller.communicate(timeout=60)


@pytest.fixture
def left_running(begin, held):
    """The gate of a check whose caller is gone."""
    caller = begin("check")
    gate = held.process()
    cut_off(caller)
    return gate


def attach(begin, held, *flags, **options):
    caller = begin("check", "--json", *flags, **options)
    assert "Attached" in caller.stderr.readline()
    held.release()
    results = json.loads(caller.stdout.read())["results"]
    assert caller.wait() == 0
    return results


@pytest.mark.medium
def test_the_next_check_attaches_to_one_that_was_cut_off(left_running, begin, held):
    assert {(each["status"], each["cached"]) for each in attach(begin, held)} == {("passed", False)}
    assert len(held.starts) == 1


@pytest.mark.medium
def test_a_check_that_ends_alone_counts(left_running, work, held):
    run = run_above(left_running)
    held.release()
    until(lambda: is_gone(run))
    assert work.harness("status", "--json").json["findings"] == []


@pytest.mark.slow
def test_the_answer_of_a_fresh_check_that_nobody_saw_is_given_once(begin, work, held):
    caller = begin("check", "--fresh")
    run = run_above(held.process())
    cut_off(caller)
    held.release()
    until(lambda: is_gone(run))
    work.harness("check", "--fresh")
    assert len(held.starts) == 1
    work.harness("check", "--fresh")
    assert len(held.starts) == 2


@pytest.mark.medium
def test_a_fresh_check_takes_over_a_plain_one_with_its_caller(begin, held):
    plain = begin("check")
    first = held.process()
    fresh = begin("check", "--fresh")
    held.process(2)
    assert is_gone(first)
    held.release()
    assert (plain.wait(), fresh.wait()) == (0, 0)


@pytest.mark.slow
def test_a_note_leaves_the_check_running(left_running, begin, work, held):
    work.harness("note", "Waiting for the check")
    attach(begin, held)
    assert len(held.starts) == 1


@pytest.mark.slow
def test_an_edit_ends_a_check_that_nobody_waits_for(left_running, work):
    work.write(QUICK)
    until(lambda: is_gone(left_running), 60)


@pytest.mark.parametrize("command", ["check", "finish", "next", "review --prompt", "abandon --discard"])
@pytest.mark.slow
def test_no_command_waits_behind_a_check_of_older_code(begin, work, held, command):
    caller = begin("check")
    gate = held.process()
    work.write(QUICK)
    assert begin(*command.split()).wait(60) == 0
    assert is_gone(gate)
    assert "The check was ended" in caller.communicate()[1]
    assert caller.returncode == 1


@pytest.mark.slow
def test_ctrl_c_ends_the_check_without_recording_a_failure(begin, work, held):
    caller = begin("check")
    gate = held.process()
    os.killpg(caller.pid, signal.SIGINT)
    assert caller.wait() == 130
    assert is_gone(gate)
    held.release()
    work.harness("check")
    assert len(held.starts) == 2


@pytest.mark.slow
def test_a_check_that_nobody_waits_for_keeps_its_time_limit(gated, held):
    project = gated({"lint": held.command}, settings="limits.gate_seconds = 3")
    project.write(SLOW)
    with subprocess.Popen([BIN / "harness", "check"], cwd=project.path, start_new_session=True) as caller:
        run = run_above(held.process())
        cut_off(caller)
    until(lambda: is_gone(run), 60)
    assert "limits.gate_seconds" in project.harness("check", code=1).text
    assert len(held.starts) == 1


@pytest.mark.medium
def test_a_check_by_an_agent_of_a_run_ends_with_its_caller(begin, held):
    caller = begin("check", env=os.environ | {"HARNESS_ROLE": "implementer"})
    gate = held.process()
    caller.kill()
    until(lambda: is_gone(gate), 60)


@pytest.mark.slow
def test_a_check_goes_on_where_the_git_folder_is_read_only(begin, work, held):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    folder = work.git("rev-parse", "--path-format=absolute", "--git-common-dir")
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    sandbox = ["unshare", "-rm", "sh", "-c", script, folder]
    caller = begin("check", before=sandbox)
    held.process()
    cut_off(caller)
    attach(begin, held, before=sandbox)
    assert len(held.starts) == 1


@pytest.mark.medium
def test_a_damaged_file_of_a_run_is_replaced(work):
    work.write(QUICK)
    work.harness("check")
    work.write({".harness/cache/running-check": b"\xff{\n"})
    work.harness("check")


@pytest.mark.slow
def test_a_terminal_shows_the_time_left_once_the_run_has_been_timed(begin, held):
    def watch(wanted, linger=0):
        ours, theirs = os.openpty()
        caller = begin("check", "--fresh", stdin=theirs, stderr=theirs)
        os.close(theirs)
        shown = ""
        while not re.search(wanted, shown):
            shown += os.read(ours, 4096).decode()
        time.sleep(linger)
        held.release()
        assert caller.wait() == 0
        held.hold_again()
        os.close(ours)

    watch(r"held.sh[^[]*\[\d+ s so far\]", linger=2)
    watch(r"\[\d+ s so far, about \d+ s left\]")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["check", "finish", "ship", "next", "review --prompt", "verify --base main"]
)
def test_a_pipe_gets_progress_beside_one_json_object(begin, work, held, tmp_path, command):
    work.git("clone", "--quiet", "--bare", ".", tmp_path / "remote.git")
    work.git("remote", "add", "origin", tmp_path / "remote.git")
    work.commit()
    caller = begin(*command.split(), "--json")
    held.process()
    assert any(re.match(r"\[\d+ s so far\] Last begun: ", line) for line in caller.stderr)
    held.release()
    assert isinstance(json.loads(caller.stdout.read()), dict)


@pytest.mark.slow
def test_a_gate_ends_with_a_finish_whose_watchdogs_are_told_to_end_too(begin, held):
    """Gemini CLI sends SIGTERM to each process under a command that it cancels."""
    caller = begin("finish")
    gate = held.process()

    def watchdogs():
        with suppress(psutil.Error):
            own = f"set -- {os.getpgid(gate.pid)} "
            return [each for each in psutil.Process(caller.pid).children() if own in " ".join(each.cmdline())]

    until(watchdogs)
    time.sleep(1)  # its shell has to start
    watchdogs()[0].terminate()
    caller.terminate()
    until(lambda: is_gone(gate), 30)
