"""Carrying out planned changes, and what `init`, `update` and `uninstall` then say."""

import difflib
import os
from collections import Counter
from pathlib import Path

import msgspec

from harness.config import Config
from harness.errors import REFUSED
from harness.setup.changes import FileChange, Site, apply
from harness.wording import counted


class Report(msgspec.Struct):
    site: Site
    changes: list[FileChange]
    dry_run: bool
    backups: Path | None
    notes: list[str] = []
    next_step: str = ""

    @property
    def skipped(self) -> bool:
        return any(change.left_alone == "skipped" for change in self.changes)

    @property
    def exit_code(self) -> int:
        return REFUSED if self.skipped else 0

    def data(self) -> dict[str, object]:
        return {
            "dry_run": self.dry_run,
            "files": [self._row(change) for change in self.changes],
            "backups": self.backups,
            "notes": self.notes,
            "next": self.next_step,
        }

    def lines(self) -> list[str]:
        return [*self.file_lines(), *self.closing_lines()]

    def file_lines(self) -> list[str]:
        shown = [change for change in self.changes if change.action != "unchanged"]
        if not shown:
            return ["Nothing to change in the files."]
        lines: list[str] = []
        if self.dry_run:
            # Skills are many and long, so their diffs come first and leave the rest on the screen.
            in_order = sorted(shown, key=lambda change: not _is_skill(change))
            lines += filter(None, map(self._diff, in_order))
            lines.append("Dry run; nothing was written. These would be:")
        for (action, subject), count in Counter((each.action, self._subject(each)) for each in shown).items():
            skills = f" ({counted(count, 'skill')})" if subject.endswith("/") else ""
            lines.append(f"  {action:<8} {subject}{skills}")
        if any(change.left_alone == "kept" and not change.first for change in shown):
            lines.append("With --force, `update` replaces what you edited and `uninstall` removes it.")
        if self.backups:
            lines.append(f"Backups are in {self.site.name(self.backups)}")
        return lines

    def closing_lines(self) -> list[str]:
        lines = ["", *(f"- {note}" for note in self.notes)] if self.notes else []
        if self.next_step:
            lines += ["", f"{'Repair what was skipped, then' if self.skipped else 'Next'}: {self.next_step}"]
        return lines

    def _row(self, change: FileChange) -> dict[str, str]:
        row = {"path": self.site.name(change.path), "action": change.action}
        if change.reason:
            row["reason"] = change.reason
        if self.dry_run:
            row["diff"] = self._diff(change)
        return row

    def _subject(self, change: FileChange) -> str:
        """For a skill, the folder that it shares with the others."""
        name = self.site.name(change.path)
        if change.reason:
            return change.reason
        if change.path.is_symlink():
            return f"{name} (through a link to {self.site.name(Path(os.path.realpath(change.path)))})"
        return f"{self.site.name(change.path.parents[1])}/" if _is_skill(change) else name

    def _diff(self, change: FileChange) -> str:
        name = self.site.name(change.path)
        old = "/dev/null" if change.before is None else f"a/{name}"
        new = "/dev/null" if change.after is None else f"b/{name}"
        before, after = (change.before or "").splitlines(), (change.after or "").splitlines()
        return "".join(f"{line}\n" for line in difflib.unified_diff(before, after, old, new, lineterm=""))


def carry_out(site: Site, planned: list[FileChange], *, dry_run: bool) -> Report:
    return Report(site, planned, dry_run, None if dry_run else apply(site, planned))


def config_lines(config: Config) -> list[str]:
    values = {"target": config.target, "source": " ".join(config.source), "setup": config.setup}
    values |= config.commands
    values |= {f"service {name}": each.compose or each.start for name, each in config.services.items()}
    width = max(map(len, values))
    return ["", *(f"  {key:<{width}}  {value}" for key, value in values.items() if value)]


def _is_skill(change: FileChange) -> bool:
    return change.path.name == "SKILL.md"
