"""The report in a real browser."""

import json
import os
import shutil
import sys

import pytest

from report import sample
from report.browser import Browser

pytestmark = pytest.mark.medium

MARKUP = '</style></script>"\'><img src=x.png onerror="window.ran=1"><script>window.ran=1</script>{{ 7*7 }}'


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program or sys.platform == "win32":
        assert not os.environ.get("CI"), "CI must have `chromium` on PATH"
        pytest.skip("needs `chromium` on PATH, and a POSIX shell to start it")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


def show(browser, project):
    project.harness("report", "-o", file := project.path.parent / "report.html")
    browser.open(file)
    return file


def test_hostile_text_stays_text_and_nothing_is_fetched(browser, project):
    long_word = "W" * 300
    work = project.start(
        f"Title {MARKUP}", flags=["--goal", f"Goal {MARKUP} {long_word}", "--criterion", MARKUP]
    )
    work.write({"src/<img src=y.png>.py": f"# Diff {MARKUP}\n# \u202eback {long_word}\n"})
    work.harness("note", f"Note {MARKUP}")
    work.harness("check", code=3)
    work.harness("review", "--accept", "--reason", f"Verdict {MARKUP}")
    about = {
        "timestamp": "2025-01-31T10:00:00Z",
        "task": work.task,
        "model": f"Model {MARKUP}",
        "gate": MARKUP,
    }
    about |= {"id": MARKUP, "reason": MARKUP, "cost_estimate": 1}
    with (project.path / ".harness/logs/runs.jsonl").open("a") as log:
        for name in ("agent_run_finished", "refusal", "quality_gate_failed"):
            log.write(json.dumps(about | {"event": name}) + "\n")
    file = show(browser, project)

    def fits_everywhere():
        colours = set()
        for width, scheme in ((1280, "light"), (800, "light"), (360, "dark")):
            browser.look(width, scheme)
            assert browser.value("document.documentElement.scrollWidth") <= width
            colours.add(browser.value("getComputedStyle(document.body).backgroundColor"))
        assert len(colours) == 2

    assert f"Model {MARKUP}" in browser.text
    fits_everywhere()
    browser.click(".card a")
    for place in ("Title", "Goal", "Diff", "Note", "Verdict", "Model"):
        assert f"{place} {MARKUP}" in browser.text
    assert "src/<img src=y.png>.py" in browser.text
    assert "\\u202eback" in browser.text
    fits_everywhere()
    assert browser.value("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 1]
    assert [each["request"]["url"] for each in browser.heard("Network.requestWillBeSent")] == [file.as_uri()]
    assert browser.heard("Log.entryAdded") == browser.heard("Runtime.exceptionThrown") == []

    # The second line of defence: markup that did get in would not run.
    file.write_text(file.read_text(encoding="utf-8").replace("<main>", f"<main>{MARKUP}"), encoding="utf-8")
    browser.open(file)
    assert browser.value("[window.ran, document.scripts.length]") == [None, 2]


@pytest.mark.slow
def test_a_thousand_tasks_can_be_filtered_and_opened(browser, project):
    ids = sample.fill(project, 900, 50, 50)
    show(browser, project)
    browser.look(1280, "light")
    counts = "[...document.querySelectorAll('.group h2 small')].map(each => +each.textContent)"
    assert browser.value(counts) == [50, 0, 50, 900]
    browser.value("document.querySelector('#filter').focus()")
    browser.call("Input.insertText", text=ids[0].upper())
    assert browser.value(counts) == [0, 0, 0, 1]
    browser.click(".card:not([hidden]) a")
    for words in (ids[0], "2 of 2 met", "Review: approved", "Implementer, attempt 1", "+def step_19"):
        assert words in browser.text
    assert "Gate failures" not in browser.text
    browser.click(".task:target .back")
    assert "Gate failures" in browser.text
    assert browser.value("document.querySelector('.card:target').id") == f"card-{ids[0]}"
