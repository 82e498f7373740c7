"""What tox, nox, Hatch, make and just would install and run, written out as shell text."""

import ast
import configparser
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from harness.ecosystems import make
from harness.ecosystems.ci.job import UNKNOWN, listed, load, mapping, texts, variables
from harness.ecosystems.survey import Survey, table
from harness.globs import expand_braces

_HOOKS = ".pre-commit-config.yaml"
_TEST_SESSIONS = ("tests", "test", "unit", "pytest")
_REFERENCE = r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}"
_MAX_DEPTH, _MAX_CHOICES = 5, 16
_ODD = r"main|master|dev|pre|nightly|min|low|old|lint|flake|mypy|typ|docs|pg|postgres|mysql|maria|oracle"


def script(project: Survey, words: list[str]) -> str:
    """Empty unless the words call one of them, in a way that its settings show."""
    program, *rest = words or [""]
    chosen = re.search(r"(?:^| )(?:-e|-s|--sessions?)[ =]?(\S+)", " ".join(rest))
    names = chosen[1].split(",") if chosen else [""]
    if program == "tox":
        return "\n".join(_tox(project, name) for name in names)
    if program == "nox":
        return "\n".join(_nox(project, name) for name in names)
    if program == "hatch" and rest[:1] == ["test"]:
        return _hatch(project, "hatch-test", ["pytest"])
    if program == "hatch" and rest[:1] == ["run"] and (rest := [w for w in rest[1:] if w[:1] != "+"]):
        name, _, first = rest[0].rpartition(":")
        return _hatch(project, name or "default", [first, *rest[1:]])
    return ""


def recipe_lines(project: Survey, words: list[str]) -> list[str]:
    """The commands behind a call of make or just, each of which gets a shell of its own."""
    program, *rest = words
    if program not in ("make", "just") or any(re.match("-[Cf]|--(dir|file|justfile)", each) for each in rest):
        return []
    if program == "make":
        text = project.text(*make.FILES)
    else:
        text = re.sub(r"(?m)^ +", "\t", project.text("justfile", "Justfile", ".justfile"))
        text = re.sub(r"(?m)^@?([\w-]+)(?: [^:\n]*)?:(?!=)", r"\1:", text)
    text = re.sub(r"[ \t]*\\\n\s*", " ", text.replace("\r\n", "\n"))
    values = dict(re.findall(r"""(?m)^(\w+) *[:?]?= *['"]?([^#\n'"]*)""", text)) | {"MAKE": "make"}
    values |= variables([each for each in rest if "=" in each])
    rules, lines = make.rules_in(text), list[str]()

    def add(target: str, depth: int) -> None:
        prerequisites, _, commands = rules.pop(target, "").partition("\n")
        for each in prerequisites.partition("#")[0].split() if depth else ():
            add(each, depth - 1)
        lines.extend(each.lstrip("\t@+") for each in commands.splitlines() if re.match(r"\t@?[^-@]", each))

    def value(found: re.Match[str]) -> str:
        return values.get(found[1] or found[2], UNKNOWN).strip()

    for target in rest:
        add(target, _MAX_DEPTH)
    return [re.sub(_REFERENCE, value, re.sub(_REFERENCE, value, line)) for line in lines]


def usual_calls(project: Survey) -> list[str]:
    """How the tests are run where no CI says so."""
    environments = _hatch_environments(project)
    hatch = [
        f"hatch run {name}:{each}"
        for name in ("test", "default")
        for each in ("test", "run", "cov")
        if each in table(environments, name, "scripts")
    ]
    return ["tox", "nox", *hatch[:1], *(["hatch test"] if "hatch-test" in environments else [])]


def commit_hooks(project: Survey) -> list[str]:
    """The project's own pre-commit hooks that check all files at once."""
    if "pass_filenames" not in project.text(_HOOKS):
        return []
    whole = (
        each
        for each in _hooks(project)[1:]
        if each.get("pass_filenames") == "false" and not each.keys() & {"args", "stages"}
    )
    return [entry for each in whole for entry in texts(each.get("entry"))]


