"""The long form of a gate."""

from collections.abc import Collection, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal

import msgspec

from harness.config.parsing import Table
from harness.errors import did_you_mean

Role = Literal["lint", "build", "test", "system"]


class GateTable(Table, frozen=True, omit_defaults=True):
    command: Annotated[str, msgspec.Meta(min_length=1)]
    """What to run. It fails if any line of it does, or either side of a pipe."""
    role: Role | None = None
    """`lint`, `build`, `test` or `system`. It defaults from the name, then from what the command runs."""
    needs: tuple[str, ...] | None = None
    """The gates to run first, at any level. An integration or end-to-end gate needs the builds by default."""
    paths: tuple[str, ...] = ()
    """It runs only for a change that touches these, or that can affect a package that they name."""
    services: tuple[str, ...] = ()
    """The services that are started for it. It also gets those of the gates that it needs."""
    env: dict[str, str] = {}
    """Variables for its command."""
    setup: str = ""
    """Run once in an export before this gate, after the top-level `setup`."""
    level: Literal["basic", "standard", "complex"] = "basic"
    """It runs only for a change of this level or above, or one that edits its tests."""


def mistakes(
    gates: Mapping[str, str | GateTable], services: Collection[str]
) -> Iterator[tuple[list[str], str]]:
    """What types cannot show: the keys of each mistake, and a sentence."""
    tables = {name: gate for name, gate in gates.items() if isinstance(gate, GateTable)}
    for name, gate in tables.items():
        for needed in gate.needs or ():
            if needed not in gates:
                advice = did_you_mean(needed, [other for other in gates if other != name])
                yield ["gates", name, "needs"], f"`{name}` needs `{needed}`, which is not a gate. {advice}"
        for service in (each for each in gate.services if each not in services):
            advice = did_you_mean(service, list(services)) or f"Add a table [services.{service}]."
            yield ["gates", name, "services"], f"`{name}` needs `{service}`, which is not a service. {advice}"
        for pattern in gate.paths:
            if "\\" in pattern or {".", ".."} & set(pattern.removeprefix("!").split("/")) or not pattern:
                advice = "Give it from the root, with `/` between folders and no `.` or `..`."
                yield ["gates", name, "paths"], f"`{pattern}` can match no file. {advice}"
        if gate.paths and all(pattern.startswith("!") for pattern in gate.paths):
            yield ["gates", name, "paths"], f'The paths of `{name}` only exclude. Put "**" first.'
    try:
        TopologicalSorter({name: gate.needs or () for name, gate in tables.items()}).prepare()
    except CycleError as error:
        circle = error.args[1]
        yield ["gates", circle[0], "needs"], f"Gates need each other in a circle: {' -> '.join(circle)}."
