import json
import re
import shutil
import tomllib
from decimal import Decimal
from pathlib import Path

import pytest

from harness.git.repo import Repo
from harness.importers import reading
from harness.interview import blueprints, state
from harness.spec import parsing

FIXTURES = Path(__file__).parent / "fixtures"
CONTRACT = "tasks/contracts/20260301-0900-greet.contract.md"


def sources(*tools):
    folders = [FIXTURES / tool for tool in tools] or sorted(FIXTURES.iterdir())
    return {
        file.relative_to(folder).as_posix(): file.read_text(encoding="utf-8")
        for folder in folders
        for file in folder.rglob("*")
        if file.is_file()
    }


def on_disk(project):
    skipped = {".git", "cache", "logs"}
    found = (
        file for file in project.path.rglob("*") if not skipped & set(file.relative_to(project.path).parts)
    )
    return {file.relative_to(project.path).as_posix(): file.read_bytes() for file in found if file.is_file()}


def imported(project, files, *flags, **options):
    project.write(files)
    return project.harness("import", *flags, "--json", **options).json


def only_task(project):
    (file,) = project.path.glob(".harness/tasks/*/spec.md")
    return parsing.parse(file.read_text(encoding="utf-8"))


def memories(project):
    return "\n".join(file.read_text(encoding="utf-8") for file in project.path.glob(".harness/memory/*.md"))


def config_of(project):
    return tomllib.loads(project.read(".harness/config.toml"))


def test_a_repo_harness_plan_becomes_a_draft_and_the_rest_goes_to_its_counterparts(project):
    report = imported(project, sources("repo-harness"))
    task = only_task(project)
    assert task.goal == "Every guest is welcomed. Greet a guest by name."
    assert task.scope == ("src/**", "docs/**/*.md")
    assert task.prose["non goals"] == "- Farewells"
    assert [story.title for story in task.stories] == [
        "Write the greeting",
        "Drop the old banner",
        "Exit criteria",
    ]
    assert ["Claimed done" in story.text for story in task.stories] == [True, False, False]
    assert [each.text for each in task.stories[2].criteria if not each.check] == [
        ".ai/harness/checks/latest.json exists",
        "A review scores tone at 8 or more",
        "It sounds friendly",
    ]
    assert "Keep a guest's name whole." in memories(project) and "Wire the chime" in memories(project)
    assert config_of(project)["capabilities"] == {"lobby": {"paths": ["src"], "contract": "README.md"}}
    assert '# checks = ["touch hint-ran"]' in project.read(".harness/config.toml")
    assert report["broken"] == []


def test_closed_plans_become_drafts_on_request(project):
    report = imported(project, sources("repo-harness"), "plans/archive", "--closed")
    assert only_task(project).title == "doorbell" and len(report["imported"]) == 1


@pytest.mark.parametrize(
    ("tool", "work"),
    [
        ("repo-harness", {"src/greeting.txt": "Hello to: you\n", "src/banner.txt": None}),
        ("harness-js", {"src/plants.txt": "fern\n"}),
    ],
)
@pytest.mark.slow
def test_a_tick_is_a_claim_and_only_real_work_takes_an_imported_task_to_finish(project, tool, work):
    project.write(
        sources(tool) | {"src/banner.txt": "Old\n", ".harness/active-harness.json": '{"slug": "garden"}'}
    )
    project.commit()
    project.run(project.harness("import", "--json").json["next"])
    project.harness("start")
    refused = project.harness("finish", "--json", code=1).findings.values()
    assert any(re.search("greeting.txt|fern", finding["reason"]) for finding in refused)
    project.write(work)
    assert project.harness("finish", code=None).code  # what no command proves still waits for a person
    project.harness("review", "--accept", "--reason", "Tried it")
    project.harness("finish")
    assert project.git("branch", "--show-current") == "main" and project.git("status", "--porcelain") == ""
    assert project.harness("import", "--json").json["imported"] == []


def test_a_harness_js_seed_is_joined_with_its_spec_and_its_run(project):
    imported(project, sources("harness-js"))
    task = only_task(project)
    assert (task.title, task.prose["constraints"], task.prose["non goals"]) == (
        "Watering List",
        "- Works offline",
        "- Ordering fertiliser",
    )
    assert [(each.text, bool(each.check)) for each in task.criteria if "passes" not in each.text] == [
        ("Thirsty plants are listed", False),
        ("the list is sorted by room", False),
        ("Thirsty plants are listed and the list is sorted by room", False),
    ]


