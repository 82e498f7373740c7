"""What the harness adds to a file: a block, hook entries, or the whole file.

Each kind has the same pure functions of the file's text: `added`, `removed`, and `edited` (by a person).
"""

from harness.setup.additions.hook_entries import HookEntries, names_our_hook
from harness.setup.additions.marked import Block, OwnedFile, is_stamped

Addition = Block | OwnedFile | HookEntries


def holds_hook(text: str) -> bool:
    """Whether a host's hook file has our entries, or is our bridge."""
    return is_stamped(text) or names_our_hook(text.replace('"', " "))
