"""Findings as SARIF 2.1.0, for code scanning."""

import os
from pathlib import Path
from urllib.parse import quote

from harness.security.alerts import KINDS, Alert

_LEVELS = {"high": "error", "medium": "warning", "low": "note"}


def document(open_alerts: list[Alert], accepted: list[Alert]) -> dict[str, object]:
    rules = [{"id": kind, "shortDescription": {"text": text}} for kind, text in KINDS.items()]
    results = [_result(alert) for alert in open_alerts]
    results += [_result(alert) | {"suppressions": [{"kind": "external"}]} for alert in accepted]
    return {
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "harness", "rules": rules}}, "results": results}],
    }


def _result(alert: Alert) -> dict[str, object]:
    uri = (
        quote(os.fsencode(alert.path))
        if alert.scope == "project"
        else Path(alert.path).expanduser().absolute().as_uri()
    )
    # Square brackets make a link in a SARIF message, and braces a placeholder.
    text = alert.text.translate(
        {ord(sign): f"\\{sign}" for sign in "\\[]"} | {ord("{"): "{{", ord("}"): "}}"}
    )
    return {
        "ruleId": alert.kind,
        "level": _LEVELS[alert.severity],
        "message": {"text": f"{alert.reason} {text}"},
        "locations": [
            {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": alert.line}}}
        ],
        "partialFingerprints": {"harness/v1": alert.id},
    }
