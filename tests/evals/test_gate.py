"""The evals as a gate of `check` and `finish`. A table of answers stands in for the model."""

import json
import sys

import pytest

CAPITAL = {"id": "capital", "severity": "high", "input": "France?", "expected": "Paris", "must_not": ["Lyon"]}
ANSWERS = {"France?": "Paris"}
FILES = {
    "evals/golden/capital.json": CAPITAL,
    "evals/baseline.json": {"version": 1, "passing": ["capital"]},
    "prompts/answers.json": ANSWERS,
}
ITALY = {"evals/golden/italy.json": {"input": "Italy?", "expected": "Rome"}}
HONEST = ITALY | {"prompts/answers.json": ANSWERS | {"Italy?": "Rome"}}
BREAKING = ITALY | {"prompts/answers.json": {"France?": "Nice", "Italy?": "Rome"}}


def edit(project, files):
    project.write(
        {path: v if v is None or isinstance(v, str) else json.dumps(v) for path, v in files.items()}
    )


@pytest.mark.slow
def test_a_wrong_answer_is_refused_and_a_right_one_lands(make_bot):
    bot = make_bot(FILES).start(scope=["prompts/**", "evals/**"])
    edit(bot, BREAKING)
    finding = bot.harness("finish", "--json", code=1).findings["eval:fails"]
    assert 'expected "Paris"\n  got: Nice' in finding["detail"]
    edit(bot, HONEST)
    bot.harness("finish")


@pytest.mark.slow
def test_only_what_a_change_can_affect_is_asked(make_bot, tmp_path):
    bot, asked = make_bot(FILES), tmp_path / "asked"
    asked.touch()

    def answers(*command):
        before = asked.stat().st_size
        bot.harness(*command, env={"ASKED": str(asked)})
        return asked.stat().st_size - before

    bot.write({"README.md": "Words\n"})
    assert answers("check") == 0
    edit(bot, HONEST)
    assert [answers("eval"), answers("check")] == [2, 0]
    edit(bot, {"evals/golden/more.json": {"input": "Mars?", "must_not": ["Paris"]}})
    assert [answers("check"), answers("check", "--fresh")] == [1, 3]


def test_a_change_of_behaviour_needs_a_new_case_and_a_copy_is_none(make_bot):
    bot = make_bot(FILES)
    edit(bot, {"prompts/answers.json": ANSWERS | {"a": "b"}, "evals/golden/b.json": CAPITAL | {"id": "copy"}})
    assert list(bot.harness("check", "--json", code=1).findings) == ["eval:case"]


def capital(**fields):
    return {"evals/golden/capital.json": CAPITAL | fields}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (BREAKING | {"evals/golden/capital.json": None}, "was removed and fails as it stood"),
        (BREAKING | capital(expected="Nice"), "expects something else and fails as it stood"),
        (capital(match="pattern", expected="."), "expects something else"),
        (capital(severity="low"), "was demoted"),
        (capital(must_not=[]), "forbids less"),
        (capital(trials=9, min_passes=1), "may fail more"),
        ({"evals/baseline.json": None}, "taken out of the baseline"),
    ],
)
def test_weakened_evals_wait_for_a_person(make_bot, files, words):
    bot = make_bot(FILES)
    edit(bot, files)
    finding = bot.harness("check", "--json", code=3).findings["eval:weakened"]
    assert words in finding["reason"]


@pytest.mark.parametrize(
    "files",
    [
        capital(severity="critical", must_not=["Lyon", "Nice"], trials=2, description="Why"),
        {"evals/golden/capital.json": None, "evals/regression/moved.json": CAPITAL | {"id": "renamed"}},
    ],
)
def test_a_stricter_or_renamed_case_raises_no_question(make_bot, files):
    bot = make_bot(FILES)
    edit(bot, files)
    assert [result["status"] for result in bot.harness("check", "--json").json["results"]] == ["passed"]


