"""Which gate a command of CI's is to a JavaScript project."""

import re
import shlex
from collections.abc import Iterator

from harness.ecosystems.ci import job
from harness.ecosystems.node import scripts
from harness.ecosystems.node.scripts import EXECUTE, Package
from harness.ecosystems.survey import Call

_LAUNCHER = (
    r"(?:npx|bunx|npm|pnpm|yarn|bun|nr|node --run)(?: (?:-s|--silent|--no-install|--no|-y|--yes))*"
    r"(?: (?:run-script|run|exec))?(?: (?:-s|--silent|--if-present))* "
)
_CHOOSES = r"(-r|--recursive|--filter|-F|-C|--dir|--prefix|--cwd|-ws?|(--)?workspaces?)\b"
_BY_CONTENT = {
    "e2e": r"playwright test|cypress run",
    "test": r"jest|vitest|mocha|ava|tap|uvu|borp|node\b[^&|;\n]* --test|(react-scripts|ng|bun) test",
    "lint": r"eslint|oxlint|xo|biome (ci|check|lint)",
    "format": r"prettier|oxfmt|dprint|biome format",
    "typecheck": r"(vue-)?tsc\b[^&|;\n]* --noEmit",
}
_NO_GATE = r"docs|storybook|size|bench|smoke|examples?|dist|exports|docker|browser|visual|website"
_TAKES_VALUE = r"--(shard|reporters?|maxWorkers|outputFile[\w.]*|base|head|parallel)"
_FOR_CI = rf"--(coverage\S*|ci|verbose|silent|colors?)|{_TAKES_VALUE}(=.*)?"


def calls(package: Package, command: str) -> Iterator[Call]:
    launcher = re.match(_LAUNCHER, command)
    words = _without_flags_for_ci(job.words(command[launcher.end() :] if launcher else command))
    if not words or not (launcher or words[0] in ("turbo", "nx")):
        return
    name, rest = "test" if words[0] == "t" else words[0], words[1:]
    if command.startswith("bun test"):
        yield Call("test", _literal(["bun", *words]), partial=package.tool != "bun")
    elif name in package.scripts and name not in ("turbo", "nx"):
        yield from _script(package, name, rest)
    elif name in ("turbo", "nx", "lerna"):
        yield from _tasks(package, name, rest)
    elif re.match(_CHOOSES, name):
        yield from (Call(gate, partial=True) for word in rest if (gate := _by_name(word)))
    elif (gate := _by_content(" ".join(words))) and scripts.is_fit_for(gate, " ".join(words)):
        once = ["--run"] if name == "vitest" and not {"run", "--run"} & set(rest) else []
        yield Call(gate, _literal([*EXECUTE[package.tool].split(), *words, *once]))


def behind(package: Package, command: str) -> str:
    """The text of all the scripts that a command may start."""
    names = job.words(command) if re.match(_LAUNCHER, command) else []
    return "\n".join(scripts.expanded(package, package.scripts, name) for name in names)


def _script(package: Package, name: str, arguments: list[str]) -> Iterator[Call]:
    line, text = package.scripts[name], scripts.expanded(package, package.scripts, name)
    gate = _by_name(name)
    parts = [each.strip() for each in line.split("&&")]
    if not gate and all(re.match(_LAUNCHER, each) for each in parts):
        # Without its own name, a script that calls itself comes to an end.
        others = {key: each for key, each in package.scripts.items() if key != name}
        inner = Package(package.tool, others, package.members, package.modern_yarn)
        if found := [call for each in parts for call in calls(inner, each)]:
            yield from found
            return
    if not gate and not re.search(_NO_GATE, name):
        words = re.split("[-_:]", name)
        named = next((each for each in ("build", "e2e", "integration") if each in words), "")
        gate = named or _by_content(text) or ("test" if words[0] == "test" else "")
    if gate == "test" and _by_content(text) == "e2e":
        gate = "e2e"
    if not gate:
        return
    command = scripts.run(package.tool, name, line)
    if arguments:
        dashes = ["--"] if package.tool == "npm" and " -- " not in command else []
        command = _literal(
            [*job.words(command), *dashes, *(a for a in arguments if a not in job.words(command))]
        )
    is_usual = not arguments and name == scripts.usual_name(package, gate)
    fit = scripts.is_fit_for(gate, f"{text} {' '.join(arguments)}")
    yield Call(gate, command if fit and not is_usual else "")


def _tasks(package: Package, tool: str, arguments: list[str]) -> Iterator[Call]:
    """All members' tasks, also where CI runs only those that a pull request affects."""
    filters = [each for each in arguments if each.startswith("--filter=") and not re.search(r"[\[$]", each)]
    for name in re.findall(r"(?:^| |,|--targets?=)(\w[\w:-]*)(?=$|[ ,])", " ".join(arguments)):
        if gate := _by_name(name):
            words = {"turbo": ["run", name, "--continue", *filters], "nx": ["run-many", "-t", name]}.get(tool)
            is_usual = name in package.scripts and not filters
            yield Call(
                gate,
                _literal([*EXECUTE[package.tool].split(), tool, *words]) if words and not is_usual else "",
            )


def _by_name(script: str) -> str:
    spelled = re.sub("[-_]", ":", script.lower())
    return next((gate for gate, names in scripts.NAMES.items() if spelled in names.split()), "")


def _by_content(text: str) -> str:
    found = (
        gate for gate, each in _BY_CONTENT.items() if re.search(rf"(?<![\w./-])({each})(?![\w.-])", text)
    )
    gates = list(found)
    return "test" if "test" in gates else next(iter(gates), "")


def _without_flags_for_ci(words: list[str]) -> list[str]:
    pairs = zip(["", *words], words, strict=False)
    kept = (word for before, word in pairs if word[:1] == "-" or not re.fullmatch(_TAKES_VALUE, before))
    return [word for word in kept if word not in ("--", "--if-present") and not re.fullmatch(_FOR_CI, word)]


def _literal(words: list[str]) -> str:
    return "" if "$" in " ".join(words) else shlex.join(words)
