import json
import subprocess

import pytest
from msgspec.structs import replace

from harness.done.records import Halt
from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.interview import rounds
from harness.interview.state import Interview
from harness.spec import parsing
from harness.tasks import decisions, lookup
from interview.samples import CLEAR, SPEC, answer
from support.project import BIN, Project


def stored(project):
    return json.loads(project.read(f".harness/interviews/{project.interview}.json"))


def played(count):
    interview = Interview(id="a", lane="feature", idea="An idea")
    for _ in range(count):
        interview = rounds.with_scores(
            rounds.with_answer(rounds.with_question(interview, "Why?"), "So"), [("goal", "0.5")]
        )
    return interview


@pytest.mark.parametrize(("text", "score"), [("", "0.5"), ("Maintainers", "1.5")])
def test_the_fix_of_a_refused_answer_works_as_given(begun, text, score):
    begun.run(answer(begun, text, code=2, goal=score)["findings"][0]["fix"])
    assert len(stored(begun)["rounds"]) == 1


def test_each_round_aims_at_the_weakest_dimension_in_a_small_reply(begun):
    first = answer(begun, goal="0.9", constraints="0.7", criteria="0.2", context="0.6")
    assert (first["aim"], first["ambiguity"], first["state"]) == ("criteria", 0.37, "open")
    begun.harness("interview", "ask", "What proves it?")
    reply = begun.harness("interview", "answer", "A test", "--score", "criteria=0.7").out
    assert "aim at context" in reply and "Read before you ask" in reply
    assert reply.splitlines()[-1].endswith("--score context=0.5 --question 'The question'")
    assert len(reply.encode()) < 600


@pytest.mark.slow
def test_a_fresh_clone_takes_up_the_open_question(begun, tmp_path):
    answer(begun, "For maintainers", goal="0.6")
    begun.harness("interview", "ask", "Which formats?")
    begun.commit()
    begun.git("clone", "--quiet", ".", str(tmp_path / "clone"))
    said = Project(tmp_path / "clone").harness("interview").out
    assert "For maintainers" in said and "Ask the person, and wait: Which formats?" in said
    assert begun.harness("interview", "start", "A release checklist", "--json").json["rounds"] == 1


def test_challenges_come_after_three_rounds_and_each_once():
    asked = [each.challenge for each in played(8).rounds]
    assert asked == ["", "", "", "What could be left out?", "", "What if the opposite were true?", "", ""]


def test_rounds_are_finite():
    with pytest.raises(HarnessError, match="at most 20 rounds") as refusal:
        rounds.with_question(played(20), "One more?")
    assert "--force" in refusal.value.fix


@pytest.mark.medium
def test_an_empty_answer_or_a_bad_score_is_no_round(begun):
    before = stored(begun)
    answer(begun, " \u3000\u200b\n", goal="0.9", code=2)
    answer(begun, goal="1.5", code=2)
    answer(begun, code=2)
    answer(begun, question="", goal="0.9", code=2)
    assert "Did you mean `goal`" in answer(begun, gaol="0.9", code=2)["findings"][0]["reason"]
    assert stored(begun) == before


def test_a_repository_without_code_is_weighed_as_a_new_project(make_project):
    project = make_project({".harness/config.toml": "version = 1\n", "README.md": "Soon\n"})
    assert "context" not in project.harness("interview", "start", "A shop", "--json").json["scores"]
    assert answer(project, goal="0.8", constraints="0.8", criteria="0.8")["ready"]


def test_the_profile_answers_from_the_repository_and_never_from_ignored_or_private_files(make_project):
    project = make_project(
        {
            ".harness/config.toml": 'version = 1\nprivate = ["payroll/**"]\n[gates]\ntest = "pytest -q"\n',
            "src/changelog.py": "def parse_changelog():\n    pass\n",
            "payroll/changelog.py": "def changelog():\n    pass\n",
            "generated/once.rb": "",
        }
    )
    project.write({".gitignore": "generated/\nnode_modules/\n", "node_modules/left/pad.js": ""})
    said = project.harness("interview", "start", "Parse the changelog").out
    assert "test = pytest -q" in said and "Likely files: src/changelog.py" in said
    assert not any(word in said for word in ("node_modules", "generated", ".rb", ".js", "payroll"))