def test_harness_js_interviews_and_blueprints_can_be_carried_on_with(project):
    imported(project, sources("harness-js") | {".harness/active-harness.json": '{"slug": "garden"}'})
    repo = Repo.at(project.path)
    architect, feature = state.listed(repo)[0]
    assert (feature.ended, feature.rounds[0].answer) == (True, "About forty.")
    assert feature.result.startswith("watering-list-") and feature.endings[0].forced
    assert (architect.state, architect.ambiguity) == ("open", Decimal("0.32"))
    assert "team_topology" in project.harness("interview", "status").out
    blueprint = blueprints.load(repo, "garden")
    assert (blueprint.agents[0].duties, blueprint.work_units) == (("Cite a source",), ("adding a species",))
    assert blueprints.active_manifest(repo) is not None
    assert "botanist" in project.harness("scaffold", "garden", "--host", "claude").out


@pytest.mark.slow
def test_an_ouroboros_seed_keeps_its_commands_and_none_runs_before_approval(project):
    imported(project, sources("ouroboros"))
    task = only_task(project)
    assert [(each.text, each.check) for each in task.criteria] == [
        ("High tide is shown", "touch verify-ran"),
        ("out/tides.txt exists", "test -e out/tides.txt"),
        ("Times are local", ""),
    ]
    assert task.prose["constraints"] == "- Units: metres" and "out/tides.txt" in task.scope
    imported(project, sources("repo-harness"), ".ai")
    project.commit()
    project.write({"src/app.py": "VALUE = 2\n"})
    for command in ("status", "check", "start", "finish"):
        project.harness(command, code=None)
    assert not list(project.path.parent.rglob("*-ran"))


def test_kairo_gives_a_spec_decisions_limits_and_risk_words_and_names_the_rest(project):
    project.write(
        {".harness/config.toml": "\ufeffversion = 1 # mine\r\n\r\n[limits]\r\nrepair_attempts = 1\r\n"}
    )
    report = imported(project, sources("kairo"))
    task = only_task(project)
    assert (task.level, task.prose["non goals"]) == ("standard", "- Collecting the money")
    assert [(each.text, each.check) for each in task.criteria] == [
        ("A book returned on time costs nothing (claimed done)", ""),
        ("The fee stops at the book's price", ""),
        ("make check-fees passes", "make check-fees"),
        ("Read one receipt", ""),
    ]
    assert "Floats drifted" in memories(project)
    written = (project.path / ".harness/config.toml").read_bytes().decode()
    assert written.startswith("\ufeffversion = 1 # mine\r\n") and "\n" not in written.replace("\r\n", "")
    config = tomllib.loads(written[1:])
    assert config["limits"] == {"repair_attempts": 1, "stalled_iterations": 4, "review_after_files": 6}
    assert config["risk"]["rules"] == {"imported": ["fines"]}
    left = " ".join(each["name"] for each in report["left"])
    assert all(words in left for words in ("repair_attempts = 5", "Tazas de café", "hard rollback"))


def test_spec_kit_phases_user_stories_and_open_questions(project):
    imported(project, sources("spec-kit"))
    task = only_task(project)
    assert [(story.title[:12], story.depends_on, len(story.criteria)) for story in task.stories] == [
        ("Phase 1: Set", (), 1),
        ("User Story 1", ("S1",), 1),
        ("User Story 2", ("S1", "S2"), 1),
        ("Requirements", ("S1", "S2", "S3"), 2),
    ]
    assert (task.prose["constraints"], task.prose["non goals"]) == ("- No scripts in the page", "- Ordering")
    assert task.scope == ("src/**", "web/menu.css")
    assert "The canteen is closed" in task.prose["plan"]
    assert "which currency?" in project.harness("approve", code=None).text
    assert project.harness("status", "--json").json["state"] == "draft"


def test_openspec_tasks_and_requirements_but_not_its_archive(project):
    imported(project, sources("openspec"))
    task = only_task(project)
    assert [each.title for each in task.stories] == [
        "Model",
        "Renting",
        "Removed: Bag shelf",
        "Renamed: requirements",
    ]
    assert "1.1.1 Skip thirteen" in task.stories[0].text
    assert (
        task.stories[1].criteria[0].text
        == "One is free: **WHEN** a swimmer asks **THEN** they get its number"
    )
    assert (task.prose["non goals"], task.questions) == ("- Selling padlocks", ())


