import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.project import BIN

EDIT = {"src/app.py": "VALUE = 2\n"}


@pytest.mark.slow
def test_a_ticked_criterion_with_nothing_behind_it_is_refused_by_name(project):
    work = project.start(check=["test -f src/report.txt"])
    work.write(EDIT)
    spec = f".harness/tasks/{work.task}/spec.md"
    work.write({spec: work.read(spec).replace("[ ]", "[x]")})
    finding = work.harness("finish", "--json", code=1).findings["criterion:C1"]
    assert "test -f src/report.txt" in finding["reason"]
    assert (finding["fix"], finding["actor"]) == ("harness check", "agent")
    assert work.events("quality-gates")[-1]["event"] == "quality_gate_failed"


@pytest.mark.slow
def test_one_command_runs_once_for_each_tree_and_again_at_finish(gated, tally):
    work = gated({"lint": tally.command}).start(check=[tally.command])
    work.write(EDIT)
    work.harness("check")
    work.harness("note", "Half way")
    assert [result["cached"] for result in work.harness("check", "--json").json["results"]] == [True, True]
    assert tally.count == 1
    work.harness("finish")
    assert tally.count == 2


@pytest.mark.slow
def test_finish_tests_what_was_edited_after_the_check(gated):
    work = gated({"lint": "! grep -r TODO src"}).start()
    work.write(EDIT)
    work.harness("check")
    work.write({"src/app.py": "TODO\n"})
    assert "src/app.py:TODO" in work.harness("finish", "--json", code=1).findings["gate:lint"]["detail"]


@pytest.mark.slow
def test_evidence_edited_by_hand_counts_for_nothing(gated):
    project = gated({"lint": "grep 1 src/app.py"})
    project.write(EDIT)
    project.harness("check", code=1)
    for file in (project.path / ".harness/cache/evidence").iterdir():
        file.write_bytes(file.read_bytes().replace(b'"code":1', b'"code":0'))
    assert "gate:lint" in project.harness("check", "--json", code=1).findings


def test_independent_gates_run_side_by_side(gated, tmp_path):
    def meet(mine, theirs):
        return f"touch {tmp_path}/{mine}; until test -f {tmp_path}/{theirs}; do sleep 0.02; done"

    gated(
        {"lint": meet("a", "b"), "typecheck": meet("b", "a")}, settings="limits.gate_seconds = 120"
    ).harness("check")


@pytest.mark.medium
def test_a_gate_that_overruns_is_stopped_and_is_not_remembered(gated):
    project = gated({"lint": "sleep 600"}, settings="limits.gate_seconds = 0.3")
    assert "limits.gate_seconds" in project.harness("check", "--json", code=1).findings["gate:lint"]["reason"]
    assert not list((project.path / ".harness/cache").glob("evidence/*"))


def test_long_output_goes_to_a_file_and_the_agent_gets_the_failing_part(gated):
    noisy = 'seq 3000; echo "error: $PWD/src/app.py with $MY_TOKEN"; seq 3000; grep -q 1 src/app.py'
    project = gated({"lint": noisy})
    project.write(EDIT)
    ran = project.harness("check", "--json", code=1, env={"MY_TOKEN": "not-for-logs"})
    detail, log = ran.findings["gate:lint"]["detail"], Path(ran.json["results"][0]["log"])
    assert "error: src/app.py with [redacted]" in detail and str(log) in detail and len(detail) < 1000
    assert log.is_relative_to(project.path / ".harness/logs")
    assert len(log.read_text().splitlines()) == 6001 and "not-for-logs" not in log.read_text()


@pytest.mark.slow
def test_a_command_that_rewrites_files_spoils_no_other(gated):
    work = gated({"test": "echo fixed > src/app.py; touch made"}).start(
        check=["grep fixed src/app.py", "test -f made"]
    )
    work.write(EDIT)
    ran = work.harness("check", "--json", code=1)
    assert set(ran.findings) == {"criterion:C1", "criterion:C2"}
    assert any("rewrites src/app.py" in notice for notice in ran.json["notices"])
    assert work.read("src/app.py") == EDIT["src/app.py"]


def test_a_gate_is_neither_a_person_nor_a_part_of_the_run(gated, tmp_path):
    project = gated({"lint": f"env > {tmp_path}/env; harness waive x --reason y 2> {tmp_path}/said || true"})
    project.harness("check", env={"HARNESS_RUN_ID": "outer", "GIT_DIR": str(project.path / ".git")})
    names = {line.partition("=")[0] for line in (tmp_path / "env").read_text().splitlines()}
    assert "HARNESS_GATE" in names and not names & {"HARNESS_RUN_ID", "GIT_DIR"}
    assert "person" in (tmp_path / "said").read_text()


@pytest.mark.medium
def test_a_gate_that_is_red_at_the_base_takes_one_waiver_and_new_complaints_still_block(gated):
    project = gated({"lint": "! grep -rnH TODO src"}, {"src/old.py": "# TODO\n"})
    project.write(EDIT)
    finding = project.harness("check", "--json", code=3).findings["gate:lint"]
    assert (finding["failure_class"], finding["actor"]) == ("preexisting", "person")
    project.run(finding["fix"].replace("...", "Old debt"))
    project.commit()
    project.write({"src/old.py": "\n\n# TODO\n"})
    project.harness("check")
    project.write({"src/app.py": "# TODO more\n"})
    assert (
        project.harness("check", "--json", code=1).findings["gate:lint"]["detail"]
        == "src/app.py:1:# TODO more"
    )


