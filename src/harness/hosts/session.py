"""One headless session of an agent: what is asked of it, how it ended, and the verdict in its reply."""

import json
import re
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

Access = Literal["read", "write"]
Ending = Literal["finished", "failed", "rate_limited", "unavailable", "unauthorized", "timed_out"]
OUTAGES = ("rate_limited", "unavailable", "unauthorized")  # the agent could not work

Shape = TypeVar("Shape")
_TAIL = 100_000


class Request(msgspec.Struct, frozen=True, kw_only=True):
    agent: str
    """A host, or the name of an `[agents.NAME]` table."""
    model: str = ""
    role: str
    prompt: str
    folder: Path
    access: Access
    seconds: float
    transcript: Path
    """Where the agent's output goes while it runs."""
    commands: tuple[str, ...] = ()
    """Shell commands that it must be able to run, on a host that needs to be told."""
    schema: dict[str, Any] | None = None
    """The JSON Schema of its last message, on a host that can ask for one."""
    max_cost: float | None = None


class Reply(msgspec.Struct, frozen=True, kw_only=True):
    ending: Ending
    """From the exit status and the host's own fields, never from the model's words."""
    text: str = ""
    """The last message, or the host's error."""
    seconds: float = 0
    model: str = ""
    tokens: int | None = None
    """Input that was not read from a cache, plus output; None when the host does not say."""
    token_estimate: int = 0
    """`tokens`, or else a guess from the length of the prompt and the output."""
    cost: float | None = None
    """In US dollars; None when the host does not say."""
    retry_after: float | None = None
    """Seconds until a rate limit ends, when the host says."""
    commands: tuple[str, ...] = ()
    """The shell commands that it ran."""


class Judgement(msgspec.Struct, frozen=True):
    verdict: Literal["approve", "reject"]
    summary: str
    findings: list[str]


def last_object(text: str) -> dict[str, Any] | None:
    """The JSON object that ends `text`. One further up may be a quotation from the diff."""
    tail = text[-_TAIL:].rstrip().rstrip("`").rstrip()
    decoder = json.JSONDecoder()
    for start in list(re.finditer(r'\{\s*"', tail))[::-1][:500]:
        try:
            value, end = decoder.raw_decode(tail, start.start())
        except (ValueError, RecursionError):
            continue
        if end == len(tail):
            # JSON can spell half a character, which no file of ours can hold.
            return dict(json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace")))
    return None


def read_verdict(text: str, shape: type[Shape]) -> Shape | None:
    """None unless the text ends with a JSON object of this shape."""
    fields = last_object(text)
    if fields is None:
        return None
    if isinstance(findings := fields.setdefault("findings", []), list):
        fields["findings"] = [_sentence(each) for each in findings] if shape is Judgement else findings
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError:
        return None


def _sentence(finding: object) -> str:
    return ": ".join(map(str, finding.values())) if isinstance(finding, dict) else str(finding)
