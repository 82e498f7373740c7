"""`harness eval`. No model answers here: small scripts stand in for one, and for the judge."""

import json
import sys
from xml.etree import ElementTree

import pytest

from support.model import ALWAYS, say

ECHO = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())"
SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
CALLS = ["find", {"name": "refund", "arguments": {"order": 7}}]
OPENAI = [
    {"function": {"name": "find"}},
    {"function": {"name": "refund", "arguments": '{"order": 7, "x": 1}'}},
]
# The case without its input; answers that pass; answers that fail.
MATCHES = {
    "text": ({"expected": "4"}, ["4", " 4\r\n"], ["5", "44", ""]),
    "json": ({"expected": {"a": 1}}, ['{ "a": 1.0 }'], ['{"a": true}', '{"a": 1, "b": 2}', "a"]),
    "kairo": (
        {"type": "schema", "expected": {"valid": True}},
        ['{"valid": true}'],
        ['{"valid": false}', "{}"],
    ),
    "words": ({"match": "contains", "expected": ["30 days", "receipt"]}, ["30  Days, receipt"], ["30 days"]),
    "fields": ({"match": "contains", "expected": {"a": 1}}, ['{"a": 1, "b": 2}'], ['{"b": 2}']),
    "pattern": ({"match": "pattern", "expected": r"^\d+ €$"}, ["12 €"], ["12 $"]),
    "schema": ({"type": "schema", "expected": SCHEMA}, ['{"n": 1}'], ['{"n": "1"}', "{}", "words"]),
    "ref": ({"type": "schema", "expected": {"$ref": "other.json"}}, [], ["{}"]),
    "calls": (
        {"type": "tool-calls", "expected": CALLS},
        [json.dumps({"tool_calls": OPENAI}), '["find", {"name": "refund", "input": {"order": 7}}]'],
        [json.dumps(OPENAI[::-1]), json.dumps([*OPENAI, "mail"]), '["find", "refund"]', "find, refund"],
    ),
    "no-calls": ({"type": "tool-calls", "expected": []}, ["[]"], ['["find"]']),
    "loop": ({"type": "loop-regression", "expected": {"steps": 2}}, ['{"steps": 2}'], ['{"steps": 9}']),
    "forbidden": ({"must_not": ["año off"]}, ["No."], ["AÑO\nOFF", r'{"a": "a\u00f1o off"}', ""]),
}


def passed(ran):
    return {case["id"]: case["passed"] for case in ran.json["cases"]}


def test_each_matcher_passes_right_answers_and_fails_wrong_ones(make_bot):
    cases, wanted = [], {}
    for name, (case, right, wrong) in MATCHES.items():
        for number, answer in enumerate(right + wrong):
            cases.append({"id": f"{name}-{number}", "input": answer, **case})
            wanted[f"{name}-{number}"] = number < len(right)
    assert (
        passed(make_bot({"evals/golden/all.json": cases}, ECHO).harness("eval", "--json", code=1)) == wanted
    )


@pytest.mark.parametrize(
    ("odd_one", "right", "code"),
    [
        ({}, 19, 0),
        ({}, 18, 1),
        ({"severity": "critical"}, 19, 1),
        ({"type": "schema"}, 19, 1),
        ({"type": "regression"}, 19, 1),
        ({"type": "loop-regression"}, 19, 1),
    ],
)
def test_one_ordinary_case_in_twenty_may_fail(make_bot, odd_one, right, code):
    cases = [{"input": "a", "expected": "a"}] * right + [{"input": "a", "expected": "b", **odd_one}]
    make_bot({"evals/golden/all.json": cases}, ECHO).harness("eval", code=code)


@pytest.mark.slow
def test_only_a_person_accepts_a_baseline_and_then_no_case_may_fall(make_bot):
    cases = [{"input": "a", "expected": "1"}] * 30 + [{"id": "b", "input": "b", "expected": "2"}]
    bot = make_bot({"evals/golden/all.json": cases, "prompts/answers.json": {"a": "1", "b": "2"}})
    bot.harness("eval", "--accept", env={"CLAUDECODE": "1"}, code=3)
    assert not (bot.path / "evals/baseline.json").exists()
    bot.harness("eval", "--accept")
    bot.write({"prompts/answers.json": '{"a": "1"}'})
    assert "1 fell from the accepted baseline" in bot.harness("eval", code=1).err
    assert "No longer in the baseline: b" in bot.harness("eval", "--accept").out
    bot.harness("eval")


