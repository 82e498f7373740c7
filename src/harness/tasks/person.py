"""Telling a person from an agent, by the marks that hosts and `run` put in an agent's environment."""

import os

from harness.errors import WaitingError
from harness.git.repo import Repo
from harness.tasks.sessions import CHAT_COMMANDS

RUN_MARKS = ("HARNESS_ROLE", "HARNESS_GATE")
_HOST_MARKS = (
    *("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "CODEX_SESSION_ID"),
    *("CODEX_SANDBOX", "GEMINI_CLI", "OPENCODE", "PI_CODING_AGENT", "CURSOR_AGENT", "AI_AGENT"),
)
# An editor's extension sets this in the person's terminal too. An older Claude Code sets no other mark, but
# its agent's shell has no terminal.
_MARK_WITHOUT_A_TERMINAL = "CLAUDECODE"
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "OPENCODE_SESSION_ID", "PI_SESSION_ID")
# Set by the prompt hook while it carries out a person's whole-message command.
chat_session: str | None = None


def in_chat() -> bool:
    return chat_session is not None


def agent_mark() -> str:
    """The variable that shows an agent at work; empty for a person."""
    marks = [*RUN_MARKS] if in_chat() else [*RUN_MARKS, *_HOST_MARKS]
    if not in_chat() and not any(map(os.isatty, (0, 1, 2))):
        marks.append(_MARK_WITHOUT_A_TERMINAL)
    return next((name for name in marks if os.environ.get(name)), "")


def require_person(command: str) -> None:
    if mark := agent_mark():
        in_chat_too = ", or to send it as a whole chat message" if command.split()[1] in CHAT_COMMANDS else ""
        raise WaitingError(
            f"Only a person can do this, and {mark} marks this shell as an agent's. "
            f"Ask them to run it in their own terminal{in_chat_too}.",
            command,
            guard="person",
        )


def role_in_run() -> str:
    """Empty unless this is the command of an agent that the harness drives."""
    return os.environ.get("HARNESS_ROLE", "")


def refuse_under_run(command: str) -> None:
    """An agent that the harness drives must not land its own work, nor remove the worktree under the loop."""
    if role := role_in_run():
        raise WaitingError(
            f"The {role} of a run does not land the work. End your turn.", command, guard="person"
        )


def session() -> str:
    """The host session that this command runs in, if any."""
    return chat_session or next(filter(None, map(os.environ.get, _SESSION_VARIABLES)), "")


def name(repo: Repo) -> str:
    if agent_mark():
        return "agent"
    user = repo.setting("user.name") or "a person"
    return f"{user} (in chat)" if in_chat() else user
