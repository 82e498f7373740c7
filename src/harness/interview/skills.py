"""Skills and role agents: written once under `assets/`, and put into the form that each host reads."""

import json
import re
from collections.abc import Collection

import tomlkit

from harness import assets, hosts

ROLES = {
    "interviewer": "Finds the next question for a vague idea.",
    "implementer": "Builds one story of an approved task.",
    "qa": "Inspects finished work against its criteria.",
    "critic": "Says why work keeps failing.",
    "reviewer": "Gives the independent verdict on a task's diff.",
    "tester": "Writes a task's holdout tests from its contract.",
}
DAILY = ("harness", "harness-interview", "harness-plan")
"""They name no other skill."""
_NAMED_BY_SKILLS = ("reviewer", "tester")
_CLAUDE_ONLY = re.compile(r"(?m)^(?:argument-hint|allowed-tools): .*\n")
_PLAIN_WORDS = r"(?ai)(?!(true|false|null|yes|no|on|off|y|n)$)[a-z][\w ,.'-]*(?<! )"
_READ_ONLY_FIELDS: dict[str, dict[str, object]] = {
    "claude": {"tools": "Read, Grep, Glob, Bash"},
    "opencode": {"permission": {"edit": "deny"}},
    "cursor": {"readonly": True},
}


def names() -> list[str]:
    return sorted(path.stem for path in (assets.FOLDER / "skills").glob("*.md"))


def render(host: str, *, user: bool = False, only: Collection[str] = ()) -> dict[str, str]:
    """Text by path from a repository's root. To stay light, it gets only the subagents that skills name."""
    folder = hosts.load(host).WIRING.skills
    found = {f"{folder}/{name}/SKILL.md": _skill(name, host) for name in names() if not only or name in only}
    for role in ROLES if user else _NAMED_BY_SKILLS:
        found |= _role_agent(host, role)
    return found


def role_text(role: str) -> str:
    return assets.text(f"roles/{role}.md")


def _role_agent(host: str, role: str) -> dict[str, str]:
    return agent_file(host, f"harness-{role}", ROLES[role], role_text(role), edits=role == "implementer")


def agent_file(host: str, name: str, description: str, body: str, *, edits: bool) -> dict[str, str]:
    """One subagent's file by its path; nothing for a host that has no subagents."""
    folder = hosts.load(host).WIRING.agents
    fields: dict[str, object] = {"name": name, "description": description}
    if not folder:
        return {}
    if host == "codex":
        instructions = tomlkit.string(body, multiline=True)
        return {f"{folder}/{name}.toml": tomlkit.dumps(fields | {"developer_instructions": instructions})}
    if host == "opencode":
        fields["mode"] = "subagent"
    if not edits:
        fields |= _READ_ONLY_FIELDS.get(host, {})
    return {f"{folder}/{name}.md": page(fields, body)}


def page(fields: dict[str, object], body: str) -> str:
    """Markdown under YAML front matter."""
    head = "".join(f"{key}:{_yaml(value)}\n" for key, value in fields.items())
    return f"---\n{head}---\n\n{body.strip()}\n"


def _yaml(value: object) -> str:
    """Formatters differ on quotes, so plain words get none. Any other text is JSON, which is YAML too."""
    if isinstance(value, dict):
        return " { " + ", ".join(f"{key}:{_yaml(each)}" for key, each in value.items()) + " }"
    is_plain = isinstance(value, str) and re.fullmatch(_PLAIN_WORDS, value)
    return f" {value if is_plain else json.dumps(value, ensure_ascii=False)}"


def _skill(name: str, host: str) -> str:
    text = assets.text(f"skills/{name}.md")
    text = text.replace("{{rounds}}\n", assets.text("interview/rounds.md"))
    text = text.replace("{{interviewer}}\n", role_text("interviewer"))
    if host == "claude":
        return text
    # The other hosts share one folder, and each has its own way to call a skill.
    return re.sub(r"(?<=\s)/(harness(?:-\w+)?)\b", r"the \1 skill", _CLAUDE_ONLY.sub("", text))