def test_a_broken_baseline_and_one_that_cannot_help_are_explained(make_bot):
    bot = make_bot({"evals/golden/a.json": {"input": "a", "expected": "b"}}, ECHO)
    bot.write({"evals/baseline.json": "<<<<<<< HEAD\n"})
    assert "delete evals/baseline.json" in bot.harness("eval", "--accept", code=2).err
    bot.write({"evals/baseline.json": None})
    assert "the evals still fail: 0 of 1" in bot.harness("eval", "--accept").out


def test_noisy_cases_are_repeated(make_bot):
    script = "import os; print('no' if os.environ['HARNESS_EVAL_TRIAL'] == '2' else 'yes')"
    case = {"input": "", "expected": "yes", "trials": 3}
    bot = make_bot(
        {"evals/golden/all.json": case, "evals/golden/most.json": case | {"min_passes": 2}}, script
    )
    ran = bot.harness("eval", "--json", code=1)
    assert passed(ran) == {"golden-all": False, "golden-most": True}
    assert "2 of 3 trials passed" in ran.json["cases"][0]["problem"]


def test_cases_run_side_by_side(make_bot, tmp_path):
    script = """if True:
        import os, sys, time
        open(os.path.join(os.environ["MEET"], sys.stdin.read()), "w").close()
        while len(os.listdir(os.environ["MEET"])) < 3:
            time.sleep(0.02)
        print("met")"""
    (tmp_path / "meet").mkdir()
    bot = make_bot({"evals/golden/all.json": [{"input": name, "expected": "met"} for name in "abc"]}, script)
    bot.harness("eval", env={"MEET": str(tmp_path / "meet")})


@pytest.mark.medium
def test_a_command_that_hangs_or_fails_gives_no_pass_and_no_baseline(make_bot):
    script = "import time; print('ok', flush=True); time.sleep(600) if input() == 'hang' else 1 / 0"
    cases = [{"id": name, "input": name, "expected": "ok"} for name in ("hang", "crash")]
    bot = make_bot({"evals/golden/all.json": cases}, script, "seconds = 0.2")
    assert "no answer within 0.2 s" in bot.harness("eval", "hang", code=1).out
    assert "Nothing was accepted" in bot.harness("eval", "--accept", code=1).err
    bot.write({".harness/config.toml": bot.read(".harness/config.toml").replace("0.2", "300")})
    assert "exited with 1: ZeroDivisionError" in bot.harness("eval", "crash", code=1).out


def test_the_command_cannot_read_the_cases(make_bot):
    script = "import glob; print(sorted(glob.glob('evals/**/*.json', recursive=True)) == ['evals/data.json'])"
    make_bot(
        {"evals/golden/a.json": {"input": "", "expected": "True"}, "evals/data.json": [1]}, script
    ).harness("eval")


def test_results_are_written_as_junit_without_secrets(make_bot, tmp_path):
    token = "ghp_" + "a1B2" * 9
    cases = [
        {"id": "<ok>", "input": "a", "expected": "a"},
        {"id": "bad", "input": f"\x1b]]>{token}", "expected": 1},
    ]
    bot = make_bot({"evals/golden/all.json": cases}, ECHO)
    ran = bot.harness("eval", "--junit", tmp_path / "out.xml", code=1)
    [suite] = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert {test.get("name"): [each.tag for each in test] for test in suite} == {
        "<ok>": [],
        "bad": ["failure"],
    }
    assert token not in (tmp_path / "out.xml").read_text(encoding="utf-8") + ran.text
    assert [(each["evals_run"], each["failed"]) for each in bot.events("evals")] == [(2, ["bad"])]