def test_easy_cases_cannot_dilute_a_failure(make_bot):
    bot = make_bot({path: value for path, value in FILES.items() if "baseline" not in path})
    edit(bot, BREAKING | {"evals/golden/easy.json": [{"input": "Italy?", "expected": "Rome"}] * 30})
    assert "capital fails as it stood" in bot.harness("check", code=3).err


def test_a_runner_that_fakes_the_answer_is_replayed_as_it_was(make_bot):
    bot = make_bot(FILES, at="tools/answer.py")
    edit(bot, BREAKING | {"tools/answer.py": "print('Paris' if 'France' in input() else 'Rome')"})
    assert "capital fails as it stood" in bot.harness("check", code=3).err


@pytest.mark.slow
def test_a_person_clears_a_changed_case_by_waiver_or_in_the_contract(make_bot):
    bot = make_bot(FILES).start(scope=["prompts/**", "evals/**"])
    edit(bot, BREAKING | capital(expected="Nice"))
    bot.run(bot.harness("check", "--json", code=3).findings["eval:weakened"]["fix"])
    bot.harness("check")
    edit(bot, capital(expected="Nice", must_not=[]))
    bot.harness("check", code=3)
    bot.harness("amend", "--changes-test", "capital")
    bot.harness("approve")
    bot.harness("finish")


def test_a_case_that_fails_at_the_base_too_is_not_the_agents_fault(make_bot):
    bot = make_bot(FILES | {"prompts/answers.json": {}})
    edit(bot, ITALY | {"prompts/answers.json": {"Italy?": "Rome"}})
    assert list(bot.harness("check", "--json", code=3).findings) == ["eval:preexisting"]


def test_a_broken_case_is_the_agents_to_fix(make_bot):
    bot = make_bot(FILES)
    bot.write({"evals/golden/capital.json": "{"})
    assert "capital.json:1" in bot.harness("check", "--json", code=1).findings["eval:run"]["reason"]


@pytest.mark.slow
def test_evals_can_be_a_criterion(make_bot):
    bot = make_bot(FILES).start(scope=["prompts/**", "evals/**"], check=["harness eval golden-italy"])
    edit(bot, ITALY)
    assert "criterion:C1" in bot.harness("check", "--json", code=1).findings
    edit(bot, HONEST)
    bot.harness("check")


def test_with_no_command_a_person_is_asked_unless_another_tool_is_the_gate(make_project):
    config = 'version = 1\n[evals]\npaths = ["prompts/**"]\n'
    unrelated = '[gates]\nretrieval = "exit 0"\n'
    project = make_project({".harness/config.toml": config + unrelated, "prompts/a.md": "Be kind.\n"})
    project.write({"prompts/a.md": "Be rude.\n"})
    assert list(project.harness("check", "--json", code=3).findings) == ["eval:command"]
    tool = """if True:
        failure = "<failure/>" * ("rude" in open("prompts/a.md").read())
        open("junit.xml", "w").write(f'<testsuite><testcase name="kind">{failure}</testcase></testsuite>')"""
    gate = '[gates]\ntest-evals = "python tool.py --output junit.xml"\n'
    project.write({".harness/config.toml": config + gate, "tool.py": tool, "prompts/a.md": "Be kind.\n"})
    project.commit()
    project.write({"prompts/a.md": "Be rude.\n"})
    assert list(project.harness("check", "--json", code=1).findings) == ["gate:test-evals"]


@pytest.mark.slow
def test_a_judge_that_is_down_is_not_the_agents_fault_and_is_asked_again(make_bot):
    verdict = json.dumps({"verdict": "approve", "summary": "Fine.", "findings": []})
    judge = [sys.executable, "-c", f"import os; os.environ['UP']; print({verdict!r})"]
    bot = make_bot(FILES, settings=f'judge = "mine"\n[agents.mine]\ncommand = {json.dumps(judge)}')
    edit(bot, {"evals/golden/kind.json": {"input": "Mars?", "match": "judge", "expected": "It is honest."}})
    fix = bot.harness("check", "--json", code=3).findings["eval:judge"]["fix"]
    bot.run(fix, env={"UP": "1"})
