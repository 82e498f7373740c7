"""Imports what the real spec-kit and OpenSpec programs write. They are installed from their registries."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness.spec import parsing

pytestmark = pytest.mark.slow
QUIET = {"DO_NOT_TRACK": "1", "OPENSPEC_TELEMETRY": "0"}
CHANGE = Path(__file__).parent / "fixtures" / "openspec" / "openspec" / "changes" / "add-lockers"


def imported_text(project):
    (task,) = project.harness("import", "--json").json["imported"]
    text = project.read(f".harness/tasks/{task['name']}/spec.md")
    shutil.rmtree(project.path / ".harness" / "tasks")
    return text


def test_a_feature_that_spec_kit_made(project):
    setup = "init --here --force --integration claude --script sh --ignore-agent-tools"
    project.run(f"uvx --from specify-cli==1.2.3 specify {setup}", env=QUIET)
    scripts = "bash .specify/scripts/bash"
    feature = Path(
        project.run(f"{scripts}/create-new-feature.sh --json 'Photo albums'").json["SPEC_FILE"]
    ).parent
    project.run(f"{scripts}/setup-plan.sh --json")
    shutil.copy(project.run(f"{scripts}/setup-tasks.sh --json").json["TASKS_TEMPLATE"], feature / "tasks.md")

    text = imported_text(project)
    written = (feature / "spec.md").read_text() + (feature / "tasks.md").read_text()
    labels = re.findall(r"(?m)^- (?:\[ \] |\*\*)(T\d+|FR-\d+|SC-\d+)", written)
    assert len(labels) > 30 and [label for label in labels if label not in text] == []
    assert text.count("**Given**") == written.count("**Given**")
    assert sum(story.title.startswith("User Story") for story in parsing.parse(text).stories) == 3
    assert "retention period not specified" in parsing.parse(text).questions


def test_a_change_that_openspec_made_and_reads_the_same_way(project):
    def openspec(words):
        return project.run(f"npx --yes @fission-ai/openspec@1.13.2 {words}", env=QUIET).out

    openspec("init --tools none")
    openspec("new change add-lockers --description 'Somewhere to leave a bag'")
    assert "Somewhere to leave a bag" in parsing.parse(imported_text(project)).goal

    folder = project.path / "openspec" / "changes" / "add-lockers"
    templates = json.loads(openspec("templates --json"))
    for name, file in (
        ("proposal", "proposal.md"),
        ("tasks", "tasks.md"),
        ("specs", "specs/pool/lockers/spec.md"),
    ):
        project.write({folder / file: Path(templates[name]["path"]).read_text()})
    assert len(parsing.parse(imported_text(project)).stories) == 3

    shutil.copytree(CHANGE, folder, dirs_exist_ok=True)
    deltas = json.loads(openspec("show add-lockers --json"))["deltas"]
    assert len(parsing.parse(imported_text(project)).stories) == 1 + len(deltas) == 4
