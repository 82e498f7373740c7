"""Where each tool keeps its work. `init` asks this too, so it opens as few files as it can."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Source(NamedTuple):
    tool: str
    reader: str  # `module.function` in this package
    patterns: tuple[str, ...]
    sign: str = ""  # what the file must hold, where other programs use the same name
    suffixes: tuple[str, ...] = ()  # of a file that is known by its sign alone when it is named


SOURCES = (
    Source(
        "repo-harness", "repo_harness.plan", ("plans/plan-*.md", "plans/archive/plan-*.md"), r"\*\*status"
    ),
    Source("repo-harness", "repo_harness.lone_contract", ("tasks/contracts/*.contract.md",)),
    Source("repo-harness", "repo_harness.capabilities", (".ai/context/capabilities.json",)),
    Source("repo-harness", "repo_harness.policy", (".ai/harness/policy.json",)),
    Source("repo-harness", "repo_harness.lessons", ("tasks/lessons.md",), "prevention rule"),
    Source("repo-harness", "repo_harness.deferred", ("tasks/todo.md", "tasks/todos.md"), "deferred goal"),
    Source("harness-js", "seeds.seed", (".harness/seeds/seed_*.yaml",)),
    Source("harness-js", "harness_js.lone_run", (".harness/runs/*/prd.json",)),
    Source(
        "harness-js", "harness_js_designs.interview", (".harness/interviews/interview_*.json",), "interviewId"
    ),
    Source("harness-js", "harness_js_designs.interview", (".harness/harness-interviews/*.json",)),
    Source("harness-js", "harness_js_designs.blueprint", (".harness/harness-seeds/harness_seed_*.yaml",)),
    Source(
        "Ouroboros",
        "seeds.seed",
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
    Source("spec-kit", "checklists.guidance", (".specify/memory/constitution.md",)),
    Source("OpenSpec", "openspec.change", ("openspec/changes/*/",)),
    Source("Kiro", "kiro.feature", (".kiro/specs/*/",)),
    Source("Kiro", "checklists.guidance", (".kiro/steering/",)),
    Source(
        "Ralph",
        "ralph.prd",
        ("prd.json", "*/prd.json", "scripts/*/prd.json"),
        "userStories",
        (".json", ".example"),
    ),
    Source("Engram", "engram.export", ("*engram*.json",), "observations", (".json",)),
)
_SIGN_BYTES = 1024 * 1024


def tools_in(root: Path) -> list[str]:
    """The names of the tools whose files lie in a folder."""
    return list(dict.fromkeys(source.tool for source, _ in found_in(root)))


def found_in(root: Path) -> Iterator[tuple[Source, Path]]:
    for source in SOURCES:
        for path in sorted({path for pattern in source.patterns for path in root.glob(pattern)}):
            if bears_sign(source, path):
                yield source, path


def bears_sign(source: Source, path: Path) -> bool:
    if not source.sign:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.search(source.sign.encode(), file.read(_SIGN_BYTES), re.IGNORECASE) is not None