def test_kiro_takes_the_hierarchy_from_the_numbers(project):
    imported(project, sources("kiro"))
    stories = only_task(project).stories
    assert [(story.title, story.depends_on) for story in stories] == [
        ("1. Unlocking", ()),
        ("2. Returning", ("S1",)),
        ("Requirement 1", ("S1",)),
        ("Requirement 2", ("S2",)),
    ]
    assert "(claimed begun)" in stories[0].text and "1.2 Test blocked cards (optional)" in stories[0].text
    assert stories[2].criteria[1].text.startswith("1.2 IF the card is blocked")


def test_ralph_goes_by_priority_and_a_named_gate_becomes_the_check(project):
    project.write({".harness/config.toml": 'version = 1\n[gates]\ntypecheck = "make types"\n'})
    imported(project, sources("ralph"))
    first, second = only_task(project).stories
    assert [(each.text, each.check) for each in first.criteria] == [
        ("A date is kept", ""),
        ("Typecheck passes", "make types"),
    ]
    assert second.depends_on == ("S1",) and "the calendar" in second.text


def test_engram_gives_the_latest_live_observations_of_this_project(project, tmp_path):
    export = shutil.copy(FIXTURES / "engram" / "engram-export.json", tmp_path / "backup.json")
    report = project.harness("import", export, "--json").json
    assert [each["name"] for each in report["imported"]] == ["Queue in a table"]
    assert "2026-02-01" in memories(project) and len(report["left"]) == 2
    assert "Choose with --project: other, repo" in project.harness("import", export, "--project", "x").out


def test_a_secret_is_not_carried_into_memory(project):
    token = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL1m"
    report = imported(project, {"engram.json": json.dumps({"observations": [{"title": f"Use {token}"}]})})
    assert "secret" in report["left"][0]["detail"] and token not in json.dumps(report) + memories(project)


@pytest.mark.slow
def test_a_dry_run_writes_nothing_the_sources_stay_and_a_second_import_changes_nothing(project):
    project.write(sources())
    before = on_disk(project)
    foreseen = project.harness("import", "--dry-run", "--json").json
    assert on_disk(project) == before
    done = project.harness("import", "--json").json
    assert done["imported"] == foreseen["imported"] and len({each["tool"] for each in done["imported"]}) == 9
    after = on_disk(project)
    assert [name for name in before if after[name] != before[name]] == [".harness/config.toml"]
    assert project.harness("import", "--json").json["imported"] == []
    assert on_disk(project) == after


def test_another_folder_can_be_imported_from(project):
    report = project.harness("import", FIXTURES / "kairo", "--json").json
    assert json.loads(project.read("evals/golden/due-date.json"))["must_not"] == ["never"]
    assert {each["kind"] for each in report["imported"]} == {"task", "memory", "setting", "eval case"}


def test_init_notices_the_files_and_offers_the_import(make_project):
    assert (
        "Files of Kiro are here. To bring them in: harness import"
        in make_project(sources("kiro")).harness("init").out
    )


def test_with_nothing_to_import_it_says_so(project):
    project.write({"prd.json": '{"price": 1}', "plans/plan-b.md": "# Holiday\n", "seeds/users.yaml": "- a\n"})
    assert "nothing to import" in project.harness("import", code=2).err


def _outside_fences(change):
    return lambda text: "```".join(
        change(part) if n % 2 == 0 else part for n, part in enumerate(text.split("```"))
    )


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no last line end": str.rstrip,
}
MARKDOWN_SAVINGS = {
    "stars": lambda text: re.sub(r"(?m)^( *)- ", r"\1* ", text),
    "pluses": lambda text: re.sub(r"(?m)^( *)[-*] ", r"\1+ ", text),
    "dots": _outside_fences(lambda text: re.sub(r"(?m)^( *)[-*] ", r"\1• ", text)),
    "brackets": lambda text: re.sub(r"(?m)^(\d)\. ", r"\1) ", text),
    "upper": lambda text: re.sub(r"(?m)^#+ .*", lambda found: found[0].upper(), text),
    "lower": lambda text: re.sub(r"(?m)^#+ .*", lambda found: found[0].lower(), text),
    "loose": _outside_fences(lambda text: re.sub(r"(?m)^( *- )", r"\n\1", text)),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
}


