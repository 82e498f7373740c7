"""`init`, `update` and `uninstall`, in a repository and in the home folder, and what they report."""

import difflib
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from harness import config, hosts
from harness.config import Config
from harness.errors import REFUSED, UsageError
from harness.git.repo import Repo
from harness.locate import CONFIG
from harness.setup import adopt, advice, changes, config_file, exact_text, format_on_edit, layout, workflow
from harness.setup.additions.marked import RETIRED
from harness.setup.adopt import Adoption
from harness.setup.changes import FileChange, Ledger, Site, apply
from harness.setup.exact_text import UnusableError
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


def init_project(repo: Repo, adoption: Adoption, format_mode: str | None, *, dry_run: bool) -> Report:
    site = layout.project_site(repo)
    planned = [*adoption.changes, *_format_switch(site, format_mode)]
    if not dry_run and any(change.differs for change in planned):
        repo.require_writable("harness init")
    return carry_out(site, planned, dry_run=dry_run)


def init_user(asked: Sequence[str], format_mode: str | None, *, dry_run: bool) -> tuple[Report, list[str]]:
    """Also gives the hosts that it chose."""
    site = layout.user_site()
    names = list(dict.fromkeys([*layout.installed_hosts(site), *asked])) or layout.likely_hosts(site)
    planned = [*changes.installing(site, layout.wanted(site, names)), *_format_switch(site, format_mode)]
    report = carry_out(site, planned, dry_run=dry_run)
    report.notes = [
        "These hooks are silent in a repository until `harness init` has run there.",
        *advice.unreadable_settings(site, names),
        *advice.trust(names),
    ]
    report.next_step = "harness init"
    return report, names


def update_project(repo: Repo, *, force: bool, dry_run: bool) -> Report:
    config.in_work_tree(repo)  # refuses a repository that `init` has not set up
    if not dry_run:
        repo.require_writable("harness update")
    adoption = adopt.plan(repo, force=force)
    return _update(layout.project_site(repo), adoption.hosts, adoption.changes, force, dry_run)


def update_user(*, force: bool, dry_run: bool) -> Report:
    site = layout.user_site()
    if not (names := layout.installed_hosts(site)):
        raise UsageError("Nothing is installed in your home folder.", "harness init --global")
    planned = changes.installing(site, layout.wanted(site, names), force=force)
    return _update(site, names, planned, force, dry_run)


def _update(site: Site, names: list[str], planned: list[FileChange], force: bool, dry_run: bool) -> Report:
    report = carry_out(site, planned, dry_run=dry_run)
    changed = {change.path for change in planned if change.differs}
    report.notes = advice.trust(host for host in names if layout.hook_file(site, host) in changed)
    if report.skipped or (dry_run and changed):
        report.next_step = _again("harness update", site, force)
    elif site.user:
        report.notes.append("`harness doctor` checks these hooks too, in any repository that is set up.")
        report.next_step = "harness doctor"
    else:
        report.next_step = "harness init --commit" if changed else "harness doctor"
    return report


def _again(command: str, site: Site, force: bool) -> str:
    flags = {"--global": site.user, "--force": force}
    return " ".join([command, *(flag for flag, given in flags.items() if given)])


def _format_switch(site: Site, mode: str | None) -> list[FileChange]:
    path = site.state / format_on_edit.SWITCH
    return [FileChange(path, exact_text.peek(path) or None, f"{mode}\n")] if mode else []


def uninstall(site: Site, names: Sequence[str], *, force: bool, dry_run: bool) -> Report:
    """With no `names`, it takes out everything but tasks, receipts and memories, which are the user's."""
    planned = _some_hosts(site, names, force) if names else _everything(site, force)
    report = carry_out(site, planned, dry_run=dry_run)
    if report.backups and not (names or site.user or (site.root / CONFIG).exists()):
        _clear_ignored_folders(site, report.backups)
        if (site.root / ".harness").exists():
            report.notes.append("Your records in .harness/ stay; delete that folder if you do not want them.")
    if report.skipped:
        named = "".join(f" --host {name}" for name in names)
        report.next_step = _again(f"harness uninstall{named}", site, force)
    return report


def _some_hosts(site: Site, names: Sequence[str], force: bool) -> list[FileChange]:
    """What they share with another host, such as a folder of skills, stays."""
    others = [host for host in layout.installed_hosts(site) if host not in names]
    shared = {os.path.realpath(path) for path in layout.wanted(site, others)}
    additions = layout.wanted(site, names)
    theirs = {path: each for path, each in additions.items() if os.path.realpath(path) not in shared}
    return changes.removing(site, theirs, force=force)


def _everything(site: Site, force: bool) -> list[FileChange]:
    additions = layout.wanted(site, hosts.NAMES)
    if not site.user:
        additions |= {site.root / file: RETIRED for file in workflow.FILES.values()}
    planned = changes.removing(site, additions, force=force)
    if (switch := site.state / format_on_edit.SWITCH).is_file():
        planned.append(FileChange(switch, exact_text.peek(switch), None))
    if not site.user and (config := site.root / CONFIG).is_file():
        try:
            planned.append(FileChange(config, config_file.read(site.root), None))
        except UnusableError as error:
            planned.append(changes.skipped(site, config, error))
    return planned


def _clear_ignored_folders(site: Site, backups: Path) -> None:
    """The cache can be made again. The logs cannot, so they join the backups."""
    from harness.lab import homes  # `init` would wait for the import of its locks

    homes.remove(site.root)
    folder = site.root / ".harness"
    if (folder / "cache" / ".gitignore").is_file():
        shutil.rmtree(folder / "cache", ignore_errors=True)
    if (folder / "logs" / ".gitignore").is_file():
        shutil.move(folder / "logs", backups / "logs")
    changes.remove_empty_folders(site, folder, Ledger.load(site.state))
