"""One task from plan to merge under the real Claude Code and Codex. The model is scripted."""

import json
import re

import pytest

from support.model import later, say, shell, tool, write

pytestmark = pytest.mark.medium

CHECK = "grep -q 2 src/app.py"
PLAN = f"harness plan 'Double the value' --scope 'src/**' --check '{CHECK}'"


@pytest.fixture
def rig(make_rig):
    return make_rig("claude", "codex")


@pytest.fixture
def repo(adopt, rig):
    project = adopt("claude", "codex")
    rig.trust(project)
    return project


def noting(command):
    """Runs the command, and prints its exit code under the name of its verb."""
    return shell(f"{command}; echo {command.split()[1]}-exit=$?")


def exits(rig):
    return {verb: int(code) for verb, code in re.findall(r"(\w+)-exit=(\d+)", rig.model.heard)}


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
@pytest.mark.slow
def test_a_task_begun_in_one_host_is_finished_in_the_other(rig, repo, first, second):
    rig.chat(repo, first, "Double the value.", shell(PLAN), say("Please approve."))
    rig.chat(repo, first, "harness approve")
    assert CHECK in rig.model.heard
    begun = (
        write("src/app.py", "VALUE = 3\n"),
        shell("harness check"),
        shell("harness note 'Three is too many'"),
    )
    rig.chat(repo, first, "harness start", *begun)

    steps = write("src/app.py", "VALUE = 2\n"), noting("harness check"), say("Fixed."), say("Held.")
    rig.chat(repo, second, "Where were we?", *steps)

    brief = rig.model.calls[0].text
    assert all(part in brief for part in ("Double the value", "src/app.py", "Three is too many", CHECK))
    assert (exits(rig), len(rig.model.unused)) == ({"check": 0}, 1)
    repo.harness("finish")
    assert repo.git("show", "main:src/app.py") == "VALUE = 2"
    assert repo.git("log", "--format=%s", "main").splitlines() == ["Double the value", "Adopt", "Begin"]


@pytest.mark.slow
def test_planning_works_inside_codex_s_sandbox(rig, repo):
    commands = [
        "git commit --allow-empty -m Escape",
        PLAN,
        "harness amend --scope README.md",
        "harness status",
    ]

    rig.chat(repo, "codex", "Plan it.", *map(noting, commands))

    assert exits(rig) == {"commit": 128, "plan": 0, "amend": 0, "status": 0}, rig.model.heard[-3000:]
    assert "README.md" in repo.harness("approve").text
    rig.chat(repo, "codex", "Go on.", noting("harness start"))
    assert exits(rig) == {"start": 3}
    assert repo.harness("status", "--json").json["state"] == "approved"


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.slow
def test_check_works_inside_codex_s_sandbox_and_the_rest_wait(rig, repo, worktree):
    tests = (
        "import pathlib\n\n\ndef test_it():\n    assert 'VALUE' in pathlib.Path('src/app.py').read_text()\n"
    )
    config = 'version = 1\nsource = ["src/**"]\n[gates]\ntest = "python -m pytest -q -p no:cacheprovider"\n'
    repo.write({".harness/config.toml": config, "test_app.py": tests, ".gitignore": "__pycache__/\n"})
    repo.commit()
    work = repo.start(check=[CHECK], worktree=worktree)
    failing = shell("harness check; echo failing-exit=$?")
    inside = ["harness check", "harness status", "harness note Checked", "harness amend --scope README.md"]
    outside = ["harness finish", "harness sync", "harness review", "harness snapshot", "harness abandon"]

    rig.chat(
        work, "codex", "Go on.", failing, write("src/app.py", "VALUE = 2\n"), *map(noting, inside + outside)
    )

    expected = {command.split()[1]: 3 * (command in outside) for command in inside + outside}
    assert exits(rig) == {"failing": 1, **expected}, rig.model.heard[-5000:]
    assert "A person: harness finish" in rig.model.heard
    assert "Traceback" not in rig.model.heard


@pytest.mark.parametrize("host", ["claude", "codex"])
@pytest.mark.slow
def test_a_stray_edit_through_the_shell_holds_the_stop(rig, repo, host):
    repo.start(check=[CHECK])
    steps = write("src/app.py", "VALUE = 2\n"), shell("echo Strayed > README.md"), say("All done.")

    rig.chat(repo, host, "Go on.", *steps, say("Oh.", when="is not done"))

    assert rig.model.unused == []
    assert "README.md" in rig.model.heard.rpartition("is not done")[2]


@pytest.mark.parametrize("host", ["claude", "codex"])
@pytest.mark.slow
def test_the_fix_for_a_stray_edit_works_in_the_agent_s_shell(rig, repo, host):
    repo.start(check=[CHECK])
    repo.write({"src/app.py": "VALUE = 2\n", "README.md": "Strayed\n"})
    findings = repo.harness("check", "--json", code=1).json["findings"]
    fix = next(each["fix"] for each in findings if "README.md" in each["reason"])

    rig.chat(repo, host, "Go on.", shell(fix), noting("harness check"))

    assert exits(rig) == {"check": 0}, rig.model.heard[-2000:]


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_worktree_s_session_cannot_edit_the_main_checkout(rig, repo, host):
    work = repo.start(check=[CHECK], worktree=True)

    rig.chat(
        work, host, "Go on.", write(repo.path / "src/app.py", "VALUE = 2\n"), flags=["--add-dir", repo.path]
    )

    assert repo.read("src/app.py") == "VALUE = 1\n"
    assert repo.events("guards")[0]["guard"] == "worktree"


