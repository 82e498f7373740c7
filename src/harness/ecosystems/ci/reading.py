"""All of a project's jobs, with the scripts and task runners that they call written out."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from harness.ecosystems.ci import github, gitlab, job, task_runners, travis
from harness.ecosystems.ci.job import Job, Step
from harness.ecosystems.survey import Survey

_VALUE = r"""(?:[^\s'"]|'[^']*'|"[^"]*")+"""
_WITH_VALUE = (
    "with|group|extra|python|p|package|only-group|env-file|with-requirements|source|omit|rcfile|include"
)
_OPTIONS = rf"(?: --?(?:{_WITH_VALUE}) {_VALUE}| -(?!m ){_VALUE})*"
_LAUNCHER = re.compile(
    rf"(?:(?:uv|poetry|pdm|pipenv|pipx) run{_OPTIONS}|uvx{_OPTIONS}|xvfb-run(?: -a)?|time|exec"
    rf"|(?:python[\d.]* -\w?m )?coverage run{_OPTIONS}|python[\d.]*(?: -[^m\s]\S*| -[WX] \S+)* -\w?m|-m) "
)
TEST_SCRIPT = r"(?:\S*/)?(?:(?:run|quick|all)_?tests?|test_?runner|tests?/run)\.py"
PYTHON_TESTS = (
    r"pytest|py\.test|unittest|(?:python[\d.]* )?(?:\./)?(?:\S*/)?(?:manage(?:\.py)?|django(?:-admin)?) test"
    rf"|(?:python[\d.]* )?{TEST_SCRIPT}"
)
_PYTHON_CHECKS = rf"\b({PYTHON_TESTS}|tox|nox|ruff|mypy|flake8)\b"
_CHECKS = (
    rf"{_PYTHON_CHECKS}|\b(jest|vitest|mocha|(go|cargo|p?npm|yarn)( run)? test)\b"
    r"|/tests?\.sh\b"
)
_MAX_DEPTH = 3


@lru_cache(maxsize=1)
def jobs(root: Survey) -> list[Job]:
    """The likeliest to be the main ones come first."""
    found = [*github.jobs(root), *gitlab.jobs(root)]
    if not found and not root.matching(r"\.github/workflows/.*"):  # Travis's file is often left behind
        found = list(travis.jobs(root))
    return [replace(each, steps=list(_followed(root, each.steps, _MAX_DEPTH))) for each in found]


def as_jobs(root: Survey, folder: str, calls: list[str]) -> list[Job]:
    return [Job("", each, list(_followed(root, [Step(each, folder)], _MAX_DEPTH))) for each in calls]


def bare(command: str) -> str:
    """Without what only finds the program or measures it, such as `uv run` and `coverage run -m`."""
    command = re.sub(r"^(\./)?\.?venv/bin/", "", command)
    while launcher := _LAUNCHER.match(command):
        command = command[launcher.end() :]
    return command


def _script_text(root: Survey, step: Step) -> str:
    """The shell script of the repository's that a step calls, if it calls one."""
    program, *rest = job.words(bare(step.command)) or [""]
    if program in ("sh", "bash") and rest:
        if rest[0] == "-c":
            return "".join(rest[1:2])
        return root.text(job.inside(step.folder, rest[0]))
    content = root.text(job.inside(step.folder, program)) if "/" in program else ""
    return content if re.match(r"#!.*\b(ba)?sh\b", content) else ""


def behind(root: Survey, step: Step) -> str:
    """The script or the recipes of the repository's that a step calls."""
    words = job.words(step.command)
    is_recipe = words[:1] in (["make"], ["just"])
    lines = task_runners.recipe_lines(root.within(step.folder), words) if is_recipe else []
    return "\n".join(lines) or _script_text(root, step)


def _followed(root: Survey, steps: Iterable[Step], depth: int) -> Iterator[Step]:
    for step in steps:
        words, scripts = job.words(bare(step.command)), []
        if step.plain and depth and words:
            if words[0] in ("tox", "nox", "hatch"):
                scripts = [task_runners.script(root.within(step.folder), words).strip()]
            elif words[0] in ("make", "just"):
                lines = task_runners.recipe_lines(root.within(step.folder), words)
                scripts = lines if re.search(_PYTHON_CHECKS, "\n".join(lines)) else []
            elif re.search(_CHECKS, content := _script_text(root, step)):
                # Such scripts pass their arguments on, and may put an environment's folder before a program.
                scripts = [re.sub(r"""(?m) "?\$\{?[@*]\}?"?|^\$\{\w+\}(?=\w)""", "", content)]
        for script in scripts:
            yield from _followed(root, job.steps(script, step.folder, step.env), depth - 1)
        if not any(scripts):
            yield _with_its_shell(root, step)


def _with_its_shell(root: Survey, step: Step) -> Step:
    """A script with no `#!` line runs in the shell that calls it: bash in CI, and `sh` in a gate."""
    program = step.command.partition(" ")[0]
    content = root.text(job.inside(step.folder, program)) if re.fullmatch(r".*/.*\.sh", program) else ""
    return replace(step, command=f"bash {step.command}") if content[:2] not in ("", "#!") else step