@pytest.mark.slow
def test_a_looked_up_fact_is_no_round_and_moves_only_context(begun):
    fact = ["interview", "fact", "VALUE is global", "--json", "--source"]
    reply = begun.harness(*fact, "src/app.py", "--score", "context=0.9").json
    assert (reply["rounds"], reply["scores"]["context"]) == (0, 0.9)
    assert "VALUE is global (src/app.py)" in stored(begun)["facts"]
    begun.harness(*fact, "src/app.py", "--score", "goal=1", code=2)
    begun.harness(*fact, "src/imagined.py", code=2)


@pytest.mark.slow
def test_commands_that_run_at_once_lose_nothing(begun):
    command = [BIN / "harness", "interview", "fact", "--source", "README.md"]
    children = [
        subprocess.Popen([*command, f"Fact {n}"], cwd=begun.path, stdout=subprocess.DEVNULL) for n in range(4)
    ]
    assert [child.wait() for child in children] == [0] * 4
    assert sum(fact.startswith("Fact ") for fact in stored(begun)["facts"]) == 4


def test_a_secret_in_an_answer_is_not_kept(begun):
    answer(begun, "Use ghp_" + "a1B2" * 9, goal="0.5")
    assert stored(begun)["rounds"][0]["answer"] == "Use [redacted]"


@pytest.mark.slow
def test_an_early_draft_is_refused_and_a_forced_one_tells_whoever_approves(begun):
    answer(begun, **CLEAR | {"goal": "0.7"})
    refused = begun.harness("interview", "draft", stdin=SPEC, code=1).err
    assert "ambiguity 0.235 is over 0.2; goal is under 0.75" in refused
    begun.harness("interview", "draft", "--force", " ", stdin=SPEC, code=2)
    assert not (begun.path / ".harness/tasks").exists()
    begun.harness("interview", "draft", "--force", "No time", stdin=SPEC)
    assert stored(begun)["endings"][0] | {"at": ""} == {
        "ambiguity": "0.235",
        "forced": "No time",
        "rounds": 1,
        "at": "",
    }
    assert "Ended early" in begun.harness("approve").out
    assert "forced: No time" in begun.read(begun.harness("seed", "--json").json["seed"])


def test_a_draft_must_have_every_part_and_none_of_the_forms_blanks(begun):
    form = answer(begun, **CLEAR)["form"]
    assert "still holds <title" in begun.harness("interview", "draft", stdin=form, code=2).err
    refused = begun.harness("interview", "draft", stdin="# Lista\n\n## Objetivo\nAlgo\n", code=2).err
    assert "lacks: Goal, Scope, criteria" in refused
    assert "is empty" in begun.harness("interview", "draft", code=2).err
    saved = (
        "\ufeff```markdown\r\n"
        + SPEC.replace("\n- ", "\n* ").replace("## Goal", "## GOAL").replace("\n", "\r\n")
        + "```"
    )
    path = begun.harness("interview", "draft", "--json", stdin=saved).json["spec"]
    assert parsing.parse(begun.read(path)) == parsing.parse(SPEC)


@pytest.mark.slow
def test_an_interview_yields_one_draft_even_when_it_was_killed_before_its_last_write(drafted):
    assert drafted.harness("status", "--json").json["state"] == "draft"
    drafted.harness("interview", "draft", "--id", drafted.interview, stdin=SPEC, code=1)
    repo = Repo.at(drafted.path)
    rounds.update(repo, drafted.interview, lambda each: replace(each, ended=False, result="", endings=()))
    assert drafted.harness("interview", "draft", "--json", stdin=SPEC).json["id"] == drafted.task


