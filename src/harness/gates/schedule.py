"""Which of a change's commands run side by side, and which take turns."""

from collections.abc import Callable

import msgspec

from harness.gates import gate_kinds
from harness.gates.trial import Trial


class Schedule(msgspec.Struct, frozen=True):
    in_turn: list[str]
    """These may share ports, databases and build folders, so they run one after another."""
    beside: list[str]
    """Each of these runs beside all the others."""
    testing: set[str]
    """The commands that may run tests."""
    needs: dict[str, list[str]]
    """What has to run first, in the same export: the build, for an end-to-end gate."""


def schedule_of(trial: Trial) -> Schedule:
    def commands(of_kind: Callable[[str], bool]) -> list[str]:
        return [command for name, command in trial.gates.items() if of_kind(name)]

    builds, system_tests = commands(gate_kinds.is_build), commands(gate_kinds.is_system_test)
    testing = [*commands(gate_kinds.is_test_gate), *system_tests, *trial.criteria.values()]
    in_turn = list(dict.fromkeys(builds + testing))
    beside = [command for command in dict.fromkeys(trial.gates.values()) if command not in in_turn]
    if not trial.config.replay.side_by_side:
        in_turn, beside = beside + in_turn, []
    needs = {command: builds for command in system_tests if command not in builds}
    return Schedule(in_turn, beside, set(testing), needs)
