"""The decisions behind a new project, and what each may be."""

import re
import sys
import tomllib
from pathlib import Path
from typing import Any, Literal

from harness import files, hosts
from harness.config.agents import Count
from harness.config.parsing import Table, parse_toml
from harness.errors import UsageError
from harness.starters import plans

FORMAT_VERSION = 1
# Names and versions go into commands, so they are held to plain words: a pattern, and an example.
_FORMS = {
    "name": (r"(?=.{1,50}$)[a-z][a-z0-9]*(-[a-z0-9]+)*", "order-desk"),
    "python": (r"3\.\d+(\.\d+)?", "3.13"),
    "host": ("|".join(hosts.NAMES), "claude"),
    "gate": (r"[\w-]+=\s*\S.*", "'test=make test'"),
}


class Answers(Table, frozen=True):
    version: int = FORMAT_VERSION
    name: str = ""
    purpose: str = ""
    plan: str = ""
    constraint: tuple[str, ...] = ()
    non_goal: tuple[str, ...] = ()
    package_manager: Literal["npm", "pnpm"] = "npm"
    python: str = f"{sys.version_info.major}.{sys.version_info.minor}"
    generator: str = ""
    ai: Literal["none", "assistant", "retrieval", "agent"] = "none"
    host: tuple[str, ...] = ()
    repairs: Count = 3
    eval_command: str = ""
    gate: tuple[str, ...] = ()
    context: Literal["brief", "capabilities"] = "brief"
    private: tuple[str, ...] = ()
    docs: Literal["minimal", "full"] = "minimal"
    land: Literal["merge", "pr"] = "merge"
    strictness: Literal["minimal", "standard", "strict"] = "standard"
    rule: tuple[str, ...] = ()
    ci: Literal["none", "github"] = "none"
    service: tuple[str, ...] = ()

    @property
    def has_ai(self) -> bool:
        return self.ai != "none"

    @property
    def chosen(self) -> plans.Plan:
        return plans.named(self.plan).using(self.package_manager)


def from_file(path: Path) -> dict[str, Any]:
    text = files.read_text(path)
    read = parse_toml(text, Answers, str(path), FORMAT_VERSION)
    return {key: getattr(read, key) for key in tomllib.loads(text) if key != "version"}


def checked(key: str, value: Any) -> Any:
    """The answer as it is kept, or a refusal that gives an example."""
    if key == "plan":
        if not value:
            raise UsageError("Name a plan with --plan.", "harness new --list", guard="new")
        return plans.named(value).letter
    if key in _FORMS:
        pattern, example = _FORMS[key]
        for each in value if isinstance(value, tuple) else [value]:
            if not re.fullmatch(pattern, each):
                reason = f"`{each}` will not do as the {key}." if each else f"No {key} was given or inferred."
                raise UsageError(reason, f"Give one such as --{key} {example}", guard="new")
    return value
