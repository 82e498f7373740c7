import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.git.repo import Repo
from harness.report import logs
from support.project import BIN


def line(event="loop_started", at=0, **fields):
    stamp = f"2025-01-31T10:{at // 60:02}:{at % 60:02}.000000Z"
    return json.dumps({"version": 1, "timestamp": stamp, "run_id": "r1", "event": event} | fields) + "\n"


def session(role, model, cost, **fields):
    usage = {"cost_estimate": cost, "token_estimate": 100, "status": "finished", "task": "a", "story": "S1"}
    return line("agent_run_finished", agent=role, model=model, **usage | fields)


def logged(project, *arguments):
    return project.harness("log", *arguments, "--json").json["events"]


@pytest.mark.medium
def test_log_merges_the_streams_and_filters(project):
    assert "Nothing is logged yet" in project.harness("log").out
    project.write(
        {
            ".harness/logs/runs.jsonl": line(at=1, task="año-1", n=1)
            + line("agent_run_finished", 3, task="b", agent="qa", model="big-2", status="failed", n=3),
            ".harness/logs/guards.jsonl": line(
                "refusal", 2, task="b", reason="Año \x1b[2J\nout", run_id="r2", n=2
            ),
        }
    )
    for arguments, wanted in (
        ("", [1, 2, 3]),
        ("--all", [1, 2, 3]),
        ("-n 2", [2, 3]),
        ("--task añ", [1]),
        ("--task b --event ref --event loop", [2]),
        ("--role qa --model big --status failed", [3]),
        ("--run r2 --grep OUT", [2]),
        ("--since 2025-01-31T11:00:02+01:00", [2, 3]),
        ("--since 1h", []),
    ):
        assert [event["n"] for event in logged(project, *arguments.split())] == wanted, arguments
    text = project.harness("log").out
    assert len(text.splitlines()) == 3
    assert "\x1b" not in text
    assert "cost=unknown" in text
    assert "such as 2h" in project.harness("log", "--since", "soon", code=2).err


def test_a_torn_line_loses_only_itself(project):
    whole = session("qa", "m", 1.0)
    odd_name = session("qa", "m", 1.0, reason="caf\udce9")
    project.write({".harness/logs/runs.jsonl": whole + whole[:50] + "\n[]\n\n" + odd_name + whole[:-9]})
    assert len(logged(project)) == len(logged(project, "--all")) == 2
    stats = project.harness("stats", "--json").json
    assert (stats["total"]["cost"], stats["unreadable"]) == (2, 3)
    assert "Skipped 3 unreadable lines" in project.harness("log").err


def test_every_way_of_reading_finds_the_same_events_wherever_blocks_end(project, monkeypatch):
    repo = Repo.at(project.path)
    monkeypatch.setattr(logs, "MAX_LINE", 400)

    @given(
        st.lists(st.sampled_from(["whole", "crlf", "torn", "endless"])), st.integers(1, 300), st.booleans()
    )
    def holds(kinds, block, ends_line):
        monkeypatch.setattr(logs, "_BLOCK", block)
        damaged = {"torn": line()[:30] + "\n", "endless": "x" * 1500 + "\n"}
        lines = [damaged.get(kind) or line(at=n, attempt=n) for n, kind in enumerate(kinds)]
        text = "".join(
            x.replace("\n", "\r\n") if kind == "crlf" else x for x, kind in zip(lines, kinds, strict=True)
        )
        project.write({".harness/logs/runs.jsonl": text if ends_line else text.rstrip()})
        wanted = [n for n, kind in enumerate(kinds) if kind not in damaged]
        first, second, third = (logs.Reader(repo, logs.Selection()) for _ in range(3))
        assert [event.attempt for event, _ in first.last(999)] == wanted
        assert [event.attempt for event, _ in second.in_order()] == wanted
        assert [event.attempt for batch in third.batches() for event in batch] == wanted

    holds()


def test_follow_prints_each_new_event_once_it_is_whole(project):
    second = line(at=2, n=2)
    project.write({".harness/logs/runs.jsonl": line(at=1, n=1) + second[:20]})
    command = [BIN / "harness", "log", "--follow", "--json"]
    with subprocess.Popen(command, cwd=project.path, stdout=subprocess.PIPE) as child:
        try:
            assert json.loads(child.stdout.readline())["n"] == 1
            with (project.path / ".harness/logs/runs.jsonl").open("a") as file:
                file.write(second[20:])
            assert json.loads(child.stdout.readline())["n"] == 2
            project.write({".harness/logs/evals.jsonl": line("eval_run_finished", 3, n=3)})
            assert json.loads(child.stdout.readline())["n"] == 3
        finally:
            child.kill()


def test_stats_sum_by_model_role_and_task_and_never_show_an_unknown_cost_as_zero(project):
    events = [
        session("implementer", "small", None),
        line("loop_iteration", task="a", story="S1", model="small", status="failed"),
        session("implementer", "big", None, status="rate_limited", token_estimate=0),
        session("implementer", "big", 1.5),
        line("loop_iteration", task="a", story="S1", model="big", status="passed"),
        line("loop_stopped", task="a", stop_reason="done", cost_estimate=1.5),
        session("reviewer", "big", 0.25, task="b"),
        *(line("refusal", id=name) for name in ("gate:lint", "scope", "scope")),
        *(line("quality_gate_failed", gate="lint", cached=cached) for cached in (False, True)),
    ]
    project.write({".harness/logs/runs.jsonl": "".join(events)})
    stats = project.harness("stats", "--json").json

    def sums(part):
        return {name: (row["cost"], row["attempts"], row["pass_rate"]) for name, row in stats[part].items()}

    assert sums("models") == {"big": (1.75, 1, 1), "small": (None, 1, 0)}
    assert sums("roles") == {"implementer": (1.5, 2, 0.5), "reviewer": (0.25, 0, None)}
    assert sums("tasks") == {"a": (1.5, 2, 0.5), "b": (0.25, 0, None)}
    assert list(stats["refusals"].items()) == [("scope", 2), ("gate:lint", 1)]
    assert stats["gates"] == {"lint": {"runs": 1, "failed": 1}}
    rows = {row.split()[0]: row.split()[-1] for row in project.harness("stats").out.splitlines() if row}
    assert (rows["small"], rows["big"], rows["a"]) == ("unknown", "$1.75", "$1.50+")
    assert project.harness("stats", "--task", "b", "--json").json["total"]["cost"] == 0.25


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux counts it")
@pytest.mark.parametrize("thousands", [300, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_memory_does_not_grow_with_the_log(project, thousands):
    block = "".join(session("qa", "m", 1.0, task=f"t{n}", reason="x" * 200) for n in range(1000))
    project.write({".harness/logs/runs.jsonl": ""})
    with (file := project.path / ".harness/logs/runs.jsonl").open("a") as sink:
        sink.writelines([block] * thousands)
    assert file.stat().st_size > 100e6
    peak = (
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    )
    for words, sign in (
        ("stats", f"${thousands * 1000:,}.00"),
        ("log --all --task t777", "t777"),
        ("log", "t999"),
    ):
        text, _, kilobytes = (
            project.run(sys.executable, "-c", peak, BIN / "harness", *words.split()).out[:-1].rpartition("\n")
        )
        assert sign in text
        assert int(kilobytes) < 60_000
    file.unlink()
