"""Engram's JSON export."""

from pathlib import Path

import msgspec

from harness.context.memory_file import Kind
from harness.importers import data
from harness.importers.work import LeftOut, Memory, Origin, Reading

_KINDS: dict[str, Kind] = {
    "decision": "decision",
    "architecture": "decision",
    "bugfix": "bug",
    "pattern": "convention",
}


class _Observation(msgspec.Struct):
    title: str = ""
    content: str = ""
    type: str = ""
    project: str = ""
    topic_key: str = ""
    created_at: str = ""
    deleted_at: str = ""


class _Export(msgspec.Struct):
    observations: list[_Observation] = []


def export(origin: Origin, path: Path) -> Reading:
    """An export holds every project of its user, and only one of them belongs here."""
    observations = data.from_json(path, _Export).observations
    projects = {each.project for each in observations if each.project}
    project = origin.project or origin.repository
    wanted = {name for name in projects if name.casefold() == project.casefold()}
    if not origin.project and len(projects) == 1:
        wanted = projects
    if projects and not wanted:
        names = ", ".join(sorted(projects))
        yield LeftOut(
            "Its observations", f"None of its projects is `{project}`. Choose with --project: {names}."
        )
        return
    ours = [each for each in observations if not each.project or each.project in wanted]
    live = [each for each in ours if not each.deleted_at and (each.title or each.content).strip()]
    latest = {
        each.topic_key or place: each
        for place, each in enumerate(sorted(live, key=lambda each: each.created_at))
    }
    for each in latest.values():
        title = each.title.strip() or each.content.strip().splitlines()[0]
        yield Memory(_KINDS.get(each.type.lower(), "lesson"), title, each.content, each.created_at[:10])
    for count, why in (
        (len(observations) - len(ours), "They belong to other projects."),
        (len(ours) - len(latest), "They were deleted, are empty, or have a later one on the same topic."),
    ):
        if count:
            yield LeftOut(f"{count} of its observations", why)
