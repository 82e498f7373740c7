"""Time and peak memory of the test map, for a suite and for one ten times as large.

Run: uv run python benchmarks/map_growth.py
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from tasks_on_clones import BIN, Project

FUNCTIONS_A_FILE = 100


def measured(project, *command):
    """Its seconds, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    child = subprocess.Popen(command, cwd=project.path, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def generated(folder, tests):
    config = f'version = 1\nsource = ["src/**"]\n[gates]\ntest = {json.dumps(f"{BIN}/python -m pytest -q")}\n'
    files = {".harness/config.toml": config, ".gitignore": "__pycache__\n.pytest_cache\n"}
    files["src/common.py"] = "".join(f"def part{n}(value):\n    return value\n" for n in range(20))
    for file in range(tests // FUNCTIONS_A_FILE):
        numbers = range(FUNCTIONS_A_FILE)
        body = "def step{0}(value):\n    return common.part{1}(value) + {0}\n"
        files[f"src/m{file}.py"] = "from src import common\n" + "".join(
            body.format(n, n % 20) for n in numbers
        )
        cases = "".join(f"def test_{n}():\n    assert m{file}.step{n}(1) == {n + 1}\n" for n in numbers)
        files[f"tests/test_m{file}.py"] = f"from src import m{file}\n{cases}"
    return Project.create(folder, files)


def main():
    print("| Tests | Plain run | First check | After an edit | Map, KB |\n|---|---|---|---|---|")
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
    os.environ["HARNESS_GATE"] = "1"  # the check then stays in the process whose memory is measured
    for tests in (2000, 20000):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TMPDIR"] = scratch
            project = generated(Path(scratch, "project"), tests)
            row = [
                measured(project, BIN / "python", "-m", "pytest", "-q"),
                measured(project, BIN / "harness", "check"),
            ]
            project.write({"src/m0.py": project.read("src/m0.py").replace("(value) + 0", "(value)")})
            row.append(measured(project, BIN / "harness", "check"))
            size = sum(file.stat().st_size for file in (project.path / ".harness/cache/known").iterdir())
            print(f"| {tests:,} | {' | '.join(row)} | {size // 1024:,} |", flush=True)


if __name__ == "__main__":
    main()
