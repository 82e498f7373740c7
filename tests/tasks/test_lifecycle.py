"""A task from plan to merge."""

import os
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from support.held import run_above
from support.project import BIN, Project

AGENT = {"CLAUDECODE": "1"}
IS_TWO = 'python -c "from src import app; assert app.VALUE == 2"'
TWO = {"src/app.py": "VALUE = 2\n"}


def state(project, *task):
    return project.harness("status", *task, "--json").json


@pytest.mark.slow
def test_a_task_lands_as_one_commit_with_a_short_receipt(project):
    before = project.git("rev-parse", "main")
    task = project.plan("Make it two", check=[IS_TWO])
    assert (state(project)["state"], state(project)["next"]) == ("draft", f"harness approve {task}")
    project.harness("start", code=3)
    project.harness("approve")
    project.harness("start")
    project.write({"src/extra.py": "EXTRA = 1\n"})
    project.commit("Half of it")
    project.write(TWO)
    assert state(project)["next"] == "harness check"
    project.harness("check")
    assert state(project)["next"] == "harness finish"

    project.harness("finish")

    assert project.git("log", "--format=%P %s", "-1", "main") == f"{before} Make it two"
    assert project.git("status", "--short", "--branch") == "## main"
    assert project.git("branch", "--list", "harness/*") == ""
    assert (project.read("src/app.py"), project.read("src/extra.py")) == ("VALUE = 2\n", "EXTRA = 1\n")
    added = project.git("diff", "--numstat", before, "main", "--", ".harness").splitlines()
    assert len(added) == 2
    assert sum(int(row.split()[0]) for row in added) <= 40
    assert state(project, task[:6])["state"] == "completed"
    project.harness("finish", task)
    assert project.git("rev-list", "--count", "main") == "2"


def test_a_ticked_criterion_proves_nothing(project):
    task = project.plan(check=["python -c \"open('src/made.txt')\""])
    project.harness("approve", "--start")
    spec = f".harness/tasks/{task}/spec.md"
    project.write({**TWO, spec: project.read(spec).replace("- Check", "- [x] Check")})
    assert "made.txt" in project.harness("finish", "--json", code=1).findings["criterion:C1"]["reason"]


@pytest.mark.medium
def test_finish_tests_the_tree_as_it_is_now_and_notes_make_nothing_stale(project):
    project.start(check=[IS_TWO])
    project.write(TWO)
    project.harness("check")
    project.harness("note", "--decision", "Two is enough")
    assert state(project)["findings"] == []
    project.write({"src/app.py": "VALUE = 3\n"})
    assert [finding["id"] for finding in state(project)["findings"]] == ["unchecked"]
    assert "criterion:C1" in project.harness("finish", "--json", code=1).findings


@pytest.mark.slow
def test_the_contract_and_the_targets_config_outrank_edits_on_the_branch(project):
    project.write({".harness/config.toml": 'version = 1\n[gates]\nlint = "python -c \\"import src.app\\""\n'})
    project.commit()
    task = project.start(check=[IS_TWO]).task
    spec = f".harness/tasks/{task}/spec.md"
    project.write(
        {
            spec: project.read(spec).replace("src/**", "**").replace(IS_TWO, "exit 0"),
            ".harness/config.toml": f'version = 1\ntarget = "harness/{task}"\n',
            "src/app.py": "VALUE = (\n",
        }
    )
    project.commit()
    assert {"scope", "criterion:C1", "gate:lint"} <= set(project.harness("finish", "--json", code=1).findings)


@pytest.mark.slow
def test_records_and_evidence_written_by_hand_count_for_nothing(project):
    other = project.plan("Other", scope=["**"])
    project.harness("approve", other)
    task = project.plan(check=[IS_TWO])
    (forged,) = project.path.glob(f".harness/tasks/{other}/approval-*.json")
    project.write({f".harness/tasks/{task}/{forged.name}": forged.read_text()})
    project.harness("start", task, code=3)

    project.harness("approve", task, "--start")
    project.write({"src/app.py": "VALUE = 3\n"})
    project.harness("check", code=1)
    for file in (project.path / ".harness/cache/outcomes").iterdir():
        file.write_bytes(file.read_bytes()[:32] + b'[{"findings":[]},""]')
    assert state(project)["next"] == "harness check"
    project.harness("finish", code=1)


