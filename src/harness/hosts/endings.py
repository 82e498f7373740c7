"""Why a session ended, from the exit status and the host's own report. The model's words play no part."""

import re

from harness.hosts.protocol import Tally
from harness.hosts.session import Ending
from harness.process import Exit

RATE_LIMITED = 75  # a command agent's exit status: EX_TEMPFAIL
# For hosts that report an API's error as a sentence, with no field for its status.
_STATUS = re.compile(r"(?:^|\bstatus:? )([45]\d\d)\b")
_PHRASES = {
    402: r"credit balance|insufficient.(?:balance|credit|funds)|out of credits",
    429: r"rate.?limit|usage limit|quota|resource.?exhausted",
    401: r"api.?key|authenticat|not logged in|(?:log|sign) ?in again|missing environment variable",
    503: r"high demand|at capacity|overloaded|disconnected|connect|fetch failed|timed out",
}
# Some APIs answer "bad request" when the fault is the account's. No other request would fare better.
_OF_THE_ACCOUNT = re.compile(
    rf"{_PHRASES[402]}|billing|api.?key|usage limit|(?:organization|account) has been (?:disabled|suspended)"
    r"|location is not supported",
    re.IGNORECASE,
)


def of_command(exit_: Exit) -> Ending:
    if exit_.stopped == "time":
        return "timed_out"
    if exit_.ok:
        return "finished"
    return "rate_limited" if exit_.code == RATE_LIMITED else "failed"


def of_host(exit_: Exit, tally: Tally, complaint: str) -> Ending:
    """`complaint` is its standard error."""
    if exit_.stopped:
        return "timed_out" if exit_.stopped == "time" else "failed"
    if exit_.ok and tally.complete and not tally.error:
        return "finished"
    # Once the model has acted, standard error may quote it.
    error = tally.error or ("" if tally.action else complaint)
    status = tally.status or _status_in(error)
    if status == 429:
        return "rate_limited"
    if status in (401, 402, 403) or (status in (0, 400) and _OF_THE_ACCOUNT.search(error)):
        return "unauthorized"
    return "unavailable" if status == 408 or status >= 500 else "failed"


def _status_in(error: str) -> int:
    if found := _STATUS.search(error):
        return int(found[1])
    return next((status for status, words in _PHRASES.items() if re.search(words, error, re.IGNORECASE)), 0)
