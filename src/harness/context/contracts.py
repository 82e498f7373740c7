"""The contracts of capabilities, as an agent is shown them."""

import re
from typing import NamedTuple

from harness import files
from harness.config import Config
from harness.context import repo_paths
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
    """Each capability that has something to tell."""
    found = []
    for name, each in settings.capabilities.items():
        whole = (promise(repo, each.contract) or "").encode()
        text = whole[:CONTRACT_BYTES].decode(errors="ignore") + "..." * (len(whole) > CONTRACT_BYTES)
        checks = [f"A change here must pass `{check}`." for check in each.checks]
        if lines := [text] * bool(text) + checks:
            heading = f"Capability `{name}`" + f" ({each.contract})" * bool(text) + ":"
            found.append(Contract(name, each.paths, each.contract, redact("\n".join([heading, *lines]))))
    return found


def promise(repo: Repo, file: str) -> str | None:
    """A contract without its title and comments. None when it cannot be read, which `check` reports."""
    try:
        real = repo_paths.inside(repo, file)
        return (
            re.sub(r"(?s)<!--.*?(?:-->|\Z)|\A\s*# [^\n]*", "", files.read_text(real)).strip()
            if real
            else None
        )
    except (OSError, UsageError):
        return None
