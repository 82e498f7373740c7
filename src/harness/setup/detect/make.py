"""Make, for the gates that no ecosystem gave."""

import re

from harness.setup.detect.survey import Recipe, Survey

_SUFFIXES = (
    *(".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".rb", ".php", ".swift", ".zig", ".lua", ".ex", ".hs", ".ml"),
    *(".sh", ".py", ".js", ".ts", ".go", ".rs", ".java", ".kt", ".scala", ".dart"),
)
_TARGETS = {
    "format": "format-check fmt-check check-format check-fmt fmtcheck checkfmt",
    "lint": "lint",
    "typecheck": "typecheck type-check mypy",
    "test": "test tests check",
    "build": "build all",
    "integration": "test-integration integration-test integration",
    "e2e": "test-e2e e2e-test e2e",
}
_RULE = re.compile(r"(?m)^([\w][\w. -]*?) *::?(?![:=])(.*(?:\n(?:\t.*|#.*|))*)")
# Rewrites files, never ends, or installs into the user's own environment.
_UNFIT = re.compile(
    r"--(fix|write|watch|in-place)(?![\w=-])|\b(gofmt|goimports|shfmt)\b.* -w\b"
    r"|\bclang-format\b.* -i\b|\bgo fmt\b"
    r"|(?<![/\w])(?<!/python -m )(?<!uv )pip3? install|\bsudo\b"
    r"|\b(black|isort|ruff format|cargo fmt) (?!.*--(check|diff))"
)


def recipe(project: Survey, taken: set[str]) -> Recipe | None:
    rules: dict[str, str] = {}
    for names, body in _RULE.findall(project.text("GNUmakefile", "makefile", "Makefile")):
        rules |= {name: rules.get(name, "") + body for name in names.split()}
    gates = {}
    for gate, names in _TARGETS.items():
        fit = (name for name in names.split() if name in rules and not _UNFIT.search(_reached(rules, name)))
        # Beside another ecosystem, `all` is as likely to publish as to build.
        if gate not in taken and (name := next(fit, "")) and not (taken and name == "all"):
            gates[gate] = f"make {name}"
    return Recipe(tool="make", source=[] if taken else source(project), gates=gates) if gates else None


def source(project: Survey) -> list[str]:
    return project.source(_SUFFIXES, "package.json")


def _reached(rules: dict[str, str], target: str) -> str:
    """The text of a rule and of those that it depends on or calls."""
    names = [target]
    for name in names:
        prerequisites, _, commands = rules[name].partition("\n")
        called = [prerequisites.partition("#")[0], *re.findall(r"(?:\bmake|MAKE[)}]) (.*)", commands)]
        names += [
            word for word in dict.fromkeys(" ".join(called).split()) if word in rules and word not in names
        ]
    return "\n".join(rules[name] for name in names)
