"""Installs the real programs that slow tests need. A test is skipped where the machine cannot do that."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

_SCRATCH = Path(__file__).resolve().parents[2] / ".scratch"


def _once(name, command, environment):
    """Runs a command that fills a folder, which it takes as its last word, and keeps the folder."""
    folder = _SCRATCH / name
    _SCRATCH.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "ready").exists():
            if not (program := shutil.which(command[0], path=environment["PATH"])):
                pytest.skip(f"{name} is installed with {command[0]}")
            subprocess.run([program, *command[1:], folder], env=environment, check=True, capture_output=True)
            (folder / "ready").touch()
    return folder


def from_conda_forge(package, environment):
    """The prefix that holds it."""
    return _once(
        f"conda-{package}", ["micromamba", "create", "-yq", package, "-c", "conda-forge", "-p"], environment
    )


def from_npm(name, packages, environment):
    """The `node_modules` that holds them."""
    command = ["npm", "install", "--no-audit", "--no-fund", *packages, "--prefix"]
    return _once(name, command, environment) / "node_modules"


def from_debian(packages, environment):
    if not shutil.which("apt-get"):
        pytest.skip(f"Debian's {packages[0]} is needed")
    _SCRATCH.mkdir(exist_ok=True)
    with FileLock(_SCRATCH / "apt.lock"):
        if subprocess.run(["dpkg", "--status", *packages], env=environment, capture_output=True).returncode:
            if os.geteuid():
                pytest.skip(f"only root can install {' '.join(packages)}")
            for words in (["update"], ["install", "--yes", "--no-install-recommends", *packages]):
                subprocess.run(["apt-get", *words], env=environment, check=True, capture_output=True)
