"""Commands and every host's hooks, on a small repository and on a large one.

Run: uv run python benchmarks/scale.py [ROUNDS [FILES]]
"""

import json
import re
import shutil
import statistics
import sys
import tempfile

from timing import BARE, BIN, Scratch, medians

READING = """
--help; status; list; list --all; show; handoff; lint; route --agent mine; check; review --card
snapshot --list; log; stats; doctor; update --dry-run; uninstall --dry-run; completion bash; interview list
context src/p0/m0.py; memory list; memory search step; capability list; capability propose; architecture
graph def step_1; graph outline src/p0/m1.py; graph callers step_1; graph callees step_1; graph impact
graph affected; graph cycles; graph untested; security scan
"""
# Each host's names for its events, then its editing tool and that tool's path argument.
CLAUDE = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
HOSTS = {
    "claude": (CLAUDE, "Edit", "file_path"),
    "codex": (CLAUDE, "apply_patch", "command"),
    "gemini": (
        ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"),
        "replace",
        "file_path",
    ),
    "cursor": (
        ("sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "stop"),
        "Write",
        "file_path",
    ),
    "opencode": (CLAUDE, "edit", "filePath"),
    "pi": (CLAUDE, "edit", "path"),
}


def build(folder, name, files, archived, open_tasks):
    repo = Scratch(folder, name)
    source = "from src.p0.m0 import step_0\n\n\ndef step_{0}(value):\n    return step_0(value) + {0}\n"
    repo.write({f"src/p{n // 100}/m{n}.py": source.format(n) for n in range(files)} | {"README.md": "Text\n"})
    repo.commit()
    repo.run("harness", "init", "--commit")
    first = repo.plan("The first task")
    repo.run("harness", "approve", "--start")
    repo.write({"src/first.py": "FIRST = 1\n"})
    repo.run("harness", "finish")
    archive = repo.path / ".harness" / "archive"
    for number in range(archived):
        shutil.copytree(archive / first, archive / f"earlier-task-{number:06}")
    with open(repo.path / ".harness" / "config.toml", "a") as config:
        config.write('\n[agents.mine]\ncommand = ["true"]\n')
    repo.commit()
    repo.run("git", "gc", "--quiet")
    ids = [repo.plan(f"Open task {number}", f"src/p{number}/**") for number in range(open_tasks)]
    for task in ids[1::2]:  # half are under way on branches, and the rest are drafts
        repo.run("harness", "approve", task, "--start")
        repo.run("git", "switch", "--quiet", "main")
    repo.run("harness", "approve", ids[0], "--start")
    repo.write({"src/p0/m1.py": source.format(1) + "\nMORE = 1\n"})
    repo.run("harness", "graph", "index")
    return repo


def cases(repo):
    found = {BARE: repo.case(sys.executable, "-c", "pass"), "git status": repo.case("git", "status")}
    lines = re.split(r"; |\n", READING.strip())
    found |= {f"harness {line}": repo.case(str(BIN / "harness"), *line.split()) for line in lines}
    for host, (names, tool, key) in HOSTS.items():
        for moment, name in zip(
            ("start", "prompt", "denied edit", "after a tool", "stop"), names, strict=True
        ):
            path = str(repo.path / "README.md")
            arguments = {key: f"*** Update File: {path}" if host == "codex" else path}
            extra = {"tool_name": tool, "tool_input": arguments} if "Tool" in name else {"prompt": "Go on"}
            event = json.loads(repo.event(name, **extra)) | {"conversation_id": "bench"}
            expect = {"start": "Next", "denied edit": "scope"}.get(moment, "")
            found[f"{host}: {moment}"] = repo.case(
                str(BIN / "harness-hook"), host, stdin=json.dumps(event), expect=expect
            )
    repo.run("harness-hook", "claude", stdin=repo.edit_event("src/p0/m1.py"))  # binds the session
    return found


def writing_steps(repo, number):
    """The commands that change something, in the order of one task's life."""
    task = repo.plan(f"Round {number}")
    yield "amend", task, "--scope", "docs"
    yield "approve", task
    yield "start", task
    yield ("next",)
    repo.write({"src/p0/rounds.py": f"ROUND = {number}\n"})
    yield from [("note", "Begun"), ("snapshot",), ("check",), ("sync",)]
    repo.write({"README.md": "A stray edit\n"})
    yield ("restore",)
    repo.write({"src/p0/rounds.py": "BROKEN\n"})
    yield "rollback", "--yes"
    yield "verify", "--base", "main"
    yield from [("finish",), ("report",)]
    yield "plan", "Second thoughts", "--scope", "src/p0"


def time_writing(repo, rounds):
    repo.run("harness", "finish")
    taken = {}
    for number in range(rounds):
        for step in writing_steps(repo, number):
            taken.setdefault(step[0], []).append(repo.cost("harness", *step)[0] * 1000)
    return {name: statistics.median(times) for name, times in taken.items()}


def main(rounds=9, files=50_000):
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"small": (100, 5, 2), "large": (files, files // 25, files // 1000)}
        repos = {size: build(folder, size, *sizes[size]) for size in sizes}
        every = {(size, name): case for size in sizes for name, case in cases(repos[size]).items()}
        times = medians(every, rounds)
        written = {size: time_writing(repos[size], min(rounds, 3)) for size in sizes}
    limits = {"small": 150, "large": 1.5 * times["large", "git status"] + 150}
    print(f"| ms | small (limit 150) | large (limit {limits['large']:.0f}) |\n|---|---|---|")
    for name in (name for size, name in times if size == "small"):
        cells = [f"{times[size, name]:.0f}{' (over)' * (times[size, name] > limits[size])}" for size in sizes]
        print(f"| {name} | {' | '.join(cells)} |")
    print("\n| ms, no limit | small | large |\n|---|---|---|")
    for name in written["small"]:
        print(f"| harness {name} | {written['small'][name]:.0f} | {written['large'][name]:.0f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
