"""A day with no task, and a task beside a person's edits, under the real hosts. The model is scripted."""

import pytest

from support.model import later, say, shell, write

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("host", ["claude", "codex"])]

PRICE = "def total(cents):\n    return {}\n"
TESTS = "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
HELD = "is not done"


@pytest.fixture
def shop(make_project, rig, host):
    project = make_project(
        {
            "shop.py": PRICE.format("sum(cents)"),
            "test_shop.py": TESTS,
            "Makefile": "test:\n\tpython -m pytest -q -p no:cacheprovider\n",
            "NOTES.md": "Notes\n",
            ".gitignore": "__pycache__/\n",
        }
    )
    project.harness("init", "--commit", "--host", host)
    rig.trust(project)
    return project


def test_a_day_with_no_task(rig, shop, host):
    rig.chat(shop, host, "What does total do?", shell("cat shop.py"), say("It adds."))
    assert "return sum" in rig.model.heard and HELD not in rig.model.heard

    broken = write("shop.py", PRICE.format("sum(cents[1:])")), say("Fixed.")
    repair = shell("sed -i.bak 's/cents.1:./map(int, cents)/' shop.py && rm shop.py.bak", when="test_total")
    checks = [shell("harness check; echo check-exit=$?", when=HELD) for _ in range(2)]
    steps = *broken, checks[0], repair, checks[1], say("Now it is."), say("Held again.")
    rig.chat(shop, host, "Fix the total.", *steps)

    heard = rig.model.calls[-1].text
    assert heard.index(HELD) < heard.index("check-exit=1") < heard.index("check-exit=0"), heard[-3000:]
    assert len(rig.model.unused) == 1
    assert shop.harness("list", "--json").json["tasks"] == []

    rig.chat(shop, host, "Why int?", shell("git diff"), say("For text."))
    assert "map(int" in rig.model.heard and HELD not in rig.model.heard


def test_a_task_on_a_feature_branch_with_the_person_editing_beside_it(rig, shop, host):
    shop.git("switch", "--quiet", "--create", "feature/T-1")
    shop.write({"mine.txt": "Mine\n"})
    shop.commit("My own")
    plan = "harness plan 'Take text' --scope shop.py --scope docs --check 'grep -q int shop.py'"
    rig.chat(shop, host, "Plan it.", shell(plan), say("Please approve."))
    work = write("shop.py", PRICE.format("sum(map(int, cents))")), shell("harness check"), say("Done.")
    rig.chat(shop, host, "harness approve --start", *work)

    shop.write({"NOTES.md": "My notes\n", "docs/total.md": "It takes text.\n"})

    def typing(call):
        shop.write({"TODO.md": "While it thinks\n"})
        return shell("harness restore; harness check; echo check-exit=$?")

    rig.chat(shop, host, "Is it ready?", later(typing), say("Over to you."))
    assert "the person has edited NOTES.md, docs/total.md" in rig.model.calls[0].text
    assert "check-exit=3" in rig.model.heard and HELD not in rig.model.heard, rig.model.heard[-3000:]

    rig.chat(shop, host, "harness mine TODO.md")
    rig.chat(shop, host, "harness mine --land")
    shop.harness("finish")
    assert shop.git("log", "--format=%s", "main..feature/T-1").splitlines() == ["Take text", "My own"]
    assert shop.git("show", "--name-only", "--format=", "--", ":!.harness").split() == [
        "docs/total.md",
        "shop.py",
    ]
    assert shop.git("status", "--short", "--branch").splitlines() == [
        "## feature/T-1",
        " M NOTES.md",
        "?? TODO.md",
    ]