@pytest.mark.slow
def test_deleting_a_newer_approval_does_not_bring_back_the_wider_one(project):
    task = project.start(scope=["src/**", "README.md"]).task
    first = set(project.path.glob(f".harness/tasks/{task}/approval-*"))
    project.harness("amend", "--drop", "README.md")
    project.harness("approve")
    for file in set(project.path.glob(f".harness/tasks/{task}/approval-*")) - first:
        file.unlink()
    project.write({"README.md": "Changed\n"})
    assert "scope" in project.harness("check", "--json", code=1).findings


def test_switching_branch_is_no_way_out_of_the_scope(project):
    task = project.start().task
    project.git("switch", "--create", "elsewhere")
    project.write({"README.md": "Changed\n"})
    refusal = project.harness("check", "--json", code=1)
    assert (refusal.json["id"], list(refusal.findings)) == (task, ["scope"])


@pytest.mark.parametrize("mark", ["CLAUDECODE", "CODEX_THREAD_ID", "HARNESS_ROLE", "HARNESS_GATE"])
def test_only_a_person_approves(project, mark):
    task = project.plan()
    refusal = project.harness("approve", "--json", env={mark: "1"}, code=3)
    assert refusal.findings["person"]["fix"] == f"harness approve {task}"
    assert state(project)["state"] == "draft"


@pytest.mark.slow
def test_an_agent_cannot_waive_accept_or_abandon(project):
    project.start(check=[IS_TWO])
    project.write({"src/app.py": "VALUE = 3\n"})
    project.harness("check", code=1)
    project.harness("waive", "criterion:C1", "--reason", "No", env=AGENT, code=3)
    project.harness("review", "--accept", env=AGENT, code=3)
    project.harness("abandon", "--discard", env=AGENT, code=3)
    project.harness("finish", env={"HARNESS_ROLE": "implementer"}, code=3)
    project.harness("finish", code=1)


@pytest.mark.slow
def test_approving_a_revision_shows_only_the_difference(project):
    project.start(check=[IS_TWO])
    project.write({**TWO, "README.md": "Two\n"})
    project.harness("amend", "--scope", "README.md", env=AGENT)
    assert project.harness("check", "--json", code=3).findings["scope"]["actor"] == "person"
    shown = project.harness("approve").out
    assert "+ `README.md`" in shown
    assert "src/**" not in shown
    assert IS_TWO not in shown
    project.harness("finish")


@pytest.mark.slow
def test_a_wrong_criterion_is_amended_and_other_evidence_stays(project):
    project.start(check=[IS_TWO, "exit 1"])
    project.write(TWO)
    project.harness("check", code=1)
    project.harness("amend", "--drop", "exit 1")
    project.harness("approve")
    assert [result["cached"] for result in project.harness("check", "--json").json["results"]] == [True]


@pytest.mark.slow
def test_a_waiver_holds_only_for_the_facts_that_it_was_given_for(project):
    project.start()
    project.write({**TWO, "README.md": "One\n"})
    project.harness("waive", "scope", "--reason", "A typo")
    project.write({"src/app.py": "VALUE = 3\n"})
    project.harness("check")
    project.write({"README.md": "Much more\n"})
    assert list(project.harness("check", "--json", code=1).findings) == ["scope"]
    assert "Did you mean `scope`" in project.harness("waive", "scop", "--reason", "x", code=2).err
    project.harness("waive", "unchecked", "--reason", "x", code=2)


@pytest.mark.slow
def test_the_fix_for_a_stray_change_clears_it_and_keeps_a_copy(project):
    project.start()
    project.write({**TWO, "README.md": "Stray\n", "docs/new file.md": "New\n", ".gitignore": None})
    project.commit()
    finding = project.harness("check", "--json", code=1).findings["scope"]
    copies = project.harness(*finding["fix"].split()[1:], "--json").json["copies"]
    project.harness("check")
    assert (project.read("README.md"), project.read(f"{copies}/README.md")) == ("A project\n", "Stray\n")
    assert project.read(f"{copies}/docs/new file.md") == "New\n"
    logged = project.events("guards")[0]
    assert {key: logged[key] for key in ("guard", "fix")} == {
        "guard": "contract-scope",
        "fix": "harness restore",
    }
    assert all(logged[key] for key in ("reason", "failure_class", "run_id"))


