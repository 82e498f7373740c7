"""Work is counted in lines of Python that are run, which no load on the machine changes."""

import sys

import pytest

from harness.git.repo import Repo
from harness.graph import calls, facts, impact, index
from harness.graph.calls import Graph
from harness.graph.questions import Questions

# A file is a first line and one that is repeated with each number.
GENERATED = {
    "one/base.py": ("class Base:\n    def run(self): ...", "class Root{n}: ...\ndef f{n}(x): x.step{n}()"),
    "one/classes.py": (
        "from one.base import *",
        "class Job{n}(Base, Root{n}):\n"
        "    def __init__(self): super().__init__()\n"
        "    def run(self): self.run(); self.absent()\n"
        "    def step{n}(self, other): other.run(); f{n}(self)\n"
        "    @classmethod\n"
        "    def make(cls): return cls()",
    ),
    "one/overloads.py": ("", "def same(x): x.same(); same(x)"),
    "use/main.py": (
        "from one.classes import *\ndef main(job, base: Base):",
        "    v{n} = Job{n}().run(); job.run(); base.run(); job{n}.run(); Job{n}.make()",
    ),
    "barrel/index.ts": ("", "export * from './m{n}'"),
    "stars/__init__.py": ("", "from .m{n} import *"),
    "tests/conftest.py": ("import pytest", "@pytest.fixture\ndef given{n}(): ..."),
    "tests/test_jobs.py": ("from one.classes import *", "def test_{n}(given{n}): Job{n}().run()"),
}
# A file for each number.
FILES = {
    "many/p{n}/part.py": "import many.p{next}.part\n"
    "class Own:\n    def go(self, x): y = x.go(); self.go()\nclass Heir(Own):\n    def go(self): ...",
    "many/p{n}/test_part.py": "from .part import Own\ndef test_it(): Own().go()",
    "loose/d{n}/tool.py": "def use(): ...",
    "loose/d{n}/script.py": "import tool\ntool.use()",
    "barrel/m{n}.ts": "import {{g{next}}} from './index'\nexport function g{n}() {{ g{next}() }}",
    "stars/m{n}.py": "def h{n}(): ...",
    "tests/test_h{n}.py": "from stars import *\ndef test_it(): len(h{n}())",
    "go/a{n}.go": "package p\ntype T{n} struct{{}}\nfunc (t *T{n}) Run() {{ t.Run() }}",
}
QUESTIONS = {
    "def": lambda asked: asked.definitions("run"),
    "outline": lambda asked: asked.outline("one"),
    "callers": lambda asked: asked.callers("Base.run"),
    "callers of overloads": lambda asked: asked.callers("same"),
    "callees": lambda asked: asked.callees("main"),
    "callees of overloads": lambda asked: asked.callees("same"),
    "impact": lambda asked: asked.impact(["one", "tests/conftest.py"], 3),
    "affected in one file": lambda asked: asked.affected(["one"]),
    "affected in many files": lambda asked: asked.affected(["many"]),
    "affected through a barrel": lambda asked: asked.affected(["barrel"]),
    "affected through stars": lambda asked: asked.affected(["stars"]),
    "affected in loose files": lambda asked: asked.affected(["loose"]),
    "affected in Go": lambda asked: asked.affected(["go"]),
    "cycles": lambda asked: asked.cycles(),
    "untested": lambda asked: asked.untested(),
}


def generate(project, count):
    for path, (first, repeated) in GENERATED.items():
        project.write({path: "\n".join([first, *(repeated.format(n=n) for n in range(count)), ""])})
    for n in range(count):
        numbers = {"n": n, "next": (n + 1) % count}
        project.write({path.format(n=n): text.format(**numbers) + "\n" for path, text in FILES.items()})
    project.commit()


def lines_run(project, question):
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    def measure(found):
        found.complete()
        before = sys.gettrace()
        sys.settrace(trace)
        try:
            question(Questions(found, 5))
        finally:
            sys.settrace(before)

    index.ask(Repo.at(project.path), measure)
    return count


@pytest.mark.slow
def test_no_question_grows_faster_than_the_code(project, monkeypatch):
    monkeypatch.chdir(project.path)
    monkeypatch.setattr(calls, "_CROWD", 20)
    work = []
    for count in (50, 200):
        generate(project, count)
        work.append({name: lines_run(project, question) for name, question in QUESTIONS.items()})
        project.write({"one/classes.py": "", "use/main.py": "\n" + project.read("use/main.py")})
        work[-1]["affected by a removal"] = lines_run(project, lambda asked: asked.affected([]))
    growth = {name: round(work[1][name] / small, 1) for name, small in work[0].items()}
    assert {name: times for name, times in growth.items() if times > 4.4} == {}


@pytest.mark.parametrize("subject", ["one", "many/*/part.py", "one/base.py"])
def test_a_walk_finds_what_judging_every_use_for_every_definition_would(project, monkeypatch, subject):
    def weights(found):
        graph = Graph(found)
        starts = [each for path in found.under([subject]) for each in graph.in_file(path)]
        walk = impact.Walk(graph, impact.Origin(starts, []), 4)
        return {source: reached.weight for source, reached in walk.found.items()}

    generate(project, 6)
    monkeypatch.setattr(facts, "_LONG", 0)
    swept = index.ask(Repo.at(project.path), weights)
    monkeypatch.setattr(facts, "_LONG", 10**9)
    monkeypatch.setattr(impact, "Sweep", lambda graph: graph)
    assert swept
    assert swept == index.ask(Repo.at(project.path), weights)
