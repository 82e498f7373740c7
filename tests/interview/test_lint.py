import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.spec import lint, parsing
from interview.samples import SPEC


def gap_ids(text):
    return [gap.id for gap in lint.gaps(parsing.parse(text), "t")]


def test_a_sound_spec_has_no_gap():
    assert gap_ids(SPEC) == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (SPEC + "\n## Open questions\n- Which format?\n", ["question:1"]),
        (SPEC.replace("Publishing", "TBD"), ["unsettled"]),
        (SPEC + "- It looks right\n", ["no-check:S1.2"]),
        (SPEC + "\n### S2: More\n", ["no-criteria:S2"]),
        (SPEC.replace("ITEMS src", "ITEMS src || true"), ["cannot-fail:S1.1"]),
        (SPEC.replace("src/**", "**/*"), ["wide-scope"]),
        (SPEC.replace("src/**", "!docs/**"), ["scope"]),
        (SPEC + "Depends on: S2\n\n### S2: More\nDepends on: S1\n- `make`\n", ["cycle"]),
        (SPEC.replace("basic", "complex").replace("Non-goals", "Notes"), ["rollback", "non-goals"]),
        (SPEC.replace("basic", "standard").replace("## Goal", "## Notes"), ["goal"]),
    ],
)
def test_each_kind_of_gap_is_found(text, found):
    assert gap_ids(text) == found


@pytest.mark.parametrize(
    "command",
    ["true", "/bin/true", "exit 0", "echo 'a; b && c'", "pytest || :", "echo a | tail -5",
     "pytest &", "pytest || true\nexit 0", "ruff check --exit-zero .", "true # pytest"],
)  # fmt: skip
def test_a_check_that_cannot_fail_is_found(command):
    assert lint.cannot_fail(command)


@pytest.mark.parametrize(
    "command",
    ["pytest && echo ok", "echo a | grep b", "set -e; pytest; echo ok", "set -o pipefail; pytest | tail",
     "grep 'a; true' f", "pytest || exit 1; echo ok", "ls out/report.md", "pytest &&\n echo ok", "truecheck",
     "pytest; echo done", "pytest | tail -5", "pytest 2>&1 | tee log", "pytest\nexit 0"],
)  # fmt: skip
def test_an_honest_look_alike_is_left_alone(command):
    assert not lint.cannot_fail(command)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["false", "true", "echo x", "exit 3"]), st.sampled_from(["&&", "||", ";", "\n"])
        ),
        min_size=1,
        max_size=4,
    )
)
def test_the_verdict_agrees_with_the_shell(parts):
    command = " ".join(word for part in parts for word in part).rstrip("&|;\n ")
    passes = subprocess.run(["sh", "-c", command], capture_output=True).returncode == 0
    assert passes or not lint.cannot_fail(command)


@pytest.mark.medium
def test_each_fix_clears_its_gap(project):
    flags = ["--level", "complex", "--criterion", "It's pretty"]
    project.plan(scope=["*"], check=["make || true"], flags=flags)
    gaps = project.harness("lint", "--json", code=1).json["gaps"]
    assert len(gaps) == 6
    for gap in gaps:
        project.run(gap["fix"])
    assert "Nothing to mend" in project.harness("lint").out


def test_checks_run_only_when_asked_and_on_the_target_not_the_work_tree(project, tmp_path):
    mark = tmp_path / "ran"
    project.plan(check=[f"git init -q '{mark}'", "grep -q ITEMS src/app.py"])
    project.write({"src/app.py": "ITEMS = []\n"})
    assert "--run" in project.harness("lint").out
    project.harness("status")
    assert not mark.exists()
    ran = project.harness("lint", "--run", "--json", code=1)
    assert [gap["id"] for gap in ran.json["gaps"]] == ["already-passes:C1"]
    assert mark.exists() and "$ grep -q ITEMS" in ran.err


def test_a_failing_set_up_is_not_taken_for_a_sound_spec(make_project):
    project = make_project({".harness/config.toml": 'version = 1\nsetup = "exit 4"\n'})
    project.plan(check=["git --version"])
    assert "exit 4" in project.harness("lint", "--run", code=1).text
