"""Time and peak memory at the usual size of each input, and at ten times that.

Run: uv run python benchmarks/growth.py [FACTOR [INPUT...]]
"""

import json
import shutil
import statistics
import sys
import tempfile

from timing import Scratch

ROUNDS = 3
SOURCE = "def step_{0}(value):\n    return value + {0}\n"


def adopted(folder, name, files=100):
    repo = Scratch(folder, name)
    repo.write({f"src/p{n // 100}/m{n}.py": SOURCE.format(n) for n in range(files)})
    repo.write({".harness/config.toml": 'version = 1\nsource = ["src/**"]\n'})
    repo.commit()
    repo.run("git", "gc", "--quiet")
    return repo


def through_a_task(repo, changes, more_spec=""):
    """Each step of one task, from its approval to its finish."""
    task = repo.plan("The task")
    with open(repo.path / ".harness/tasks" / task / "spec.md", "a", encoding="utf-8") as spec:
        spec.write(more_spec)
    yield "approve", repo.cost("harness", "approve", task)
    yield "start", repo.cost("harness", "start", task)
    repo.write({path: f"{text}# {task}\n" for path, text in changes.items()})
    yield "edit hook", repo.cost("harness-hook", "claude", stdin=repo.edit_event("src/p0/m0.py"))
    yield "check", repo.cost("harness", "check", codes=(0, 3))
    yield "status", repo.cost("harness", "status")
    yield "stop hook", repo.cost("harness-hook", "claude", stdin=repo.event("Stop"))
    yield "review --accept", repo.cost("harness", "review", "--accept", "--reason", "Read")
    yield "finish", repo.cost("harness", "finish")


ONE_EDIT = {"src/p0/m0.py": SOURCE.format(0)}


def tracked_files(folder, name, count):
    repo = adopted(folder, name, count)
    return lambda: through_a_task(repo, ONE_EDIT)


def changed_files(folder, name, count):
    repo = adopted(folder, name, count)
    return lambda: through_a_task(repo, {f"src/p{n // 100}/m{n}.py": SOURCE.format(n) for n in range(count)})


def changed_lines(folder, name, count):
    repo = adopted(folder, name)
    lines = SOURCE.format(0) + "".join(f'KEY_{n} = "{{0}} {n}"\n' for n in range(count))
    return lambda: through_a_task(repo, {"src/p0/m0.py": lines.format(repo.run("git", "rev-parse", "@")[:9])})


def scope_entries(folder, name, count):
    repo = adopted(folder, name)
    scope = "\n## Scope\n" + "".join(f"- `lib/part{n}/**/*.py`\n" for n in range(count))
    return lambda: through_a_task(repo, {f"src/p0/m{n}.py": SOURCE.format(n) for n in range(40)}, scope)


def stories(folder, name, count):
    repo = adopted(folder, name)
    story = "### S{0}: Step {0}\nDepends on: S{1}\n- It holds. Check: `exit 0 # {0}`\n"
    text = "\n## Stories\n### S1: Begin\n" + "".join(story.format(n, n - 1) for n in range(2, count + 1))
    return lambda: through_a_task(repo, ONE_EDIT, text)


def output_lines(folder, name, count):
    repo = adopted(folder, name)
    return lambda: through_a_task(repo, ONE_EDIT, f"- It talks. Check: `seq -f 'line %20.0f' {count}`\n")


def listings(repo):
    for command in ("status", "list --all", "handoff"):
        yield command, repo.cost("harness", *command.split())
    yield from ((step, cost) for step, cost in through_a_task(repo, ONE_EDIT) if step in ("start", "finish"))


def archived_tasks(folder, name, count):
    repo = adopted(folder, name)
    list(through_a_task(repo, ONE_EDIT))
    (first,) = (repo.path / ".harness/archive").iterdir()
    for number in range(count):
        shutil.copytree(first, first.with_name(f"earlier-{number}"))
    repo.commit()
    return lambda: listings(repo)


def open_tasks(folder, name, count):
    repo = adopted(folder, name)
    for number in range(count):
        task = f"open-{number}"
        repo.write({f".harness/tasks/{task}/spec.md": f"# Task {number}\n\n## Scope\n- lib/{number}\n"})
        if number % 2:  # half of them are on branches
            repo.run("git", "switch", "--quiet", "--create", f"harness/{task}")
            repo.run("git", "add", f".harness/tasks/{task}")
            repo.run("git", "commit", "--quiet", "--message", "Start")
            repo.run("git", "switch", "--quiet", "main")
    return lambda: listings(repo)


def payload_bytes(folder, name, count):
    repo = adopted(folder, name)
    written = {"file_path": str(repo.path / "src/p0/m0.py"), "content": "text\n" * (count // 5)}
    events = {
        "edit hook": repo.event("PreToolUse", tool_name="Write", tool_input=written),
        "tool hook": repo.event("PostToolUse", tool_name="Write", tool_input=written),
        "prompt hook": repo.event("UserPromptSubmit", prompt=json.dumps(written)),
    }
    return lambda: ((step, repo.cost("harness-hook", "claude", stdin=text)) for step, text in events.items())


USUAL = {
    tracked_files: 5_000,
    changed_files: 100,
    changed_lines: 5_000,
    scope_entries: 30,
    stories: 20,
    output_lines: 100_000,
    archived_tasks: 200,
    open_tasks: 50,
    payload_bytes: 1_000_000,
}


def median_costs(steps):
    rounds = [dict(steps()) for _ in range(ROUNDS)]
    return {
        step: [statistics.median(each[step][part] for each in rounds) for part in (0, 2)]
        for step in rounds[0]
    }


def main(factor="10", *only):
    print("| Input | Usual, and larger | Step that grows most | Its seconds | Peak MB of any step |")
    print("|---|---|---|---|---|")
    for build, usual in USUAL.items():
        if only and build.__name__ not in only:
            continue
        sizes = (usual, usual * int(factor))
        with tempfile.TemporaryDirectory() as folder:
            small, large = (median_costs(build(folder, f"size-{size}", size)) for size in sizes)
        step = max(small, key=lambda step: large[step][0] / small[step][0])
        before, after = small[step][0], large[step][0]
        peaks = [max(peak for _, peak in costs.values()) for costs in (small, large)]
        cells = (
            build.__name__.replace("_", " "),
            f"{sizes[0]:,} and {sizes[1]:,}",
            step,
            f"{before:.2f} and {after:.2f}, {after / before:.1f}x",
            f"{peaks[0]:.0f} and {peaks[1]:.0f}",
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
