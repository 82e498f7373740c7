"""Projects to measure the code graph on: a folder, `pypi:NAME==VERSION` (its sdist) or `npm:NAME@VERSION`."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path


def run(*command, folder=None, env=None, check=True):
    done = subprocess.run(
        [str(word) for word in command], cwd=folder, env=env, capture_output=True, text=True
    )
    if check and done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def python_environment(folder, *packages):
    """A virtual environment with these packages. Gives its interpreter."""
    run("uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder)
    run("uv", "pip", "install", "--quiet", "--python", folder, *packages)
    return folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"


def npm_package(folder, package):
    """Gives the `node_modules` folder that it is installed in."""
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder, package)
    return folder / "node_modules"


def checkout(project, target):
    """A copy of the project as a git repository of one commit. Of an npm package, only its `src` folder."""
    registry, _, name = project.partition(":")
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(project)
        if registry in ("pypi", "npm"):
            if registry == "pypi":
                pip = (python_environment(Path(scratch, "pip"), "pip"), "-m", "pip")
                run(
                    *pip, "download", "--no-deps", "--no-binary", name.partition("=")[0], name, folder=scratch
                )
            else:
                run("npm", "pack", name, folder=scratch)
            with tarfile.open(next(Path(scratch).glob("*gz"))) as archive:
                archive.extractall(Path(scratch, "unpacked"), filter="data")
            (source,) = Path(scratch, "unpacked").iterdir()
        part = "src" * (registry == "npm")
        shutil.copytree(source / part, target / part, ignore=shutil.ignore_patterns(".git", "node_modules"))
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0")
    for step in (("init", "--quiet"), ("add", "--all"), ("commit", "--quiet", "--message", "Begin")):
        run("git", *identity, *step, folder=target)
    return target
