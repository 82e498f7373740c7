"""JavaScript and TypeScript, with npm, pnpm, Yarn or Bun."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from harness.ecosystems.ecosystem import Ecosystem, Request, Site, folders_with
from harness.ecosystems.node import detection, runners
from harness.ecosystems.survey import Recipe, Survey

_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
_SCRIPT = r"\b(p?npm|yarn|bun|turbo|nx)\b[^&|;]* {}\b"


class Node(Ecosystem):
    code = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    tests = r"(^|/)(cypress|__(tests|snapshots|mocks|fixtures)__)/|(^|/)setupTests\.\w+$|\.(e2e|cy)\.[jt]sx?$"
    runner_files = (
        r"(^|/)(\.mocharc[^/]*|\.npmrc|bunfig\.toml"
        r"|(jest|vitest|vite|ava|playwright|cypress)\.(config|setup|workspace)\.\w+)$"
    )
    manifests = r"(package|package-lock|npm-shrinkwrap)\.json|pnpm-(lock|workspace)\.yaml"
    runner_keys = {"package.json": ("scripts", "config", "jest", "mocha", "ava", "c8", "nyc")}
    install_settings = (".npmrc", ".nvmrc")
    commands = {
        "system": r"\b(playwright test|cypress run)\b|" + _SCRIPT.format(r"(test:)?(e2e|integration)"),
        "test": r"\b(mocha|ava|tape|deno test)(?![\w.-])|" + _SCRIPT.format("test"),
        "build": _SCRIPT.format("build"),
        "lint": r"\b(eslint|prettier|biome|oxlint|tsc\b.* --noEmit)\b",
    }
    runners = (runners.JEST_AND_VITEST, runners.NODE_TEST, runners.BUN_TEST)
    stop_early = ("turbo", "nx", "lerna", "run-s", "npm-run-all")
    by_products = r"node_modules|\.(yarn|pnpm-store|turbo|nyc_output|eslintcache)|\.husky/_|\.pnp\.[^/]*"
    generated = "node_modules/.prisma"
    reads_to_run = True
    offline = {"npm_config_offline": "true"}
    leading_back = ("INIT_CWD", "NODE_TEST_CONTEXT")

    def recipes(self, found: Survey) -> Iterable[tuple[str, Recipe | None]]:
        folders = detection.projects(found)
        return ((each, detection.recipe(found.within(each))) for each in folders)

    def dependency_folders(self, manifests: list[str]) -> dict[str, str]:
        return {f"{folder}node_modules": "" for folder in folders_with(manifests, "package.json")}

    def packages_in(self, folder: Path) -> list[object]:
        record = folder / ".package-lock.json"
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        return [names, record.exists() and record.stat().st_mtime_ns]

    def lend(self, folder: Path, place: str, site: Site) -> None:
        _link_packages(folder, site.folder / place, site)

    def variables(self, site: Site, env: dict[str, str], *, sandboxed: bool, settled: bool) -> dict[str, str]:
        """A task that Turborepo or Nx takes from its cache runs no test, and may rest on other source."""
        # Turborepo's strict mode would keep a service's address and the request for a report from the tests.
        return {"TURBO_FORCE": "true", "TURBO_ENV_MODE": "loose", "NX_SKIP_NX_CACHE": "true"}

    def keep_going(self, request: Request, shell: Path) -> dict[str, str]:
        return {"npm_config_script_shell": str(shell)}


def _link_packages(source: Path, target: Path, site: Site) -> None:
    """One link a package, so that a workspace's own packages can lead to the export."""
    target.mkdir()
    for entry in source.iterdir():
        link, real = target / entry.name, entry.resolve()
        root = next((root for root in site.checkouts if real.is_relative_to(root)), None)
        if entry.name == ".bin":
            shutil.copytree(entry, link, symlinks=True)
        elif entry.name.startswith("@"):
            _link_packages(entry, link, site)
        elif root and "node_modules" not in real.relative_to(root).parts:
            link.symlink_to(site.folder / real.relative_to(root), target_is_directory=True)
        elif entry.name not in _CACHES and entry.is_dir():
            link.symlink_to(real, target_is_directory=True)
