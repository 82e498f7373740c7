"""Starting the servers that a gate needs, for one run of it."""

import os
import shlex
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import Timeout
from msgspec.structs import replace

from harness import printed, process
from harness.config import Service
from harness.lab import environment, homes, logs
from harness.lab.export import Export
from harness.lab.installing import ServiceError
from harness.locate import CONFIG

_HOST = "127.0.0.1"
_PAUSE_SECONDS = 0.05
_ENDING_SECONDS = 3
_SHOWN_LINES = 20
# `run` publishes none of the file's own ports, which two runs could not share.
_COMPOSE_START = (
    "docker compose -p {{name}} run --rm -T --use-aliases --name {{name}} -p {host}:{{port}}:{port} {service}"
)
_COMPOSE_READY = (
    "docker inspect -f '{{with .State.Health}}{{.Status}}{{else}}healthy{{end}}' {name} | grep -qx healthy"
)
# Not `down --volumes`, which would also delete a volume that the file names outright, with the user's data.
_COMPOSE_STOP = (
    "docker rm -fv {name}; docker compose -p {name} down --remove-orphans --timeout 1; "
    "for volume in $(docker volume ls -q --filter 'name=^{name}_'); do docker volume rm \"$volume\"; done"
)


class Running:
    def __init__(self, export: Export, name: str, service: Service, port: int, scratch: Path) -> None:
        self._export, self._name, self._service, self._port = export, name, service, port
        self._output = scratch / "output"
        self._child: subprocess.Popen[bytes] | None = None
        self._values = {"port": str(port), "data": (scratch / "data").as_posix()}
        self._values["name"] = f"harness-{os.urandom(5).hex()}"
        self.variables = {key: self._filled(value, str) for key, value in service.env.items()}
        self._env = environment.with_variables(export.env, self.variables)
        (scratch / "data").mkdir(mode=0o700)
        self._output.touch()

    def _filled(self, text: str, quoted: Callable[[str], str] = shlex.quote) -> str:
        for key, value in self._values.items():
            text = text.replace(f"{{{key}}}", quoted(value))
        return text

    def start(self, stack: ExitStack) -> None:
        """It ends with `stack`."""
        service, folder = self._service, self._export.site.folder
        if service.start and service.port and _accepts(self._port):
            raise self._error(f"cannot have port {self._port}, on which something else listens")
        if service.start:
            sink = stack.enter_context(self._output.open("ab"))
            command = self._filled(service.start)
            self._child = stack.enter_context(
                process.started_process(command, folder, self._env, subprocess.DEVNULL, sink, sink)
            )
            stack.callback(process.ask_to_end, self._child, _ENDING_SECONDS)
        if service.stop:
            stack.enter_context(
                process.ending_with(self._filled(service.stop), folder, self._env, service.seconds)
            )
        self._wait()
        if service.prepare and not (ended := self._run(service.prepare)).ok:
            raise self._error(f"is up, but its `prepare` {printed.ending(ended)}")

    def _wait(self) -> None:
        deadline = time.monotonic() + self._service.seconds
        while not self._is_ready():
            if not self._service.start:
                raise self._error("does not answer, and has no `start`")
            if self._child and (code := self._child.poll()):  # 0 is a server that has gone to the background
                raise self._error(f"exited with {code} before it was ready")
            if time.monotonic() > deadline:
                raise self._error(f"was not ready after {self._service.seconds:g} s")
            time.sleep(_PAUSE_SECONDS)

    def _is_ready(self) -> bool:
        service = self._service
        listens = (service.port or service.takes_port) and (service.compose or not service.ready)
        if listens and not _accepts(self._port):
            return False
        ended = self._run(service.ready) if service.ready else None
        if ended and ended.code == logs.NOT_FOUND:
            raise self._error("has a `ready` whose program is not installed")
        return ended is None or ended.ok

    def _run(self, command: str) -> process.Exit:
        folder, output = self._export.site.folder, self._output.with_name("last")
        return process.run(
            self._filled(command), folder, output, seconds=self._service.seconds, env=self._env
        )

    def require_up(self) -> None:
        if (self._child and self._child.poll()) or not self._is_ready():
            raise self._error("went down while the gate ran")

    def _error(self, what: str) -> ServiceError:
        raw, log = self._output.with_name("all"), logs.path(self._export.repo, "service")
        outputs = (self._output, self._output.with_name("last"))
        raw.write_bytes(b"".join(file.read_bytes()[-100_000:] for file in outputs if file.exists()))
        printed.masked(printed.tidied(raw, raw.with_name("text"), self._export.site.folder), log, 200_000)
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines()[-_SHOWN_LINES:]
        remedy = f"Repair that, or change [services.{self._name}] in {CONFIG} on the target."
        return ServiceError(self._name, f"The service {self._name} {what}. {remedy}", "\n".join(lines))


@contextmanager
def running(export: Export, name: str, announce: Callable[[str], None]) -> Iterator[Running]:
    service = _with_commands(export.config.services[name])
    with ExitStack() as stack:
        port = service.port
        if port or not service.takes_port:
            _take_turn(
                stack, str(port or name.encode().hex()), f"Waiting for another run to leave {name}", announce
            )
        else:
            port = _own_port(stack)
        started = Running(export, name, service, port, stack.enter_context(process.scratch()))
        started.start(stack)
        yield started


def _with_commands(service: Service) -> Service:
    if not service.compose:
        return service
    start = _COMPOSE_START.format(host=_HOST, port=service.port, service=shlex.quote(service.compose))
    return replace(service, start=start, ready=service.ready or _COMPOSE_READY, stop=_COMPOSE_STOP, port=0)


def _take_turn(stack: ExitStack, key: str, notice: str, announce: Callable[[str], None]) -> None:
    lock = homes.lock(f"service-{key}")
    try:
        stack.enter_context(lock.acquire(blocking=False))
    except Timeout:
        announce(notice)
        stack.enter_context(lock.acquire())


def _own_port(stack: ExitStack) -> int:
    """The lock keeps other runs off it until the server has it."""
    while True:
        with socket.create_server((_HOST, 0)) as free:
            port: int = free.getsockname()[1]
        try:
            stack.enter_context(homes.lock(f"service-{port}").acquire(blocking=False))
        except Timeout:
            continue
        return port


def _accepts(port: int) -> bool:
    """Docker's proxy accepts a connection for a server that is not up yet, and then closes it."""
    try:
        with socket.create_connection(("localhost", port), timeout=1) as connection:
            connection.settimeout(_PAUSE_SECONDS)
            try:
                return bool(connection.recv(1))
            except TimeoutError:
                return True
    except OSError:
        return False
