"""What the loop itself costs an iteration, and what `--jobs 4` saves. The agent is a shell script.

Run: python benchmarks/loop.py [--stories 100]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

HARNESS = str(Path(sys.executable).with_name("harness"))
AGENT = """
prompt=$(cat)
if [ "$HARNESS_ROLE" = implementer ]; then
    story=$(printf '%s\\n' "$prompt" | sed -n 's/^\\(S[0-9]*\\): .*/\\1/p')
    echo "${#prompt}" >> "$1/prompts"
    sleep "$2"
    echo "def part(): return '$story'" > "src/$story.py"
else
    echo '{"verdict": "approve", "summary": "Fine.", "findings": []}'
fi
"""


def run(folder: Path, stories: int, wait: int, jobs: int) -> float:
    """The wall seconds of `harness run` in a new repository."""
    repo = folder / "repo"
    command = json.dumps(["sh", str(folder / "agent.sh"), str(folder), str(wait)])
    spec = "# Many parts\n\n## Scope\n\n- `src/**`\n\n## Stories\n" + "".join(
        f"\n### S{n}: Part {n}\n\n- It is there. Check: `test -f src/S{n}.py`\n"
        for n in range(1, stories + 1)
    )
    for path, text in {
        folder / "agent.sh": AGENT,
        repo / "src/app.py": "VALUE = 1\n",
        repo
        / ".harness/config.toml": f'version = 1\n[gates]\nlint = "true"\n[agents.sh]\ncommand = {command}\n',
        repo / ".harness/tasks/parts/spec.md": spec,
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)}

    def call(*words: str) -> None:
        subprocess.run(words, cwd=repo, env=env, check=True, capture_output=True)

    call("git", "init", "--initial-branch", "main")
    call("git", "add", "src", ".harness/config.toml")
    call(
        "git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "commit", "-m", "Begin"
    )
    call(HARNESS, "approve")
    began = time.perf_counter()
    call(HARNESS, "run", "--agent", "sh", "--jobs", str(jobs))
    return time.perf_counter() - began


def own_seconds(folder: Path) -> list[float]:
    """From each implementer's start to the next one's, less the time in agents. Checks are included."""
    starts, agents = [], []
    for event in map(json.loads, (folder / "repo/.harness/logs/runs.jsonl").read_text().splitlines()):
        if event["event"] == "agent_run_started" and event["agent"] == "implementer":
            starts.append(datetime.fromisoformat(event["timestamp"]).timestamp())
            agents.append(0.0)
        elif event["event"] == "agent_run_finished":
            agents[-1] += event["seconds"]
    return [end - start - spent for start, end, spent in zip(starts, starts[1:], agents, strict=False)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stories", type=int, default=100)
    stories = parser.parse_args().stories
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "long")
        run(folder, stories + 1, 0, 1)
        own, prompts = own_seconds(folder), (folder / "prompts").read_text().split()
        early, late = statistics.median(own[:10]), statistics.median(own[-10:])
        print(f"Own cost an iteration: median {statistics.median(own):.3f} s, most {max(own):.3f} s")
        print(f"  story 1: {own[0]:.3f} s; story {stories}: {own[-1]:.3f} s")
        print(f"  medians of the first and last ten: {early:.3f} s, {late:.3f} s; ratio {late / early:.2f}")
        print(f"Prompt: {prompts[0]} characters at story 1, {prompts[stories - 1]} at story {stories}")
        serial, parallel = (run(Path(scratch, f"jobs-{jobs}"), 4, 5, jobs) for jobs in (1, 4))
        print(f"Four stories of 5 s: {serial:.1f} s in turn, {parallel:.1f} s with --jobs 4")
        print(f"  ratio {parallel / serial:.2f}")


if __name__ == "__main__":
    main()
