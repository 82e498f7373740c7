"""What the report says, read from its HTML."""

import html
import re
from pathlib import Path

import pytest

from report import sample


def pages(project, *arguments, **options):
    """The text of each task's view by id, and of the overview under `main`."""
    file = Path(project.harness("report", *arguments, "--json", **options).json["path"])
    parts = re.findall(
        r'(?s)<(?:article class="task" id="task-(.*?)"|main)>(.*?)</(?:article|main)>',
        file.read_text("utf-8"),
    )
    return {id or "main": " ".join(html.unescape(re.sub("<.*?>", " ", text)).split()) for id, text in parts}


@pytest.mark.slow
def test_evidence_follows_a_task_from_failing_to_landed(project):
    assert "0 of 0 tasks" in pages(project)["main"]
    work = project.start(check=["cat src/app.py && grep -q 2 src/app.py"], worktree=True)
    work.write({"src/app.py": "VALUE = 3\n"})
    work.harness("check", code=1)
    text = pages(project)[work.task]
    assert "src/app.py VALUE = 3 failed" in text
    assert "Contract approved Test" in text
    assert "-VALUE = 1 +VALUE = 3" in text

    work.write({"src/app.py": "VALUE = 2\n"})
    assert "src/app.py not run" in pages(project)[work.task]

    project.harness("finish", work.task)
    text = pages(project)[work.task]
    assert "1 of 1 met, on the tree that landed" in text
    assert "Diff 1 changed src/app.py +1 −1" in text
    assert project.git("status", "--porcelain") == ""


def test_what_an_agent_writes_by_hand_proves_nothing(project):
    work = project.start(check=["exit 1"], flags=["--criterion", "It reads well"])
    verdict = '{"record": "verdict", "kind": "person", "subject": "", "approved": true, "summary": "Fine"}'
    receipt = '{"version": 1, "outcome": "completed", "at": "2025", "checks": {"exit 1": "passed"}}'
    work.write(
        {
            f".harness/tasks/{work.task}/verdict-1.json": verdict,
            f".harness/archive/{work.task}/receipt.json": receipt,
        }
    )
    text = pages(project)[work.task]
    assert "0 of 2 met" in text
    assert "recorded, not verified" in text


def test_secrets_and_private_paths_stay_out(project):
    token = "ghp_" + "a1B2" * 9
    project.write(
        {
            ".harness/config.toml": 'version = 1\nprivate = ["src/closed/**"]\n',
            "src/closed/old.py": "RECIPE = 1\n" * 9,
        }
    )
    project.commit()
    work = project.start(flags=["--goal", f"Use {token}"])
    work.write({"src/app.py": f'A = "{token}"\nB = "open sesame"\n', "src/closed/a b.py": "RECIPE\n"})
    work.write({"src/closed/old.py": None, "src/new.py": "RECIPE = 1\n" * 9 + "MORE = 1\n"})
    text = pages(project, env={"SHOP_PASSWORD": "open sesame"})[work.task]
    assert "src/closed/a b.py +1 −0 A private path" in text
    assert 'A = "[redacted]"' in text
    assert not any(secret in text for secret in (token, "open sesame", "RECIPE"))


def test_branches_broken_specs_and_large_diffs_each_get_their_view(project):
    landed, on_branch, draft = sample.fill(project, 1, 1, 1, lines=4000)
    project.write({f".harness/tasks/{draft}/spec.md": "No title\n", "src/later.py": "LATER = 1\n"})
    project.git("add", "src")
    project.git("commit", "--message", "Later")
    found = pages(project)
    assert "the spec has no title" in found[draft]
    assert "Diff 2 changed src/billing/retry_1.py +2000" in found[on_branch]
    assert "Cut short here" in found[landed]
    only = pages(project, landed[:5])
    assert list(only) == [landed, "main"]
    assert only["main"].partition("Spend ")[2].split()[0] == only[landed].partition("spend ")[2].split()[0]
