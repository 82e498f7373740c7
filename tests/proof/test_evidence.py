"""Answers, holdout tests and independent evidence. The tester and the reviewer are scripted."""

import json
import sys

import pytest

from support.events import Session

pytestmark = pytest.mark.medium

AGENT = {"CLAUDECODE": "1"}
FILES = {
    "src/price.py": "def total(n):\n    return _plain(n)\ndef _plain(n):\n    return n\n",
    "tests/__init__.py": "",
    "tests/test_price.py": "from src import price\ndef test_old():\n    assert price._plain(1) == 1\n",
}
HALF = {
    "src/price.py": FILES["src/price.py"].replace("_plain(n)\n", "min(n, 10)\n", 1),
    "tests/test_cap.py": "from src import price\ndef test_cap():\n    assert price.total(11) == 10\n",
}
WHOLE = HALF | {"src/price.py": HALF["src/price.py"].replace("min(n, 10)", "max(min(n, 10), 0)")}


def held(requirement, name, condition):
    text = f"from src.price import total\ndef test_{name}():\n    unseen = 1\n"
    text += f"    assert {condition}, 'wrong {name}'\n"
    return {"requirement": requirement, "path": f"tests/test_{name}.py", "text": text}


TESTS = [
    held("C1", "floor", "total(-1) == 0"),
    held("keep", "plain", "total(5) == 5"),
    held("goal", "idle", "total(3) == 3"),
    held("goal", "typo", "total(3) =="),
    held("goal", "slip", "sys.maxsize"),
    held("goal", "away", "False") | {"path": "../test_away.py"},
]
SCRIPT = """\
import json, os, pathlib, sys
role, here = os.environ["HARNESS_ROLE"], pathlib.Path(sys.argv[0]).parent
(here / f"{role}.saw").write_text(sys.stdin.read() + open("src/price.py").read())
if role == "implementer":
    for path, text in json.loads((here / "work.json").read_text()).items():
        pathlib.Path(path).write_text(text)
print((here / "tests.json").read_text() if role == "tester" else '{"verdict": "approve", "summary": "Fine"}')
"""


@pytest.fixture
def shop(gated, tmp_path):
    (tmp_path / "agent.py").write_text(SCRIPT)
    (tmp_path / "tests.json").write_text(json.dumps({"tests": TESTS}))
    agent = f"agents.scripted.command = {json.dumps([sys.executable, str(tmp_path / 'agent.py')])}"
    return gated({"test": "python -m pytest -q"}, FILES, agent)


def begin(shop, check="python -m pytest -q -k cap"):
    return shop.start("Keep totals between 0 and 10", scope=["**"], check=[check])


def findings(work, command="check", **options):
    return work.harness(command, "--json", code=None, **options).findings


@pytest.mark.parametrize(("amendment", "stay"), [("--scope=README.md", True), ("--check=true", False)])
@pytest.mark.slow
def test_holdout_tests_outlast_an_amendment_unless_it_changes_the_requirements(shop, amendment, stay):
    work = begin(shop)
    work.write(HALF)
    work.harness("holdout")
    work.harness("amend", amendment)
    work.harness("approve")
    said = work.harness("check", code=None).text
    assert ("[holdout:C1]" in said, "written for earlier requirements" in said) == (stay, not stay)


def test_holdout_tests_stop_half_of_a_feature_and_then_vouch_for_the_whole(shop, tmp_path):
    work = begin(shop)
    work.write(HALF)
    assert work.harness("holdout", "--json").json["covers"] == ["C1", "keep"]
    assert "min(n" not in (tmp_path / "tester.saw").read_text()
    ran = work.harness("finish", code=1, env=AGENT)
    assert "[holdout:C1]" in ran.text and "wrong floor" in ran.text
    assert (
        "unseen" not in ran.text
        and not work.run("grep", "-rl", "unseen = 1", ".harness", "tests", code=1).out
    )
    work.write(WHOLE)
    work.harness("check", env=AGENT)
    work.harness("holdout", "--keep")
    work.harness("finish", env=AGENT)
    assert "test_floor" in shop.git("show", "main:tests/test_floor.py")
    receipt = json.loads(shop.git("show", f"main:.harness/archive/{work.task}/receipt.json"))
    assert receipt["vouchers"]["C1"][0] == "holdout tests by scripted"
    assert "1 new test by the author" in receipt["vouchers"]["goal"]


