"""How long `harness memory search` takes over many memories, the program's start included.

python benchmarks/memory_search.py [COUNT]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from statistics import median

from harness.context import memory_file

HARNESS = Path(sys.executable).with_name("harness")
DICE = random.Random(0)
LATIN = ["".join(DICE.choices("abcdefghiklmnoprstuv", k=DICE.randint(4, 9))) for _ in range(8000)]
HANGUL = ["".join(chr(0xAC00 + DICE.randrange(400) * 28) for _ in range(3)) for _ in range(8000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, 8001)))


def sentence(words, length):
    """Made-up words, as unevenly frequent as real ones: the commonest is in nearly every memory."""
    return " ".join(DICE.choices(words, cum_weights=ZIPF, k=length))


def milliseconds(folder, *arguments):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    started = time.perf_counter()
    subprocess.run([HARNESS, "memory", *arguments], cwd=folder, env=env, check=True, capture_output=True)
    return (time.perf_counter() - started) * 1000


def main(count="10000"):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        Path(folder, ".harness/memory").mkdir(parents=True)
        Path(folder, ".harness/config.toml").write_text("version = 1\n")
        for number in range(int(count)):
            words = HANGUL if number % 5 == 0 else LATIN
            entry = memory_file.Entry("", "", "lesson", sentence(words, 8), sentence(words, 50))
            Path(folder, f".harness/memory/entry-{number}.md").write_text(
                memory_file.render(entry), encoding="utf-8"
            )
        print(f"first search, which indexes {count} memories: {milliseconds(folder, 'search', 'a'):.0f} ms")
        times = {"start-up alone (--help)": [], "search": [], "search in Hangul": []}
        for _ in range(21):
            times["start-up alone (--help)"].append(milliseconds(folder, "--help"))
            times["search"].append(milliseconds(folder, "search", sentence(LATIN, 3)))
            times["search in Hangul"].append(milliseconds(folder, "search", sentence(HANGUL, 3)))
        for label, each in times.items():
            print(f"{label}: median {median(each):.0f} ms, slowest {max(each):.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
