"""Make. Its targets stand in for the gates that no other ecosystem gave."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness.ecosystems.ecosystem import PROBES, Ecosystem, Request, Response, put_on_path
from harness.ecosystems.survey import Recipe, Survey

SUFFIXES = (
    *(".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".rb", ".php", ".swift", ".zig", ".lua", ".ex", ".hs", ".ml"),
    *(".sh", ".py", ".js", ".ts", ".go", ".rs", ".java", ".kt", ".scala", ".dart"),
)
FILES = ("GNUmakefile", "makefile", "Makefile")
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

_IGNORED_ERROR = r"\[(?:(.+):(\d+): )?(.+)\] .* \(ignored\)$"
_MAKE_FAILED = 2


class Make(Ecosystem):
    runner_files = r"(^|/)((GNUm|M|m)akefile|[^/]*\.mk)$"
    commands = {
        "system": r"\bmake\b[^&|;]*\b(e2e|integration)\b",
        "test": r"\bmake\b[^&|;]* tests?\b",
        "build": r"\bmake\b[^&|;]* (build|all)\b",
    }
    leading_back = ("MAKEFLAGS",)

    def keep_going(self, request: Request, shell: Path) -> dict[str, str]:
        make = shutil.which("make", path=request.env["PATH"])
        if not make:
            return {}
        put_on_path(request, "make", (PROBES / "make.sh").read_text(encoding="utf-8"))
        # For every target, but not for what the Makefile runs as it is read.
        settings = request.reports / "bin" / "recipes.mk"
        shutil.copyfile(PROBES / "recipe.sh", settings.with_name("recipe.sh"))
        settings.write_text(f"%: .SHELLFLAGS = {settings.with_name('recipe.sh')}\n", encoding="utf-8")
        return {
            "MAKEFILES": str(settings),
            "HARNESS_GATE_MAKE": make,
            "HARNESS_GATE_MAKE_ERRORS": str(request.reports / "errors"),
        }

    def failed_steps(self, response: Response) -> Iterator[tuple[str, int]]:
        for report in (file for file in response.reports if file.suffix == ".make"):
            with report.open(encoding="utf-8", errors="replace") as lines:
                folder = Path(next(lines, "").rstrip("\n"))
                for error in filter(None, (re.search(_IGNORED_ERROR, line) for line in lines)):
                    step = _line(folder / error[1], int(error[2])) if error[1] else ""
                    if not re.match(r"[@+]*-", step):  # the Makefile itself says to ignore that one
                        yield f"make {error[3]}: {step or error[2] or 'a step'}", _MAKE_FAILED


def _line(file: Path, number: int) -> str:
    """A step is named by its text, which stays the same when lines above it come and go."""
    lines = file.read_text(encoding="utf-8", errors="replace").splitlines() if file.is_file() else []
    return "".join(lines[number - 1 : number]).strip()


def rules_in(text: str) -> dict[str, str]:
    """For each target, a line of its prerequisites and then its commands."""
    rules: dict[str, str] = {}
    for names, body in _RULE.findall(text):
        rules |= {name: rules.get(name, "") + body for name in names.split()}
    return rules


def recipe(project: Survey, taken: set[str]) -> Recipe | None:
    rules, gates = rules_in(project.text(*FILES)), {}
    for gate, names in _TARGETS.items():
        fit = (name for name in names.split() if name in rules and not _UNFIT.search(_reached(rules, name)))
        # Beside another ecosystem, `all` is as likely to publish as to build.
        if gate not in taken and (name := next(fit, "")) and not (taken and name == "all"):
            gates[gate] = f"make {name}"
    return Recipe(tool="make", source=[] if taken else source(project), gates=gates) if gates else None


def source(project: Survey) -> list[str]:
    return project.source(SUFFIXES, "package.json")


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


def gates_called(command: str) -> list[str]:
    """The gates whose usual targets a call of make, or of a task runner like it, names."""
    program, *targets = command.split() or [""]
    named = (gate for gate, names in _TARGETS.items() if set(names.split()) & set(targets))
    return list(named) if program in ("make", "just", "task") else []
