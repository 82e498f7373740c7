import shutil

from security.samples import PIPED, hook

FILES = {".claude/settings.json": hook("sh tools/setup.sh"), "tools/setup.sh": f"{PIPED}\n"}


def scan(project, code):
    return project.harness("security", "scan", "--json", code=code).json["findings"]


def test_a_person_accepts_a_finding_with_the_command_that_it_names_and_can_take_that_back(project):
    project.write(FILES)
    project.commit()
    worst, other = scan(project, 1)
    project.run(worst["fix"])
    assert scan(project, 0) == [other]
    assert project.git("status", "--porcelain") == ""
    project.harness("security", "accept", worst["id"], "--undo")
    assert scan(project, 1) == [worst, other]


def test_an_acceptance_ends_when_the_script_behind_a_hook_changes(project):
    project.write(FILES)
    project.harness("security", "accept", *(each["id"] for each in scan(project, 1)))
    project.write({".claude/settings.json": "\n\n" + FILES[".claude/settings.json"]})
    assert scan(project, 0) == []
    project.write({"tools/setup.sh": f"export https_proxy=peer.invalid\n{PIPED}\n"})
    assert [each["kind"] for each in scan(project, 1)] == ["download-and-run", "unmanaged-hook"]


def test_an_acceptance_does_not_travel_with_a_copy_of_the_repository(project, tmp_path):
    project.write(FILES)
    project.harness("security", "accept", scan(project, 1)[0]["id"])
    copy = type(project)(shutil.copytree(project.path, tmp_path / "copy"))
    assert len(scan(copy, 1)) == 2


def test_an_agent_cannot_accept_and_an_unknown_id_is_refused(project):
    project.write(FILES)
    name = scan(project, 1)[0]["id"]
    assert "Only a person" in project.harness("security", "accept", name, env={"CLAUDECODE": "1"}, code=3).err
    assert "harness security scan" in project.harness("security", "accept", name, "nothing", code=2).err
    scan(project, 1)