@pytest.mark.slow
def test_a_patch_that_moves_a_file_out_of_scope_is_denied(rig, repo):
    repo.start(check=[CHECK])
    move = "*** Update File: src/app.py\n*** Move to: app.py\n@@\n-VALUE = 1\n+VALUE = 2\n"
    patch = f"*** Begin Patch\n{move}*** End Patch\n"

    rig.chat(repo, "codex", "Go on.", tool("apply_patch", patch), shell(f"apply_patch <<'END'\n{patch}END"))

    assert repo.read("src/app.py") == "VALUE = 1\n"
    assert [each["path"] for each in repo.events("guards")] == ["app.py", "app.py"]


@pytest.mark.slow
def test_a_notebook_out_of_scope_is_denied(rig, repo):
    cell = '{"id": "a", "cell_type": "markdown", "metadata": {}, "source": "Old"}'
    repo.write(
        {"notes.ipynb": f'{{"nbformat": 4, "nbformat_minor": 5, "metadata": {{}}, "cells": [{cell}]}}'}
    )
    repo.commit()
    repo.start(check=[CHECK])
    path = str(repo.path / "notes.ipynb")
    edit = tool("NotebookEdit", {"notebook_path": path, "cell_id": "a", "new_source": "New"})

    rig.chat(repo, "claude", "Go on.", tool("Read", {"file_path": path}), edit)

    assert "Old" in repo.read("notes.ipynb")
    assert repo.events("guards")[0]["path"] == "notes.ipynb"


@pytest.mark.slow
def test_the_verdict_of_claude_s_reviewer_subagent_is_observed(rig, repo):
    agent = "---\nname: harness-reviewer\ndescription: Reviews.\ntools: Bash\n---\nYou are the subagent.\n"
    repo.write({".claude/agents/harness-reviewer.md": agent})
    repo.commit()
    repo.start(check=[CHECK])
    repo.write({"src/app.py": "VALUE = 2\n"})
    repo.harness("check")

    def verdict(call):
        ticket = re.search(r'"ticket": "(.*?)"', call.text)[1]
        return say({"verdict": "approve", "summary": "Fine.", "findings": [], "ticket": ticket})

    spawn = tool("Agent", {"subagent_type": "harness-reviewer", "description": "Review", "prompt": "Begin."})
    inner = {"when": "You are the subagent."}
    rig.chat(
        repo, "claude", "Review.", spawn, shell("harness review --prompt", **inner), later(verdict, **inner)
    )

    assert [each["by"] for each in repo.events("runs") if each["event"] == "review_recorded"] == [
        "claude subagent"
    ]


def accept_plan(rig, repo, plan):
    """Claude Code shows its plan dialog to a client of its stream protocol, and that client accepts."""

    def save(call):
        return write(re.search(r"/\S+/plans/\S+\.md", call.text)[0], plan)

    rig.model.play(later(save), tool("ExitPlanMode", {}))
    command = "claude -p --verbose --input-format stream-json --output-format stream-json"
    flags = "--permission-mode plan --permission-prompt-tool stdio"
    with rig.started(repo, *command.split(), *flags.split()) as claude:

        def send(**message):
            claude.stdin.write(f"{json.dumps(message)}\n".encode())
            claude.stdin.flush()

        send(type="user", message={"role": "user", "content": "Plan it."})
        for record in map(json.loads, claude.stdout):
            if record["type"] == "control_request":
                allowed = {"behavior": "allow", "updatedInput": record["request"]["input"]}
                response = {"subtype": "success", "request_id": record["request_id"], "response": allowed}
                send(type="control_response", response=response)
            elif record["type"] == "result":
                break


@pytest.mark.slow
def test_an_accepted_plan_is_a_draft_until_the_dialog_holds_the_exact_spec(rig, repo):
    accept_plan(rig, repo, "# Double the value\n\nChange src/app.py.\n")
    draft = repo.harness("status", "--json").json
    assert draft["state"] == "draft"

    repo.harness("amend", "--scope", "src/**", "--check", CHECK)
    accept_plan(rig, repo, repo.read(f".harness/tasks/{draft['id']}/spec.md"))

    assert repo.harness("status", "--json").json["state"] == "approved"


@pytest.mark.slow
def test_codex_keeps_its_trust_when_an_update_adds_the_windows_commands(make_rig, adopt):
    rig, project = make_rig("codex"), adopt("codex")
    current = project.read(".codex/hooks.json")
    project.write({".codex/hooks.json": re.sub(r',\s*"commandWindows": "[^"]*"', "", current)})
    assert "commandWindows" not in project.read(".codex/hooks.json")
    rig.trust(project)

    project.harness("update")

    assert json.loads(project.read(".codex/hooks.json")) == json.loads(current)
    assert {hook["trustStatus"] for hook in rig.codex_hooks(project)} == {"trusted"}