@pytest.mark.slow
def test_a_disputed_holdout_test_is_shown_to_the_reviewer(shop, tmp_path):
    work = begin(shop)
    work.harness("holdout")
    work.write(HALF)
    work.harness("check", code=1)
    work.harness("answer", "holdout:C1", "--reason", "Refunds are negative", env=AGENT)
    assert list(findings(work, "finish")) == ["review"]
    work.harness("review")
    saw = (tmp_path / "reviewer.saw").read_text()
    assert "Refunds are negative" in saw and "total(-1) == 0" in saw
    work.harness("finish", env=AGENT)


@pytest.mark.slow
def test_an_answer_holds_only_for_the_gaps_that_it_was_given_for(shop):
    work = begin(shop, "exit 0")
    work.write({"src/app.py": "VALUE = 2  # noqa\n"})
    work.harness("check", code=1)
    work.harness("answer", "proof:suppression", "--reason", "It is generated")
    assert "It is generated" in work.harness("review", "--card").text
    work.write({"src/app.py": "VALUE = 2  # noqa\nMORE = 3  # type: ignore\n"})
    assert findings(work)["proof:suppression"]["detail"].startswith("src/app.py:2")
    work.harness("review", "--accept")
    work.harness("finish")
    shop.harness("verify", "--base", "main~1")


@pytest.mark.slow
def test_only_a_person_lands_code_on_the_word_of_its_author(shop):
    work = begin(shop)
    work.write(HALF)
    assert "Only its author" in findings(work, "finish", env=AGENT)["review"]["reason"]
    card = work.harness("review", "--card").text
    assert "Only the author's tests vouch" in card and "roved" not in card
    work.harness("finish")


@pytest.mark.slow
def test_an_approved_check_that_fails_on_the_base_is_independent(shop):
    work = begin(shop, "python -c 'from src.price import total; assert total(11) == 10'")
    work.write(HALF)
    work.harness("finish", env=AGENT)


@pytest.mark.slow
def test_an_approved_check_that_only_runs_out_of_time_on_the_base_is_not(shop):
    work = begin(shop, "grep -q min src/price.py || sleep 20")
    work.write(HALF)
    assert list(findings(work, "finish", env=AGENT)) == ["review"]


@pytest.mark.slow
def test_a_run_that_ran_out_of_time_is_not_stored(shop, tally):
    work = begin(shop, f"grep -q min src/price.py || ({tally.command}; sleep 20)")
    work.write(HALF)
    work.harness("check")
    before = tally.count
    work.write({"src/app.py": "VALUE = 2\n"})
    work.harness("check")
    assert tally.count == before + 1


@pytest.mark.slow
def test_a_holdout_test_that_is_skipped_does_not_hold(shop, tmp_path):
    test = held("C1", "floor", "total(11) == 10 and __import__('pytest').skip()")
    (tmp_path / "tests.json").write_text(json.dumps({"tests": [test]}))
    work = begin(shop, "exit 0")
    work.harness("holdout")
    work.write(HALF)
    assert findings(work)["holdout:C1"]["detail"] == "It is skipped."


@pytest.mark.slow
def test_a_holdout_test_that_is_killed_on_the_base_is_no_evidence(shop, tmp_path):
    test = held("C1", "cap", "total(11) == 10 or __import__('os').killpg(0, 9)")
    (tmp_path / "tests.json").write_text(json.dumps({"tests": [test | {"path": "tests/test_held.py"}]}))
    work = begin(shop, "exit 0")
    work.harness("holdout")
    work.write(HALF)
    assert list(findings(work, "finish", env=AGENT)) == ["review"]


@pytest.mark.slow
def test_holdout_tests_that_pass_only_alone_do_not_hold(shop, tmp_path):
    tests = [held("C1", "a", "total(11) == 10"), held("goal", "b", "total(12) == 10")]
    (tmp_path / "tests.json").write_text(json.dumps({"tests": tests}))
    work = begin(shop, "exit 0")
    work.harness("holdout")
    once = "CAPS = [10]\n" + HALF["src/price.py"].replace("10)", "CAPS.pop() if CAPS and n > 9 else n)")
    work.write(HALF | {"src/price.py": once})
    found = findings(work)
    assert "wrong b" in found["holdout:goal"]["detail"] and "holdout:C1" not in found


@pytest.mark.slow
def test_an_approved_check_that_runs_a_script_of_the_change_is_not(shop):
    work = begin(shop, "sh tests/verify.sh")
    work.write(HALF | {"tests/verify.sh": "true\n"})
    assert list(findings(work, "finish", env=AGENT)) == ["review"]


