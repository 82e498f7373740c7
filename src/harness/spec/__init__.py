"""A spec as data."""

import msgspec

from harness.git.trees import digest

FORMAT_VERSION = 1
KINDS = ("feature", "bug", "docs", "ai")
LEVELS = ("basic", "standard", "complex")
DIMENSIONS = (
    *("ambiguity", "blast radius", "architecture", "data", "security", "ai behaviour"),
    *("testability", "rollback", "dependencies", "user impact"),
)
HEADINGS = {
    "goal": "Goal",
    "constraints": "Constraints",
    "non goals": "Non-goals",
    "entities": "Entities",
    "plan": "Plan",
    "scope": "Scope",
    "criteria": "Criteria",
    "stories": "Stories",
    "changing tests": "Changing tests",
    "size": "Size",
    "rollback": "Rollback",
    "open questions": "Open questions",
}


class Criterion(msgspec.Struct, frozen=True):
    text: str
    check: str = ""
    """Empty when a person must judge it."""
    id: str = ""


class Story(msgspec.Struct, frozen=True):
    id: str
    title: str
    criteria: tuple[Criterion, ...] = ()
    depends_on: tuple[str, ...] = ()
    text: str = ""


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    title: str
    kind: str = "feature"
    level: str = "basic"
    scope: tuple[str, ...] = ()
    stories: tuple[Story, ...] = ()
    changing_tests: tuple[str, ...] = ()
    size: dict[str, int] = {}
    questions: tuple[str, ...] = ()
    prose: dict[str, str] = {}
    """The other sections by name: goal, constraints, non goals, plan, rollback and any more."""

    @property
    def goal(self) -> str:
        return self.prose.get("goal") or self.title

    @property
    def criteria(self) -> list[Criterion]:
        return [criterion for story in self.stories for criterion in story.criteria]

    @property
    def planned_level(self) -> str:
        """The declared level, or the one that the size calls for if that is higher."""
        score = sum(self.size.values())
        by_size = "complex" if score >= 10 else "standard" if score >= 4 else "basic"
        return max(self.level, by_size, key=LEVELS.index)

    @property
    def requirements(self) -> str:
        """Names what the work must do, whatever its scope, size and plan."""
        asked = {name: text for name, text in self.prose.items() if name not in ("plan", "rollback")}
        return digest(self.goal, self.kind, self.stories, asked)

    @property
    def hash(self) -> str:
        """The same for every way of saving the same spec."""
        return digest(self)


class EarlierSpec(Spec, frozen=True, kw_only=True):
    """The spec of a finished task, which the version that finished it read otherwise."""

    recorded_hash: str

    @property
    def hash(self) -> str:
        return self.recorded_hash
