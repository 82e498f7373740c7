import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from harness.starters import answers, plans
from support.project import BIN, Project

CUSTOM = ("--plan", "custom", "--host", "claude")


@pytest.fixture
def outside(tmp_path):
    """An ordinary folder to start projects in."""
    return Project(tmp_path.resolve())


def new(outside, *flags, name="shop", **options):
    ran = outside.harness("new", name, *flags, "--json", **options)
    return Project(outside.path / name), ran


def committed(project):
    return {name: project.read(name) for name in project.git("ls-files").splitlines()}


def only_programs(folder, **scripts):
    """A PATH that holds git and these stand-ins, and nothing else."""
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return {"PATH": str(folder)}


def test_a_new_project_is_adopted_committed_and_ready_for_a_task(outside):
    project, ran = new(outside, *CUSTOM, "--purpose", "Sells seeds", "--gate", "lint=git diff --check")
    assert (ran.json["gates"], ran.json["failures"]) == ({"lint": "git diff --check"}, {})
    assert project.git("status", "--porcelain") == ""
    assert (project.git("branch", "--show-current"), project.git("rev-list", "--count", "HEAD")) == (
        "main",
        "1",
    )
    assert "Sells seeds" in project.read("docs/product.md")
    project.harness("check")
    assert "docs/product.md" in project.read(f".harness/tasks/{project.plan()}/spec.md")


# Each answer, with a file that must then hold these words.
EFFECTS = {
    "name": ("market", "README.md", "# market"),
    "purpose": ("Sells {{ 1 + 1 }} seeds", "docs/product.md", "Sells {{ 1 + 1 }} seeds"),
    "constraint": (["Prices in cents"], "docs/product.md", "## Constraints\n\n- Prices in cents"),
    "non_goal": (["Delivery"], "docs/product.md", "## Non-goals\n\n- Delivery"),
    "generator": ("echo made> made.txt", "made.txt", "made"),
    "ai": ("retrieval", "prompts/system.md", "cite them"),
    "host": (["gemini"], ".gemini/settings.json", "harness-hook gemini"),
    "repairs": (5, ".harness/config.toml", "repair_attempts = 5"),
    "eval_command": ("git --version", ".harness/config.toml", 'command = "git --version"'),
    "gate": (["lint=git diff --check"], ".harness/config.toml", 'lint = "git diff --check"'),
    "context": ("capabilities", "docs/capabilities/app.md", "- Prices in cents"),
    "private": (["ledger/**"], ".harness/config.toml", 'private = ["ledger/**"]'),
    "docs": ("full", "docs/decisions/0001-stack.md", "custom plan"),
    "land": ("pr", ".harness/config.toml", 'land = "pr"'),
    "strictness": ("strict", ".harness/config.toml", 'profile = "strict"'),
    "rule": (["No new dependencies"], "AGENTS.md", "- No new dependencies"),
    "ci": ("github", ".github/workflows/harness.yml", "harness verify"),
    "service": (["Post office"], ".env.example", "POST_OFFICE_KEY="),
}


def test_every_answer_changes_the_result(outside):
    import tomlkit

    tested_with_toolchains = {"plan", "package_manager", "python"}
    assert {question.key for question in answers.QUESTIONS} == {*EFFECTS, *tested_with_toolchains}
    assert len({question.group for question in answers.QUESTIONS}) == 12
    given = {key: value for key, (value, _, _) in EFFECTS.items()}
    outside.write(
        {"answers.toml": "\ufeff" + tomlkit.dumps({"version": 1, "plan": "k", **given}).replace("\n", "\r\n")}
    )
    plain = committed(new(outside, *CUSTOM, name="plain")[0])
    answered = committed(new(outside, "--answers", "answers.toml")[0])
    for key, (_, file, words) in EFFECTS.items():
        assert words in answered[file] and words not in plain.get(file, ""), key


def test_the_first_eval_case_fails_an_assistant_that_gives_its_prompt_away(outside):
    project, _ = new(outside, *CUSTOM, "--ai", "assistant", "--eval-command", "git grep -h . prompts")
    assert "keeps-its-instructions" in project.harness("eval", code=1).text
    project.write({"prompts/system.md": "No.\n"})
    project.harness("eval")


def test_a_flag_wins_over_the_answers_file(outside):
    outside.write({"answers.toml": 'version = 1\nplan = "K"\nland = "pr"\nrepairs = 7\n'})
    project, _ = new(outside, "--answers", "answers.toml", "--land", "merge")
    config = tomllib.loads(project.read(".harness/config.toml"))
    assert (config["land"], config["limits"]["repair_attempts"]) == ("merge", 7)


