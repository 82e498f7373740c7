"""A Windows Python with the harness installed, in a Wine prefix of its own."""

import io
import os
import shlex
import shutil
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path

from support.project import Ran
from windows.relay import Relay, on_windows

ROOT = Path(__file__).parents[2]
NEEDS = ("wine", "micromamba", "uv")
_SCRIPTS = {"harness": "harness.cli.entry", "harness-hook": "harness.hooks.main"}


class Wine:
    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "python"
        self.variables = {
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
            "LANG": "C.UTF-8",
            "LC_ALL": "C.UTF-8",
        }

    def install(self, env):
        def run(*command):
            done = subprocess.run(command, env=env | self.variables, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

        # Wine 8 lacks a function that Python 3.12 calls.
        conda = ("micromamba", "create", "-y", "--override-channels", "-c", "conda-forge")
        run(*conda, "--platform", "win-64", "-p", self.python, "python=3.11", "m2-bash")
        shutil.rmtree(self.python / "lib")  # it would hide `Lib`
        platform = ("--python-platform", "windows", "--python-version", "3.11")
        target = ("--target", self.python / "Lib/site-packages", "-c", ROOT / "constraints.txt")
        run("uv", "pip", "install", *platform, *target, ROOT, "pytest", "hypothesis", "distlib")
        run("wine", "winecfg", "-v", "win10")
        run("wineserver", "--wait")

    @contextmanager
    def running(self):
        env = os.environ | self.variables
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(["wineserver", "--persistent=300"], env=env, check=True, **quiet)
        subprocess.run(["wine", "wineboot"], env=env, check=True, **quiet)  # or its services hold our pipes
        with Relay(self.folder / "starters", self.variables) as relay:
            threading.Thread(target=relay.serve_forever, daemon=True).start()
            self._write_programs(relay)
            try:
                yield self
            finally:
                subprocess.run(["wineserver", "--kill"], env=env)  # only this prefix's
                relay.shutdown()

    def run(self, program, *arguments, cwd, stdin=b"", code=0, git="Git", seconds=600):
        """With `git="python/Library"`, the shell beside git is the real one of MSYS2."""
        path = ";".join(map(on_windows, [self.python, self.folder / git / "cmd"]))
        own = {"WINEPATH": path, "WINEHOME": on_windows(os.environ["HOME"])}  # they become PATH and HOME
        done = subprocess.run(
            ["wine", self.python / f"{program}.exe", *arguments],
            cwd=cwd,
            env=os.environ | self.variables | own,
            input=stdin,
            capture_output=True,
            timeout=seconds,
        )
        ran = Ran(done)
        assert code is None or ran.code == code, f"{program} exited {ran.code}, not {code}:\n{ran.text}"
        return ran

    def _write_programs(self, relay):
        for name, module in _SCRIPTS.items():
            self._write_exe(f"python/{name}.exe", f"from {module} import main\nraise SystemExit(main())")
        forwarder = Path(__file__).with_name("forwarder.py").read_text()
        for name in ("Git/cmd/git.exe", "Git/usr/bin/sh.exe", "python/Library/cmd/git.exe"):
            call = f"forward({Path(name).stem!r}, {relay.server_address[1]}, {relay.token!r})"
            self._write_exe(name, forwarder + call, "-I -S")
        relay.starters.mkdir(exist_ok=True)
        for name in ("python", *_SCRIPTS):
            command = shlex.join([shutil.which("wine"), str(self.python / f"{name}.exe")])
            (relay.starters / name).write_text(f'#!/bin/sh\nWINEHOME="Z:$HOME" exec {command} "$@"\n')
            (relay.starters / name).chmod(0o755)

    def _write_exe(self, name, source, options=""):
        """As pip makes a script: its launcher, a first line, and a zip file."""
        launcher = (self.python / "Lib/site-packages/distlib/t64.exe").read_bytes()
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as file:
            file.writestr("__main__.py", source)
        first_line = f"#!{on_windows(self.python / 'python.exe')} {options}".rstrip() + "\n"
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(launcher + first_line.encode() + archive.getvalue())
