"""Symbolic links that a change adds, and that work only on this machine."""

import os
import posixpath

from harness.done.finding import for_agent
from harness.done.outcome import Outcome
from harness.done.work import Work
from harness.git.repo import Repo
from harness.git.trees import SYMLINK
from harness.wording import some

_ON_ANY_MACHINE = ("/bin/", "/dev/", "/etc/", "/lib", "/opt/", "/usr/")


def check(work: Work) -> Outcome:
    """Through such a link, the tests of a clean export would read files that never land."""
    links = {file.path: file.new.id for file in work.tested.files if file.new and file.new.mode == SYMLINK}
    blobs = work.repo.read_objects(links.values())
    targets = {path: os.fsdecode(blob[1]) for path, blob in zip(links, blobs, strict=True) if blob}
    paths = [path for path in targets if _leads_out(work.repo, path, targets[path])]
    if not paths:
        return Outcome()
    reason = f"A link leads out of the repository: {some(paths, 10)}. Make it relative, to a tracked file."
    return Outcome(findings=[for_agent("symlink", "symlink", "policy", reason)])


def _leads_out(repo: Repo, path: str, target: str) -> bool:
    if not os.path.exists(repo.path / path):  # one that leads nowhere may be a test's fixture
        return False
    if os.path.isabs(target):
        return target.startswith(repo.main_root) or not target.startswith(_ON_ANY_MACHINE)
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), target)).split("/")[0] == ".."
