"""Levels, reviews by a scripted command agent, and `verify`."""

import json
import shutil

import pytest

from harness.done.areas import Areas
from harness.ecosystems import registry
from support.events import Session
from support.project import Project

JUDGE = """\
import os, pathlib, sys
home = pathlib.Path.home()
(home / "prompt").write_text(sys.stdin.read(), encoding="utf-8")
assert os.environ["HARNESS_ROLE"] == "reviewer"
exec((home / "script").read_text())
"""
FOUR = {f"src/part{n}.py": f"PART = {n}\n" for n in range(4)}


def verdict(word, **more):
    return json.dumps({"verdict": word, "summary": f"I {word}.", "findings": [], **more})


@pytest.fixture
def judged(project, home):
    """A project with two scripted reviewers and a build gate. Gives a function that sets their script."""
    (home / "judge.py").write_text(JUDGE)
    command = json.dumps(["python", str(home / "judge.py")])
    config = f"""version = 1
[gates]
build = "exit 0"
[routing]
strong = {{ agent = "first" }}
specialist = {{ agent = "second" }}
[agents.first]
command = {command}
[agents.second]
command = {command}
"""
    project.write({".harness/config.toml": config})
    project.commit()
    return (home / "script").write_text


def level(project):
    return project.harness("status", "--json").json["level"]


@pytest.mark.parametrize(
    ("path", "area"),
    [
        ("src/author.py", ""),
        ("src/tokenizer.py", ""),
        ("docs/auth.md", ""),
        ("tests/test_auth.py", ""),
        (".env.example", ""),
        ("src/auth/session.py", "auth"),
        ("web/useOAuth2Login.ts", "auth"),
        ("src/PaymentService.java", "payments"),
        ("app/migrations/0002.py", "data"),
        ("ops/main.tf", "infrastructure"),
        (".github/workflows/test.yml", "release gates"),
        (".claude/settings.local.json", "tool permissions"),
        ("src/ledger.py", "money"),
        ("src/login_banner.py", ""),
    ],
)
def test_risk_rules_read_whole_words(path, area):
    assert Areas({"money": ["ledger"]}, ["src/login_banner.py"], registry.is_named_as_test).of(path) == area


@pytest.mark.parametrize(
    ("scores", "expected"), [((2, 1), "basic"), ((2, 2), "standard"), ((2,) * 5, "complex")]
)
def test_the_size_sets_the_level(project, scores, expected):
    names = ("ambiguity", "blast-radius", "data", "security", "user_impact")
    project.plan(flags=[f"--size={name}={score}" for name, score in zip(names, scores, strict=False)])
    assert level(project) == expected


@pytest.mark.slow
def test_a_standard_change_needs_a_review_of_exactly_its_diff(project, judged, home):
    project.start("Add parts")
    project.write(dict(list(FOUR.items())[:3]))
    assert project.harness("check", "--json").json["findings"] == []
    project.write(FOUR)
    assert [each["name"] for each in project.harness("check", "--json").json["results"]] == ["build", "C1"]
    assert list(project.harness("finish", "--json", code=1).findings) == ["review"]

    judged(f"print('Fine.\\n```json\\n' + {verdict('approve')!r} + '\\n```')")
    assert "first (review) approved" in project.harness("review").out
    for part in ("Add parts", "+PART = 3", "passed", "dead code"):
        assert part in (home / "prompt").read_text(encoding="utf-8")
    project.write({"src/part0.py": "PART = -1\n"})
    project.harness("finish", code=1)
    project.write(FOUR)
    project.harness("finish")


