"""Reading a judge's answer. Anything but a valid verdict at the end of it is no verdict."""

import json
import re
from typing import Any, Literal, TypeVar

import msgspec

Shape = TypeVar("Shape")
_TAIL = 100_000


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


def read(text: str, shape: type[Shape]) -> Shape | None:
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
