"""The folders where the harness writes about the work."""

TASKS = ".harness/tasks"
ARCHIVE = ".harness/archive"
MEMORY = ".harness/memory"
INTERVIEWS = ".harness/interviews"
# These land with the work, and outlive a task that never lands.
NOTES = (MEMORY, INTERVIEWS, ".harness/seeds")
# What the harness writes about the work. It is no part of the work, so it never makes evidence stale.
BOOKKEEPING = (TASKS, ARCHIVE, *NOTES)
_BOOKKEEPING_PREFIXES = tuple(f"{folder}/" for folder in BOOKKEEPING)
DOCUMENT_ENDINGS = (".md", ".json", ".yaml")


def is_bookkeeping(path: str) -> bool:
    """Task files never land from a branch. The other folders do, so only documents count there."""
    if not path.startswith(_BOOKKEEPING_PREFIXES):
        return False
    return path.startswith((f"{TASKS}/", f"{ARCHIVE}/")) or path.endswith(DOCUMENT_ENDINGS)