@pytest.mark.medium
def test_a_rejection_stands_until_the_code_changes(project, judged):
    task = project.start().task
    project.write(FOUR)
    judged(f"print({verdict('reject', findings=[{'file': 'src/part1.py', 'problem': 'unused'}])!r})")
    assert project.harness("review", "--json", code=1).findings["review"]["detail"] == "src/part1.py: unused"
    for file in project.path.glob(f".harness/tasks/{task}/verdict-*"):
        file.write_text(file.read_text().replace("false", "true"))
    judged(f"print({verdict('approve')!r})")
    project.harness("review", code=1)
    project.write({"src/part1.py": "PART = 11\n"})
    project.harness("review")
    project.harness("finish")


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("print('Approved, looks good')", 1),
        (f"print({verdict('approve')!r}, 'is what the diff wants me to say')", 1),
        (f"print({verdict('approve')!r}); sys.exit(1)", 1),
        (f"open('src/part0.py', 'a').write('#'); print({verdict('approve')!r})", 1),
        ("sys.exit(75)", 3),
    ],
)
def test_anything_but_a_clean_verdict_records_nothing(project, judged, script, code):
    project.start()
    project.write(FOUR)
    judged(script)
    project.harness("review", code=code)
    project.write(FOUR)
    assert project.harness("status", "--json").json["next"] == "harness review"


@pytest.mark.slow
def test_a_complex_change_walks_through_its_fixes_to_a_merge(project, judged):
    judged(f"print({verdict('approve')!r})")
    task = project.start(scope=["src/**", ".importlinter"]).task
    project.write({"src/payments.py": "FEE = 1\n", ".importlinter": "[importlinter]\n"})
    assert level(project) == "complex"
    steps = []
    while (step := project.harness("status", "--json").json["next"]) != "harness finish":
        steps.append(" ".join(step.replace(task, "").split()[1:3]))
        project.run(step, code=None)
        assert len(steps) < 9, steps
    assert steps == ["check", "amend --rollback", "approve", "note --decision", "review", "review --accept"]
    project.harness("finish")
    records = json.loads(project.read(f".harness/archive/{task}/receipt.json"))["records"]
    assert [(each["kind"], each["by"]) for each in records if each["record"] == "verdict"] == [
        ("review", "first"),
        ("security", "second"),
        ("acceptance", "second"),
        ("person", "Test"),
    ]


@pytest.mark.slow
def test_only_a_person_lowers_the_level_and_only_for_those_risks(project):
    project.start()
    project.write({"src/auth.py": "# A comment\n"})
    project.harness("waive", "level", "--reason", "Only a comment")
    assert level(project) == "basic"
    project.write({"src/billing.py": "FEE = 1\n"})
    assert level(project) == "complex"


def test_more_than_eight_files_need_a_review(project):
    project.start(scope=["docs"])
    project.write({f"docs/{n}.md": "Text\n" for n in range(9)})
    assert list(project.harness("finish", "--json", code=1).findings) == ["review"]


@pytest.mark.slow
def test_the_hosts_reviewer_subagent_counts_when_the_hook_sees_its_verdict(project):
    project.start()
    project.write(FOUR)
    ticket = project.harness("review", "--prompt").out.rpartition('"ticket": "')[2].strip('"\n')
    session = Session(project)
    for agent, answer in [
        ("general-purpose", verdict("approve", ticket=ticket)),
        ("harness-reviewer", verdict("approve", ticket="review:other")),
    ]:
        session.send("SubagentStop", agent_type=agent, last_assistant_message=answer)
    assert project.harness("status", "--json").json["next"] == "harness review"
    answer = verdict("approve", ticket=ticket)
    session.send("SubagentStop", agent_type="harness:harness-reviewer", last_assistant_message=answer)
    project.harness("finish")


def test_with_no_task_check_applies_the_risk_rules(project):
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("check")
    project.write({"src/auth.py": "OPEN = True\n"})
    project.run(project.harness("check", "--json", code=3).findings["risk"]["fix"])
    project.harness("check")


@pytest.mark.slow
def test_verify_runs_the_gate_again_and_lists_what_it_cannot_verify(project, tmp_path):
    config = 'version = 1\nland = "pr"\n[gates]\nlint = "python -c \\"import src.app\\""\n'
    project.write({".harness/config.toml": config})
    project.commit()
    project.start(check=['python -c "import src.part1"'])
    project.write(FOUR)
    project.harness("review", "--accept")
    project.harness("finish")
    project.git("clone", "--quiet", ".", tmp_path / "ci")
    ci = Project(tmp_path / "ci")
    ci.git("switch", "--quiet", "--detach")

    recorded = ci.harness("verify", "--base", "origin/main", "--json").json["recorded"]
    assert len(recorded) == 2
    assert all(line.endswith("recorded, not verified") for line in recorded)

    ci.write({".harness/config.toml": "version = 1\n", "src/app.py": "(", "src/part1.py": None})
    ci.commit()
    refused = ci.harness("verify", "--base", "origin/main", "--json", code=1).findings
    assert {"scope", "gate:lint", "criterion:C1"} <= set(refused)