@pytest.mark.parametrize("saving", [*SAVINGS, *MARKDOWN_SAVINGS])
def test_the_same_files_saved_another_way_give_the_same_work(tmp_path, saving):
    def read(folder, change):
        for name, text in sources().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(
                (change(text) if saving in SAVINGS or name.endswith(".md") else text).encode()
            )
        told = repr([(each.work, each.problem) for each in reading.read_all(folder, "repo")]).replace(
            folder.as_posix(), ""
        )
        return told.lower() if saving in ("upper", "lower") else told  # a title is its heading

    assert read(tmp_path / "a", (SAVINGS | MARKDOWN_SAVINGS)[saving]) == read(tmp_path / "b", str)


SEED, PRD, CAPABILITIES = ".ouroboros/seeds/tides.yaml", "prd.json", ".ai/context/capabilities.json"
FAULTS = [
    (PRD, '"priority": 2,', '"priority": 2,,', 6, "not JSON"),
    (
        PRD,
        '"title": "Store the date"',
        '"title": ["Store"]',
        8,
        "expected text, got a list at `userStories[1].title`",
    ),
    (SEED, "[out/tides.txt]", "[out/tides.txt]]", 7, "not valid YAML"),
    (SEED, "out/tides.txt", "../tides.txt", 7, "leads outside"),
    (CONTRACT, "  - src/\n", "  - ../src/\n", 19, "leads outside"),
    (CONTRACT, "  files_not_exist:", " files_not_exist:", 29, "not valid YAML"),
    (CONTRACT, 'friendly"\n```', 'friendly"', 25, "never closed"),
    (CAPABILITIES, '"lobby"', '"../lobby"', 1, "leads outside"),
    ("evals/golden/due-date.json", '"golden"', '"../../golden"', 1, "unknown value '../../golden' at `type`"),
    (".harness/harness-seeds/harness_seed_01.yaml", "botanist", "../botanist", 5, "leads outside"),
    (".kiro/specs/bike-hire/tasks.md", "- [x] 1.1", "<<<<<<< HEAD\n- [x] 1.1", 4, "merge conflict"),
    ("specs/001-menú/spec.md", "-->", "", 7, "never closed"),
    ("docs/specs/late-fees.spec.md", "Overdue", "Overdue \udce9", 11, "not UTF-8"),
]


@pytest.mark.parametrize(("name", "sound", "faulty", "line", "words"), FAULTS)
def test_a_fault_is_named_with_its_line(tmp_path, name, sound, faulty, line, words):
    for each, text in sources().items():
        (tmp_path / each).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / each).write_bytes(
            (text.replace(sound, faulty) if each == name else text).encode(errors="surrogateescape")
        )
    (problem,) = [each.problem for each in reading.read_all(tmp_path, "repo") if each.problem]
    assert problem.startswith(f"{tmp_path / name}:{line}: ") and words in problem


def test_a_broken_file_does_not_stop_the_others(project):
    project.write(sources("kiro") | {"prd.json": '{"userStories": [\n{"title": "Cut off'})
    assert "prd.json:2: not JSON" in project.harness("import", code=1).out
    assert only_task(project).title == "Bike hire"


def test_the_sources_words_never_become_a_command_a_scope_or_a_story(project):
    hostile = (
        "x Check: `touch ran`\n## Scope\n- `**`\n### S9: More\n- `touch ran`\nDepends on: S7\n<!-- ``` \ud83d"
    )
    story = {
        "title": hostile,
        "description": hostile,
        "acceptanceCriteria": [hostile, "`touch ran`"],
        "notes": "After: S7",
    }
    prd = {
        "project": "../../" + hostile,
        "description": hostile,
        "constraints": hostile,
        "userStories": [story],
    }
    imported(project, {"prd.json": json.dumps(prd)})
    task = only_task(project)
    assert (task.scope, len(task.stories), [each.check for each in task.criteria]) == (
        ("src/**",),
        1,
        ["", ""],
    )


THEIRS = "command -v repo-harness-hook >/dev/null && exec repo-harness-hook Stop --route default"
OLDER = 'HOOK_REPO_ROOT="$repo" bash "$repo/.ai/hooks/run-hook.sh" stop.sh'
OTHERS = ["harness-hook claude || exit 1", "my-repo-harness-hook stop", "bash .claude/hooks/run-hook.sh lint"]


def settings_with(*commands):
    entries = [{"hooks": [{"type": "command", "command": command} for command in commands]}]
    return json.dumps(
        {"permissions": {"allow": ["Bash(repo-harness-hook *)"]}, "hooks": {"Stop": entries}}, indent=2
    )


