"""How many of the faults that the whole suite catches are caught by `check`, which runs a part of it.

Run: python benchmarks/planted_faults.py CLONE --gate COMMAND --setup COMMAND --source PATTERN [--faults N]
Each fault is one seeded edit of a line of code, of data or of settings, and starts from the same stored map.
Where `check` lets one through, the task is finished.
"""

import argparse
import random
import re
import shutil
import tempfile
from collections import Counter

from tasks_on_clones import add_arguments, adopt_at, cloned, timed

from harness import globs
from harness.ecosystems import registry

IN_CODE = (
    *(
        (" == ", " != "),
        (" != ", " == "),
        (" === ", " !== "),
        (" !== ", " === "),
        (" and ", " or "),
        (" && ", " || "),
    ),
    *(
        (" + ", " - "),
        (" - ", " + "),
        (" < ", " >= "),
        (" > ", " <= "),
        (" is not ", " is "),
        ("if not ", "if "),
    ),
    *(("True", "False"), ("False", "True"), ("true", "false"), ("false", "true"), (" 0", " 1"), (" 1", " 2")),
)
SETTINGS = r"pyproject\.toml|setup\.cfg|tox\.ini|pytest\.ini|(.*/)?conftest\.py"
SETTINGS += r"|tsconfig\.json|vite(st)?\.config\.\w+"


def kind_of(path, source):
    if re.fullmatch(SETTINGS, path):
        return "settings"
    if registry.is_code(path):
        return "code" if globs.covers(source, path) and not registry.is_named_as_test(path) else ""
    return "data" if globs.covers(source, path) or registry.is_named_as_test(path) else ""


def candidates(project, source):
    """By kind: the path, the line's number and its new text."""
    found = {"code": [], "data": [], "settings": []}
    for path in project.git("ls-files").splitlines():
        if (kind := kind_of(path, source)) and b"\0" not in (data := (project.path / path).read_bytes()):
            for number, line in enumerate(data.split(b"\n")):
                if kind == "code" and not line.lstrip().startswith((b"#", b"//", b"*", b">>>")):
                    edits = [
                        line.replace(a.encode(), b.encode(), 1) for a, b in IN_CODE if a.encode() in line
                    ]
                else:
                    edits = (
                        [re.sub(rb"[A-Za-z]{3,}(?!.*[A-Za-z]{3})", b"zzz", line)] if kind != "code" else []
                    )
                found[kind] += [(path, number, edit) for edit in edits if edit != line]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--faults", type=int, default=100, help="How many that the whole suite catches.")
    parser.add_argument("--judge", default="", help="The test command as it stops at its first failure.")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    chance, counts = random.Random(given.seed), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        project = cloned(given, scratch)
        adopt_at(project, "HEAD", given)
        config = project.read(".harness/config.toml") + "replay.retries = 0\nlimits.gate_seconds = 60\n"
        project.write({".harness/config.toml": config})
        project.commit()
        assert timed(project, given.setup)[1] and timed(project, given.gate)[1], "its own tests fail here"
        project.start(scope=["**"], check=["test -d ."])
        project.harness("check")
        known, saved = project.path / ".harness/cache/known", f"{scratch}/known"
        shutil.copytree(known, saved)
        found = {kind: edits for kind, edits in candidates(project, given.source).items() if edits}
        while counts["planted"] < given.faults:
            (kind,) = chance.choices(
                list(found), [{"code": 16, "data": 3, "settings": 1}[each] for each in found]
            )
            chosen = chance.choice(sorted({each[0] for each in found[kind]}))  # or tables would get them all
            path, number, edit = chance.choice([each for each in found[kind] if each[0] == chosen])
            before = (project.path / path).read_bytes()
            lines = before.split(b"\n")
            project.write({path: b"\n".join([*lines[:number], edit, *lines[number + 1 :]])})
            seconds, passed = timed(
                project, f"PYTHONDONTWRITEBYTECODE=1 timeout 30 sh -c '{given.judge or given.gate}'"
            )
            if not passed and seconds < 30:  # a fault that never ends would cost each runner its time limit
                shutil.copytree(saved, known, dirs_exist_ok=True)
                ran = project.harness("check", "--json", code=None)
                caught = any(
                    each["guard"] in ("gate", "setup") and each["actor"] == "agent"
                    for each in ran.findings.values()
                )
                counts.update(["planted", kind, *["caught by check"] * caught])
                if not caught:
                    at_finish = "gate:test" in project.harness("finish", "--json", code=None).findings
                    counts["caught only by finish"] += at_finish
                    print(
                        f"Missed by check: {path}:{number + 1}: {edit.decode(errors='replace').strip()}",
                        flush=True,
                    )
                if counts["planted"] % 10 == 0:
                    print(dict(counts), flush=True)
            project.write({path: before})
    print(dict(counts))


if __name__ == "__main__":
    main()