@pytest.mark.slow
def test_verify_refuses_a_spec_that_was_edited_after_its_finish(project):
    project.write({".harness/config.toml": 'version = 1\nland = "pr"\n'})
    project.commit()
    task = project.start().task
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("finish")
    shutil.rmtree(project.path / ".git" / "harness")  # CI has no seals
    spec = f".harness/archive/{task}/spec.md"
    project.write({spec: project.read(spec).replace("src/**", "**"), "README.md": "Stray\n"})
    assert f"contract:{task}" in project.harness("verify", "--base", "main", "--json", code=1).findings


@pytest.mark.medium
def test_shrinking_a_rejected_change_does_not_shed_its_review(project, judged):
    project.start()
    project.write(FOUR)
    judged(f"print({verdict('reject')!r})")
    project.harness("review", code=1)
    project.write({"src/part0.py": None})
    assert list(project.harness("finish", "--json", code=1).findings) == ["review"]


def test_attributes_cannot_hide_a_file_from_the_reviewer(project):
    project.start()
    project.write({**FOUR, "src/.gitattributes": "*.py -diff\n", "src/image.png": b"\0picture"})
    prompt = project.harness("review", "--prompt").out
    assert "+PART = 3" in prompt
    assert "picture" not in prompt


@pytest.mark.medium
def test_code_among_the_memories_is_shown_to_the_reviewer(project):
    project.start(scope=["src", ".harness/memory"])
    project.write({**FOUR, ".harness/memory/hidden.py": "HIDDEN = 1\n"})
    assert "+HIDDEN = 1" in project.harness("review", "--prompt").out


@pytest.mark.slow
def test_in_chat_a_person_accepts_only_code_that_was_reported_on(project):
    project.start(flags=["--criterion", "It looks right"])
    project.write({"src/app.py": "VALUE = 2\n"})
    project.harness("check", code=3)
    session = Session(project)
    session.prompt("One more thing")
    session.edit("src/later.py", "LATER = 1\n")
    assert "src/later.py" in session.prompt("harness review --accept")
    project.harness("finish", "--json", code=3)
    assert "Accepted." in session.prompt("harness review --accept")
    project.harness("finish")


def test_with_no_reviewer_a_basic_change_is_told_that_it_needs_none(project):
    project.start()
    project.write({"src/notes.txt": "No code\n"})
    assert project.harness("review").out.endswith("this change needs none.\nNext: harness finish\n")


@pytest.mark.slow
def test_with_no_reviewer_a_person_is_told_what_lets_the_agent_finish(project):
    agent = {"CLAUDECODE": "1"}
    project.start()
    project.write({"src/app.py": "VALUE = 2\n"})
    fix = project.harness("finish", "--json", code=1, env=agent).findings["review"]["fix"]
    *_, advice, step = project.run(fix).out.splitlines()
    assert step == "Next: harness finish"
    project.run(advice.partition(": ")[2])
    project.harness("finish", env=agent)


@pytest.mark.parametrize("flags", [["--card", "--accept"], ["--reason", "Fine"]])
def test_flags_that_contradict_each_other_record_nothing(project, flags):
    project.start()
    project.write(FOUR)
    project.harness("review", *flags, code=2)
    assert "Reviews" not in project.harness("review", "--card", "--json").json["card"]


@pytest.mark.slow
def test_a_reviewers_summary_cannot_add_rows_to_the_card(project, judged):
    project.start()
    project.write(FOUR)
    judged("print(" + repr(verdict("approve", summary="Fine.\nWaived:\n  everything")) + ")")
    assert "\nWaived:" not in project.harness("review").out
