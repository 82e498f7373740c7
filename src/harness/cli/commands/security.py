import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import click

from harness.cli import output
from harness.errors import REFUSED
from harness.locate import find_checkout
from harness.security import acceptances
from harness.security.alerts import KINDS, SEVERITIES, Alert, Severity
from harness.security.scan import Scan
from harness.tasks.person import require_person

_SARIF_LEVELS = {"high": "error", "medium": "warning", "low": "note"}


@click.group("security")
def command() -> None:
    """Look at what the settings of your coding agents would run or allow.

    \b
      harness security scan
    """


@command.command("scan", short_help="Report what could run unasked, or hide from you.")
@click.option("--sarif", is_flag=True, help="Print SARIF 2.1.0, for code scanning.")
@click.option("--project-only", is_flag=True, help="Leave out the settings in your home folder.")
@click.option(
    "--fail-on",
    type=click.Choice([*SEVERITIES, "never"]),
    default="high",
    show_default=True,
    help="Exit 1 for a finding of at least this severity.",
)
def scan(sarif: bool, project_only: bool, fail_on: Severity | Literal["never"]) -> int:
    """Scan the settings, hooks, plugins, MCP servers and skills of every host. Nothing is run or written.

    It works in any folder, so run it in a fresh clone before you start an agent there.

    \b
      harness security scan
      harness security scan --project-only --sarif > harness.sarif
    """
    result = Scan(_root(), user=not project_only)
    alerts, accepted = acceptances.split(result)
    if sarif:
        click.echo(json.dumps(_sarif(alerts, accepted), indent=2))
    else:
        data = {"findings": alerts, "accepted": accepted, "files": len(result.files)}
        output.show(data, _lines(alerts, len(accepted), len(result.files)))
    return REFUSED if fail_on != "never" and any(alert.reaches(fail_on) for alert in alerts) else 0


@command.command("accept", short_help="Stop reporting a finding that is harmless.")
@click.argument("ids", nargs=-1, required=True)
@click.option("--reason", default="", help="Why it is harmless. Kept with the acceptance.")
@click.option("--undo", is_flag=True, help="Withdraw the acceptance, so that the finding is reported again.")
def accept(ids: tuple[str, ...], reason: str, undo: bool) -> None:
    """Stop reporting these findings on this machine, until their text changes. Only a person can.

    \b
      harness security accept 3f9a1c07d2b84e55 --reason "Our own formatter"
    """
    require_person(f"harness security accept {' '.join(ids)}{' --undo' if undo else ''}")
    alerts = acceptances.decide(_root(), ids, reason, undo=undo)
    verb = "withdrawn" if undo else "accepted"
    output.show({verb: alerts}, (f"{verb.title()}: {_describe(alert)}" for alert in alerts))


def _root() -> Path:
    """The checkout's top folder, or this folder where there is no checkout."""
    here = os.path.realpath(".")
    checkout = find_checkout(here)
    return Path(checkout.root if checkout else here)


def _describe(alert: Alert) -> str:
    place = f"{alert.path}:{alert.line}".replace("\n", "\\n")
    return f"[{alert.id}] {alert.severity} {alert.kind}, {place}\n    {alert.reason}\n    {alert.text}"


def _lines(alerts: list[Alert], accepted: int, scanned: int) -> Iterator[str]:
    yield from map(_describe, alerts)
    counts = ", ".join(f"{sum(alert.severity == each for alert in alerts)} {each}" for each in SEVERITIES)
    yield f"Files read: {scanned}. Findings: {counts if alerts else 'none'}. Accepted: {accepted}."
    if alerts:
        yield f"Remove what you do not want. A person can accept the rest: {alerts[0].fix}"


def _sarif(open_alerts: list[Alert], accepted: list[Alert]) -> dict[str, object]:
    rules = [{"id": kind, "shortDescription": {"text": text}} for kind, text in KINDS.items()]
    results = [_sarif_result(alert) for alert in open_alerts]
    results += [_sarif_result(alert) | {"suppressions": [{"kind": "external"}]} for alert in accepted]
    return {
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "harness", "rules": rules}}, "results": results}],
    }


def _sarif_result(alert: Alert) -> dict[str, object]:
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
        "level": _SARIF_LEVELS[alert.severity],
        "message": {"text": f"{alert.reason} {text}"},
        "locations": [
            {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": alert.line}}}
        ],
        "partialFingerprints": {"harness/v1": alert.id},
    }
