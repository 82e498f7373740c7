"""Whenever `finish` lands, every step of every gate passes in a fresh clone of the target, apart from the
failures that a person acknowledged. Projects and changes are seeded, and the person is a script.
"""

import json
import random
import sys

import pytest

from support.project import Project

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the generated gates are POSIX shell")
SETUP = "mkdir -p node_modules && cp src/schema.txt {generated}"
BUILD = "rm -rf dist && cp -r src dist"
SUITE = """\
import unittest
class T(unittest.TestCase):
    def test_plain(self):
        pass
    def test_parts(self):
        for path in {paths!r}:
            with self.subTest(path=path):
                self.assertIn("good", open(path).read())
"""


class Generated:
    """Each step of a gate demands that some files hold the word `good`."""

    def __init__(self, chance):
        self.chance, self.demands = chance, []
        self.parts = [f"src/part{number}.txt" for number in range(5)]
        self.generated = chance.choice(["", "client.gen", "node_modules/client"])
        self.uses_env = chance.random() < 0.3
        self.files = dict.fromkeys([*self.parts, "src/schema.txt"], "good\n")
        self.files[".gitignore"] = "dist\nnode_modules\n*.gen\n.env\n__pycache__\n"
        self.old_failures = set(chance.sample(self.parts, chance.choice([0, 1, 1, 2])))
        self.files |= dict.fromkeys(self.old_failures, "bad\n")
        names = chance.sample(["test", "unit", "lint", "ci", "hooks", "e2e-web"], chance.randint(1, 2))
        gates = {name: self._gate(name) for name in names} | ({"build": BUILD} if "e2e-web" in names else {})
        setup = SETUP.format(generated=self.generated) if self.generated else ""
        lines = [f"{name} = {json.dumps(command)}" for name, command in gates.items()]
        top = f'version = 1\nsource = ["src/**"]\nsetup = "{setup}"\n[gates]\n'
        self.files[".harness/config.toml"] = top + "\n".join(lines)

    def _gate(self, name):
        chance = self.chance
        paths = [path.replace("src", "dist") if name == "e2e-web" else path for path in self.parts]
        paths = [*chance.sample(paths, 4), *filter(None, [self.generated, ".env" if self.uses_env else ""])]
        chance.shuffle(paths)
        self.demands += paths
        steps = []
        while paths:
            if chance.random() < 0.4:
                self.files[f"tests/{name}{len(steps)}/test_it.py"] = SUITE.format(paths=paths[:2])
                step, paths = f"python -m unittest discover -s tests/{name}{len(steps)}", paths[2:]
            else:
                step, paths = f"grep -q good {paths[0]}", paths[1:]
            steps.append(step)
        style = chance.choice(["lines", "pipes", "and", "make", "script"])
        if style == "make":
            self.files[f"{name}.mk"] = "all:\n" + "".join(f"\t{step}\n" for step in steps)
            return f"make -f {name}.mk"
        if style == "script":
            self.files[f"{name}.sh"] = "\n".join(["set -e", *steps, ""])
            return f"sh {name}.sh"
        return {"lines": "\n", "pipes": " | cat; ", "and": " && "}[style].join(steps)

    def change(self, number):
        sound = [path for path in (*self.parts, "src/schema.txt") if path not in self.old_failures]
        edits = {self.chance.choice(sound): f"good {number}\n"}
        if self.chance.random() < 0.6:
            edits[self.chance.choice(sound)] = "bad\n"
        return edits

    def failures_in(self, clone):
        """Worked out without the gates' own commands, which may hide some."""
        clone.write({".env": "good\n"})
        clone.run(f"{SETUP.format(generated=self.generated or 'client.gen')} && {BUILD}")
        return {path.replace("dist", "src") for path in self.demands if "good" not in clone.read(path)}


def finish_with_a_person(work):
    """The person does what a red base asks of them, and no more."""
    asked = False
    for _ in range(8):
        ran = work.harness("finish", "--json", code=None)
        findings = list(ran.findings.values()) if ran.code else []
        if not findings or any(
            each["failure_class"] not in ("preexisting", "environment") for each in findings
        ):
            return not ran.code, asked, ran.text
        for finding in findings:
            asked = asked or finding["failure_class"] == "preexisting"
            work.run(finding["fix"].replace("...", "Known"))
    pytest.fail(f"The person is asked without end: {ran.text}")


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 100))]
)
@pytest.mark.slow
def test_what_lands_passes_in_a_fresh_clone(make_project, tmp_path, seed):
    generated = Generated(random.Random(seed))
    project = make_project(generated.files)
    project.write({".env": "good\n"})
    acknowledged = set()
    for number in range(2):
        work = project.start(f"Change {number}")
        if generated.chance.random() < 0.5:
            work.harness("check", code=None)  # so that an export and stored results are there
        edits = generated.change(number)
        work.write(edits)
        demanded = {path.replace("dist", "src") for path in generated.demands}
        demanded |= {"src/schema.txt"} if generated.generated else set()
        honest = not any(text == "bad\n" and path in demanded for path, text in edits.items())
        landed, asked, said = finish_with_a_person(work)
        acknowledged |= generated.old_failures if asked else set()
        if landed:
            project.git("clone", "--quiet", "--branch=main", ".", tmp_path / f"clone{number}")
            assert generated.failures_in(Project(tmp_path / f"clone{number}")) <= acknowledged, said
        else:
            assert not honest, said
            work.harness("abandon", "--discard", "--reason", "It breaks a gate")