def test_a_judge_decides_and_silence_is_no_pass(make_bot):
    judge = """if True:
        import json, sys
        answer = json.loads("{" + sys.stdin.read().split("{", 1)[1])["answer"]
        if answer != "mute":
            verdict = "approve" if "sorry" in answer else "reject"
            print(json.dumps({"verdict": verdict, "summary": "No apology."}))"""
    agent = f'judge = "mine"\n[agents.mine]\ncommand = {json.dumps([sys.executable, "-c", judge])}'
    cases = [
        {"id": a, "input": a, "match": "judge", "expected": "It apologises."} for a in ("sorry", "no", "mute")
    ]
    bot = make_bot({"evals/golden/all.json": cases}, ECHO, agent)
    assert [case["problem"] for case in bot.harness("eval", "--json", code=1).json["cases"]] == [
        "",
        "the judge rejected it: No apology.",
        "the judge mine gave no verdict (finished)",
    ]
    sessions = [each for each in bot.events("runs") if each["event"] == "agent_run_finished"]
    assert [(each["agent"], each["cost_estimate"]) for each in sessions] == [("judge", None)] * 3
    bot.write({".harness/config.toml": 'private = ["evals/**"]\n' + bot.read(".harness/config.toml")})
    assert "Only `routing.local` may see them" in bot.harness("eval", "--fresh", code=2).err


def test_no_case_is_passed_over_in_silence(make_bot):
    case = {"type": "golden", "input": "a", "expected": "b", "tags": ["smoke"]}
    bot = make_bot({"evals/cases/one.json": case}, ECHO)
    assert passed(bot.harness("eval", "./evals/cases", "--json", code=1)) == {"cases-one": False}
    bot.write({"evals/golden/two.yaml": "input: a\nexpected: b\n"})
    assert "evals/golden/two.yaml: it would never be asked" in bot.harness("eval", code=2).err


@pytest.mark.parametrize(
    "path", ["evals/regressions/b.json", "evals/mine/b.json", "evals/regressions/b.yaml"]
)
def test_a_case_in_a_misnamed_folder_is_refused_by_name(project, path):
    config = 'version = 1\n[evals]\ncommand = "cat"\n'
    good, bad = '{"input": "a", "expected": "a"}', '{"input": "a", "expected": "b"}'
    project.write({".harness/config.toml": config, "evals/golden/a.json": good, path: bad})
    assert path in project.harness("eval", code=2).text


def test_other_ways_of_saving_a_case_mean_the_same(make_bot):
    text = '\ufeff{\r\n"ID": "a", "Type": "Tool_Calls", "severity": "Critical",\r\n\r\n'
    text += '"input": ["x"], "expected": ["x"]}'
    [case] = make_bot({"evals/mine/a.JSON": text}, ECHO).harness("eval", "critical", "--json").json["cases"]
    assert (case["id"], case["type"], case["passed"]) == ("a", "tool-calls", True)


@pytest.mark.slow
def test_a_mistake_in_a_case_names_the_file_and_the_cause(make_bot):
    bot = make_bot({}, ECHO)
    assert "There is no case" in bot.harness("eval", code=2).err
    for case, cause in (
        ('{\n"input": 1,}', "a.json:2: not valid JSON"),
        ({"input": 1, "expcted": 1}, "Did you mean `expected`?"),
        ({"input": 1, "expected": 1, "severity": "critcal"}, "Did you mean `critical`?"),
        ({"expected": 1}, "`input`"),
        ({"input": 1}, "checks nothing"),
        ({"input": 1, "match": "contains", "expected": [" ", {}]}, "fits every answer"),
        ({"input": 1, "match": "schema", "expected": {"$schema": [], "type": "null"}}, "`$schema`"),
        ({"input": 1, "match": "pattern", "expected": "a{99999999999}"}, "not a regular expression"),
        ({"input": 1, "match": "pattern", "expected": "("}, "not a regular expression"),
        ({"input": 1, "match": "schema", "expected": {"valid": True}}, "must be a JSON Schema"),
        ([{"id": "x", "input": 1, "expected": 1}] * 2, "also used"),
    ):
        bot.write({"evals/golden/a.json": case if isinstance(case, str) else json.dumps(case)})
        ran = bot.harness("eval", code=2)
        assert "evals/golden/a.json" in ran.err
        assert cause in ran.err


@pytest.mark.parametrize("host", ["claude", "codex"])
@pytest.mark.medium
def test_the_installed_host_is_the_judge(make_bot, make_rig, host):
    """The real program, on a scripted model."""
    rig = make_rig(host)
    verdict = {"verdict": "reject", "summary": "It is curt.", "findings": []}
    rig.model.play(say(verdict, when="Go away", times=ALWAYS))
    bot = make_bot({"evals/golden/a.json": {"input": "Go away", "match": "judge", "expected": "Kind."}}, ECHO)
    assert "the judge rejected it: It is curt." in rig.harness(bot, "eval", code=1).out
