from replay.conftest import gated, tally  # noqa: F401
