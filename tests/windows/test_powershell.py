"""The commands that hosts give to PowerShell on Windows. Only version 7 runs on Linux."""

import json
import shutil
import subprocess

import pytest

from harness.hosts.protocol import hook_commands
from support.project import Project
from windows.edits import edit_event

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")]

HOSTS = ["codex", "gemini", "cursor"]
# The syntax tree of a list of plain commands, which is all that 5.1 is asked to parse.
PLAIN = {"ScriptBlock", "NamedBlock", "Pipeline", "Command", "StringConstantExpression"}
EXIT = {"ExitStatement", "CommandExpression", "ConstantExpression"}
KINDS = "[scriptblock]::Create($env:LINE).Ast.FindAll({$true}, $true) | % { $_.GetType().Name }"


@pytest.fixture(scope="session")
def powershell(tmp_path_factory, machine_environment):
    folder = tmp_path_factory.mktemp("powershell") / "env"
    install = ["micromamba", "create", "-y", "--override-channels", "-c", "conda-forge", "-p", folder]
    subprocess.run([*install, "powershell"], env=machine_environment, check=True)

    def run(project, line, env=None, **options):
        quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        variables = quiet | {"DOTNET_ROOT": str(folder / "lib/dotnet")} | (env or {})
        return project.run(folder / "bin/pwsh", "-NoProfile", "-Command", line, env=variables, **options)

    return run


def command(host):
    commands = hook_commands(host)
    return commands.get("commandWindows", commands["command"])


@pytest.mark.parametrize("host", HOSTS)
def test_the_command_has_none_of_the_newer_syntax(powershell, tmp_path, host):
    ran = powershell(Project(tmp_path), KINDS, env={"LINE": command(host)})
    assert PLAIN <= {name.removesuffix("Ast") for name in ran.out.split()} <= PLAIN | EXIT


@pytest.mark.parametrize("host", HOSTS)
def test_the_event_goes_in_and_the_denial_comes_out(powershell, project, host):
    work = project.start()
    event = edit_event(host, str(work.path), str(work.path / "año→.md"))
    answer = powershell(work, command(host), stdin=json.dumps(event, ensure_ascii=False)).json
    assert '"deny"' in json.dumps(answer)
    assert "año→.md" in json.dumps(answer, ensure_ascii=False)


@pytest.mark.parametrize("host", HOSTS)
def test_a_missing_program_is_no_denial(powershell, tmp_path, host):
    ran = powershell(Project(tmp_path), command(host).replace("harness-hook", "missing-hook"), code=None)
    assert "missing-hook" in ran.err
    assert ran.code < 2
