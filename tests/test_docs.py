"""The manual agrees with the program."""

import re
import sys
from pathlib import Path

import pytest

from harness.spec import parsing
from support.project import Project

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / page).read_text(encoding="utf-8"))


@pytest.mark.medium
def test_the_tutorial_runs_as_written(tmp_path):
    ran = Project(tmp_path).run("sh", "-ec", "\n".join(blocks("docs/tutorial.md", "sh")))
    assert "[scope]" in ran.err
    assert "[criterion:C1]" in ran.err
    assert Project(tmp_path / "shop").git("log", "-1", "--format=%s", "main") == "Round half to even"


@pytest.mark.slow
def test_the_readmes_commands_take_a_task_to_its_merge(make_project):
    project = make_project(
        {"src/money.py": "", "Makefile": "test:\n\tpython -m unittest discover -s tests\n"}
    )
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): open('src/money.py')\n"
    project.write({"tests/test_money.py": test, ".gitignore": "__pycache__/\n"})
    project.commit()
    lines = [
        line
        for block in blocks("README.md", "sh")
        for line in block.splitlines()
        if line.startswith("harness")
    ]
    for line in lines:
        if line.startswith("harness check"):
            project.write({"src/money.py": "ROUNDING = 'even'\n"})
        project.run(line)
    assert project.git("show", "main:src/money.py") == "ROUNDING = 'even'"


def test_the_reference_is_current(tmp_path):
    # In a process of its own, since click keeps state from the commands that other tests have invoked.
    scratch = Project(tmp_path)
    scratch.run(sys.executable, ROOT / "docs" / "generate_reference.py", "fresh.md")
    stale = scratch.read("fresh.md") != Project(ROOT).read("docs/reference.md")
    assert not stale, "Run: uv run python docs/generate_reference.py"


def test_the_example_spec_parses():
    example = parsing.parse(blocks("docs/tasks.md", "markdown")[0])
    assert [(each.id, bool(each.check)) for each in example.criteria] == [("S1.1", True), ("S2.1", False)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"(?ms)^```.*?^```$", "", page.read_text(encoding="utf-8"))
    targets = [link.partition("#")[0] for link in re.findall(r"\]\(([^):]+)\)", text)]
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_shell_completes_commands_and_task_ids(project):
    task = project.plan()
    assert "_HARNESS_COMPLETE" in project.harness("completion", "zsh").out
    for words, expected in (("harness appr", "approve"), ("harness approve ch", task)):
        asking = {
            "_HARNESS_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        assert project.harness(env=asking).out.strip() == f"plain,{expected}"
