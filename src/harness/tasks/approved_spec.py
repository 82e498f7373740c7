"""The contract in an approval. Its reading is kept, so that the stop hook and `status` parse no Markdown."""

import os
from contextlib import suppress

from harness import cache, files, spec
from harness.done.records import Approval
from harness.git.repo import Repo
from harness.git.trees import digest


def read(repo: Repo, approval: Approval) -> tuple[spec.Spec, bool]:
    """Also whether this version reads it as it was approved. A kept one must have the approved hash."""
    reader = [files.stamp(each) for each in os.scandir(spec.__path__[0]) if each.name.endswith(".py")]
    key = digest(approval.spec, sorted(filter(None, reader)))
    kept = cache.load(repo, "contracts", key, spec.Spec)
    if kept and kept.hash == approval.contract:
        return kept, True
    from harness.spec import parsing

    contract, mistake = parsing.read(approval.spec)
    if is_same := mistake is None and contract.hash == approval.contract:
        with suppress(OSError, UnicodeError):  # a read-only folder
            cache.store(repo, "contracts", key, contract)
    return contract, is_same
