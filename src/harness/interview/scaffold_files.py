"""The text of a blueprint's agents, skills and references, for each host."""

from collections.abc import Sequence

from jinja2 import Environment, StrictUndefined

from harness import assets, hosts
from harness.interview import skills
from harness.interview.blueprints import MAX_PURPOSE, Blueprint

CHECKLIST = "validation-checklist.md"
_REFERENCES = ("artifact-contracts.md", "handoff-protocol.md", "verification-policy.md")


def render(blueprint: Blueprint, host_names: Sequence[str]) -> dict[str, str]:
    """Text by path from the repository's root."""
    found: dict[str, str] = {}
    for host in host_names:
        found |= _for_host(blueprint, host)
    return found


def _for_host(blueprint: Blueprint, host: str) -> dict[str, str]:
    templates = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True, finalize=_inert
    )
    folder = hosts.load(host).WIRING.skills
    home = f"{folder}/{blueprint.name}"

    def filled(template: str, **values: object) -> str:
        text = assets.text(f"scaffold/{template}")
        return templates.from_string(text).render(harness=blueprint, home=home, **values)

    def skill(name: str, purpose: str, body: str) -> dict[str, str]:
        fields: dict[str, object] = {"name": name, "description": " ".join(purpose.split())[:MAX_PURPOSE]}
        return {f"{folder}/{name}/SKILL.md": skills.page(fields, body)}

    found = skill(blueprint.name, f"Lead this repository's team: {blueprint.goal}", filled("team.md"))
    found[f"{home}/{CHECKLIST}"] = filled(CHECKLIST)
    found |= {f"{home}/references/{name}": filled(name) for name in _REFERENCES}
    for each in blueprint.skills:
        found |= skill(f"{blueprint.name}-{each.name}", each.purpose, filled("skill.md", skill=each))
    for agent in blueprint.agents:
        # The verdict that counts is harness-reviewer's, so a team's own reviewer inspects and advises.
        base = "qa" if agent.role == "reviewer" else agent.role
        body = f"{skills.role_text(base)}\n{filled('agent.md', agent=agent)}"
        name, purpose = f"{blueprint.name}-{agent.name}", " ".join(agent.purpose.split())
        found |= skills.agent_file(host, name, purpose, body, edits=agent.role == "implementer")
    return found


def _inert(value: object) -> str:
    """One line, without the mark by which Claude Code runs a command as it loads a skill."""
    return " ".join(str(value).split()).replace("!`", "! `").replace("`!", "` !")
