"""Source that no longer parses. Gates tell only of the files that they load or compile."""

from harness.checks import conflict_markers
from harness.checks.proof import Gap, demand, gap_at
from harness.checks.proof.source import Spot, source_of
from harness.checks.proof.syntax import Syntax
from harness.done.outcome import Outcome
from harness.done.work import Work

# The grammars of the other languages refuse too much that is valid.
_SUFFIXES = (".py", ".js", ".jsx", ".mjs", ".cjs", ".rb", ".go")


def check(work: Work) -> Outcome:
    source = source_of(work)
    # A file that never parsed is in a dialect, such as Flow or a template.
    parsed = (path for path, old in source.before.items() if not old.root.has_error)
    files = (source.after[path] for path in parsed if path in source.after and path.endswith(_SUFFIXES))
    broken = (file for file in files if file.root.has_error)
    gaps = [_first_error(file) for file in broken if not conflict_markers.count(file.data.decode())]
    return demand(work, "syntax", "These files no longer parse", "Repair them.", gaps)


def _first_error(file: Syntax) -> Gap:
    node = file.root
    while inner := next((each for each in node.children if each.has_error), None):
        node = inner
    return gap_at(Spot(file, node))
