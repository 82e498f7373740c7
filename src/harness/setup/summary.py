"""What `init`, `update` and `uninstall` say about the files."""

import difflib
from collections import Counter
from pathlib import Path

from harness.config import Config
from harness.setup.changes import FileChange, Site

FIRST_PLAN = "harness plan \"title\" --scope 'GLOB' --check 'COMMAND'"


def rows(site: Site, changes: list[FileChange], dry_run: bool) -> list[dict[str, str]]:
    return [
        {"path": site.name(change.path), "action": change.action}
        | ({"reason": change.reason} if change.reason else {})
        | ({"diff": _diff(site, change)} if dry_run else {})
        for change in changes
    ]


def lines(site: Site, changes: list[FileChange], dry_run: bool, backups: Path | None) -> list[str]:
    shown = [change for change in changes if change.action != "unchanged"]
    if not shown:
        return ["Nothing to change."]
    # Skills are many and long, so their diffs come first and leave the rest on the screen.
    in_order = sorted(shown, key=lambda change: not _is_skill(change))
    text = [diff for change in in_order if dry_run and (diff := _diff(site, change))]
    text += ["Dry run; nothing was written. These would be:"] * dry_run
    for (action, what), count in Counter((change.action, _subject(site, change)) for change in shown).items():
        text.append(f"  {action:<8} {what}" + f" ({count} skills)" * (count > 1))
    if any(change.outcome == "kept" for change in shown):
        text.append("With --force, `update` replaces what was kept and `uninstall` removes it.")
    return text + ([f"Backups are in {site.name(backups)}"] if backups else [])


def _is_skill(change: FileChange) -> bool:
    return change.path.name == "SKILL.md"


def _subject(site: Site, change: FileChange) -> str:
    if change.reason:
        return change.reason
    if change.path.is_symlink():
        return f"{site.name(change.path)} (through a link to {site.name(change.path.resolve())})"
    return f"{site.name(change.path.parents[1])}/" if _is_skill(change) else site.name(change.path)


def settings(config: Config) -> list[str]:
    values = {
        "target": config.target,
        "source": " ".join(config.source),
        "setup": config.setup,
        **config.gates,
    }
    return ["", *(f"  {key:<{max(map(len, values))}}  {value}" for key, value in values.items() if value)]


def ending(notes: list[str], step: str, skipped: bool) -> list[str]:
    lead = "Repair what was skipped, then" if skipped else "Next"
    return [*[""] * bool(notes), *(f"- {note}" for note in notes), "", f"{lead}: {step}"]


def _diff(site: Site, change: FileChange) -> str:
    name = site.name(change.path)
    old = "/dev/null" if change.before is None else f"a/{name}"
    new = "/dev/null" if change.after is None else f"b/{name}"
    before, after = (change.before or "").splitlines(), (change.after or "").splitlines()
    return "".join(f"{line}\n" for line in difflib.unified_diff(before, after, old, new, lineterm=""))