@pytest.mark.slow
def test_two_open_interviews_are_never_guessed_between(begun):
    other = begun.harness("interview", "start", "출시 도우미", "--json").json["id"]
    fix = answer(begun, goal="0.5", code=2)["findings"][0]["fix"]
    begun.run(fix)
    assert begun.harness("interview", "status", "--id", other, "--json").json["idea"] == "출시 도우미"
    begun.harness("interview", "status", "--id", "../../README", code=2)
    begun.harness("interview", "drop", "--id", other)
    assert answer(begun, "- the tags\n- a=b", goal="0.5")["id"] == begun.interview
    assert stored(begun)["rounds"][0]["answer"] == "- the tags\n- a=b"


def test_damaged_newer_and_foreign_files_hide_no_interview(begun):
    newer = json.dumps(stored(begun) | {"version": 2})
    folder = ".harness/interviews"
    begun.write(
        {f"{folder}/torn.json": "{", f"{folder}/newer.json": newer, f"{folder}/interview_29.json": "{}"}
    )
    listed = begun.harness("interview", "list", "--json").json
    assert [each["id"] for each in listed["interviews"]] == [begun.interview]
    assert "has version 2" in listed["notices"][0] and "damaged" in listed["notices"][1]
    assert len(listed["notices"]) == 2


def test_a_mistyped_step_starts_no_interview(project):
    assert "Did you mean `status`" in project.harness("interview", "stauts", code=2).err
    assert project.harness("--json", "interview", "Build", "a", "shop").json["idea"] == "Build a shop"


@pytest.mark.slow
def test_reopening_from_a_worktree_lands_in_the_tasks_interview_with_the_critics_question(drafted):
    drafted.harness("approve")
    work = Project(drafted.harness("start", "--worktree", "--json").json["worktree"])
    drafted.harness("interview", "start", "Something else")
    halt = Halt(state="reopen_required", reason="Unclear", question="Do drafts count?")
    decisions.halt(lookup.current(Repo.at(work.path)), halt)
    reopened = work.harness("interview", "reopen", "--json").json
    assert (reopened["id"], reopened["question"]) == (drafted.interview, "Do drafts count?")

    def step(*arguments, **options):
        return drafted.harness("interview", *arguments, "--id", drafted.interview, **options)

    assert "has no answer" in step("draft", stdin=SPEC, code=1).err
    step("ask", "Something easier?", code=1)
    assert "Revise this" in step("answer", "They do not", "--score", "goal=0.9").out
    assert drafted.harness("interview", "reopen", drafted.task, "--json").json["state"] == "ready"
    revised = step("draft", "--json", stdin=SPEC.replace("- Publishing", "- Publishing\n- Drafts")).json
    assert (revised["id"], revised["state"]) == (drafted.task, "reopen_required")
    again = work.harness("interview", "reopen", "--json").json
    assert again["state"] == "ended" and "harness approve" in work.run(again["next"]).out
    assert "+ Drafts" in work.harness("approve").out
    assert work.harness("status", "--json").json["state"] == "running"


@pytest.mark.slow
def test_a_task_that_had_no_interview_gets_one_when_reopened(project):
    task = project.plan("Round half to even")
    assert "--question" in project.harness("interview", "reopen", task, code=2).err
    project.harness("interview", "reopen", task, "--question", "For negative amounts too?")
    form = answer(project, "Yes", question="", criteria="0.9")["form"]
    assert project.harness("interview", "draft", "--json", stdin=form).json["id"] == task


def test_help_is_no_idea_and_an_idea_that_looks_like_a_step_is_kept_whole(project):
    assert "Usage:" in project.harness("interview", "help").out
    fix = project.harness("interview", "Stats", "page", "--json", code=2).json["findings"][0]["fix"]
    assert "Idea: Stats page" in project.run(fix).out
    assert len(project.harness("interview", "list", "--json").json["interviews"]) == 1


@pytest.mark.parametrize("text", ["--dry-run", "-1", "--mode=fast will do"])
def test_an_answer_may_look_like_a_flag(begun, text):
    answer(begun, text, goal="0.5")
    assert stored(begun)["rounds"][0]["answer"] == text
