"""The agent programs that the harness works with: one module each, all of the shape of `protocol.Host`."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hosts.protocol import Host

NAMES = ("claude", "codex", "gemini", "opencode", "pi", "cursor")


def load(name: str) -> "Host":
    module = f"{__name__}.{name}"
    __import__(module)  # `importlib` would bring `warnings` into every hook
    return sys.modules[module]
