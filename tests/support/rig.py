"""Real hosts in a scratch home, talking to the scripted model and, where Linux allows, to nothing else."""

import functools
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from support import host_programs
from support.model import Model
from support.project import BIN, Project, Ran

# How a person would start one turn. The prompt goes to standard input.
CHAT = {
    "claude": "claude -p --output-format stream-json --verbose --allowedTools Bash,Edit(./**)",
    "codex": "codex exec --json --sandbox workspace-write",
    "gemini": "gemini --approval-mode yolo --output-format stream-json",
    "opencode": "opencode run --format json",
    "opencode2": "opencode run --format json --standalone",
    "pi": "pi --mode json",
}
_KEPT = ("HOME", "TMPDIR", "GIT_CONFIG_NOSYSTEM")
_SECONDS = 300


def slow(*names):
    """Hosts as parameters that the default run leaves out."""
    return [pytest.param(name, marks=pytest.mark.slow) for name in names]


@pytest.fixture(scope="session")
def installed_host(machine_environment):
    return functools.cache(lambda name: host_programs.install(name, machine_environment))


@pytest.fixture
def make_rig(installed_host, home, tmp_path_factory):
    """Makes a Rig that has the named hosts, and no other, on its PATH."""
    rigs = []

    def make(*names):
        if sys.platform == "win32":
            pytest.skip("the real hosts are set up for a POSIX shell")
        rigs.append(Rig({name: installed_host(name) for name in names}, home, tmp_path_factory.mktemp("rig")))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.model.close()


@functools.cache
def _unshare():
    """The command that gives a program a network of its own, or nothing where that cannot be done."""
    program = shutil.which("unshare")
    for flags in (["--net"], ["--net", "--map-root-user"]) if program else ():
        if subprocess.run([program, *flags, "true"], capture_output=True).returncode == 0:
            return [program, *flags]
    return []


class Rig:
    def __init__(self, programs, home, scratch):
        self.model = Model()
        self.home = Project(home)
        self.names = list(programs)
        path = [*map(str, programs.values()), host_programs.path_without_hosts(os.environ["PATH"], scratch)]
        self.env = {name: os.environ[name] for name in _KEPT}
        self.env |= {"PATH": os.pathsep.join(path), "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        # Codex starts a login shell, and the system's profile resets PATH.
        self.home.write({".bash_profile": f"export PATH='{self.env['PATH']}'\n"})
        for name in programs:
            env, files = host_programs.settings(name, self.model.url)
            self.env |= env
            self.home.write(files)

    @contextmanager
    def started(self, project, *command, env=None, cwd="."):
        """A running command with pipes. What is left of it ends with the block."""
        folder = project.path / cwd
        options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options |= {"cwd": folder, "env": {**self.env, "PWD": str(folder), **(env or {})}}
        with self._start(command, options | {"start_new_session": True}) as child:
            try:
                yield child
            finally:
                if child.poll() is None:
                    with suppress(psutil.Error):
                        for process in psutil.Process(child.pid).children(recursive=True):
                            process.kill()
                child.kill()

    def _start(self, command, options):
        if not _unshare():
            if not self.model.offline:
                self.model.serve(self.model.socket)
            return subprocess.Popen(command, **options)
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                first = [sys.executable, "-I", "-S", Path(__file__).with_name("namespace.py")]
                inside = [*_unshare(), *first, str(theirs.fileno()), str(self.model.port), *command]
                child = subprocess.Popen(inside, pass_fds=[theirs.fileno()], **options)
            descriptors = socket.recv_fds(ours, 16, 1)[1]
            assert descriptors, child.communicate()
            listener = socket.socket(fileno=descriptors[0])
            listener.close() if self.model.offline else self.model.serve(listener)
        return child

    def run(self, project, *command, code=0, stdin="", **options):
        """Like `Project.run`, inside the rig."""
        with self.started(project, *command, **options) as child:
            output = child.communicate(stdin.encode(), timeout=_SECONDS)
        ran = Ran(subprocess.CompletedProcess(command, child.returncode, *output))
        assert code is None or ran.code == code, (
            f"{command} exited {ran.code}, not {code}:\n{ran.text[-6000:]}"
        )
        return ran

    def harness(self, project, *arguments, **options):
        return self.run(project, BIN / "harness", *arguments, **options)

    def chat(self, project, host, prompt, *steps, flags=(), **options):
        """A person sends `prompt` in a new session, and the model plays `steps`."""
        self.model.play(*steps)
        return self.run(project, *CHAT[host].split(), *flags, stdin=prompt, **options)

    def trust(self, project):
        """What a person does in each host's dialogs, once, after `harness init`."""
        root = str(project.path)
        self.home.write(
            {
                ".gemini/trustedFolders.json": json.dumps({root: "TRUST_FOLDER"}),
                ".pi/agent/trust.json": json.dumps({root: True}),
            }
        )
        if "codex" in self.names:
            self._tell_codex(f'[projects.{json.dumps(root)}]\ntrust_level = "trusted"')
            for hook in self.codex_hooks(project):
                trusted = hook["currentHash"].partition("/")[0]  # a plugin's hook has a second part
                self._tell_codex(f'[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{trusted}"')

    def _tell_codex(self, table):
        if table not in (config := self.home.read(".codex/config.toml")):
            self.home.write({".codex/config.toml": f"{config}\n{table}\n"})

    def codex_hooks(self, project):
        messages = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "tests", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(project.path)]}},
        ]
        with self.started(project, "codex", "app-server") as server:
            server.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())
            server.stdin.flush()
            answer = next(each for each in map(json.loads, server.stdout) if each.get("id") == 2)
        return answer["result"]["data"][0]["hooks"]
