"""Taking the harness out again. Tasks, receipts and memories are the user's history, and stay."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from harness import hosts
from harness.locate import CONFIG
from harness.setup import changes, formatting, layout, workflow
from harness.setup.changes import FileChange, Site


def plan(site: Site, names: Sequence[str], *, force: bool) -> list[FileChange]:
    """With no `names`, everything."""
    pieces = layout.wanted(site, names or hosts.NAMES)
    if names:
        others = [host for host in layout.installed_hosts(site) if host not in names]
        shared = {os.path.realpath(path) for path in layout.wanted(site, others)}
        return changes.removing(
            site, {p: piece for p, piece in pieces.items() if os.path.realpath(p) not in shared}, force=force
        )
    whole = [site.state / formatting.SWITCH]
    if not site.user:
        pieces |= {site.root / file: layout.whole_file(file, "") for file in workflow.FILES.values()}
        whole.append(site.root / CONFIG)
    removed = [FileChange(path, changes.peek(path), None) for path in whole if path.is_file()]
    return changes.removing(site, pieces, force=force) + removed


def clear_ignored_folders(site: Site, backups: Path) -> None:
    """The cache can be made again. The logs cannot, so they join the backups."""
    from harness.gates.export import homes

    homes.remove(site.root)
    folder = site.root / ".harness"
    if (folder / "cache" / ".gitignore").is_file():
        shutil.rmtree(folder / "cache", ignore_errors=True)
    if (folder / "logs" / ".gitignore").is_file():
        shutil.move(folder / "logs", backups / "logs")
    changes.remove_empty_folders(site, folder)
