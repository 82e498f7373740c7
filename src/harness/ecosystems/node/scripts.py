"""The scripts of a package.json, read for what they do: a gate must only check, and must end."""

import fnmatch
import re
import shlex

import msgspec

# Script names for each gate, best first, with `-` and `_` read as `:`.
NAMES = {
    "format": "format:check fmt:check check:format prettier:check check:prettier lint:format lint:prettier"
    " test:format testformat format fmt prettier",
    "lint": "lint:check check:lint lint test:lint test:eslint test:code eslint lint:js lint:eslint",
    "typecheck": "typecheck type:check check:types types:check check:type test:types test:typecheck test:type"
    " lint:types lint:ts tsc test:typescript test:tsd",
    "test": "test test:unit unit test:run test:ci tests",
    "build": "build",
    "integration": "test:integration integration",
    "e2e": "test:e2e e2e",
}
_UNFIT = re.compile(
    r"--(write|fix|apply|apply-unsafe|update-?[sS]napshots?|ui|headed|inspect-brk)(?![\w=-])"
    r"|\bnx affected\b|--(affected|changed|onlyChanged|changedSince)\b"  # on the base they run nothing
    r"|--watch(All)?(?![\w-]|[= ]false)|\b(prettier|tsc|mocha|ava|vitest|rollup)\b[^&|;\n]* -w\b"
    r"|\b(jest|vitest)\b[^&|;\n]* -u\b"
    r"|\b(nodemon|cypress open|vitest (watch|dev)|dprint fmt|no test specified)\b"
    r"|\b(deno fmt|oxfmt)\b(?![^&|;\n]*--(check|list-different))|\bkarma start\b(?![^&|;\n]*--single-run)"
    r"|\b(react-scripts|craco|react-app-rewired|ng) test\b(?![^&|;\n]*(--watch(All)?[= ]false|--no-watch))"
)
# How a plain call of a tool becomes one that only checks, once.
_CHECK_ONLY = (
    (r"^(prettier\b.*?) (?:--write|-w)\b", r"\1 --check"),
    (r"^dprint fmt\b", "dprint check"),
    (r"^(oxfmt|deno fmt)\b", r"\1 --check"),
    (r"^vitest (?:watch|dev)\b", "vitest run"),
    (r" --(?:write|fix|apply|apply-unsafe|unsafe|watch|watchAll|ui)(?![\w=-])", ""),
    (r"^((?:react-scripts|craco|react-app-rewired) test)\b", r"\1 --watchAll=false"),
    (r"^nx affected ", "nx run-many "),
    (r" --affected\b", ""),
    (r"^ng test\b", "ng test --watch=false"),
)
EXECUTE = {"npm": "npx --no-install", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bun run"}
_STARTS_SCRIPTS = re.compile(r"\b(?:p?npm|yarn|bun|turbo|lerna|nx|nr|run-[sp]|node --run)\b([^&|;]*)")
_CHOOSES_MEMBERS = re.compile(r" (--filter|-F|--scope|--include|--exclude|--ignore|--workspace)[= ]\S+")
_IN_MEMBERS = re.compile(r"\b(turbo|lerna|nx|workspaces?)\b| (-r|--recursive|--filter|-F|-ws)\b")
# It ends at the first member that fails, so one old failure would hide the tests of all after it.
_STOPS_AT_A_MEMBER = re.compile(r"(?!.*bail)pnpm (-r|--recursive|recursive) [-\w=: ]+")


class Package(msgspec.Struct, frozen=True):
    tool: str
    scripts: dict[str, str]
    members: list[dict[str, str]]  # the scripts of each package of its workspace
    modern_yarn: bool


def command_for(package: Package, gate: str, tasks: dict[str, str]) -> str:
    """`tasks` holds the commands of a workspace tool, by name."""
    own = _own_script(package, gate) or _made_check_only(package, gate)
    return own or _members_script(package, gate, tasks)


def _own_script(package: Package, gate: str) -> str:
    for name in _named(package.scripts, gate):
        line = package.scripts[name]
        if not is_fit_for(gate, expanded(package, package.scripts, name)):
            continue
        has_steps = f"pre{name}" in package.scripts or f"post{name}" in package.scripts
        if gate == "test" and not has_steps and _STOPS_AT_A_MEMBER.fullmatch(line):
            return line.replace("pnpm ", "pnpm --no-bail ", 1)
        # npm hands no arguments on to a script that another one calls.
        alias = "" if line.startswith("npm ") else _script_called(line)
        return run(package.tool, name, package.scripts.get(alias, line))
    return ""


def _made_check_only(package: Package, gate: str) -> str:
    """A script that is one plain call of a tool, without the flags that make it rewrite or watch."""
    for name in _named(package.scripts, gate):
        line = package.scripts[name]
        for pattern, replacement in _CHECK_ONLY:
            line = re.sub(pattern, replacement, line)
        is_one_call = not re.search(r"[&|;]| run |^\w+=", re.sub("(vitest|turbo) run", "", line))
        if line != package.scripts[name] and is_one_call and not _UNFIT.search(line):
            return f"{EXECUTE[package.tool]} {line}"
    return ""


def _members_script(package: Package, gate: str, tasks: dict[str, str]) -> str:
    for name in _named({name: "" for scripts in (*package.members, tasks) for name in scripts}, gate):
        if is_fit_for(gate, "\n".join(expanded(package, scripts, name) for scripts in package.members)):
            return tasks.get(name) or _run_in_members(package, name)
    return ""


def tests_alone(package: Package, gates: dict[str, str]) -> str:
    """The last step of a test script such as `pnpm lint && vitest run`, when the others are gates already.

    The replay runs the test gate several times, and a linter that fails in it would hide every test. The
    last step also stands for a script whose earlier steps rewrite files.
    """
    *checks, last = (step.strip() for step in package.scripts.get("test", "").split("&&"))
    if not checks or {"pretest", "posttest"} & package.scripts.keys():
        return ""
    others = {gates["format"], gates["lint"], gates["typecheck"]}
    are_gates = all(run(package.tool, _script_called(step), "") in others for step in checks)
    if not are_gates and is_fit_for("test", behind_test(package)):
        return ""
    if (name := _script_called(last)) in package.scripts:
        is_test = are_gates or re.search("test|spec|unit|cover", name)
        is_fit = is_test and is_fit_for("test", expanded(package, package.scripts, name))
        return run(package.tool, name, package.scripts[name]) if is_fit else ""
    runner = re.fullmatch(r"(?:pnpm |yarn )?((?:vitest run|jest|mocha|ava)(?: [^|;]*)?)", last)
    is_plain = runner and runner[1].split()[0] not in package.scripts and not _UNFIT.search(last)
    return f"{EXECUTE[package.tool]} {runner[1]}" if runner and is_plain else ""


def _script_called(line: str) -> str:
    call = re.fullmatch(r"(?:npm run|(?:yarn|pnpm|bun)(?: run)?) (\S+)", line)
    return call[1] if call else ""


def behind_test(package: Package) -> str:
    """All that the test script runs."""
    return "".join(expanded(package, package.scripts, name) for name in _named(package.scripts, "test")[:1])


def plain_type_check(package: Package) -> str:
    """The script, of whatever name, that is nothing but the compiler's check."""
    for name, line in package.scripts.items():
        if re.fullmatch(r"(vue-)?tsc\b[^&|;]* --noEmit\b[^&|;]*", line) and not _UNFIT.search(line):
            return run(package.tool, name, line)
    return ""


def is_fit_for(gate: str, script: str) -> bool:
    only_prints = gate == "format" and not re.search(r"check|list-different| -[cl]\b|biome|lint", script)
    return not only_prints and not _UNFIT.search(script)


def usual_name(package: Package, gate: str) -> str:
    """The script that stands for a gate where nothing says otherwise."""
    return next(iter(_named(package.scripts, gate)), "")


def _named(scripts: dict[str, str], gate: str) -> list[str]:
    spelled = {re.sub("[-_]", ":", name.lower()): name for name in scripts}
    return [spelled[name] for name in NAMES[gate].split() if name in spelled]


def expanded(package: Package, scripts: dict[str, str], name: str) -> str:
    """The text of a script and of all that it starts: other scripts, their pre and post steps, members'."""
    lines: dict[tuple[int, str], str] = {}
    pending = [(scripts, name)]
    while pending:
        owner, wanted = pending.pop()
        for each in (f"pre{wanted}", wanted, f"post{wanted}"):
            if each in owner and (id(owner), each) not in lines:
                line = lines[id(owner), each] = owner[each]
                calls = " ".join(_STARTS_SCRIPTS.findall(_CHOOSES_MEMBERS.sub("", line)))
                owners = [owner, *package.members] if _IN_MEMBERS.search(line) else [owner]
                owners = package.members if "nx run-many" in line else owners
                for word in re.findall(r"[\w*][\w:*.-]*", calls):
                    pending += [(other, found) for other in owners for found in fnmatch.filter(other, word)]
    return "\n".join(lines.values())


def run(tool: str, name: str, line: str) -> str:
    command = "npm test" if (tool, name) == ("npm", "test") else f"{tool} run {shlex.quote(name)}"
    # Without `run`, Vitest watches wherever it has a terminal.
    if re.search(r"(^|&& )vitest(?! run)( (?!--run)[^&|; ]+)*$", line):
        return f"{command} -- --run" if tool == "npm" else f"{command} --run"
    return command


def _run_in_members(package: Package, name: str) -> str:
    script = shlex.quote(name)
    if package.tool == "yarn" and not package.modern_yarn:  # it fails on a member without the script
        return f"yarn workspaces run {script}" if all(name in scripts for scripts in package.members) else ""
    return {
        "npm": f"npm run {script} --workspaces --if-present",
        "pnpm": f"pnpm -r --no-bail run {script}",
        "yarn": f"yarn workspaces foreach --all --topological run {script}",
        "bun": f"bun run --filter '*' {script}",
    }[package.tool]
