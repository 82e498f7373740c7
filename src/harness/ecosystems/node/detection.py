"""Which package manager and scripts check a JavaScript or TypeScript project."""

import re
import shlex
from typing import Any

from harness.ecosystems.node import scripts, workspaces
from harness.ecosystems.node.scripts import EXECUTE, Package
from harness.ecosystems.survey import Recipe, Surroundings, Survey, in_folder, table

LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")


def projects(found: Survey) -> list[str]:
    """A member of the root's workspace is none, even if a lock file was left in it."""
    folders = found.projects(("package.json",), tuple(LOCKS))
    if len(folders) < 2 or not found.has("package.json"):
        return folders
    members = workspaces.members(found.data("package.json"), found.text("pnpm-workspace.yaml"), found.paths)
    return [folder for folder in folders if folder not in members]


def recipe(project: Survey) -> Recipe | None:
    manifest = project.data("package.json")
    package, members = package_of(project)
    dependencies = _dependencies(manifest)
    gates = _gates(project, package, dependencies)
    source = project.source(_SUFFIXES, "package.json")
    if not source and not any(gates.values()):
        return None
    locked = any(project.has(name) for name, tool in LOCKS.items() if tool == package.tool)
    setup = _install(package, locked) if dependencies or members else ""
    browsers = Surroundings(setup=[f"{EXECUTE[package.tool]} playwright install"])
    script_builds = bool(re.search(r"\b(build|tsc|turbo|nx)\b", scripts.behind_test(package)))
    if script_builds:  # the gate may be only that script's last step
        needs_build = gates["test"] == scripts.tests_alone(package, gates) and _builds_first(package)
    else:
        needs_build = _tests_need_build(project, members)
    return Recipe(
        tool=package.tool,
        source=source,
        setup=setup,
        gates=gates,
        tests_need_build=bool(gates["test"] and gates["build"] and needs_build),
        member_tests=_member_tests(project, package, gates["test"]),
        surroundings={"e2e": browsers} if "@playwright/test" in dependencies else {},
    )


def _builds_first(package: Package) -> bool:
    return bool(re.search(r"\b(run|yarn|pnpm) build *&&", package.scripts.get("test", "")))


def package_of(project: Survey) -> tuple[Package, list[dict[str, Any]]]:
    """Its scripts, and the manifests of its workspace's members."""
    manifest = project.data("package.json")
    is_workspace = "workspaces" in manifest or "packages:" in project.text("pnpm-workspace.yaml")
    folders = project.folders_with("package.json")[1:] if is_workspace else []
    members = [project.data(f"{folder}/package.json") for folder in folders]
    named = str(manifest.get("packageManager", ""))
    modern_yarn = project.has(".yarnrc.yml") or bool(re.match(r"yarn@(?!1\.)", named))
    tool = _tool(project, named)
    return Package(tool, _scripts(manifest), list(map(_scripts, members)), modern_yarn), members


def _member_tests(project: Survey, package: Package, root_test: str) -> dict[str, str]:
    """Empty where the root's command does more than run each member's script, or only one has tests."""
    every = workspaces.for_every_member(root_test, package.scripts)
    if root_test and not every:
        return {}
    found = {}
    settings = project.text("pnpm-workspace.yaml")
    for folder in workspaces.members(project.data("package.json"), settings, project.paths):
        own = Package(package.tool, _scripts(project.data(f"{folder}/package.json")), [], package.modern_yarn)
        if "test" not in own.scripts or not (command := scripts.command_for(own, "test", {})):
            continue
        if every and every["turbo"]:  # it first builds what the member needs
            found[folder] = f"{EXECUTE[package.tool]} turbo run test --filter={shlex.quote(f'./{folder}')}"
        else:
            found[folder] = in_folder(folder, command)
    return found if len(found) > 1 else {}


def _tool(project: Survey, named: str) -> str:
    if (name := named.partition("@")[0]) in EXECUTE:
        return name
    signs = LOCKS | {"pnpm-workspace.yaml": "pnpm", "bunfig.toml": "bun"}
    return next((tool for file, tool in signs.items() if project.has(file)), "npm")


