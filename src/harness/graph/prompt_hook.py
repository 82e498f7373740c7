"""The prompt hook's side of the graph. Like all that hooks load, it imports almost nothing."""

import os
import sys
import time

from harness import files
from harness.locate import Checkout

INDEX = "graph.sqlite"
_STARTED = "graph.started"
_RETRY_NS = 600 * 10**9
_PROGRAM = "import sys; from harness.cli.main import invoke; sys.exit(invoke(['graph', 'index']))"
_QUESTIONS = {
    "callers NAME": (
        *("who calls", "what calls", "callers of", "call sites", "usages of", "references to", "who uses"),
        *("called from", "quién llama", "호출하는", "呼び出し元", "谁调用"),
    ),
    "callees NAME": ("callees of", "call graph", "call chain"),
    "impact NAME": ("what breaks", "what would break", "what will break", "what depends on", "blast radius"),
    "affected NAME": ("which tests", "what tests", "tests affected", "affected tests"),
    "cycles": ("circular import", "import cycle", "circular dependenc", "cyclic import"),
}
_WHERE = {"used": "callers NAME", "called": "callers NAME", "defined": "def NAME", "implemented": "def NAME"}


def hint(prompt: str) -> str:
    """A line for the agent when the prompt asks about the code's structure; else empty."""
    text = " ".join(prompt[:2000].lower().split())
    command = next((name for name, cues in _QUESTIONS.items() if any(cue in text for cue in cues)), "")
    for opening in ("where is ", "where's ", "where are "):
        words = [word.strip("?.,!") for word in text.partition(opening)[2].split()[:6]]
        command = command or next((_WHERE[word] for word in words if word in _WHERE), "")
    return command and f"`harness graph {command}` answers this from the code as it is now, in a few lines."


def build_if_missing(checkout: Checkout) -> None:
    """Start a build that outlives the hook and holds none of its pipes. It is never waited for."""
    cache = os.path.join(checkout.main_root, ".harness", "cache")
    # A question about a few files leaves an index of only those, so the index's being there proves nothing.
    started = files.stamp(os.path.join(cache, _STARTED))
    if started and time.time_ns() - started[0] < _RETRY_NS:
        return
    # An upgrade empties the index.
    if started and os.path.exists(os.path.join(cache, INDEX)) and started[0] > os.stat(__file__).st_ctime_ns:
        return
    try:
        files.write(os.path.join(files.ignored_folder(checkout.main_root, "cache"), _STARTED), "")
        # -P: a `harness` folder of the repository must not be imported in our place.
        _detach([sys.executable, "-P", "-c", f"import os; os.chdir({checkout.root!a}); {_PROGRAM}"])
    except OSError:
        pass  # the first query builds it instead


def _detach(command: list[str]) -> None:
    if sys.platform == "win32":
        import subprocess

        null = subprocess.DEVNULL
        subprocess.Popen(
            command, stdin=null, stdout=null, stderr=null, creationflags=subprocess.DETACHED_PROCESS
        )
    else:
        silenced = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        child = os.posix_spawn(command[0], command, os.environ, file_actions=silenced, setpgroup=0)
        os.setpriority(os.PRIO_PROCESS, child, 19)
