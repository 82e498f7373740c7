"""How tests were edited, as a short diff for the person who is asked about them."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from harness.checks.replay.mixed_trees import as_text
from harness.git.contents import Edit
from harness.redaction import redact
from harness.wording import shortened

_CONTEXT = 3
_MAX_LINES = 40


def of(edits: list[Edit], names: set[str]) -> str:
    """Those of the named tests come first. Mere additions are left out, where there is more to show."""
    hunks = [hunk for edit in edits for hunk in _hunks(edit)]
    altering = [hunk for hunk in hunks if any(line.startswith("-") for line in hunk)] or hunks
    altering.sort(key=lambda hunk: not any(name in line for line in hunk for name in names))
    lines = [shortened(line, 200) for hunk in altering for line in hunk]
    more = [f"and {len(lines) - _MAX_LINES} more lines"] if len(lines) > _MAX_LINES else []
    return redact(as_text("\n".join([*lines[:_MAX_LINES], *more])))


def _hunks(edit: Edit) -> Iterator[list[str]]:
    old, new = edit.old.splitlines(), edit.new.splitlines()
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        lines = [f"{edit.path}:{group[0][3] + 1}"]
        for how, old_start, old_end, new_start, new_end in group:
            lines += [f"{' ' if how == 'equal' else '-'}{line}" for line in old[old_start:old_end]]
            lines += [f"+{line}" for line in new[new_start:new_end] if how != "equal"]
        yield lines
