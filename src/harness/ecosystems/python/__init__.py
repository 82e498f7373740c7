"""Python."""

import os
import re
import shlex
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.config import Config
from harness.ecosystems.ecosystem import PROBES, Ecosystem, Request, Response, Site
from harness.ecosystems.python import installation, runners
from harness.ecosystems.survey import Recipe, Survey
from harness.process import SCRIPTS

_TOX_STEP = r"(?m)^(\S+): exit ([1-9]\d*) \(.*?\) .*?> (.*?)(?: pid=\d+)?$(?!\n.*marked ignore outcome)"
_REWRITES, _REWRITES_SECONDS = "rewrites", 7 * 24 * 3600


class Python(Ecosystem):
    code = (".py",)
    tests = r"(^|/)conftest\.py$|\.ambr$"
    runner_files = (
        r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|noxfile\.py|(site|user)customize\.py|[^/]*\.pth)$"
        r"|^(src/)?(_?pytest|unittest)(\.py$|/)"
    )
    manifests = r"pyproject\.toml|Pipfile|[^/]*(requirements|constraints)[^/]*\.(txt|in)|^requirements/.*"
    runner_keys = {"pyproject.toml": ("tool",)}
    install_settings = ("setup.py", "setup.cfg", ".python-version")
    commands = {
        "test": r"\b(manage\.py test|hatch test|runtests\.py)\b",
        "build": r"(-m|\b(uv|poetry|hatch)) build\b",
        "lint": r"\b(ruff|black|flake8|pylint|isort|mypy|(based)?pyright)\b",
    }
    runners = (runners.PYTEST, runners.UNITTEST, runners.PROBE)
    stop_early = ("nox", "hatch", "poe")
    by_products = (
        r"\.?venv|__pycache__|\.\w+_cache|\.(tox|nox|hypothesis|coverage)|htmlcov"
        r"|[^/]*\.(egg-info|pyc)|uv\.lock|_*version_*\.py"
    )
    offline = {"UV_OFFLINE": "1", "PIP_RETRIES": "0"}
    leading_back = (
        *("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_PROJECT", "UV_NO_SYNC"),
        *("PYTEST_ADDOPTS", "PYTEST_CURRENT_TEST", "PYTHONPYCACHEPREFIX", "MYPY_CACHE_DIR", "RUFF_CACHE_DIR"),
    )

    def recipes(self, found: Survey) -> Iterable[tuple[str, Recipe | None]]:
        from harness.ecosystems.python import detection  # it reads YAML, which most commands need not load

        return ((each, detection.recipe(found.within(each))) for each in detection.projects(found))

    def keep_going(self, request: Request, shell: Path) -> dict[str, str]:
        # The first is for `tox.ini`, and the others for the two places of its TOML form.
        tables = ("testenv", "env_run_base", "tool.tox.env_run_base")
        overrides = [request.env.get("TOX_OVERRIDE", ""), *(f"{each}.ignore_errors=true" for each in tables)]
        return {"TOX_OVERRIDE": ";".join(filter(None, overrides))}

    def failed_steps(self, response: Response) -> Iterator[tuple[str, int]]:
        for block in response.printed.blocks():
            for environment, code, command in re.findall(_TOX_STEP, block):
                yield f"tox {environment}: {command}", int(code)

    def dependency_folders(self, manifests: list[str]) -> dict[str, str]:
        return dict.fromkeys((".venv", "venv"), "pyvenv.cfg")

    def build_caches(self, manifests: list[str]) -> list[str]:
        return [".venv"]  # `uv run` makes it with no `setup`

    def packages_in(self, folder: Path) -> list[object]:
        names = (name for inner in installation.site_packages(folder) for name in os.listdir(inner))
        return [sorted(name for name in names if not name.startswith((".", "__pycache__")))]

    def lend(self, folder: Path, place: str, site: Site) -> None:
        installation.lend(folder, site.folder / place)

    def before_setup(self, site: Site, config: Config) -> None:
        installation.shield(site, config)
        for file in (site.home / _REWRITES).glob("*"):
            if file.stat().st_mtime < time.time() - _REWRITES_SECONDS:
                file.unlink()

    def after_setup(self, site: Site) -> None:
        installation.plant_probe(site)

    def has_copy_of_source(self, site: Site) -> bool:
        return installation.installed_a_copy(site)

    def variables(self, site: Site, env: dict[str, str], *, sandboxed: bool, settled: bool) -> dict[str, str]:
        own = [site.folder / ".venv", site.home / "python"]
        if installation.is_lent(site.folder / "venv"):
            own.insert(0, site.folder / "venv")
        found = {
            "PATH": os.pathsep.join([*(str(folder / SCRIPTS) for folder in own), env["PATH"]]),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(PROBES), env.get("PYTHONPATH")])),
            "POETRY_VIRTUALENVS_IN_PROJECT": "true",
            "HARNESS_GATE_REWRITES": str(site.home / _REWRITES),
        }
        if (site.folder / ".venv" / "pyvenv.cfg").exists():
            found["VIRTUAL_ENV"] = str(site.folder / ".venv")
        if settled:
            found["UV_NO_SYNC"] = "1"
        if sandboxed:
            found["UV_CACHE_DIR"] = str(site.home / "uv-cache")
        return found

    def aimed(self, command: str) -> str:
        probes = shlex.quote(f"{PROBES}{os.pathsep}")
        assignment = r"(?m)(^|&& |; |\b(env|export) )PYTHONPATH=(?=\S)"
        return re.sub(assignment, lambda found: found[0] + probes, command)
