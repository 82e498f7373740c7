"""Which gate a command of CI's is, and what it asks to have installed."""

import re
import shlex

from harness.ecosystems.ci import job, reading
from harness.ecosystems.ci.reading import PYTHON_TESTS, TEST_SCRIPT, bare
from harness.ecosystems.python.environments import Asked
from harness.ecosystems.survey import Call, Survey

_GATES = {
    "test": PYTHON_TESTS,
    "format": r"ruff format|black",
    "lint": r"ruff check|flake8",
    "typecheck": r"mypy|(based)?pyright",
}
# Their results cannot be read, but pytest or unittest runs the same tests, with what is installed for them.
_OTHER_RUNNERS = r"(stestr run|nose2|nosetests|green|(twisted\.)?trial|python[\d.]* setup\.py test)( |$)"
# They only write reports, or share the tests among CI's cores and machines.
_FOR_CI = (
    r"--(cov(-report|-config|-context|-precision|-fail-under)?|junit-?xml|durations(-min)?|color|output-format|dist|maxfail|html"
    r"|numprocesses|splits|group|basetemp|tb|verbosity|parallel|cache-dir)(=.*)?|-n(\d+|auto|logical)?"
)
_FLAGS_FOR_CI = (
    r"--(cov-\S+|no-cov\S*|verbose|quiet|exitfirst|no-?input|diff|show-\w+)|-[vqsx]+|-v\d|-r[a-zA-Z]+"
)
_NO_CHECK = r" --(fix|exit-zero|install-types|collect-only|version|verifytypes)\b"
_RUNS_CHECKERS = r"pre.commit|\bprek\b|\b(poe|task|nox|tox|hatch|pdm|inv|invoke) .*(lint|check|style|fmt|typ)"
_TOOLING = (
    r"(?i)pip|wheel|tox.*|nox.*|hatch|poetry.*|uv|pdm|pipenv|virtualenv|build|twine|codecov.*"
    r"|(python-)?coveralls|pre-commit"
)


def call(command: str) -> Call | None:
    line = re.sub(r"^(python[\d.]* )?(\./)?manage(\.py)? ", "python manage.py ", bare(command))
    line = re.sub(r"^django(-admin)? ", "django ", line)
    line = f"python {line}" if re.match(TEST_SCRIPT, line) else line
    if re.match(_OTHER_RUNNERS, line):
        return Call("test")
    gate = next((gate for gate, pattern in _GATES.items() if re.match(rf"({pattern})( |$)", line)), "")
    if not gate or re.search(_NO_CHECK, line) or (gate == "format" and not re.search("--(check|diff)", line)):
        return None
    kept = _without_flags_for_ci(job.words(line))
    if not kept or "$" in " ".join(kept) or "*" in re.sub(r"""'[^']*'|"[^"]*\"""", "", line):
        return Call(gate)
    program, *rest = kept
    if program in ("flake8", "mypy") and ("." in rest or all(each[:1] == "-" for each in rest)):
        return Call(gate)  # it would read the virtual environment too
    if program in ("pytest", "py.test"):
        as_module = re.search(r"-\w?m pytest\b", command)  # which puts the current folder on the import path
        kept = [*(["python", "-m"] if as_module else []), "pytest", "-q", *rest]
    elif program == "unittest":
        kept = ["python", "-m", *kept]
    elif program == "django":
        kept = ["python", "-m", *kept, "--noinput"]
    elif gate == "test":
        kept = ["python", *rest, *(["--noinput"] if "test" in rest else [])]
    elif gate == "format" and "--check" not in rest:
        kept.append("--check")
    elif program == "ruff" and gate == "lint" and "--no-fix" not in rest:
        kept.insert(2, "--no-fix")
    return Call(gate, shlex.join(kept))


def may_be_run(root: Survey, command: str) -> bool:
    """Whether CI may run a checker in a way that `call` cannot read."""
    tool = re.search(r"\b(ruff format|ruff|black|flake8|mypy|pyright)\b(?!=)", command)
    own = r"ruff[ -]format|args:.*format" if tool and tool[1] == "ruff format" else tool[1] if tool else ""
    steps = (step.command for each in reading.jobs(root) for step in each.steps)
    said = re.sub(r"(?m).*\bpip install .*", "", "\n".join([root.ci_text, *steps]))
    if tool and re.search(rf"{tool[1]} .*--install-types", said):
        return False  # it passes only with the stubs that it downloads
    has_own_service = re.search(r"(?m)^ci:", root.text(".pre-commit-config.yaml"))
    return bool(has_own_service or re.search(rf"{_RUNS_CHECKERS}|{own}", said))


def _without_flags_for_ci(words: list[str]) -> list[str]:
    kept, takes_value = [], False
    for before, word in zip(["", *words], words, strict=False):
        is_value, takes_value = takes_value and not word.startswith("-"), False
        if re.fullmatch(_FOR_CI, word):
            takes_value = word == "-n" or (word.startswith("--") and "=" not in word)
        elif word.isdigit() and before == "-v":  # Django's verbosity
            continue
        elif not is_value and not re.fullmatch(_FLAGS_FOR_CI, word):
            kept.append(word)
    return kept


def asked(commands: list[str]) -> Asked:
    """The groups, extras, requirement files and packages that some commands install."""
    groups, packages = set[tuple[str, str]](), list[str]()
    for command in commands:
        if chosen := re.match(r"(uv (sync|run)|(poetry|pdm) (install|sync))\b(.*)", command):
            groups |= _chosen(chosen[5])
        elif install := re.match(r"(?:uv )?pip3? install (.*)", bare(command)):
            groups |= _chosen(install[1])
            words = job.words(install[1])
            for before, word in zip(["", *words], words, strict=False):
                if before in ("-r", "--requirement") or re.match("-r.", word):
                    groups.add(("file", job.inside("", word.removeprefix("-r"))))
                elif extras := re.fullmatch(r"(?:-e)?\./?\[(.*)\]", word):
                    groups |= {("extra", each.strip()) for each in extras[1].split(",")}
                elif not re.fullmatch(
                    r"-[cefip]|--(group|extra|python|constraint|\S*(binary|url|strategy))", before
                ):
                    packages += _package(word)
    return Asked(frozenset(groups), tuple(dict.fromkeys(packages)))


def _chosen(options: str) -> set[tuple[str, str]]:
    found = {(kind, "*") for kind in ("extra", "group") if f"--all-{kind}s" in options}
    for flag, names in re.findall(r"""(--extras?|-E|--group|--with|-G)[ =]("[^"]*"|'[^']*'|\S+)""", options):
        kind = "extra" if flag.startswith(("--extra", "-E")) else "group"
        found |= {(kind, name) for name in re.findall(r"[\w.-]+", names)}
    return found


def _package(word: str) -> list[str]:
    """A name with its versions, or without them where only CI knows them. Never a path or an address."""
    named = re.fullmatch(r"([A-Za-z][\w.-]*)(\[[\w,-]+\])?( *[<>=!~;].*)?", word)
    if not named or re.fullmatch(_TOOLING, named[1]) or word.endswith((".whl", ".gz", ".txt")):
        return []
    return [named[1] if "$" in word else word]