@pytest.mark.medium
def test_a_criterion_with_no_check_waits_for_a_person(project):
    project.start(flags=["--criterion", "It looks right"])
    project.write(TWO)
    assert "unverified:C2" in project.harness("finish", "--json", code=3).findings
    project.harness("review", "--accept", "--reason", "Looked")
    project.write({"src/app.py": "VALUE = 3\n"})
    project.harness("finish", code=3)
    project.write(TWO)
    project.harness("finish")


@pytest.mark.slow
def test_the_users_own_edits_and_other_drafts_stay_out_of_the_commit(project):
    project.write({"README.md": "Mine, staged\n", "notes.txt": "Mine\n", "src/early.py": "EARLY = 1\n"})
    project.git("add", "README.md")
    draft = project.plan("Later")
    project.start()
    project.write(TWO)
    project.harness("finish")
    landed = project.git("show", "--name-only", "--format=", "main").split()
    assert [path for path in landed if ".harness/archive" not in path] == ["src/app.py", "src/early.py"]
    assert project.git("status", "--short").splitlines() == [
        "M  README.md",
        "?? .harness/tasks/",
        "?? notes.txt",
    ]
    assert state(project)["id"] == draft


@pytest.mark.slow
def test_a_fresh_clone_shows_the_task_and_asks_for_a_local_approval(project, tmp_path):
    ran = tmp_path / "ran"
    task = project.start(check=[f"python -c \"open(r'{ran}', 'w')\""]).task
    project.harness("note", "--blocker", "The key has expired")
    project.write(TWO)
    project.harness("sync")
    project.git("clone", "--quiet", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")

    seen = state(clone)
    assert (seen["id"], seen["next"]) == (task, f"harness approve {task}")
    assert seen["approved_by"] == "Test (recorded, not verified)"
    assert seen["notes"][0]["text"] == "The key has expired"
    clone.harness("check", code=3)
    assert not ran.exists()
    clone.harness("approve")
    clone.harness("finish")
    assert clone.git("show", "main:src/app.py") == "VALUE = 2"


@pytest.mark.slow
def test_a_task_on_a_branch_is_listed_and_taken_up_again(project):
    task = project.start().task
    project.git("switch", "--quiet", "main")
    assert state(project)["tasks"][0]["next"] == f"harness start {task}"
    assert task in project.harness("finish", code=2).err
    project.harness("start", task)
    assert state(project)["id"] == task


def test_titles_in_any_script_get_distinct_ids_and_valid_branches(project):
    ids = [project.plan(title) for title in ("반올림 수정", "결제 추가", "🚀", "../..")]
    assert len(set(ids)) == 4
    for task in ids:
        project.git("check-ref-format", "--branch", f"harness/{task}")
    refusal = project.harness("approve", code=2)
    assert all(task in refusal.err for task in ids)


def test_finish_refuses_a_task_that_changed_nothing(project):
    project.start()
    assert "changed nothing" in project.harness("finish", code=1).err


@pytest.mark.medium
def test_a_bug_fix_needs_a_test(project):
    project.start(scope=["src/**", "tests/**"], flags=["--kind", "bug"])
    project.write(TWO)
    assert list(project.harness("check", "--json", code=1).findings) == ["regression-test"]
    project.write({"tests/test_app.py": "def test_it(): ...\n"})
    project.harness("check")


@pytest.mark.slow
def test_the_demo_is_refused_twice_and_then_merges(project):
    shown = project.harness("demo", env=AGENT).out
    marks = ["scripted stand-in", "DENIED", "HELD", "[gate:test]", "Finished round-half-to-even"]
    assert [shown.index(mark) for mark in marks] == sorted(shown.index(mark) for mark in marks)


@pytest.mark.medium
def test_show_gives_the_contract_with_its_notes_and_waivers_also_once_archived(project):
    task = project.start(check=[IS_TWO]).task
    project.write({**TWO, "README.md": "Two\n"})
    project.harness("note", "--decision", "Two is enough")
    project.harness("waive", "scope", "--reason", "A typo")
    running = project.harness("show").out
    project.harness("finish")
    for shown in (running, project.harness("show", task).out):
        assert [shown.count(part) for part in ("Scope: src/**", "Two is enough", "Waived scope: A typo")] == [
            1,
            1,
            1,
        ]


@pytest.mark.slow
def test_a_bare_approve_and_start_mean_the_task_that_needs_them(project):
    first = project.start().task
    second = project.plan("Second")
    assert project.harness("approve", "--json").json["id"] == second
    assert project.harness("start", "--json").json["id"] == second
    project.git("branch", "harness/not-a-task", "main")
    assert [task["id"] for task in project.harness("list", "--json").json["tasks"]] == [first, second]


@pytest.mark.slow
def test_a_revision_is_the_next_step_until_it_is_approved_or_reverted(project):
    task = project.start().task
    project.harness("amend", "--scope", "docs")
    assert state(project)["next"] == f"harness approve {task}"
    project.harness("amend", "--revert")
    assert state(project)["next"] == "harness check"


@pytest.mark.slow
def test_list_shows_ended_tasks_on_request(project):
    done, dropped = project.start().task, project.plan("Dropped")
    project.write(TWO)
    project.harness("finish")
    project.harness("abandon", dropped)
    for _ in ("read", "cached"):
        listed = project.harness("list", "--all", "--json").json["tasks"]
        assert {task["id"]: task["state"] for task in listed} == {done: "completed", dropped: "abandoned"}


def test_check_passes_right_after_init(make_project):
    project = make_project({"README.md": "Text\n"})
    project.harness("init")
    assert project.harness("check", "--json").json["findings"] == []


@pytest.mark.medium
def test_a_command_never_guesses_across_checkouts_and_its_fix_keeps_the_flags(project):
    work = project.start(worktree=True)
    refusal = project.harness("amend", "--rollback", "Revert it", "--json", code=2)
    assert "Rollback:\n  + Revert it" in project.run(refusal.json["findings"][0]["fix"]).out
    assert "Revert it" in work.harness("show").out


def test_a_detached_child_of_a_check_ends_when_the_run_is_killed(project, tmp_path):
    wait = (
        f"import os, time; os.setsid(); open(r'{tmp_path}/pid', 'w').write(str(os.getpid())); time.sleep(60)"
    )
    project.start(check=[f'python -c "{wait}" & wait'])
    harness = subprocess.Popen([BIN / "harness", "check"], cwd=project.path)
    while not (tmp_path / "pid").exists() or not (tmp_path / "pid").read_text():
        assert harness.poll() is None
        time.sleep(0.02)
    child = psutil.Process(int((tmp_path / "pid").read_text()))
    run_above(child).kill()
    harness.wait()
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 30
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.mark.parametrize(("typed", "code", "after"), [(b"n\n", 3, "draft"), (b"\n", 0, "approved")])
def test_at_a_terminal_approve_shows_the_contract_and_asks(project, typed, code, after):
    keyboard, terminal = pytest.importorskip("pty").openpty()
    project.plan(check=["echo \x1b[2K hidden"])
    os.write(keyboard, typed)
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    assert subprocess.run([BIN / "harness", "approve"], cwd=project.path, **streams).returncode == code
    shown = b""
    while b"Approve change-it" not in shown:
        shown += os.read(keyboard, 4096)
    assert shown.index(rb"echo \x1b[2K hidden") < shown.index(b"Approve change-it")
    assert state(project)["state"] == after
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.slow
def test_finish_reruns_nothing_when_checked_code_still_lacks_a_review(project, home):
    count = f"echo ran >> {home.as_posix()}/runs"
    project.start(check=[count], flags=["--level", "standard"])
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("check")
    runs = (home / "runs").read_text()
    assert set(project.harness("finish", "--json", code=1).findings) == {"review"}
    assert (home / "runs").read_text() == runs
    project.harness("review", "--accept", "--reason", "Read it")
    project.harness("finish")
    assert (home / "runs").read_text() == f"{runs}ran\n"
