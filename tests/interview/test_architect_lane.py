import json
import tomllib

import pytest

from harness import hosts
from harness.done.records import Halt
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.interview import blueprints, documents, opening, scaffolding
from harness.tasks import decisions, lookup
from interview.samples import ARCHITECT_CLEAR, BLUEPRINT, answer

FILE = ".harness/blueprints/release.yaml"
BUILDER = ".claude/agents/release-builder.md"


def actions(project, *flags):
    return {
        step["path"]: step["action"] for step in project.harness("scaffold", *flags, "--json").json["files"]
    }


def edit_blueprint(project, old, new):
    assert old in project.read(FILE)
    project.write({FILE: project.read(FILE).replace(old, new)})


@pytest.mark.slow
def test_the_interview_yields_a_blueprint_and_a_seed_that_scaffolds_another_repository(
    designed, make_project
):
    shown = designed.harness("blueprint", "--json").json
    assert (shown["active"], shown["next"]) == (False, "harness scaffold release")
    [seed] = (designed.path / ".harness/seeds").iterdir()
    other = make_project({".harness/config.toml": "version = 1\n"}, name="other")
    assert actions(other, str(seed))[BUILDER] == "write"
    assert other.harness("blueprint", "--json").json["active"]


@pytest.mark.slow
def test_scaffolding_writes_each_part_where_the_hosts_look_and_lists_it_in_a_manifest(designed):
    planned = actions(designed, "--dry-run")
    assert not (designed.path / ".claude").exists()
    assert actions(designed) == planned
    parts = ["SKILL.md", "validation-checklist.md"]
    parts += [
        f"references/{name}.md" for name in ("artifact-contracts", "handoff-protocol", "verification-policy")
    ]
    skills = [*(f"release/{part}" for part in parts), "release-golden/SKILL.md"]
    agents = ["release-builder", "release-checker"]
    expected = {f"{folder}/skills/{name}" for folder in (".claude", ".agents") for name in skills}
    expected |= {
        path for name in agents for path in (f".claude/agents/{name}.md", f".codex/agents/{name}.toml")
    }
    assert set(json.loads(designed.read(".harness/scaffold.json"))["files"]) == set(planned) == expected
    assert "Update the golden file last" in designed.read(BUILDER)
    assert "Edit" not in designed.read(".claude/agents/release-checker.md").split("---")[1]
    assert set(actions(designed).values()) == {"same"}


@pytest.mark.slow
def test_a_users_file_or_edit_is_never_overwritten_or_removed(designed):
    skill, checker = ".claude/skills/release/SKILL.md", ".claude/agents/release-checker.md"
    designed.write({skill: "Mine\n"})
    assert actions(designed)[skill] == "keep"
    codex = ".codex/agents/release-builder.toml"
    designed.write({BUILDER: "Edited\n", codex: designed.read(codex).replace("\n", "\r\n")})
    edit_blueprint(designed, "golden file last", "golden file first")
    edit_blueprint(designed, "name: checker", "name: tester")
    done = actions(designed)
    assert (done[BUILDER], done[codex], done[checker]) == ("keep", "write", "remove")
    designed.harness("scaffold", "--remove")
    left = [
        file for folder in (".claude", ".agents", ".codex") for file in (designed.path / folder).rglob("*.*")
    ]
    assert sorted(file.read_text() for file in left) == ["Edited\n", "Mine\n"]
    assert blueprints.guidance(Repo.at(designed.path)) == {}


def test_update_and_uninstall_leave_a_scaffold_alone(designed):
    designed.harness("init", "--host", "claude")
    written = actions(designed)
    assert all(path.startswith(".claude/") for path in written)
    designed.harness("update")
    designed.harness("uninstall")
    assert all((designed.path / path).exists() for path in written)


def test_a_skills_folder_that_links_to_anothers_gets_one_copy(designed):
    designed.write({".agents/skills/mine/SKILL.md": "Mine\n", ".claude/keep": ""})
    (designed.path / ".claude/skills").symlink_to("../.agents/skills")
    actions(designed)
    assert "keep" not in actions(designed, "--host", "codex").values()
    assert (designed.path / ".agents/skills/release/SKILL.md").exists()


@pytest.mark.parametrize("old", ["name: release", "name: builder", "name: golden"])
@pytest.mark.parametrize("name", ["../../evil", "a/b", "a\\b", "/tmp/x", "..", "C:x", '"a\\n"'])
def test_a_name_that_could_be_a_path_is_refused(old, name):
    with pytest.raises(UsageError, match="becomes a file name"):
        blueprints.parse(BLUEPRINT.replace(old, f"name: {name}"), "x")


