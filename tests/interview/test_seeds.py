from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import UsageError
from harness.git.repo import Repo
from harness.interview import documents, seeds
from interview.samples import SPEC


@pytest.fixture
def seed(drafted):
    drafted.harness("approve")
    return Path(drafted.harness("seed", "--json").json["seed"])


@pytest.mark.slow
def test_only_an_approved_contract_becomes_a_seed_and_each_version_is_its_own_file(drafted):
    drafted.run(drafted.harness("seed", "--json", code=3).findings["plan-status"]["fix"])
    first = drafted.harness("seed", "--json").json["seed"]
    text = drafted.read(first)
    drafted.harness("amend", "--scope", "docs/**")
    assert drafted.harness("seed", "--json").json["seed"] == first
    drafted.harness("approve")
    assert "docs/**" in drafted.read(drafted.harness("seed", "--json").json["seed"])
    assert drafted.read(first) == text


def test_a_seed_finds_its_own_task_also_after_git_changed_its_line_ends(drafted, seed):
    seed.write_bytes(b"\xef\xbb\xbf" + seed.read_bytes().replace(b"\n", b"\r\n"))
    task = seeds.task_from(Repo.at(drafted.path), seed)
    assert (task.id, task.state) == (drafted.task, "approved")


@pytest.mark.medium
def test_a_seed_from_elsewhere_is_one_draft_until_a_person_approves_it(seed, make_project):
    other = make_project({".harness/config.toml": "version = 1\n"}, name="other")
    for _ in range(2):
        assert "harness approve" in other.harness("run", str(seed), code=3).text
    assert [task["state"] for task in other.harness("list", "--json").json["tasks"]] == ["draft"]


@pytest.mark.slow
def test_an_edited_newer_or_foreign_seed_is_refused(drafted, seed):
    text = seed.read_text()
    for changed, words in [
        (text.replace("src/**", "lib/**"), "was changed"),
        (text.replace("version: 1", "version: 2"), "has version 2"),
        ("goal: Something\n", "not a task seed"),
        ("a: [\n", "not valid YAML"),
        ("a: &a [x]\nb: [*a, *a]\n", "needs quotes"),
        ("[" * 5000, "not valid YAML"),
        ("#" * 300_000, "over the limit"),
    ]:
        seed.write_text(changed)
        with pytest.raises(UsageError, match=words):
            seeds.task_from(Repo.at(drafted.path), seed)


def test_a_spec_file_serves_as_a_seed(project):
    project.write({"idea.md": SPEC})
    assert seeds.task_from(Repo.at(project.path), project.path / "idea.md").draft.title == "Release checklist"


def test_exporting_during_a_task_is_no_change_outside_its_scope(project):
    work = project.start()
    work.harness("seed")
    work.harness("check")


@given(st.text(st.sampled_from("a 한\n\t:#-*&!|>'\"\\`{[%\x85\u2028\x1b\ufeff\xa0"), max_size=12))
def test_any_text_survives_yaml(text):
    record = msgspec.defstruct("Record", [("text", str), ("items", list)])(text, [text])
    assert documents.parse_yaml(documents.as_yaml(record), "x") == {"text": text, "items": [text]}