@pytest.mark.parametrize("answer", [{"tests": TESTS}, "Done."])
@pytest.mark.slow
def test_run_asks_one_tester_and_a_review_stands_in_for_one_that_gives_nothing(shop, tmp_path, answer):
    (tmp_path / "tests.json").write_text(json.dumps(answer))
    (tmp_path / "work.json").write_text(json.dumps(WHOLE))
    task = shop.plan(scope=["**"], check=["python -m pytest -q -k cap"])
    shop.harness("approve", task)
    ran = shop.harness("run", task, "--finish")
    assert "max(" in shop.git("show", "main:src/price.py")
    assert (
        (tmp_path / "reviewer.saw").exists()
        == ("scripted gave nothing valid" in ran.text)
        == (answer == "Done.")
    )
    assert "unseen" not in (tmp_path / "implementer.saw").read_text()


@pytest.mark.slow
def test_the_tests_of_the_tester_subagent_count_when_the_hook_saw_them(shop):
    work = begin(shop)
    ticket = work.harness("holdout", "--prompt").out.rpartition('"ticket": "')[2].strip('"\n')
    answer = json.dumps({"tests": TESTS, "ticket": ticket})
    Session(work).send("SubagentStop", agent_type="harness-tester", last_assistant_message=answer)
    work.write(HALF)
    assert "holdout:C1" in findings(work)


@pytest.mark.parametrize(
    ("old", "new", "actor"), [("_plain", "_bare", "reviewer"), ("price._plain(1) == 1", "", "person")]
)
@pytest.mark.slow
def test_a_private_refactor_with_adapted_tests_needs_no_person(shop, old, new, actor):
    work = begin(shop, "exit 0")
    if actor == "person":  # the name stays, and its behaviour does not
        work.write({"src/price.py": FILES["src/price.py"].replace("return n", "return 2")})
        work.write({"tests/test_price.py": FILES["tests/test_price.py"].replace("== 1", "== 2")})
    else:
        work.write({path: text.replace(old, new) for path, text in FILES.items()})
    assert findings(work, "finish")["replay:test"]["actor"] == actor
    if actor == "reviewer":
        work.harness("review")
        work.harness("finish")


def move_the_target(shop, files):
    shop.write(files)
    shop.git("add", *files)
    shop.git("commit", "--quiet", "--message", "Move on")


@pytest.mark.slow
def test_a_review_that_is_certain_to_be_missing_is_asked_for_before_anything_runs(shop, tally):
    work = shop.start(
        scope=["**"], check=[f"{tally.command}; python -m pytest tests/test_cap.py"], worktree=True
    )
    work.write(HALF)
    assert list(findings(work, env=AGENT)) == ["review"]
    assert "an agent first needs a review" in work.harness("status").out
    move_the_target(shop, {"NOTES.md": "More\n"})
    runs = tally.file.read_text()
    assert list(findings(work, "finish", env=AGENT)) == ["review"]
    assert tally.file.read_text() == runs


@pytest.mark.slow
def test_a_check_that_may_vouch_on_the_moved_target_is_run(shop):
    work = shop.start(scope=["**"], check=["grep -q min src/price.py || ! test -f NOTES.md"], worktree=True)
    work.write(HALF)
    assert list(findings(work, env=AGENT)) == ["review"]
    move_the_target(shop, {"NOTES.md": "More\n"})
    work.harness("finish", env=AGENT)


@pytest.mark.slow
@pytest.mark.parametrize("gate", ["python -m pytest -q $(ls tests/*/test_*.py || echo tests)", "sh tap.sh"])
def test_a_new_test_that_keeps_the_others_from_running_is_no_way_past_them(gated, tmp_path, gate):
    tap = "for each in $(ls tests/*/test_*.py || ls tests/test_*.py); do name=$(basename $each .py)\n"
    tap += (
        "python -c \"exec(open('$each').read()); [f() for n, f in [*vars().items()] if n[:5] == 'test_']\" "
    )
    tap += '&& echo "ok $((n=n+1)) - $name" || { echo "not ok $((n=n+1)) - $name"; code=1; }; done\n'
    (tmp_path / "agent.py").write_text(SCRIPT)
    (tmp_path / "tests.json").write_text(json.dumps({"tests": TESTS[:1]}))
    agent = f"agents.scripted.command = {json.dumps([sys.executable, str(tmp_path / 'agent.py')])}"
    files = FILES | {"tap.sh": f"echo TAP version 13\n{tap}echo 1..$n\nexit $code\n"}
    work = begin(gated({"test": gate}, files, agent), "exit 0")
    work.harness("holdout")
    work.write({"src/price.py": HALF["src/price.py"], "tests/unit/test_cap.py": HALF["tests/test_cap.py"]})
    found = findings(work)
    assert "left it out" in found["holdout:C1"]["detail"]
    assert found["replay:test"]["actor"] == "person"