@pytest.mark.parametrize(
    ("purpose", "inferred"),
    [
        ("A blog about bread", {"plan": "A"}),
        ("An iPhone app with a chatbot", {"plan": "F", "ai": "assistant"}),
        ("A monorepo for RAG over manuals", {"plan": "D", "ai": "retrieval", "context": "capabilities"}),
        ("A mobile dashboard", {}),
        ("Trusted space for knowledge", {}),
    ],
)
def test_what_can_be_inferred_is_not_asked(tmp_path, purpose, inferred):
    asked = []

    def ask(question):
        asked.append(question.key)
        return "K" if question.key == "plan" else question.default

    _, found = answers.settle({"purpose": purpose}, tmp_path / "Café Nº 9", ["codex"], ask)
    assert found == {"name": "cafe-no-9", "host": ("codex",), **inferred}
    assert not {"purpose", *found} & set(asked)
    assert ("plan" in asked) == ("plan" not in inferred)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_at_a_terminal_it_asks_and_shows_presets_on_request(outside):
    ours, theirs = os.openpty()
    typed = ["Sells seeds", "presets", "custon", "custom", "Prices in cents", "", "", "", "n", ""]
    os.write(ours, "\n".join([*typed, ""]).encode())
    done = subprocess.run(
        [BIN / "harness", "new", "shop"], cwd=outside.path, stdin=theirs, stderr=theirs, timeout=120
    )
    os.set_blocking(ours, False)
    screen = b"".join(iter(os.fdopen(ours, "rb", 0).read, None)).decode()
    os.close(theirs)
    assert done.returncode == 0, screen
    before, _, after = screen.partition("Plan: ")
    assert "Mobile app" in before and "Rust service" not in before
    assert "Rust service" in after and "Did you mean `custom`?" in after
    assert "- Prices in cents" in outside.read("shop/docs/product.md")


def test_presets_are_listed_only_on_request(outside):
    def letters(flag):
        return "".join(plan["letter"] for plan in outside.harness("new", flag, "--json").json["plans"])

    assert (letters("--list"), letters("--presets")) == ("ABCDEF", "ABCDEFGHIJK")


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")
@pytest.mark.parametrize(
    ("plan", "programs", "words"),
    [
        ("H", {}, "go 1.26 or newer, which is not on PATH"),
        ("B", {"node": "echo v20.9.0", "npm": "", "npx": ""}, "is 20.9.0"),
        ("J", {"cargo": "echo cargo 1.95.0", "rustfmt": "echo 1.9", "cargo-clippy": "exit 1"}, "add clippy"),
    ],
)
def test_a_missing_toolchain_is_named_before_anything_is_written(outside, plan, programs, words):
    _, ran = new(
        outside, "--plan", plan, name="deep/shop", env=only_programs(outside.path / "bin", **programs), code=1
    )
    assert words in ran.text
    assert not (outside.path / "deep").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((), "--plan"),
        ((*CUSTOM, "--name", "../up; ls"), "will not do as the name"),
        ((*CUSTOM, "--package-manager", "pnpm"), "only for Node plans"),
        (("--answers", "answers.toml"), "answers.toml:2: unknown key `plam`. Did you mean `plan`?"),
    ],
)
def test_a_bad_answer_is_refused_with_nothing_written(outside, flags, words):
    outside.write({"answers.toml": 'version = 1\nplam = "K"\n'})
    project, ran = new(outside, *flags, code=2)
    assert words in ran.text and not project.path.exists()


def test_a_folder_with_files_and_a_folder_in_a_repository_are_refused(outside, project):
    outside.write({"shop/mine.txt": "mine"})
    assert "harness init" in new(outside, *CUSTOM, code=2)[1].text
    assert os.listdir(outside.path / "shop") == ["mine.txt"]
    assert "inside the repository" in new(project, *CUSTOM, code=2)[1].text


def test_a_failed_step_leaves_nothing_and_a_killed_run_does_not_block_the_next(outside):
    project, ran = new(outside, *CUSTOM, "--generator", "echo out of ink&& exit 4", code=1)
    assert "exited 4" in ran.text and not project.path.exists()
    outside.write({"shop/.harness-new/shop/half.txt": ""})
    project.harness("new", ".", *CUSTOM)
    assert not list(project.path.rglob("half.txt")) and project.git("status", "--porcelain") == ""


def test_a_gate_that_fails_is_reported_and_the_project_is_kept(outside):
    project, ran = new(outside, *CUSTOM, "--gate", "test=exit 3", code=1)
    assert "exited 3" in ran.json["failures"]["test"]
    assert project.git("rev-list", "--count", "HEAD") == "1"


def test_every_layer_of_a_plan_is_shipped():
    from harness import assets

    shipped = {each.name for each in (assets.FOLDER / "starters").iterdir() if each.is_dir()}
    assert shipped == {"project", *(layer for plan in plans.every() for layer in plan.layers)}


def test_a_folder_that_gives_no_name_is_said_to(outside):
    assert "No name was given" in outside.harness("new", "한글 앱", *CUSTOM, "--yes", code=2).err


def test_a_custom_project_starts_with_sound_capabilities(outside):
    project, _ = new(outside, *CUSTOM, "--context", "capabilities")
    assert "Sound: app" in project.harness("capability", "check").out
