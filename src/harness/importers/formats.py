"""Where each tool keeps its work. `init` asks this too, so it opens as few files as it can."""

import re
from pathlib import Path
from typing import NamedTuple


class Source(NamedTuple):
    tool: str
    reader: str  # `module.function` in `readers`
    patterns: tuple[str, ...]
    marker: str = ""  # a pattern that the file must hold, where other programs use the same name
    suffixes: tuple[str, ...] = ()  # a named file with one of these and the marker may lie anywhere


REPO_HARNESS_PLANS = Source(
    "repo-harness", "repo_harness.plan", ("plans/plan-*.md", "plans/archive/plan-*.md"), r"\*\*status"
)
SOURCES = (
    REPO_HARNESS_PLANS,
    Source("repo-harness", "repo_harness.lone_contract", ("tasks/contracts/*.contract.md",)),
    Source("repo-harness", "repo_harness.capabilities", (".ai/context/capabilities.json",)),
    Source("repo-harness", "repo_harness.policy", (".ai/harness/policy.json",)),
    Source("repo-harness", "repo_harness.lessons", ("tasks/lessons.md",), "prevention rule"),
    Source("repo-harness", "repo_harness.deferred", ("tasks/todo.md", "tasks/todos.md"), "deferred goal"),
    Source("harness-js", "ouroboros.seed", (".harness/seeds/seed_*.yaml",)),
    Source("harness-js", "harness_js.lone_run", (".harness/runs/*/prd.json",)),
    Source(
        "harness-js",
        "harness_js.interview",
        (".harness/interviews/interview_*.json",),
        "interviewId",
    ),
    Source("harness-js", "harness_js.interview", (".harness/harness-interviews/*.json",)),
    Source("harness-js", "harness_js.blueprint", (".harness/harness-seeds/harness_seed_*.yaml",)),
    Source(
        "Ouroboros",
        "ouroboros.seed",
        (".ouroboros/seeds/*.y*ml", ".ouroboros/*.y*ml", "seeds/*.y*ml", "*seed*.y*ml"),
        "acceptance_criteria",
        (".yaml", ".yml"),
    ),
    Source("kairo", "kairo.manifest", (".harness/manifest.json",), "packageName"),
    Source("kairo", "kairo.sizing", (".harness/spec-sizing.json",)),
    Source("kairo", "kairo.spec", ("docs/specs/*.spec.md",)),
    Source("kairo", "kairo.decisions", ("docs/ai/decision-log.md",)),
    Source("kairo", "kairo.limits", ("docs/ai/loop-policy.md",)),
    Source("kairo", "kairo.eval_case", ("evals/*/*.json",), "must_not"),
    Source("spec-kit", "spec_kit.feature", ("specs/[0-9]*-*/spec.md",)),
    Source("spec-kit", "spec_kit.constitution", (".specify/memory/constitution.md",)),
    Source("OpenSpec", "openspec.change", ("openspec/changes/*/",)),
    Source("Kiro", "kiro.feature", (".kiro/specs/*/",)),
    Source("Kiro", "kiro.steering", (".kiro/steering/",)),
    Source(
        "Ralph",
        "ralph.prd",
        ("prd.json", "*/prd.json", "scripts/*/prd.json"),
        "userStories",
        (".json", ".example"),
    ),
    Source("Engram", "engram.export", ("*engram*.json",), "observations", (".json",)),
)
_MARKER_BYTES = 1024 * 1024


def tools_in(root: Path) -> list[str]:
    """The names of the tools whose files lie in a folder."""
    return list(dict.fromkeys(source.tool for source in SOURCES if paths_of(source, root)))


def paths_of(source: Source, root: Path) -> list[Path]:
    matching = {path for pattern in source.patterns for path in root.glob(pattern)}
    return [path for path in sorted(matching) if has_marker(source, path)]


def has_marker(source: Source, path: Path) -> bool:
    if not source.marker:
        return True
    try:
        with path.open("rb") as file:
            return re.search(source.marker.encode(), file.read(_MARKER_BYTES), re.IGNORECASE) is not None
    except OSError:
        return path.is_file()  # its reader then says why it cannot be read
