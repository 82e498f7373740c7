"""Format on edit: the one case where a hook runs a tool. Hooks load this.

The switch is a file in the git folder or the user's own folder, so a repository cannot ship it switched on.
"""

import os

from harness import files
from harness.locate import Checkout
from harness.setup.user_folders import user_state

SWITCH = "format-on-edit"
MODES = ("off", "advise", "strict")
_SECONDS = 10
_WEB_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".json", ".jsonc", ".css")
_PROJECT_PROGRAMS = (".venv/bin", ".venv/Scripts", "node_modules/.bin")


def _mode_in(state: files.StrPath) -> str:
    """The mode that this folder's switch sets; empty when it has none."""
    try:
        with open(os.path.join(state, SWITCH), encoding="utf-8", errors="replace") as file:
            mode = file.read().strip()
    except OSError:
        return ""
    return mode if mode in MODES else ""


def after_edit(checkout: Checkout, paths: "list[str]") -> str:
    """What to tell the agent about the files that it has just written."""
    own_mode = _mode_in(os.path.join(checkout.common_dir, "harness"))
    mode = own_mode or _mode_in(user_state())
    if mode in ("", "off"):
        return ""
    notes = []
    for path in map(os.path.realpath, paths):
        if path.startswith(checkout.root + os.sep) and os.path.isfile(path):
            notes.append(_format(checkout, path, rewrite=mode == "strict", project_programs=bool(own_mode)))
    return "\n".join(filter(None, notes))


def _format(checkout: Checkout, path: str, *, rewrite: bool, project_programs: bool) -> str:
    import shutil
    import subprocess

    command, folder = _formatter(checkout.root, path)
    if not command:
        return ""
    # The user's switch covers repositories that they have not read, so it runs none of their programs.
    places = (folder, checkout.root, checkout.main_root) if project_programs else ()
    search = [os.path.join(place, name) for place in places for name in _PROJECT_PROGRAMS]
    program = shutil.which(command[0], path=os.pathsep.join([*search, *os.get_exec_path()]))
    if not program:
        return ""
    before = _content(path)
    try:
        done = subprocess.run(
            [program, *command[1:]], input=before, cwd=folder, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        return ""
    except OSError as error:  # such as a script in a virtual environment that has been moved
        return f"Could not start {program}: {error.strerror}."
    name = checkout.relative(path)
    if done.returncode:
        return f"{command[0]} could not format {name}: {done.stderr.decode(errors='replace').strip()[:400]}"
    # The agent does not wait for this hook, and may have edited the file again.
    if done.stdout in (before, b"") or _content(path) != before:
        return ""
    if not rewrite:
        return f"{name} is not formatted. Run {command[0]}'s formatter on it before you end."
    files.write(path, done.stdout)
    return f"{command[0]} reformatted {name}. Read it again before you edit it."


def _formatter(root: str, path: str) -> "tuple[list[str], str]":
    """The command for a file and the folder of its settings; no command where the project has none."""
    folder = path
    while folder != root:
        folder = os.path.dirname(folder)
        names = set(os.listdir(folder))
        if path.endswith(_WEB_SUFFIXES) and names & {"biome.json", "biome.jsonc"}:
            return ["biome", "format", f"--stdin-file-path={path}"], folder
        if path.endswith((".py", ".pyi")) and (
            names & {"ruff.toml", ".ruff.toml"}
            or ("pyproject.toml" in names and b"[tool.ruff" in _content(f"{folder}/pyproject.toml"))
        ):
            return ["ruff", "format", "--force-exclude", f"--stdin-filename={path}"], folder
    return [], root


def _content(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
