"""Only `harness.git` spells out git commands. Everything else asks it by name."""

import ast
from pathlib import Path

import pytest

import harness

PACKAGE = Path(harness.__file__).parent


def is_raw(call):
    owner, _, name = ast.unparse(call.func).rpartition(".")
    if name in ("git", "git_bytes", "git_command") or (owner, name) in (("git", "call"), ("spawn", "Query")):
        return True
    if name in ("call", "fields", "ask", "Query"):  # other objects have these too, but take no bare words
        words = call.args[:1] if owner else call.args[1:2]
        return any(isinstance(word, ast.Constant | ast.JoinedStr | ast.Starred) for word in words)
    command = call.args[0] if owner in ("subprocess", "process") and call.args else None
    return isinstance(command, ast.List | ast.Tuple) and ast.unparse(command)[1:].startswith("'git'")


def raw_calls(source):
    return [
        node.lineno for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call) and is_raw(node)
    ]


@pytest.mark.medium
def test_no_module_outside_the_git_package_spells_out_a_git_command():
    modules = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    found = [
        f"{name}:{line}"
        for name, path in modules.items()
        if not name.startswith(("git/", "assets/"))
        for line in raw_calls(path.read_text(encoding="utf-8"))
    ]
    assert found == []


@pytest.mark.parametrize(
    "source",
    [
        "task.repo.git(word)",
        "repo.git_bytes('show')",
        "repo.ask('config', name)",
        "repo.fields(*STATUS)",
        "export.call('clean')",
        "git.call(folder, 'init')",
        "call(folder, 'init')",
        "spawn.Query(checkout, *STATUS)",
        "subprocess.run(['git', 'status'])",
    ],
)
def test_each_way_to_run_git_is_noticed(source):
    assert raw_calls(source) == [1]