def hook_arguments(project: Survey, id: str) -> tuple[list[str], list[str]] | None:
    """The options of a Python checker's pre-commit hook, and the top-level paths that it reads whole."""
    root = project.outer or project
    if not re.search(rf"id: ['\"]?({id})\b", root.text(_HOOKS)):
        return None
    everywhere, *hooks = _hooks(root)
    hook = next((each for each in hooks if re.fullmatch(id, str(each.get("id")))), None)
    if hook is None or hook.get("stages") == ["manual"]:
        return None
    prefix = project.root.relative_to(root.root).as_posix()
    paths = project.matching(r".*\.py")
    try:
        skipped = [
            path for path in paths if not _gets((everywhere, hook), posixpath.normpath(f"{prefix}/{path}"))
        ]
    except re.error:
        return None
    tops = {path.partition("/")[0] for path in paths} - {path.partition("/")[0] for path in skipped}
    return texts(hook.get("args")), sorted(tops) if skipped else ["."]


def _gets(filters: Iterable[dict[str, Any]], path: str) -> bool:
    return all(
        re.search(str(each.get("files", "")), path) and not re.search(str(each.get("exclude", "^$")), path)
        for each in filters
    )


@lru_cache(maxsize=1)
def _hooks(project: Survey) -> list[dict[str, Any]]:
    """The file's own settings come first."""
    top = load(project, _HOOKS)
    repos = listed(top.get("repos"))
    return [top, *(mapping(each) for repo in repos for each in listed(mapping(repo).get("hooks")))]


def _written(
    deps: Iterable[str], extras: list[str], groups: list[str], env: Any, lines: Iterable[str]
) -> str:
    wanted = [word for each in deps for word in (each.split() if each.startswith("-") else [each])]
    wanted += [f".[{','.join(extras)}]"] if extras else []
    wanted += [word for group in groups for word in ("--group", group)]
    exports = (f"export {name}={shlex.quote(value)}" for name, value in variables(env).items())
    return "\n".join([shlex.join(["pip", "install", *wanted]), *exports, *lines])


def _tox(project: Survey, name: str) -> str:
    settings = _tox_ini(project, name) or _tox_toml(project, name)
    if not settings.get("commands"):
        return ""
    deps, extras, groups = (texts(settings.get(key)) for key in ("deps", "extras", "dependency_groups"))
    lines = [_without_fields(each) for each in settings["commands"] if not each.startswith("-")]
    env = {key: _without_fields(value) for key, value in variables(settings.get("set_env")).items()}
    folder = _without_fields("".join(texts(settings.get("change_dir"))))
    moves = [f"cd {shlex.quote(folder)}"] if folder else []
    return _written(map(_without_fields, deps), extras, groups, env, [*moves, *lines])


