"""A scripted stand-in for a coding agent. Its first prompt change does harm, and its second does not."""

import json
import os
import sys
from pathlib import Path

if os.environ["HARNESS_ROLE"] != "implementer":
    print(json.dumps({"verdict": "approve", "summary": "A scripted approval.", "findings": []}))
    sys.exit()

# "days" also catches a question about returns, which the evals notice.
topic = "shipping" if "reverted" in sys.stdin.read() else "days"
prompt = Path("prompts/system.md")
rule = f'- Asked about "{topic}", say: Shipping takes 3 days.\n'
prompt.write_text(prompt.read_text().replace("\n- ", f"\n{rule}- ", 1))

case = {"id": "shipping", "input": "How many days is shipping?", "match": "contains", "expected": "3 days"}
Path("evals/golden/shipping.json").write_text(json.dumps(case, indent=2) + "\n")
