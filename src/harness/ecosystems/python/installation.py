"""Python environments for an export, none of which can change the user's own."""

import re
import shutil
from pathlib import Path

from harness import files, process
from harness.config import Config
from harness.ecosystems.ecosystem import PROBES, Site
from harness.errors import HarnessError
from harness.process import SCRIPTS

_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt")
_PIP = r"\bpip3? install\b|setup\.py (develop|install)"
_OWN_ENVIRONMENT = r"venv\b|\b(uv (sync|run)|poetry|pdm|pipenv|hatch|npm|pnpm|yarn|bun|cargo|go)\b"
_OVERLAY_LOG = "overlay.log"


def site_packages(environment: Path) -> list[Path]:
    return [*environment.glob("lib/*/site-packages"), *environment.glob("Lib/site-packages")]


def lend(environment: Path, target: Path) -> None:
    if python := shutil.which("python", path=environment / SCRIPTS):
        _overlay(python, target)


def is_lent(environment: Path) -> bool:
    return (environment / _OVERLAY_LOG).exists()


def shield(site: Site, config: Config) -> None:
    """Give `pip install` a place of its own: it would repoint the user's environment at the site."""
    python = shutil.which("python") or shutil.which("python3")
    if not python or not any((site.folder / name).exists() for name in _MANIFESTS):
        return
    may_call_pip = config.every_setup and not re.search(_OWN_ENVIRONMENT, config.every_setup)
    if (
        re.search(_PIP, config.every_setup)
        and "venv" not in config.every_setup
        and not (site.folder / ".venv").exists()
    ):
        _overlay(python, site.folder / ".venv", "pip")
    elif may_call_pip or any(re.search(_PIP, command) for command in config.commands.values()):
        _overlay(python, site.home / "python", "pip")


def plant_probe(site: Site) -> None:
    """It then loads even in a gate that sets PYTHONPATH."""
    for packages in site_packages(site.folder / ".venv"):
        files.write(packages / "zz_harness.pth", f"{PROBES}\nimport harness_probe\n")


def installed_a_copy(site: Site) -> bool:
    """Whether `setup` copied the project into its environment, as `pip install .` does."""
    places = [*site_packages(site.folder / ".venv"), *site_packages(site.home / "python")]
    records = (file for place in places for file in place.glob("*.dist-info/direct_url.json"))
    origins = (file.read_text(encoding="utf-8") for file in records)
    return any(site.folder.as_uri() in text and not re.search(r'"editable": ?true', text) for text in origins)


def _overlay(python: str, target: Path, *wanted: str) -> None:
    """An environment that sees the packages of `python` and installs only into itself."""
    log = target / _OVERLAY_LOG
    command = [python, str(PROBES / "overlay.py"), str(target), *wanted]
    if not process.run(command, PROBES, log, seconds=300).ok:
        cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise HarnessError(
            f"Could not make a private environment from {python}: {cause}",
            f"{python} -m venv .venv",
            guard="setup",
        )
