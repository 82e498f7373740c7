"""Every reading command and every host's hooks, on a small repository and on a large one.

Run: uv run python benchmarks/scale.py [ROUNDS [FILES]]
"""

import json
import shutil
import sys
import tempfile

from timing import BARE, BIN, Scratch, medians

COMMANDS = (
    *(
        "--help",
        "status",
        "list",
        "list --all",
        "show",
        "handoff",
        "lint",
        "route --agent mine",
        "check",
        "review --card",
    ),
    *("snapshot --list", "log", "stats", "context src/p0/m0.py", "memory search step", "capability list"),
    *("architecture", "graph def step_1", "graph callers step_1", "security scan"),
)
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
    repo.run("harness", "approve", ids[0], "--start")
    repo.write({"src/p0/m1.py": source.format(1) + "\nMORE = 1\n"})
    repo.run("harness", "graph", "index")
    return repo


def cases(repo):
    found = {BARE: repo.case(sys.executable, "-c", "pass"), "git status": repo.case("git", "status")}
    found |= {f"harness {line}": repo.case(str(BIN / "harness"), *line.split()) for line in COMMANDS}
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


def main(rounds=9, files=50_000):
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"small": (100, 5, 2), "large": (files, files // 25, files // 1000)}
        every = {
            (size, name): case
            for size in sizes
            for name, case in cases(build(folder, size, *sizes[size])).items()
        }
        times = medians(every, rounds)
    limits = {"small": 150, "large": 1.5 * times["large", "git status"] + 150}
    print(f"| ms | small (limit 150) | large (limit {limits['large']:.0f}) |\n|---|---|---|")
    for name in (name for size, name in times if size == "small"):
        cells = [f"{times[size, name]:.0f}{' (over)' * (times[size, name] > limits[size])}" for size in sizes]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
