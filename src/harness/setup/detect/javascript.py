"""JavaScript and TypeScript, with npm, pnpm, Yarn or Bun. The project's scripts are read for what they do."""

import fnmatch
import re
import shlex
from typing import Any

import msgspec

from harness.setup.detect.survey import Recipe, Survey, joined, table

LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")
# Script names for each gate, best first, with `-` and `_` read as `:`.
_SCRIPTS = {
    "format": "format:check fmt:check check:format prettier:check check:prettier lint:format lint:prettier"
    " test:format testformat format fmt prettier",
    "lint": "lint:check check:lint lint test:lint test:eslint test:code eslint lint:js lint:eslint",
    "typecheck": "typecheck type:check check:types types:check check:type test:types test:typecheck test:type"
    " lint:types lint:ts tsc",
    "test": "test test:unit unit test:run test:ci tests",
    "build": "build",
    "integration": "test:integration integration",
    "e2e": "test:e2e e2e",
}
_UNFIT = re.compile(
    r"--(write|fix|apply|apply-unsafe|update-?[sS]napshots?|ui|headed|inspect-brk)(?![\w=-])"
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
    (r"^ng test\b", "ng test --watch=false"),
)
_EXECUTE = {"npm": "npx --no-install", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bun run"}
_STARTS_SCRIPTS = re.compile(r"\b(?:p?npm|yarn|bun|turbo|lerna|nx|nr|run-[sp]|node --run)\b([^&|;]*)")
_CHOOSES_MEMBERS = re.compile(r" (--filter|-F|--scope|--include|--exclude|--ignore|--workspace)[= ]\S+")
_IN_MEMBERS = re.compile(r"\b(turbo|lerna|nx|workspaces?)\b| (-r|--recursive|--filter|-F|-ws)\b")


class _Package(msgspec.Struct, frozen=True):
    tool: str
    scripts: dict[str, str]
    members: list[dict[str, str]]  # the scripts of each package of its workspace
    modern_yarn: bool


def recipe(project: Survey) -> Recipe | None:
    manifest = project.data("package.json")
    named = str(manifest.get("packageManager", ""))
    locked = [tool for name, tool in LOCKS.items() if project.has(name)]
    hinted = ["pnpm"] * project.has("pnpm-workspace.yaml") + ["bun"] * project.has("bunfig.toml")
    tool = next(each for each in (named.partition("@")[0], *locked, *hinted, "npm") if each in _EXECUTE)
    workspace = "workspaces" in manifest or "packages:" in project.text("pnpm-workspace.yaml")
    folders = project.folders_with("package.json")[1:] if workspace else []
    members = [project.data(f"{folder}/package.json") for folder in folders]
    modern_yarn = project.has(".yarnrc.yml") or bool(re.match(r"yarn@(?!1\.)", named))
    package = _Package(tool, _scripts(manifest), list(map(_scripts, members)), modern_yarn)
    dependencies = _dependencies(manifest)
    implied = _implied(project, package, dependencies)
    gates = {gate: _from_scripts(package, gate) or implied.get(gate, "") for gate in _SCRIPTS}
    script = "".join(
        _expanded(package, package.scripts, name) for name in _named(package.scripts, "test")[:1]
    )
    if re.search("playwright test|cypress run", script) and not re.search("jest|vitest|mocha|--test", script):
        gates["test"], gates["e2e"] = implied.get("test", ""), gates["test"]
    builds = re.search(r"\b(build|tsc|turbo|nx)\b", script)
    if gates["test"] and gates["build"] and not builds and _tests_need_build(project, members):
        gates["test"], gates["build"] = joined(gates["build"], gates["test"]), ""
    setup = _install(package, tool in locked) if dependencies or members else ""
    if gates["e2e"] and "@playwright/test" in dependencies:
        setup = joined(setup, f"{_EXECUTE[tool]} playwright install")
    source = project.source(_SUFFIXES, "package.json")
    return (
        Recipe(tool=tool, source=source, setup=setup, gates=gates) if source or any(gates.values()) else None
    )


def _scripts(manifest: dict[str, Any]) -> dict[str, str]:
    return {name: str(line) for name, line in table(manifest, "scripts").items()}


def _dependencies(manifest: dict[str, Any]) -> set[str]:
    return {*table(manifest, "dependencies"), *table(manifest, "devDependencies")}


def _install(package: _Package, locked: bool) -> str:
    """No install may write a lock file: in a task's worktree that would be a change out of scope."""
    if package.tool == "npm":
        return "npm ci" if locked else "npm install --no-package-lock"
    if package.tool == "yarn" and package.modern_yarn:
        return "yarn install" + " --immutable" * locked
    unlocked = "--no-save" if package.tool == "bun" else "--no-lockfile"
    return f"{package.tool} install {'--frozen-lockfile' if locked else unlocked}"


def _from_scripts(package: _Package, gate: str) -> str:
    for name in _named(package.scripts, gate):
        if _is_fit(gate, _expanded(package, package.scripts, name)):
            alias = re.fullmatch(r"(?:yarn|pnpm|bun)(?: run)? (\S+)", package.scripts[name])
            return _run(package.tool, name, package.scripts.get(alias[1] if alias else name, ""))
    for name in _named(package.scripts, gate):
        line = package.scripts[name]
        for pattern, replacement in _CHECK_ONLY:
            line = re.sub(pattern, replacement, line)
        if (
            line != package.scripts[name]
            and not _UNFIT.search(line)
            and not re.search(r"[&|;]| run |^\w+=", line.replace("vitest run", ""))
        ):
            return f"{_EXECUTE[package.tool]} {line}"
    for name in _named({name: "" for scripts in package.members for name in scripts}, gate):
        if _is_fit(gate, "\n".join(_expanded(package, scripts, name) for scripts in package.members)):
            return _run_in_members(package, name)
    return ""


def _is_fit(gate: str, script: str) -> bool:
    only_prints = gate == "format" and not re.search(r"check|list-different| -[cl]\b|biome|lint", script)
    return not only_prints and not _UNFIT.search(script)


def _named(scripts: dict[str, str], gate: str) -> list[str]:
    spelled = {re.sub("[-_]", ":", name.lower()): name for name in scripts}
    return [spelled[name] for name in _SCRIPTS[gate].split() if name in spelled]


def _expanded(package: _Package, scripts: dict[str, str], name: str) -> str:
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
                for word in re.findall(r"[\w*][\w:*.-]*", calls):
                    pending += [(other, found) for other in owners for found in fnmatch.filter(other, word)]
    return "\n".join(lines.values())


def _run(tool: str, name: str, line: str) -> str:
    command = "npm test" if (tool, name) == ("npm", "test") else f"{tool} run {shlex.quote(name)}"
    if re.search(
        r"(^|&& )vitest(?! run)( (?!--run)[^&|; ]+)*$", line
    ):  # it watches wherever it has a terminal
        return f"{command}{' --' * (tool == 'npm')} --run"
    return command


def _run_in_members(package: _Package, name: str) -> str:
    script = shlex.quote(name)
    if package.tool == "yarn" and not package.modern_yarn:  # it fails on a member without the script
        return f"yarn workspaces run {script}" if all(name in scripts for scripts in package.members) else ""
    return {
        "npm": f"npm run {script} --workspaces --if-present",
        "pnpm": f"pnpm -r --no-bail run {script}",
        "yarn": f"yarn workspaces foreach --all --topological run {script}",
        "bun": f"bun run --filter '*' {script}",
    }[package.tool]


def _implied(project: Survey, package: _Package, dependencies: set[str]) -> dict[str, str]:
    """Tools that are installed and configured, although no script of a usual name runs them."""
    lines: dict[str, str] = {}
    if "@biomejs/biome" in dependencies and project.has("biome.json", "biome.jsonc"):
        lines |= {"format": "biome format .", "lint": "biome lint ."}
    if "prettier" in dependencies and project.runs(r"prettier (\. (--check|-c)|(--check|-c) \.)"):
        lines.setdefault("format", "prettier --check .")
    if "eslint" in dependencies and project.matching(r"eslint\.config\.\w+"):
        lines["lint"] = "eslint ."
    plain_typescript = not project.matching(r".*\.(vue|svelte|astro)") and not package.members
    settings = project.text("tsconfig.json")
    if "typescript" in dependencies and plain_typescript and settings and '"references"' not in settings:
        lines["typecheck"] = "tsc --noEmit"
    tests = project.tests(_SUFFIXES)
    for runner, line in (("jest", "jest"), ("vitest", "vitest run")):
        if runner in dependencies and tests:
            lines["test"] = line
    gates = {gate: f"{_EXECUTE[package.tool]} {line}" for gate, line in lines.items()}
    for name, line in package.scripts.items():
        if re.fullmatch(r"(vue-)?tsc\b[^&|;]* --noEmit\b[^&|;]*", line) and not _UNFIT.search(line):
            gates["typecheck"] = _run(package.tool, name, line)
            break
    if (
        tests
        and "test" not in gates
        and (built_in := re.search(r"""['"](node|bun):test['"]""", project.text(*tests[:20])))
    ):
        gates["test"] = "node --test" if built_in[1] == "node" else "bun test"
    return gates


def _tests_need_build(project: Survey, members: list[dict[str, Any]]) -> bool:
    """Tests that import built files find none in a clean export, and stale ones after an earlier build."""
    if project.matching(r"((packages|libs)/[^/]+/)?(dist|build)/.*"):
        return False
    if re.search(
        r"""(from |require\()['"](\.\./)+(dist|build)\b""", project.text(*project.tests(_SUFFIXES)[:20])
    ):
        return True
    built = {
        str(member.get("name"))
        for member in members
        if "build" in _scripts(member)
        and re.search(r"\b(dist|build|lib)/", f"{member.get('main')} {member.get('exports')}")
    }
    runner = project.text(*project.matching(r"(.*/)?(vitest|vite|jest)\.(config|workspace|root)\.\w+"))
    reads_source = re.search(r"(?i)alias|conditions|moduleNameMapper|tsconfig-?paths", runner)
    return not reads_source and any(built & _dependencies(member) for member in members)
