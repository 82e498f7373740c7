"""The errors that reach a user as a message. `cli.main` is their one boundary."""

REFUSED, USAGE, WAITING = 1, 2, 3
UNNAMED = "unnamed-task"  # the guard of a command that needs an id; its fix gets the other arguments
TRY_AGAIN = "Put that right, then run the same command again."


class HarnessError(Exception):
    """A failure with a cause and, where there is one, the command that clears it."""

    exit_code = REFUSED
    failure_class = "state"

    def __init__(self, reason: str, fix: str = "", *, guard: str = "harness") -> None:
        super().__init__(reason)
        self.reason = reason
        self.fix = fix
        self.guard = guard


class UsageError(HarnessError):
    """A wrong argument, or a file of the user's that does not parse."""

    exit_code = USAGE
    failure_class = "usage"


class WaitingError(HarnessError):
    """Only a person, or the end of a rate limit, can move this on."""

    exit_code = WAITING
    failure_class = "waiting"


def for_user(error: Exception) -> HarnessError | None:
    """The error as a message for the user, or None when it is a fault of ours."""
    if isinstance(error, UnicodeEncodeError):
        return UsageError(f"{error.object[:80]!a} is not valid UTF-8 text.", TRY_AGAIN)
    if isinstance(error, OSError):
        where = f": {error.filename}" if error.filename else ""
        cause = HarnessError(f"{error.strerror or error}{where}.", TRY_AGAIN)
        cause.failure_class = "environment"
        return cause
    return error if isinstance(error, HarnessError) else None


def did_you_mean(word: str, choices: list[str]) -> str:
    """A sentence to append to a message: the likely intent, or else the choices."""
    from difflib import get_close_matches  # the edit hook loads this module

    if close := get_close_matches(word.lower(), choices, n=1, cutoff=0.6):
        return f"Did you mean `{close[0]}`?"
    return f"Choose from: {', '.join(choices)}." if choices else ""
