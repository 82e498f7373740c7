"""The two things that a hook asks git, without the import cost of `subprocess`."""

import os

from harness import globs
from harness.locate import REPOSITORY_VARIABLES, STATUS, Checkout


def status(checkout: Checkout, *paths: str) -> list[str]:
    return _git(checkout, "--literal-pathspecs", *STATUS, "--", *paths).split("\0")[:-1]


def is_ignored(checkout: Checkout, path: str, ignore_files: list[str]) -> bool:
    """Git decides, but it is asked only when some rule could apply."""
    names = path.split("/")
    nested = [os.path.join(checkout.root, *names[:depth], ".gitignore") for depth in range(len(names))]
    lowered = path.lower()
    if any(_could_match(rule, lowered) for file in (*nested, *ignore_files) for rule in _rules(file)):
        return bool(_git(checkout, "check-ignore", "--", f"./{path}"))
    return False


def _rules(file: str) -> list[str]:
    try:
        with open(file, "rb") as opened:
            lines = opened.read().decode(errors="replace").removeprefix("\ufeff").lower().splitlines()
    except OSError:
        return []
    return [line.rstrip() for line in lines if line.strip() and line[0] not in "#!"]


def _could_match(rule: str, path: str) -> bool:
    if "\\" in rule or "[:" in rule:
        return True
    last = rule.rstrip("/*").rpartition("/")[2]
    return last.lstrip("*").partition("*")[0].partition("[")[0].partition("?")[0] in path and any(
        globs.match_name(last + "*" * rule.endswith(("*", "*/")), name) for name in path.split("/")
    )


def _git(checkout: Checkout, *arguments: str) -> str:
    command = ["git", "-C", checkout.root, "--no-optional-locks", *arguments]
    env = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    if not hasattr(os, "posix_spawnp"):
        import subprocess

        return os.fsdecode(subprocess.run(command, capture_output=True, env=env).stdout)
    reader, writer = os.pipe()
    child = os.posix_spawnp("git", command, env, file_actions=[(os.POSIX_SPAWN_DUP2, writer, 1)])
    os.close(writer)
    with open(reader, "rb") as output:
        text = os.fsdecode(output.read())
    os.waitpid(child, 0)
    return text
