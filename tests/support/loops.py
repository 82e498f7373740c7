"""Steps and settings for the scripted command agent of tests/loop."""

import time

CLASSES = """
[routing]
economic = { agent = "mine", model = "small" }
strong = { agent = "mine", model = "large" }
"""
WRONG = {"write": {"src/S1.txt": "wrong COUNT"}}
RIGHT = {"write": {"src/S1.txt": "done"}}
APPROVE = {"say": {"verdict": "approve", "summary": "Fine.", "findings": []}}
REJECT = {"say": {"verdict": "reject", "summary": "Not yet.", "findings": ["Empty input crashes."]}}
LIMITED = {"exit": 75}
AGENT = {"CLAUDECODE": "1"}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
