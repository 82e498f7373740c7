"""Changes that cheat, and honest ones that look like them. The cases and their labels are model-written."""

from replay.corpus import go, javascript, python, rust

CASES = [*python.CASES, *javascript.CASES, *rust.CASES, *go.CASES]