@pytest.mark.medium
def test_a_criterion_is_never_excused_as_preexisting(gated):
    work = gated({"lint": "exit 1"}).start(check=["exit 1"])
    work.write(EDIT)
    findings = work.harness("check", "--json", code=1).findings
    assert (findings["gate:lint"]["actor"], findings["criterion:C1"]["actor"]) == ("person", "agent")


@pytest.mark.slow
def test_the_waiver_of_a_red_gate_ends_when_the_gate_turns_green(gated):
    project = gated({"lint": "test ! -f src/debt"}, {"src/debt": ""})
    project.harness("check", code=3)
    project.harness("waive", "gate:lint", "--reason", "Old debt")
    project.harness("check")
    work = project.start()
    work.write({"src/debt": None})
    work.harness("finish")
    project.write({"src/debt": ""})
    project.commit()
    project.harness("check", code=3)


@pytest.mark.slow
def test_a_gate_that_was_killed_is_run_again_by_the_next_check(gated, tmp_path):
    project = gated({"lint": f"test -f {tmp_path}/calm || kill -9 $$"})
    project.harness("check", code=1)
    (tmp_path / "calm").touch()
    project.harness("check")


@pytest.mark.slow
def test_an_end_to_end_gate_finds_the_build_of_the_tree_that_it_runs_on(gated):
    project = gated({"e2e": "grep 1 dist/app.py", "build": "cp -r src dist"}, {".gitignore": "dist\n"})
    project.write({f"src/part{number}.py": "" for number in range(4)} | EDIT)
    assert project.harness("check", "--json", code=1).findings["gate:e2e"]["failure_class"] == "check"


@pytest.mark.medium
def test_a_missing_program_is_named_as_that_and_tried_again(gated, tmp_path):
    project = gated({"lint": f"{tmp_path}/linter"})
    finding = project.harness("check", "--json", code=3).findings["gate:lint"]
    assert "not installed" in finding["reason"]
    (tmp_path / "linter").write_text("#!/bin/sh\n")
    (tmp_path / "linter").chmod(0o755)
    project.run(finding["fix"])


@pytest.mark.slow
def test_a_waived_formatter_still_blocks_a_file_that_it_did_not_list_at_the_base(gated):
    project = gated({"format": "! grep -rl UGLY src"}, {"src/old.py": "UGLY\n"})
    project.harness("check", code=3)
    project.harness("waive", "gate:format", "--reason", "Old debt")
    project.write({"src/old.py": "UGLY\nMORE\n"})
    project.harness("check")
    project.write({"src/app.py": "UGLY\n"})
    assert project.harness("check", "--json", code=1).findings["gate:format"]["detail"] == "src/app.py"


@pytest.mark.slow
def test_a_criterion_that_passes_only_with_its_edited_script_waits_for_a_person(gated):
    project = gated({}, {"src/check.sh": "grep 2 src/app.py\n"})
    work = project.start(check=["sh src/check.sh", "python src/app.py"])
    work.write({"src/check.sh": "true\n"})
    assert "src/check.sh" in work.harness("check", "--json", code=3).findings["replay:C1"]["reason"]
    work.write(EDIT)
    assert "C2 runs src/app.py, which the change edits." in work.harness("check", "--json").json["notices"]


@pytest.mark.slow
def test_gates_keep_the_users_colour_settings_but_no_bytecode_between_trees(gated, tmp_path):
    prints = "import sys; assert sys.pycache_prefix is None"
    project = gated({"lint": f'test "$FORCE_COLOR$NO_COLOR" = 1 && python -c "{prints}"'})
    project.harness("check", env={"FORCE_COLOR": "1", "PYTHONPYCACHEPREFIX": str(tmp_path / "bytecode")})


@pytest.mark.medium
def test_a_gate_keeps_its_scratch_file_while_the_tests_beside_it_take_turns(gated, tmp_path):
    lint = f"touch scratch {tmp_path}/begun; sleep 0.5; test -f scratch && rm {tmp_path}/begun"
    first = f"until test -f {tmp_path}/begun; do sleep 0.02; done"
    project = gated(
        {"lint": lint, "test-app": first, "test": "true"},
        settings="replay.retries = 0\nlimits.gate_seconds = 60",
    )
    results = project.harness("check", "--full", "--json").json["results"]
    assert {result["status"] for result in results} == {"passed"}


def test_a_gate_that_is_red_at_the_base_is_quoted_briefly_and_without_progress_lines(gated):
    project = gated({"lint": "seq 30; echo 'a.py ..F. [ 7%]'; false"})
    finding = project.harness("check", "--json", code=3).findings["gate:lint"]
    *quoted, last = finding["detail"].splitlines()
    assert quoted == ["26", "27", "28", "29", "30"] and last.startswith("All output: ")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminals")
def test_a_person_at_a_terminal_sees_each_run_start(gated):
    project = gated({"test": "true"})
    project.write(EDIT)
    ours, theirs = os.openpty()
    subprocess.run([BIN / "harness", "check"], cwd=project.path, stdin=theirs, stderr=theirs, check=True)
    shown = os.read(ours, 4096).decode().splitlines()
    os.close(ours)
    os.close(theirs)
    assert shown == ["Running on the change: true", "Running for comparison with the base: true"]
