"""The contracts of capabilities, as an agent is shown them."""

import re
from typing import NamedTuple

from harness import files, typed_paths
from harness.config import Config
from harness.errors import UsageError
from harness.git.repo import Repo
from harness.redaction import redact

CONTRACT_BYTES = 1536


class Contract(NamedTuple):
    name: str
    paths: tuple[str, ...]
    file: str
    """Empty when it has none."""
    text: str
    """Ready to show to an agent."""


def contracts_of(repo: Repo, settings: Config) -> list[Contract]:
    """The contract of each capability that has a promise or a check."""
    found = []
    for name, each in settings.capabilities.items():
        whole = (promise(repo, each.contract) or "").encode()
        text = whole[:CONTRACT_BYTES].decode(errors="ignore")
        if len(whole) > CONTRACT_BYTES:
            text += "..."
        if text or each.checks:
            heading = f"Capability `{name}` ({each.contract}):\n{text}" if text else f"Capability `{name}`:"
            lines = [f"A change here must pass `{check}`." for check in each.checks]
            found.append(Contract(name, each.paths, each.contract, redact("\n".join([heading, *lines]))))
    return found


def promise(repo: Repo, file: str) -> str | None:
    """A contract without its title and comments. None when it cannot be read, which `check` reports."""
    try:
        real = typed_paths.inside(repo, file)
        return (
            re.sub(r"(?s)<!--.*?(?:-->|\Z)|\A\s*# [^\n]*", "", files.read_text(real)).strip()
            if real
            else None
        )
    except (OSError, UsageError):
        return None
