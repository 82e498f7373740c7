"""What release 0.1.0 stored opens whole, and its open tasks go on to their end."""

import json

import pytest

from released import state
from support.project import Project

slow = pytest.mark.slow
# These rest on a stored result, which is made again. They are compared after a check.
AFTER_A_CHECK = ("status {Reviewed}", "status {Lowered}", "status {Here}", "review --card")
# One view of each stored format.
QUICK = {
    "tasks": ["show {Finished}", "show {Here}", "show {Revised}", "status {Halted}", "snapshot --list"],
    "others": ["log --all", "interview status", "blueprint", "memory list", "security scan"],
}
# The parts of an answer that may differ, each for its reason.
CHANGED = {
    "show {Abandoned}": ["spec"],  # The release named a file that was gone.
    "review --card": ["Proved by", "Unverified"],  # The changelog says where their lines now are.
    "list --all": ["next"],  # A running task is checked again.
    "eval": ["seconds"],
}
# These are matched by name: what waits for a person now comes first, and there is a new role.
NAMED_BY = {"tasks": "id", "routes": "role"}


def cut_to(old, new, ignored, key=""):
    """`new` without the fields that it has gained, so that it equals `old` if it has lost nothing."""
    if isinstance(old, dict) and isinstance(new, dict):
        kept = {name: cut_to(old[name], new[name], ignored, name) for name in old if name in new}
        return kept | {name: old[name] for name in old if name in ignored}
    if isinstance(old, list) and isinstance(new, list):
        if name := NAMED_BY.get(key):
            new = [each for wanted in old for each in new if each[name] == wanted[name]]
        if len(old) == len(new):
            return [cut_to(*pair, ignored) for pair in zip(old, new, strict=True)]
    return new


def assert_as_released(shop, view):
    now = shop.harness(*view.format(**shop.tasks).split(), "--json", code=None).json
    assert cut_to(shop.views[view], now, CHANGED.get(view, [])) == shop.views[view]


def receipt(shop, title):
    return json.loads(shop.git("show", f"trunk:.harness/archive/{shop.tasks[title]}/receipt.json"))


@pytest.mark.parametrize("group", QUICK)
def test_each_stored_format_reads_as_it_did(shop, group):
    for view in QUICK[group]:
        assert_as_released(shop, view)


@slow
@pytest.mark.parametrize("view", [each for each in state.VIEWS if each not in (*AFTER_A_CHECK, "handoff")])
def test_a_command_shows_all_that_the_release_showed(shop, view):
    assert_as_released(shop, view)


@slow
def test_one_check_brings_each_running_task_back_to_where_it_stood(shop):
    for title in ("Reviewed", "Lowered", "Here"):
        shop.harness("check", shop.tasks[title])
    for view in AFTER_A_CHECK:
        assert_as_released(shop, view)
    # The brief now gives the stage in place of the state.
    assert shop.harness("handoff").out.strip() == shop.views["handoff"]["brief"].replace("running", "ready")


def test_a_task_on_a_branch_lands_with_its_waiver_review_and_notes(shop):
    shop.harness("finish")
    assert shop.git("show", "trunk:stray.txt") == "Outside the scope"
    records = json.dumps(receipt(shop, "Here"))
    for words in ("The scope finding is as we want it", "I read the sign", "A note of the kind decision"):
        assert words in records


@slow
@pytest.mark.parametrize(
    ("title", "path", "words"),
    [
        ("Reviewed", "shop/money.py", ["The replay finding is as we want it", "It does what was asked."]),
        ("Lowered", "shop/tax/rates.txt", ["It is only a table"]),
    ],
)
def test_a_task_in_a_worktree_lands_with_its_decisions(shop, root, title, path, words):
    work = Project(root / f"shop-{shop.tasks[title]}")
    text = work.read(path)
    work.harness("check")
    shop.harness("finish", shop.tasks[title])
    assert shop.git("show", f"trunk:{path}") == text.strip()
    assert all(each in json.dumps(receipt(shop, title)) for each in words)
    assert not work.path.exists()


@slow
@pytest.mark.parametrize(("title", "path"), [("Approved", "shop/hours.txt"), ("Revised", "shop/map.txt")])
def test_an_old_approval_starts_and_lands_its_task(shop, title, path):
    work = Project(shop.harness("start", shop.tasks[title], "--worktree", "--json").json["worktree"])
    work.write({path: "Done\n"})
    if title == "Revised":
        assert work.harness("approve", "--json").json["scope"] == [path, "docs/map.md"]
    shop.harness("finish", shop.tasks[title])
    assert shop.git("show", f"trunk:{path}") == "Done"


@slow
def test_a_halted_run_keeps_its_counters_until_a_person_resumes_it(shop, root):
    task = shop.tasks["Halted"]
    counted = json.loads(shop.read(f".git/harness/loops/{task}.json"))
    stopped = shop.harness("run", task, "--json", code=3).json
    assert (stopped["stop_reason"], stopped["tokens"]) == ("halted", counted["spent"]["tokens"])
    Project(root / f"shop-{task}").write({"shop/labels.txt": "right\n"})
    shop.harness("resume", task)
    shop.harness("finish", task)
    assert shop.git("show", "trunk:shop/labels.txt") == "right"


@pytest.mark.parametrize("stage", state.CUTS)
def test_a_finish_that_was_killed_lands_once(root, stage):
    project = Project(root / f"cut-{stage}")
    project.harness("finish")
    assert project.git("log", "--format=%s").split("\n") == ["Cut", "Begin"]
    assert (project.git("branch", "--format=%(refname:short)"), project.git("status", "-s")) == ("main", "")
    assert project.read("work.txt") == "Work\n"
    assert not (project.path / ".git/harness/finish.json").exists()


@slow
@pytest.mark.parametrize("name", ["shipped", "unsent"])
def test_a_pull_request_is_shipped_verified_and_seen_to_be_merged(root, name):
    team, [work] = Project(root / "team"), map(Project, root.glob(f"team-{name}-*"))
    task = work.path.name.removeprefix("team-")
    work.harness("ship")
    team.git("clone", "--quiet", "--branch", f"harness/{task}", "../remote.git", "../ci")
    ci = Project(root / "ci")
    assert ci.git("log", "--format=%s").split("\n") == [name, "Begin"]
    ci.harness("verify", "--base", "origin/main")
    ci.git("push", "--quiet", "origin", "HEAD:main")
    team.harness("ship", task)
    assert team.harness("status", task, "--json").json["state"] == "completed"
    assert not work.path.exists()


def test_a_snapshot_can_be_returned_to(shop):
    shop.harness("rollback", "--yes")
    assert shop.read("shop/sign.txt") == "Closed\n"


def test_a_contract_gives_the_same_seed(shop):
    [seed] = shop.path.glob(".harness/seeds/approved-*")
    assert shop.harness("seed", shop.tasks["Approved"], "--json").json["seed"].endswith(seed.name)


@slow
def test_an_open_interview_goes_on_at_its_question(shop):
    assert shop.harness("interview", "answer", "Never", "--score", "goal=0.9", "--json").json["rounds"] == 2
    told = shop.harness("interview", "status").out
    assert all(each in told for each in ("Buyers", "Do they expire?", "Never", "Totals are in one place"))


@slow
def test_the_baseline_of_the_evals_still_binds(shop):
    shop.write({"prompts/answer.txt": "14 days\n"})
    assert "baseline" in shop.harness("eval", code=1).text


@slow
def test_the_report_has_every_task(shop):
    shop.harness("report")
    page = shop.read(".harness/logs/report.html")
    assert [task for task in shop.tasks.values() if task not in page] == []
