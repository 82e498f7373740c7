import json
import os
from collections.abc import Iterator
from pathlib import Path

import click

from harness import events
from harness.cli import output
from harness.errors import REFUSED, UsageError
from harness.locate import find_checkout
from harness.security import accepted
from harness.security.alerts import SEVERITIES, Alert, Severity


@click.group("security")
@output.json_option
def command() -> None:
    """Look at what agent settings would run or allow."""


@command.command("scan")
@click.option("--sarif", is_flag=True, help="Print SARIF 2.1.0, for code scanning.")
@click.option("--project-only", is_flag=True, help="Leave out the settings in your home folder.")
@click.option(
    "--fail-on",
    type=click.Choice([*SEVERITIES, "never"]),
    default="high",
    show_default=True,
    help="Exit 1 for a finding of at least this severity.",
)
@output.json_option
def scan(sarif: bool, project_only: bool, fail_on: Severity) -> int:
    """Scan the settings, hooks, plugins, MCP servers and skills of every host. Nothing is run or written.

    It works in any folder, so run it in a fresh clone before you start an agent there.

    \b
      harness security scan
      harness security scan --project-only --sarif > harness.sarif
    """
    from harness.security.sarif import document
    from harness.security.scan import Scan

    root, project = _where()
    result = Scan(root, user=not project_only)
    settled = [alert for alert in result.alerts if accepted.holds(project, alert)]
    alerts = [alert for alert in result.alerts if alert not in settled]
    if sarif:
        click.echo(json.dumps(document(alerts, settled), indent=2))
    else:
        data = {"findings": alerts, "accepted": settled, "files": len(result.files)}
        output.show(data, _lines(alerts, len(settled), len(result.files)))
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on in SEVERITIES else ()
    return REFUSED if any(alert.severity in failing for alert in alerts) else 0


@command.command("accept")
@click.argument("ids", nargs=-1, required=True)
@click.option("--reason", default="", help="Why it is harmless. Kept with the acceptance.")
@click.option("--undo", is_flag=True, help="Withdraw the acceptance.")
@output.json_option
def accept(ids: tuple[str, ...], reason: str, undo: bool) -> None:
    """Accept findings, for exactly their present text, on this machine. Only a person can.

    \b
      harness security accept 3f9a1c07d2b84e55 --reason "Our own formatter"
    """
    from harness.security.scan import Scan
    from harness.tasks.person import require_person

    require_person(f"harness security accept {' '.join(ids)}{' --undo' * undo}")
    root, project = _where()
    present = {alert.id: alert for alert in Scan(root).alerts}
    if unknown := [name for name in ids if name not in present]:
        raise UsageError(
            f"No finding has the id {unknown[0]}. Its text may have changed.", "harness security scan"
        )
    alerts = [present[name] for name in ids]
    checkout = find_checkout(str(root))
    for alert in alerts:
        if undo:
            accepted.withdraw(project, alert)
        else:
            accepted.record(project, alert, reason)
        if checkout and checkout.opted_in:
            events.log(
                checkout, "human_security_accept", id=alert.id, kind=alert.kind, reason=reason, undo=undo
            )
    verb = "withdrawn" if undo else "accepted"
    output.show({verb: alerts}, (f"{verb.title()}: {_describe(alert)}" for alert in alerts))


def _where() -> tuple[Path, str]:
    """The folder to scan, and the project that acceptances belong to."""
    here = os.path.realpath(".")
    checkout = find_checkout(here)
    return (Path(checkout.root), checkout.main_root) if checkout else (Path(here), here)


def _describe(alert: Alert) -> str:
    place = f"{alert.path}:{alert.line}".replace("\n", "\\n")
    return f"[{alert.id}] {alert.severity} {alert.kind}, {place}\n    {alert.reason}\n    {alert.text}"


def _lines(alerts: list[Alert], settled: int, scanned: int) -> Iterator[str]:
    yield from map(_describe, alerts)
    counts = ", ".join(f"{sum(alert.severity == each for alert in alerts)} {each}" for each in SEVERITIES)
    yield f"Files read: {scanned}. Findings: {counts if alerts else 'none'}. Accepted: {settled}."
    if alerts:
        yield f"Remove what you do not want. A person can accept the rest: {alerts[0].fix}"
