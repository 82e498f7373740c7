"""Linux's git and shell, for programs under Wine, where the shell of Git for Windows cannot fork.

Paths are translated as Git for Windows spells them. Everything is on drive Z:, which is Linux's root.
"""

import marshal
import os
import re
import secrets
import signal
import socketserver
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from harness import files

_WINDOWS_PATH = re.compile(r"""(?i)\bz:([\\/][^"';\s]*)""")
_PRINT_PATHS = {"rev-parse", "worktree"}


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


def on_linux(text):
    return _WINDOWS_PATH.sub(lambda found: re.sub(r"\\+", "/", found[1]), text)


def _translate_links(git_folder):
    """An export names the repository whose objects and config it reads."""
    for file in (git_folder / "objects/info/alternates", git_folder / "config"):
        with suppress(OSError):
            if _WINDOWS_PATH.search(text := files.read_text(file)):
                files.write(file, on_linux(text))


class Relay(socketserver.ThreadingTCPServer):
    """`starters` holds a script for each Windows program that a shell line may name."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, starters, wine_variables):
        super().__init__(("127.0.0.1", 0), _Call)
        self.starters, self.wine_variables = starters, wine_variables
        self.token = secrets.token_bytes(16)

    def start(self, program, arguments, folder, variables):
        env = {name.upper(): value for name, value in variables.items() if not name.startswith(("=", "WINE"))}
        env |= {name: on_linux(value) for name, value in env.items() if re.match("GIT_|HOME$|TMPDIR$", name)}
        env |= self.wine_variables | {"WINEPATH": env["PATH"], "PATH": f"{self.starters}:{os.defpath}"}
        if line := env.get("HARNESS_LINE"):
            env["HARNESS_LINE"] = re.sub(r"/[^\s'\"]*/(\w+)\.exe\b", r"\1", on_linux(line))
        _translate_links(Path(on_linux(arguments[1] if arguments[:1] == ["-C"] else folder), ".git"))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [program, *map(on_linux, arguments)]
        return subprocess.Popen(command, 0, cwd=on_linux(folder), env=env, start_new_session=True, **pipes)


class _Call(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        if not secrets.compare_digest(self.rfile.read(len(self.server.token)), self.server.token):
            return
        program, arguments, folder, variables = marshal.loads(self._receive())
        self.sending = threading.Lock()
        with self.server.start(program, arguments, folder, variables) as child:
            has_paths = program == "git" and bool(_PRINT_PATHS & set(arguments))
            feeder = threading.Thread(target=self._feed, args=[child])
            errors = threading.Thread(target=self._copy, args=[child.stderr, 2, False])
            feeder.start()
            errors.start()
            self._copy(child.stdout, 1, has_paths)
            errors.join()
            self._send(0, child.wait() % 256)
            feeder.join()  # closing first would reset the connection, with output still unread

    def _receive(self):
        size = self.rfile.read(4)
        return self.rfile.read(int.from_bytes(size)) if size else None

    def _send(self, stream, number, data=b""):
        with self.sending, suppress(OSError):
            self.wfile.write(bytes([stream]) + number.to_bytes(4) + data)

    def _feed(self, child):
        """The program ends with its forwarder, as if it were that process."""
        with suppress(OSError):
            while (data := self._receive()) is not None:
                with suppress(BrokenPipeError, ValueError):
                    child.stdin.write(data) if data else child.stdin.close()
        if child.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)

    def _copy(self, pipe, stream, has_paths):
        while data := pipe.read(-1 if has_paths else 65536):
            if has_paths:
                data = re.sub(rb"(^|[\0\n]|worktree )/", rb"\1Z:/", data)
            self._send(stream, len(data), data)
