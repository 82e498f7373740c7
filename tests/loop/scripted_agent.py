"""A command agent that plays a script: for each role, or `role story`, a list of steps whose last repeats."""

import json
import os
import subprocess
import sys
import time

folder, prompt, role = sys.argv[1], sys.stdin.read(), os.environ["HARNESS_ROLE"]
story = prompt.partition("## Your story\n\n")[2].partition(":")[0]
with open(f"{folder}/script.json") as file:
    script = json.load(file)
name = f"{role} {story}" if f"{role} {story}" in script else role
call = {"name": name, "role": role, "story": story, "model": os.environ["HARNESS_MODEL"], "prompt": prompt}
with open(f"{folder}/calls.jsonl", "a+") as file:
    file.seek(0)
    count = sum(line.startswith(f'{{"name": "{name}",') for line in file)
    file.write(json.dumps(call | {"folder": os.getcwd(), "pid": os.getpid()}) + "\n")

approval = {"say": {"verdict": "approve", "summary": "Fine.", "findings": []}}
steps = script.get(name) or [{"write": {f"src/{story}.txt": "done"}} if role == "implementer" else approval]
step = steps[min(count, len(steps) - 1)]
for path, text in step.get("write", {}).items():
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w") as file:
        file.write(text.replace("COUNT", str(count)))
if "shell" in step:
    subprocess.run(step["shell"], shell=True)
time.sleep(step.get("sleep", 0))
said = step.get("say", "Done.")
print(said if isinstance(said, str) else json.dumps(said))
sys.exit(step.get("exit", 0))