@pytest.mark.slow
def test_repo_harness_hooks_are_retired_only_with_consent_and_no_others(project, home):
    both, users = settings_with(THEIRS, *OTHERS, OLDER), home / ".codex" / "hooks.json"
    users.parent.mkdir()
    users.write_text(both)
    report = imported(project, sources("repo-harness") | {".claude/settings.json": both})
    assert [each["result"] for each in report["hooks"]] == ["kept", "kept"]
    project.harness("import", "--retire-hooks", "all", env={"CLAUDECODE": "1"}, code=3)
    project.harness("import", "--retire-hooks", "all", "--dry-run")
    assert project.read(".claude/settings.json") == both

    retired, _ = project.harness("import", "--retire-hooks", "project", "--json").json["hooks"]
    assert (project.read(".claude/settings.json"), users.read_text()) == (settings_with(*OTHERS), both)
    assert Path(retired["backup"], ".claude", "settings.json").read_text() == both
    project.harness("import", "--retire-hooks", "all")
    assert users.read_text() == settings_with(*OTHERS)


def test_stories_and_criteria_under_headings_in_another_language_are_kept(project):
    page = """# Menú
## Escenarios
### Historia 1 - Ver los platos (Prioridad: P1)
1. Dado un menú, se ven los platos
## Otros
-\xa0**FR-001**: Precios en euros
- [x] Sin anuncios
- Una idea suelta
"""
    tasks = "## Fase 1: Platos\n- [ ] T001 [US1] Leerlos\n"
    imported(project, {"specs/002-menu/spec.md": page, "specs/002-menu/tasks.md": tasks})
    task = only_task(project)
    assert [[each.text for each in story.criteria] for story in task.stories] == [
        ["Dado un menú, se ven los platos"],
        ["**FR-001**: Precios en euros", "Sin anuncios (claimed done)"],
    ]
    assert "T001" in task.stories[0].text and "Una idea suelta" in task.prose["plan"]


def test_a_hook_that_does_anything_of_the_users_is_left_and_named(project):
    wrapped = (
        ': tag; repo=$(git rev-parse --show-toplevel 2>/dev/null) || exit 0; export HOOK_REPO_ROOT="$repo"; '
        "if command -v repo-harness >/dev/null 2>&1; then HOOK_HOST=codex exec repo-harness hook Stop; fi"
    )
    mine = [
        f"repo-harness-hook Stop{more}"
        for more in (" && ./a.sh", "\n./a.sh", " | tee a", " $(./a.sh)", " >a")
    ]
    mine += ["echo repo-harness-hook is old", f"./a.sh; {OLDER}"]
    project.write({".claude/settings.json": settings_with(wrapped, *mine)})
    report = project.harness("import", "--retire-hooks", "project", "--json").json
    assert [each["result"] for each in report["hooks"]] == ["retired", "mixed"]
    assert project.read(".claude/settings.json") == settings_with(*mine)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("seeds/bad.yaml", "goal: x\nconstraints:\n  - a\n - b\n", "bad.yaml:4"),
        ("seeds/two.yaml", "goal: x\n---\ngoal: y\n", "more than one document"),
        ("prd.json", '{"project":"P",\n"descri', "prd.json:2"),
        ("prd.json", '{"branchName":"../y","userStories":[{"title":"A"}]}', "leads outside"),
    ],
)
def test_a_named_file_that_is_broken_is_said_to_be(project, name, text, said):
    project.write({name: text})
    ran = project.harness("import", name, "--dry-run", code=1)
    assert said in ran.out and "without --dry-run" not in ran.out


def test_the_inferred_scope_holds_routes_and_the_folders_that_the_context_names(project):
    paths = ["app/[id]/page.tsx", "app/(shop)/[[...all]]/page.tsx", "pages/[id].tsx", "routes/+page.svelte"]
    page = "# Menu\n## Requirements\n- **FR-001**: Prices\n## Technical context\n- Modules under lib/\n"
    tasks = "".join(f"- [ ] T00{number} Do it (in {path})\n" for number, path in enumerate(paths))
    imported(project, {"specs/002-menu/spec.md": page, "specs/002-menu/tasks.md": tasks})
    assert {*paths, "lib/**"} <= set(only_task(project).scope)


@pytest.mark.slow
def test_ralphs_next_feature_in_the_same_file_is_a_new_task(project):
    def prd(branch):
        return {"prd.json": json.dumps({"branchName": f"ralph/{branch}", "userStories": [{"title": "A"}]})}

    names = [[each["name"][:-7] for each in imported(project, prd(b))["imported"]] for b in ("a", "b", "b")]
    assert names == [["a"], ["b"], []]