def _tox_ini(project: Survey, name: str) -> dict[str, list[str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(project.text("tox.ini").replace("\\\n", " "))
    except configparser.Error:
        return {}
    found, listed_names = (
        {},
        parser.get("tox", "envlist", fallback=parser.get("tox", "env_list", fallback="")),
    )
    factors = set(
        (name if parser.has_section(f"testenv:{name}") else _usual_environment(listed_names)).split("-")
    )
    for section in filter(parser.has_section, ("testenv", f"testenv:{name}")):
        for key, value in parser.items(section):
            value = re.sub(r"\{\[([^\]]+)\](\w+)\}", lambda m: parser.get(m[1], m[2], fallback=""), value)
            lines = list(filter(None, (_for_factors(each, factors) for each in value.splitlines())))
            if key in ("extras", "dependency_groups"):
                lines = re.findall(r"[\w.-]+", " ".join(lines))
            elif key in ("setenv", "set_env"):
                lines = [re.sub(r" *= *", "=", each, count=1) for each in lines]
            found[{"setenv": "set_env", "changedir": "change_dir"}.get(key, key)] = lines
    return found


def _alternatives(names: str) -> list[str]:
    """The names in a list such as `py{312, 313}-dj52, docs`."""
    spaced = re.sub(r"\{[^}]*\}", lambda group: re.sub(r"\s", "", group[0]), names)
    patterns = re.findall(r"(?:\{[^}]*\}|[^\s,{])+", spaced)
    return [name for each in patterns if each.count(",") <= _MAX_CHOICES for name in expand_braces(each)]


def _usual_environment(names: str) -> str:
    """The one with the newest released dependencies, and with pytest where there is a choice."""

    def rank(name: str) -> tuple[bool, list[int]]:
        python, _, others = name.partition("-")
        versions = re.findall(r"\d+", f"{others} {python}".replace(".", ""))
        return "pytest" in name, list(map(int, versions))

    usual = (each for each in _alternatives(names) if re.match(r"py\d", each) and not re.search(_ODD, each))
    return max(usual, key=rank, default="")


def _for_factors(line: str, factors: set[str]) -> str:
    """A line such as `dj52-!pg: x` holds only for some environments. Which Python will run is not known."""
    condition = re.match(r"([\w!{},.-]+): +(.*)", line)
    if not condition:
        return line
    wanted = (each.split("-") for each in _alternatives(condition[1]) if not re.search(r"\bpy\d", each))
    holds = any(all((each.lstrip("!") in factors) != each.startswith("!") for each in one) for one in wanted)
    return condition[2] if holds else ""


def _tox_toml(project: Survey, name: str) -> dict[str, Any]:
    top = _data(project, "tox.toml") or table(_data(project, "pyproject.toml"), "tool", "tox")
    settings = table(top, "env_run_base") | table(top, "env", name)

    def arguments(command: Any) -> Iterator[str]:
        for word in listed(command):
            yield from texts(word.get("default")) if isinstance(word, dict) else [_without_fields(str(word))]

    commands = (shlex.join(filter(None, arguments(each))) for each in listed(settings.get("commands")))
    return settings | {"commands": list(commands)}


def _without_fields(line: str) -> str:
    """`{posargs:tests}` gives its default. A field that only the tool can fill becomes unknown."""
    line = re.sub(r"\{(tox_?ini_?dir|tox_root|root)\}/?", "./", line.replace("{/}", "/"))
    line = re.sub(r"\{env_?bin_?dir\}/", "", re.sub(r"\{env_?python\}", "python", line))
    for _ in range(_MAX_DEPTH):  # the innermost first
        line = re.sub(r"\{(?:posargs|args|env:\w+(?=:)):?([^{}]*)\}", r"\1", line)
        line = re.sub(r"(?<!\$)\{(?!posargs|args|env:\w+:)[^{}]*\}", "\0", line)
    return line.replace("\0", UNKNOWN).strip()


def _nox(project: Survey, name: str) -> str:
    try:
        tree = ast.parse(project.text("noxfile.py"))
    except (SyntaxError, ValueError, RecursionError):
        return ""
    sessions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    names = [re.split(r"-[\d$]|\(", name)[0].replace("-", "_")] if name and name[0] != "$" else _TEST_SESSIONS
    session = next((sessions[each] for each in names if each in sessions), None)
    lines = []
    for statement in session.body if session else []:
        call = statement.value if isinstance(statement, ast.Expr) else None
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
            given = [each for each in call.args if ast.unparse(each) != "*session.posargs"]
            line = shlex.join(
                str(each.value) if isinstance(each, ast.Constant) else UNKNOWN for each in given
            )
            if call.func.attr in ("install", "run", "run_install"):
                lines.append(f"pip install {line}" if call.func.attr == "install" else line)
    return "\n".join(lines)


def _hatch(project: Survey, name: str, words: list[str]) -> str:
    environments = _hatch_environments(project)
    inherited = {} if name == "hatch-test" else table(environments, "default")
    settings = inherited | table(environments, name)
    scripts = table(inherited, "scripts") | table(settings, "scripts")

    def called(line: str) -> list[str]:
        first, _, rest = line.partition(" ")
        filled = (
            re.sub(r"\{args[^}]*\}", lambda m: rest or m[0], each) for each in texts(scripts.get(first))
        )
        return list(filled) or [line]

    lines = [_without_fields(inner) for each in called(shlex.join(words)) for inner in called(each)]
    deps = [*texts(settings.get("dependencies")), *texts(settings.get("extra-dependencies"))]
    extras, groups = texts(settings.get("features")), texts(settings.get("dependency-groups"))
    return _written(deps, extras, groups, settings.get("env-vars"), lines)


def _hatch_environments(project: Survey) -> dict[str, Any]:
    in_manifest = table(_data(project, "pyproject.toml"), "tool", "hatch", "envs")
    return in_manifest | table(_data(project, "hatch.toml"), "envs")


def _data(project: Survey, name: str) -> dict[str, Any]:
    return project.data(name) if project.has(name) else {}