def _gates(project: Survey, package: Package, dependencies: set[str]) -> dict[str, str]:
    implied = _implied(project, package, dependencies)
    tasks = _workspace_tasks(project, package, dependencies)
    gates = {
        gate: scripts.command_for(package, gate, tasks) or implied.get(gate, "") for gate in scripts.NAMES
    }
    gates["test"] = scripts.tests_alone(package, gates) or gates["test"]
    script = scripts.behind_test(package)
    if re.search("playwright test|cypress run", script) and not re.search("jest|vitest|mocha|--test", script):
        gates["test"], gates["e2e"] = implied["test"], gates["test"]
    return gates


def _workspace_tasks(project: Survey, package: Package, dependencies: set[str]) -> dict[str, str]:
    """The command for each task that Turborepo or Nx knows. They first build what a member needs."""
    execute = EXECUTE[package.tool]
    if "turbo" in dependencies and project.has("turbo.json"):
        names = re.findall(r'"([\w:-]+)"\s*:\s*\{', project.text("turbo.json"))  # it may hold comments
        in_members = (name for name in names if any(name in each for each in package.members))
        return {name: f"{execute} turbo run {name} --continue" for name in in_members}
    if "nx" in dependencies and project.has("nx.json"):
        settings = project.text("nx.json", *project.matching(r".*/project\.json"))
        names = re.findall(r'"([\w:-]+)"\s*:\s*\{', settings) + re.findall(
            r'[tT]argetName": *"([\w:-]+)"', settings
        )
        return {name: f"{execute} nx run-many -t {name}" for name in names}
    return {}


def _scripts(manifest: dict[str, Any]) -> dict[str, str]:
    return {name: str(line) for name, line in table(manifest, "scripts").items()}


def _dependencies(manifest: dict[str, Any]) -> set[str]:
    return {*table(manifest, "dependencies"), *table(manifest, "devDependencies")}


def _install(package: Package, locked: bool) -> str:
    """No install may write a lock file: in a task's worktree that would be a change out of scope."""
    if package.tool == "npm":
        return "npm ci" if locked else "npm install --no-package-lock"
    if package.tool == "yarn" and package.modern_yarn:
        return "yarn install --immutable" if locked else "yarn install"
    unlocked = "--no-save" if package.tool == "bun" else "--no-lockfile"
    return f"{package.tool} install {'--frozen-lockfile' if locked else unlocked}"


def _implied(project: Survey, package: Package, dependencies: set[str]) -> dict[str, str]:
    """The gates for tools that are installed and configured, although no script of a usual name runs them."""
    lines = _implied_checkers(project, package, dependencies)
    gates = {gate: f"{EXECUTE[package.tool]} {line}" for gate, line in lines.items()}
    if script := scripts.plain_type_check(package):
        gates["typecheck"] = script
    return gates | {"test": _implied_test(project, package, dependencies)}


def _implied_checkers(project: Survey, package: Package, dependencies: set[str]) -> dict[str, str]:
    every_script = "\n".join(line for each in (package.scripts, *package.members) for line in each.values())

    def enforced(dependency: str, call: str) -> bool:
        return dependency in dependencies and (bool(re.search(call, every_script)) or project.enforces(call))

    lines = {}
    if project.has("biome.json", "biome.jsonc"):
        for gate in ("format", "lint"):
            if enforced("@biomejs/biome", rf"biome (ci|check|{gate})\b"):
                lines[gate] = f"biome {gate} ."
    if "prettier" in dependencies and project.runs(r"prettier (\. (--check|-c)|(--check|-c) \.)"):
        lines.setdefault("format", "prettier --check .")
    if project.matching(r"eslint\.config\.\w+") and enforced("eslint", r"\beslint\b"):
        lines["lint"] = "eslint ."
    settings = project.text("tsconfig.json")
    one_program = settings and '"references"' not in settings and not package.members
    if one_program and not project.matching(r".*\.(vue|svelte|astro)") and enforced("typescript", r"\btsc\b"):
        lines["typecheck"] = "tsc --noEmit"
    return lines


def _implied_test(project: Survey, package: Package, dependencies: set[str]) -> str:
    tests = project.tests(_SUFFIXES)
    for runner, line in (("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha"), ("ava", "ava")):
        if runner in dependencies and tests:
            return f"{EXECUTE[package.tool]} {line}"
    built_in = re.search(r"""['"](node|bun):test['"]""", project.text(*tests[:20]))
    return {"node": "node --test", "bun": "bun test"}[built_in[1]] if built_in else ""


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
