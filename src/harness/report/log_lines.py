"""An event as the line that `harness log` prints."""

import msgspec

from harness.report.logs import Line
from harness.report.numbers import money

_LEFT_OUT = {"version", "timestamp", "event", "run_id", "task", "spec", "transcript", "approval_status"}
_LABELS = {"token_estimate": "tokens", "cost_estimate": "cost", "agent": "role", "risk_level": "level"}
_SHOWN_ITEMS = 3
_decode = msgspec.json.Decoder().decode


def describe(line: Line) -> str:
    event, raw = line
    fields = _decode(raw.decode(errors="replace"))
    if event.cost_estimate is not None or event.event == "agent_run_finished":
        fields["cost_estimate"] = money(event.cost_estimate)
    text = f"{event.timestamp[:10]} {event.timestamp[11:19]}  {event.event.ljust(20)} {event.task or '-'} "
    for name, value in fields.items():
        if name in _LEFT_OUT or value is None:
            continue
        if type(value) is list:
            value = _listed(value)
        if value != "":
            text += f" {_LABELS.get(name, name)}={value}"
    return text.replace("\n", "\\n").rstrip()


def _listed(values: list[object]) -> str:
    more = f",+{len(values) - _SHOWN_ITEMS}" if len(values) > _SHOWN_ITEMS else ""
    return ",".join(map(str, values[:_SHOWN_ITEMS])) + more
