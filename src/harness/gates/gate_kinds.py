"""What a gate's name says of it."""

import re

_INTEGRATION_PATHS = r"(?i:integration)(?![a-z])|IT\.\w+$"
_END_TO_END_PATHS = r"(?i)e2e|end.?to.?end|cypress|playwright|\.cy\.\w+$"


def is_build(gate: str) -> bool:
    return gate.startswith("build")


def is_test_gate(gate: str) -> bool:
    return gate.startswith("test")


def is_system_test(gate: str) -> bool:
    """Integration and end-to-end gates, which are slow and test what the build made."""
    return bool(re.match(r"integration|e2e|end.?(to|2).?end", gate))


def is_replayed(gate: str) -> bool:
    return is_test_gate(gate) or is_system_test(gate)


def is_named_for(gate: str, path: str) -> bool:
    """Whether a path's name ties it to this integration or end-to-end gate."""
    return bool(re.search(_INTEGRATION_PATHS if gate.startswith("integration") else _END_TO_END_PATHS, path))
