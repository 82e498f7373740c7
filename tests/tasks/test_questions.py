"""A person is asked once, and is shown the thing to judge."""

import pytest

from replay.conftest import gated  # noqa: F401
from support.events import Session

pytestmark = pytest.mark.slow
PRICE = "def total(n):\n    return n + {}\n\n\ndef other():\n    return 0\n"
TESTS = (
    "from src.price import other, total\n\n\ndef test_total():\n    assert total(1) == {}\n\n\n"
    "def test_other():\n    assert other() == 0\n"
)


@pytest.fixture
def shop(gated):  # noqa: F811
    files = {"src/price.py": PRICE.format(1), "tests/__init__.py": "", "tests/test_price.py": TESTS.format(2)}
    return gated({"test": "python -m pytest -q"}, files)


def with_three_questions(shop):
    work = shop.start(scope=["src/**", "tests/**"], flags=["--criterion", "It reads well"])
    work.write({"src/price.py": PRICE.format(2), "tests/test_price.py": TESTS.format(3), "docs/a.md": "A\n"})
    work.harness("amend", "--scope", "docs/**")
    return work.task, work.harness("check", code=3).err


@pytest.mark.parametrize("in_chat", [False, True])
def test_open_questions_are_answered_together(shop, in_chat):
    task, said = with_three_questions(shop)
    assert "-    assert total(1) == 2\n    +    assert total(1) == 3" in said and "AssertionError" not in said
    command = f"harness approve {task} --all"
    assert command in said and shop.harness("status", "--json").json["next"] == command
    shop.harness(*command.split()[1:], env={"CODEX_THREAD_ID": "1"}, code=3)
    answer = Session(shop).prompt(command) if in_chat else shop.run(command).out
    assert "Approved: revision, replay:test, unverified:C" in answer
    shop.harness("finish")


def test_one_message_can_hold_several_answers(shop):
    with_three_questions(shop)
    lines = ["harness approve", "harness waive replay:test --reason Meant", "harness review --accept"]
    Session(shop).prompt("\n".join(["harness status", *lines]))
    shop.harness("finish", code=3)
    Session(shop).prompt("\n".join(lines))
    shop.harness("finish")


def test_a_draft_names_the_tests_that_it_may_change(shop):
    def drafted():
        return shop.harness("plan", "Make total add two", "--scope", "src/**", "--check", "exit 1").out

    assert "total is tested by tests/test_price.py." in drafted()
    shop.harness("check", "--full")
    assert "total is tested by tests/test_price.py::test_total." in drafted()


def test_a_session_is_not_held_for_a_scope_that_waits_for_approval(project):
    project.start()
    session = Session(project)
    session.prompt("Go")
    session.shell("echo More >> README.md && harness amend --scope README.md && harness check")
    assert not session.hold()


@pytest.mark.parametrize(
    ("old", "new", "level"),
    [
        ("total", "amount", "basic"),
        ("min", "max", "standard"),
        ("+", "-", "standard"),
        ("total", "n", "standard"),
    ],
)
def test_a_rename_is_basic_however_many_files_it_touches(project, old, new, level):
    files = {f"src/use{n}.py": f"from .price import total\nA = min(total(1) + {n}, 9)\n" for n in range(4)}
    files["src/price.py"] = "def total(n):\n    return n\n"
    project.write(files)
    project.commit()
    project.start().write({path: text.replace(old, new) for path, text in files.items()})
    assert project.harness("check", "--json", code=None).json["level"] == level


def test_a_failing_check_says_what_to_repair(shop):
    shop.write({"src/price.py": PRICE.format(2)})
    assert "Fix: make tests/test_price.py::test_total pass, then run" in shop.harness("check", code=1).err


def test_a_yes_to_all_is_for_this_checkouts_task_and_covers_a_new_dependency(project):
    task = project.start().task
    project.write({"package.json": '{"dependencies": {"pad": "1"}}', "src/app.py": "VALUE = 2\n"})
    project.harness("amend", "--scope", "package.json")
    assert set(project.harness("check", "--json", code=3).findings) == {"scope", "dependencies"}
    draft = project.plan("Another")
    assert "Approved: revision, dependencies" in Session(project).prompt("harness approve --all")
    assert project.harness("status", draft, "--json").json["state"] == "draft"
    project.harness("finish", task)


def test_next_takes_the_task_that_was_approved_in_this_chat(project):
    session = Session(project)
    for title in ("Older", "Newer"):
        task = project.plan(title)
        session.prompt("harness approve")
    assert project.harness("next", "--json", env={"CLAUDE_CODE_SESSION_ID": session.name}).json["id"] == task


def test_an_amended_draft_shows_only_what_differs(project):
    project.plan(check=["make first"])
    said = project.harness("amend", "--check", "make second").out
    assert "make second" in said and "make first" not in said


def test_a_lock_file_does_not_crowd_the_work_out_of_a_review(project):
    project.start(scope=["**"], flags=["--level", "standard"])
    project.write({"a.lock": "".join(f"line {n}\n" for n in range(50_000)), "src/app.py": "VALUE = 2\n"})
    prompt = project.harness("review", "--prompt").out
    assert "+VALUE = 2" in prompt and len(prompt) < 10_000


def test_the_page_of_a_landed_task_shows_what_no_test_runs_and_which_tests_changed(shop):
    shop.start(scope=["src/**", "tests/**"], flags=["--changes-test", "tests/test_price.py"])
    source = PRICE.format("2").replace("    return n", "    if n > 99:\n        return n - 5\n    return n")
    shop.write({"src/price.py": source, "tests/test_price.py": TESTS.format(3)})
    shop.harness("note", "--blocker", "No key yet")
    shop.harness("note", "--resolved", "Got it")
    shop.harness("check", code=1)
    shop.harness("review", "--accept")
    shop.harness("finish")
    shop.harness("report")
    page = shop.read(".harness/logs/report.html")
    assert "No test runs src/price.py:3" in page and "tests changed" in page and "No key yet" not in page


def test_nobody_is_asked_to_accept_work_that_still_waits_for_its_scope(project):
    task = project.start(flags=["--criterion", "The note is clear"]).task
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("check", code=3)
    assert (
        project.harness("amend", "--scope", "README.md", "--json").json["next"] == f"harness approve {task}"
    )
