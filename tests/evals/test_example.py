"""The example project, by the commands in its README. Its model and its agent are scripts."""

import re
import shutil
from pathlib import Path

import pytest

from support.project import Project

pytestmark = pytest.mark.medium

EXAMPLE = Path(__file__).parents[2] / "examples" / "support-bot"


@pytest.mark.slow
def test_the_ai_loop_reverts_one_prompt_change_and_keeps_another(tmp_path):
    bot = Project(shutil.copytree(EXAMPLE, tmp_path.resolve() / "bot"))
    for line in re.search(r"(?s)```sh\n(.*?)```", bot.read("README.md"))[1].splitlines():
        bot.run(line.removesuffix(" --open"))

    logged = bot.harness("log", "--event", "loop_iteration", "--json").json
    attempts = [(each["status"], each["failures"], each["evals_run"]) for each in logged["events"]]
    assert attempts == [("reverted", ["eval:fails"], 6), ("passed", [], 6)]
    prompt = bot.git("show", "main:prompts/system.md")
    assert '"shipping"' in prompt
    assert '"days"' not in prompt

    stats = bot.harness("stats", "--json").json
    scripted = stats["models"]["scripted"]
    assert (scripted["attempts"], scripted["pass_rate"], scripted["cost"]) == (2, 0.5, None)
    assert stats["unreadable"] == 0
    page = bot.read(".harness/logs/report.html")
    assert all(words in page for words in ("Reverted", "attempt 2", "Shipping takes 3 days.", "cost unknown"))
    assert "$0" not in page

    bot.write({"prompts/system.md": prompt.replace("30 days", "14 days")})
    assert 'the answer lacks "30 days"' in bot.harness("eval", code=1).out