@pytest.mark.medium
def test_nothing_outside_the_repository_is_written_or_removed(designed, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    edit_blueprint(designed, "name: builder", "name: ../../../outside/a")
    designed.harness("scaffold", code=2)
    edit_blueprint(designed, "name: ../../../outside/a", "name: builder")
    (designed.path / ".codex").symlink_to(outside)
    assert "leads outside" in designed.harness("scaffold", code=2).err
    assert not list(outside.iterdir()) and not (designed.path / ".claude").exists()
    actions(designed, "--host", "claude")
    manifest = ".harness/scaffold.json"
    designed.write({"copy.md": designed.read(BUILDER)})
    designed.write({manifest: designed.read(manifest).replace(BUILDER, ".claude/agents/../../copy.md")})
    designed.harness("scaffold", "--remove", code=2)
    assert (designed.path / "copy.md").exists()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("name: release", "name: harness-run", "built-in"),
        ("name: checker", "name: builder", "two entries"),
        ("verification:", "verfication:", "Did you mean `verification`"),
        ("- Run the report", "- Run: the report", "in quotes"),
        ("role: qa", "role: boss", "not one of the roles implementer, qa"),
        ("    purpose: Compares reports\n", "", r"x:11: missing key `purpose` at `agents\[1\]`"),
        ("  - Changelog", "\t- Changelog", "x:4: .* not tabs"),
        ("goal: Ship", "goal: [Ship", "x:[23]: not valid YAML"),
    ],
)
def test_a_mistake_in_a_blueprint_is_named(old, new, words):
    with pytest.raises(UsageError, match=words):
        blueprints.parse(BLUEPRINT.replace(old, new), "x")


def test_a_blueprint_reads_the_same_however_it_was_typed():
    typed = BLUEPRINT.replace("work_units:", "\nWork units:  # recurring").replace("qa", "QA") + "protocol:\n"
    assert blueprints.parse(typed, "x") == blueprints.parse(BLUEPRINT, "x")


@pytest.mark.parametrize("host", hosts.NAMES)
def test_a_blueprints_text_stays_text_in_every_file(host):
    words = 'a: b\n---\ntools: Edit\n""" {{ 7*7 }} !`id` \\ \x1b 출시'
    blueprint = blueprints.parse(
        BLUEPRINT.replace("Compares reports", json.dumps(words, ensure_ascii=False)), "x"
    )
    for path, text in scaffolding.render(blueprint, [host]).items():
        if path.endswith(".toml"):
            fields, body = tomllib.loads(text), ""
        else:
            _, head, body = text.split("---\n", 2) if text.startswith("---") else ("", "{}", text)
            fields = documents.parse_yaml(head, path)
        assert "!`" not in body and "49" not in body
        if "release-checker" in path:
            assert fields["description"] == " ".join(words.split()) and "Edit" not in fields.get("tools", "")


def test_a_new_interview_does_not_replace_anothers_blueprint(designed):
    designed.harness("interview", "start", "--architect", "Another team")
    answer(designed, **ARCHITECT_CLEAR)
    before = designed.read(FILE)
    designed.harness("interview", "draft", stdin=BLUEPRINT.replace("Ship", "Test"), code=2)
    assert designed.read(FILE) == before


@pytest.mark.slow
def test_the_active_harness_shapes_new_interviews_and_not_those_under_way(designed):
    def guidance(*step):
        return designed.harness("interview", *step, "--json").json["guidance"]

    assert guidance("start", "Early") == ""
    actions(designed)
    assert "Ask before changing flags" in guidance("start", "Later")
    edit_blueprint(designed, "changing flags", "changing anything")
    assert "changing flags" in blueprints.guidance(Repo.at(designed.path))["implementer"]
    actions(designed)
    assert guidance("status", "--id", "feature-early") == ""
    assert "changing flags" in guidance("status", "--id", "feature-later")
    by_role = blueprints.guidance(Repo.at(designed.path))
    assert "Diff the report" in by_role["qa"] and "Diff the report" not in by_role["implementer"]


@pytest.mark.medium
def test_a_question_about_the_team_reopens_the_architects_interview(designed):
    actions(designed)
    designed.commit()
    task = designed.start().task
    fix = opening.reopen_command(task, "architect")
    halt = Halt(state="reopen_required", reason="Nobody checks", question="Who checks reports?", fix=fix)
    decisions.halt(lookup.current(Repo.at(designed.path)), halt)
    reopened = designed.harness("interview", "reopen", "--json").json
    assert (reopened["id"], reopened["question"]) == (designed.interview, "Who checks reports?")
    edit_blueprint(designed, "Changelog parsing", "Typed by hand")
    assert "Typed by hand" in answer(designed, question="", verification="0.9")["form"]
    assert "harness resume" in designed.harness("interview", "draft", stdin=BLUEPRINT).out
    assert any("Typed by hand" in seed.read_text() for seed in (designed.path / ".harness/seeds").iterdir())


def test_the_architect_flag_alone_takes_up_the_open_interview(project):
    begun = project.harness("interview", "start", "--architect", "A team", "--json").json["id"]
    assert project.harness("interview", "--architect", "--json").json["id"] == begun


@pytest.mark.slow
def test_a_blueprint_is_found_by_its_path_and_a_refusal_names_the_command_that_was_meant(designed):
    designed.write({".harness/blueprints/other.yaml": BLUEPRINT.replace("name: release", "name: other")})
    assert (
        designed.harness("scaffold", "--json", code=2).json["findings"][0]["fix"] == "harness scaffold other"
    )
    assert actions(designed, FILE)[BUILDER] == "write"
    assert designed.harness("blueprint", FILE, "--json").json["active"]
    designed.harness("scaffold", "--remove", "other", code=2)
    assert actions(designed, "--remove", "release")[BUILDER] == "remove"