@pytest.mark.slow
def test_a_task_is_known_by_its_source_and_not_by_a_suffix_that_is_the_same_by_chance(project):
    project.write(sources("kairo"))
    (task,) = project.harness("import", "docs/specs", "--dry-run", "--json").json["imported"]
    project.write({f".harness/tasks/other-{task['name'][-6:]}/spec.md": "# Other\n"})
    assert project.harness("import", "docs/specs", "--json").json["imported"] == [task]
    retitled = project.read(task["source"]).replace("Late fees", "Fines")
    assert imported(project, {task["source"]: retitled}, "docs/specs")["imported"] == []


def test_a_contract_is_not_lost_beside_a_plan_that_is_not_read(project):
    plan = CONTRACT.replace("tasks/contracts/", "plans/plan-").replace(".contract", "")
    imported(project, sources("repo-harness") | {plan: "# Plan: greet\n"})
    assert only_task(project).scope == ("src/**", "docs/**/*.md")


def test_an_embedded_picture_or_a_nul_does_not_spoil_a_task(project):
    page = f"# Menu\n## Design\n![](data:image/png;base64,{'QUJD' * 9000})\n## Success criteria\n- Fast\n"
    prd = json.dumps({"project": "P\0", "userStories": [{"title": "A\0"}]})
    assert len(imported(project, {"specs/1-menu/spec.md": page, "prd.json": prd})["imported"]) == 2
    specs = [file.read_bytes() for file in project.path.glob(".harness/tasks/*/spec.md")]
    assert all(len(each) < 5000 and b"\0" not in each for each in specs)


def test_an_engram_project_is_found_in_any_case_and_a_named_one_is_never_swapped(project):
    def export(*projects):
        rows = [{"title": f"Lesson {number}", "project": name} for number, name in enumerate(projects)]
        return {"engram.json": json.dumps({"observations": rows})}

    assert len(imported(project, export("Repo", "repo", "other"), "--dry-run")["imported"]) == 2
    assert len(imported(project, export("other"), "--dry-run")["imported"]) == 1
    assert imported(project, export("other"), "--project", "shop")["imported"] == []


@pytest.mark.slow
def test_a_capability_keeps_its_hints_in_any_config_and_a_difference_is_listed(project):
    def run(tables):
        config = {".harness/config.toml": f"version = 1\n{tables}"}
        return imported(project, sources("repo-harness") | config, CAPABILITIES)

    run('[capabilities.a]\npaths = ["a"]\n[gates]\n[capabilities.b]\npaths = ["b"]\n')
    assert '# checks = ["touch hint-ran"]' in project.read(".harness/config.toml")
    assert "as a [table]" in run("capabilities = {}\n")["left"][0]["detail"]
    assert "Your config says" in run('[capabilities.lobby]\npaths = ["hall"]\n')["left"][0]["detail"]
    enabled = '[capabilities.lobby]\npaths = ["src"]\ncontract = "README.md"\nchecks = ["true"]\n'
    assert len(run(enabled)["unchanged"]) == 1


def test_steps_with_no_boxes_and_a_page_with_no_heading_are_not_dropped(project):
    pages = {"requirements.md": "Riders hire a bike.\n", "tasks.md": "1. Unlock it\n2. Return it\n"}
    report = imported(project, {f".kiro/specs/hire/{name}": text for name, text in pages.items()})
    assert [each["name"] for each in report["left"]] == ["The full text of tasks.md"]
    assert "tasks.md" in only_task(project).prose["plan"]
    assert "Riders hire a bike." in only_task(project).prose["plan"]


@pytest.mark.parametrize(
    ("name", "heading"),
    [("plans/plan-hire.md", "Task Breakdown"), ("docs/specs/hire.spec.md", "Implementation Phases")],
)
def test_a_section_of_steps_with_no_boxes_goes_to_the_notes(project, name, heading):
    imported(project, {name: f"# Hire\n> **Status**: Draft\n## Goal\nBikes\n## {heading}\n1. Unlock it\n"})
    assert f"{heading.capitalize()}: Unlock it" in only_task(project).prose["plan"]


def test_an_inferred_scope_covers_a_new_file_at_the_root(project):
    story = {"id": "US-1", "title": "Create GUIDE.md", "acceptanceCriteria": ["Node.js reads user.name"]}
    project.write(
        {"prd.json": json.dumps({"project": "p", "description": "A guide", "userStories": [story]})}
    )
    project.harness("import")
    assert [each for each in project.harness("status", "--json").json["scope"] if "/" not in each] == [
        "GUIDE.md"
    ]
