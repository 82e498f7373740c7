"""May this path be changed? The edit hook asks before a write, and `check` and `finish` ask of the diff."""

from harness import globs
from harness.globs import shell_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

FREE_FILES = 3
_HARNESS_FOLDERS = ("cache", "logs", "tasks", "archive", "interviews", "seeds")
_HARNESS_WRITES = (".git/", *(f".harness/{name}/" for name in _HARNESS_FOLDERS))


class Denial:
    def __init__(self, guard: str, reason: str, fix: str, failure_class: str = "scope") -> None:
        self.guard = guard
        self.reason = reason
        self.fix = fix
        self.failure_class = failure_class


def spec_owner(path: str) -> str:
    """The task whose spec `path` is, if it is one."""
    names = path.split("/")
    return (
        names[2] if len(names) == 4 and names[:2] == [".harness", "tasks"] and names[3] == "spec.md" else ""
    )


def is_open_to_all(path: str) -> bool:
    """Writing these is never the work itself: a spec binds nobody until a person approves it."""
    return bool(spec_owner(path)) or (path.startswith(".harness/memory/") and path.endswith(".md"))


def records(path: str) -> Denial | None:
    if path == ".git" or path.lower().startswith(_HARNESS_WRITES):
        reason = (
            f"{path} is a record that only git or the harness writes. One written by hand counts for nothing."
        )
        return Denial("records", reason, "harness status")
    return None


def contract_scope(task: str, scope: "Sequence[str]", path: str) -> Denial | None:
    if globs.covers(scope, path):
        return None
    shown = ", ".join(scope[:8]) + (", ..." if len(scope) > 8 else "")
    reason = (
        f"{path} is outside the approved scope ({shown}). If the task needs it, amend; a person approves."
    )
    return Denial("contract-scope", reason, f"harness amend {task} --scope {shell_word(path)}")


def not_started(task: str, state: str) -> Denial:
    if state == "approved":
        return Denial(
            "plan-status", f"Task {task} is approved but not started.", f"harness start {task}", "state"
        )
    if state == "draft":
        reason = f"Task {task} is a draft. Show it to a person: only they can approve it."
        return Denial("plan-status", reason, f"harness approve {task}", "approval")
    return Denial(
        "plan-status", f"Task {task} is {state} until a person resumes it.", f"harness resume {task}", "state"
    )


def needs_task(path: str, why: str, begun: "Sequence[str]" = ()) -> Denial:
    scope = "".join(f" --scope {shell_word(each)}" for each in dict.fromkeys([*begun, path]))
    fix = f'harness plan "What the change does" --check COMMAND{scope}'
    return Denial("plan-status", f"Editing {path} needs a task: {why}.", fix, "approval")


def wrong_checkout(task: str, worktree: str, path: str) -> Denial:
    reason = f"Task {task} is worked on in {worktree}. Edit {path} there, not in another checkout."
    return Denial("worktree", reason, f"cd {shell_word(worktree)}")
