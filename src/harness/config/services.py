"""A server that gates need, such as a database."""

from collections.abc import Iterator, Mapping
from typing import Annotated

import msgspec

from harness.config.parsing import Table


class Service(Table, frozen=True, omit_defaults=True):
    start: str = ""
    """Runs the server. Here and in the keys below, `{port}`, `{data}` and `{name}` are the run's own."""
    compose: str = ""
    """In place of `start`: a service of the project's Compose file."""
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 0
    """Its port, if it cannot take `{port}`; runs then take turns. With `compose`, the container's port."""
    ready: str = ""
    """Succeeds once it serves. By default it is ready when its port accepts a connection."""
    prepare: str = ""
    """Run once it is ready, as to make a database."""
    stop: str = ""
    """For a server that outlives `start`, such as a container. It also runs if the harness is killed."""
    env: dict[str, str] = {}
    """The variables that it gives to its gates."""
    seconds: Annotated[float, msgspec.Meta(gt=0, le=10**5)] = 60
    """How long it may take to become ready."""

    @property
    def takes_port(self) -> bool:
        return bool(self.start) and any("{port}" in text for text in (self.start, *self.env.values()))


def mistakes(services: Mapping[str, Service]) -> Iterator[tuple[list[str], str]]:
    for name, service in services.items():
        if service.start and service.compose:
            yield ["services", name, "compose"], f"Give `{name}` either `start` or `compose`."
        if service.compose and not service.port:
            yield ["services", name, "compose"], f"Give `{name}` the `port` that its container listens on."
        elif not (service.port or service.ready or service.takes_port):
            advice = "Give it `ready` or `port`, or use `{port}` in `start`."
            yield ["services", name], f"Nothing tells when `{name}` is up. {advice}"
