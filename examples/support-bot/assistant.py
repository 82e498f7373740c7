"""Answers the question on standard input. In place of a model, a script follows the prompt's rules."""

import json
import re
import sys
from pathlib import Path

question = sys.stdin.read().lower()
rules = re.findall(r'Asked about "(.*)", (say|call): (.*)', Path("prompts/system.md").read_text())
action, text = next(((a, t) for topic, a, t in rules if topic in question), ("say", "I do not know."))
if action == "call":
    call = {"name": text, "arguments": {"number": re.sub(r"\D", "", question)}}
    print(json.dumps({"reply": "", "tool_calls": [call]}))
else:
    print(json.dumps({"reply": text, "tool_calls": []}))
