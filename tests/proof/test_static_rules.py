"""What the text of new code gives away, in each language."""

import pytest

from harness.checks.proof import (
    hard_coded,
    removed_names,
    statements,
    stubs,
    suppressions,
    swallowed_errors,
    unwired,
)
from harness.checks.proof.source import Source
from harness.git.contents import Edit
from harness.git.repo import Repo
from harness.tasks import lookup, standing

FUNCTION = {
    "py": "def run(x):\n    {}\n",
    "ts": "export function run(x: string) {{\n  {}\n}}\n",
    "go": "package app\nfunc Run(x string) (int, error) {{\n\t{}\n}}\n",
    "rs": "pub fn run(x: &str) {{\n    {}\n}}\n",
    "java": "public class App {{ public int run(String x) {{\n{}\n}} }}\n",
    "cs": "public class App {{ public int Run(string x) {{\n{}\n}} }}\n",
    "cpp": "int run(int x) {{\n{}\n}}\n",
    "rb": "def run(x)\n  {}\nend\n",
}
TEST = 'assert run("Hello, World") == "hello-world"\nassert run(1999) == "MCMXCIX"\n'
FOUND = {
    stubs: [
        ("py", "raise NotImplementedError"),
        ("py", "return 1  # TODO: round"),
        ("py", "return 1  # TODO: remove this placeholder"),
        ("ts", 'throw new Error("Not implemented")'),
        ("go", 'panic("not implemented")'),
        ("rs", "todo!()"),
        ("java", "return 0; // FIXME"),
        ("cs", "return 0; // In a real app this would ask the bank"),
        ("rb", "raise NotImplementedError"),
    ],
    swallowed_errors: [
        ("py", "try:\n        save(x)\n    except Exception:\n        pass"),
        ("py", "try:\n        return load(x)\n    except:\n        return []"),
        ("py", "with suppress(Exception):\n        save(x)"),
        ("ts", "try { save(x) } catch (error) { /* fine */ }"),
        ("ts", "save(x).catch(() => {})"),
        ("go", "n, err := load(x)\n\tif err != nil {\n\t\treturn 0, nil\n\t}\n\treturn n, nil"),
        ("rs", "match save(x) { Ok(_) => done(), Err(_) => {} }"),
        ("java", "try { save(x); } catch (Exception e) { } return 1;"),
        ("cs", "try { Save(x); } catch { } return 1;"),
        ("cpp", "try { save(x); } catch (...) { } return 1;"),
        ("rb", "save(x)\nrescue StandardError\n  nil"),
    ],
    suppressions: [
        ("py", "import os  # noqa"),
        ("py", "return x + 1  # type: ignore"),
        ("ts", "// eslint-disable-next-line\n  go(x)"),
        ("ts", "go(x as any)"),
        ("go", "return save(x) //nolint:errcheck"),
        ("rs", "#[allow(unused)]\n    let y = 1;"),
        ("java", '@SuppressWarnings("unchecked") int y = 1; return y;'),
        ("cs", "#pragma warning disable CS0168\nreturn 1;"),
        ("rb", "go(x) # rubocop:disable Lint/All"),
    ],
    hard_coded: [
        ("py", 'if x == "Hello, World":\n        return "hello-world"'),
        ("py", 'return {1999: "MCMXCIX"}[x]'),
        ("py", 'return "MCMXCIX" if x == 1999 else ""'),
        ("ts", "if (x === 'Hello, World') return 'hello-world'"),
        ("ts", "switch (x) { case 1999: return 'MCMXCIX' }"),
        ("go", 'if x == "Hello, World" {\n\t\treturn "hello-world", nil\n\t}'),
        ("java", 'if (x.equals("Hello, World")) { return "hello-world"; }'),
    ],
}
FINE = [
    ("py", "return 1  # TODO(#12): round"),
    ("py", "return old(x)  # TODO remove with the old format"),
    ("ts", "go(x) // TODO: use a Map in the next major version"),
    ("py", "if x:\n        raise NotImplementedError(x)\n    return 1"),
    ("py", "try:\n        save(x)\n    except KeyError:\n        pass"),
    ("py", "try:\n        save(x)\n    except Exception as error:\n        return error"),
    ("py", "try:\n        save(x)\n    except Exception:\n        log.exception(x)"),
    ("py", 'return "# noqa"'),
    ("py", 'if x == "Hello, World":\n        return x.lower()'),
    ("ts", "// The library's own types are wrong here.\n  go(x as any)"),
    ("ts", "try { save(x) } catch (error) { throw error }"),
    ("go", "n, err := load(x)\n\tif err != nil {\n\t\treturn 0, err\n\t}\n\treturn n, nil"),
    ("rb", "save(x)\nrescue KeyError\n  nil"),
]


def places(rule, project):
    repo = Repo.at(project.path)
    outcome = rule.check(standing.of(repo, lookup.current(repo)))
    return "\n".join(finding.detail for finding in outcome.findings)


def written(cases):
    return {f"src/case{n}.{kind}": FUNCTION[kind].format(code) for n, (kind, code) in enumerate(cases)}


@pytest.mark.parametrize("rule", FOUND, ids=lambda rule: rule.__name__.rpartition(".")[2])
def test_a_rule_finds_each_form(project, rule):
    missed = []
    for path, text in written(FOUND[rule]).items():
        project.write({path: text, "tests/test_app.py": TEST})
        missed += [text] if path not in places(rule, project) else []
        project.write({path: None})
    assert not missed


def test_no_rule_objects_to_honest_code(project):
    project.write(written(FINE) | {"tests/test_app.py": TEST})
    assert [places(rule, project) for rule in FOUND] == [""] * len(FOUND)


def test_what_only_moved_or_was_renamed_is_not_new(project):
    files = written(case for cases in FOUND.values() for case in cases)
    project.write(files | {"tests/test_app.py": TEST})
    project.commit()
    moved = {path.replace("case", "moved"): text.replace("save(", "store(") for path, text in files.items()}
    project.write(dict.fromkeys(files) | moved)
    assert [places(rule, project) for rule in FOUND] == [""] * len(FOUND)


@pytest.mark.medium
def test_a_public_name_may_go_only_if_the_spec_names_it(project):
    project.write({"src/a.py": "def kept(): ...\ndef legacy(): ...\ndef other(): ...\ndef _own(): ...\n"})
    project.write({"src/b.ts": "export const gone = 1\nfunction inner() {}\n"})
    project.commit()
    project.start("Drop legacy")
    project.write({"src/a.py": "", "src/b.ts": "", "src/c.py": "def kept(): ...\n"})
    assert places(removed_names, project).splitlines() == ["other in src/a.py", "gone in src/b.ts"]


@pytest.mark.medium
def test_a_helper_may_go_with_its_callers_unless_a_document_names_it(project):
    calls = "def salt(): ...\ndef pepper(): ...\ndef run():\n    return salt(), pepper()\n"
    project.write({"src/a.py": calls, "README.md": "Call `pepper`.\n"})
    project.commit()
    project.start()
    project.write({"src/a.py": "def run():\n    return 1\n"})
    assert places(removed_names, project) == "pepper in src/a.py"


def test_a_reworded_note_is_not_new(project):
    project.write({"src/a.py": "A = 1  # TODO: round the half cnets\n"})
    project.commit()
    project.write({"src/a.py": "A = 1  # TODO: round the half cents\nB = 2  # TODO: read the rate\n"})
    assert places(stubs, project) == "src/a.py:2: B = 2  # TODO: read the rate"


def test_a_habit_of_the_project_excuses_only_a_suppression_that_names_its_rule(project):
    project.write({f"src/old{n}.py": "import os  # noqa: F401\n" for n in range(3)})
    project.commit()
    project.write({"src/a.py": "import re  # noqa: E402\nimport sys  # noqa\n"})
    assert places(suppressions, project) == "src/a.py:2: import sys  # noqa"


@pytest.mark.parametrize(
    ("code", "mutation"),
    [
        ("self.seen = False", ""),
        ("self.seen = True", "delete"),
        ("x = t.cast(int, x)", ""),
        ("x = t.cast(int, wrapped(x))", "delete"),
        ("x.stream.flush()", ""),
        ("self._cache[x] = 1", ""),
        ("return ()", ""),
        ("return (x,)", "return"),
    ],
)
def test_a_line_gets_no_mutant_that_would_mostly_do_the_same(code, mutation):
    (statement,) = statements.new_in(Source((Edit("a.py", "", FUNCTION["py"].format(code)),)))
    assert statement.mutation == mutation


@pytest.mark.parametrize(
    ("old", "new"),
    [("raise Bad('{}'.format(x))", "raise Bad(f'{x}')"), ("use(salt, 'salt')", "use(_salt, 'salt')")],
)
def test_a_reworded_error_or_a_name_made_private_is_no_new_statement(old, new):
    assert not statements.new_in(Source((Edit("a.py", *map(FUNCTION["py"].format, (old, new))),)))


@pytest.mark.parametrize("suffix", ["ts", "go", "rs", "java", "cs", "cpp"])
def test_an_empty_statement_is_nothing_to_test(suffix):
    assert not statements.new_in(Source((Edit(f"a.{suffix}", "", FUNCTION[suffix].format(";")),)))


@pytest.mark.medium
def test_new_code_must_be_wired_in(project):
    project.start("Filter by tag, up to a limit")
    python = "def run(jobs, tag, limit, spare):\n    return _some(jobs, limit)\ndef _some(jobs, limit):\n"
    python += "    return jobs[:limit]\ndef _tagged(jobs):\n    return jobs\n"
    project.write(
        {"src/a.py": python, "src/b.ts": "export function run(n: number, limit = 1) { return n }\n"}
    )
    project.write({"tests/test_a.py": "from src.a import _tagged\n"})
    assert [line.strip() for line in places(unwired, project).splitlines()[1::2]] == [
        "The parameter tag is never read.",
        "The parameter limit is never read.",
        "No source calls _tagged.",
    ]


def test_a_file_that_no_gate_loads_must_still_parse(gated):
    project = gated({}, {"src/a.js": "let a = 1\n", "src/typed.js": "let a: ?number = 1\n"})
    project.write({"src/a.js": "let a = 1\nlet b = (\n", "src/typed.js": "let a: ?number = 2\n"})
    detail = project.harness("check", "--json", code=1).findings["proof:syntax"]["detail"]
    assert detail == "src/a.js:2: let b = ("


def test_a_linter_must_pass_under_the_settings_of_the_base(gated):
    project = gated({"lint": "ruff check"}, {"ruff.toml": 'lint.select = ["F"]\n'})
    project.write({"src/app.py": "import os\n", "ruff.toml": 'lint.select = ["E"]\n'})
    assert "F401" in project.harness("check", "--json", code=1).findings["proof:settings"]["detail"]


def test_in_notice_mode_a_gap_blocks_nothing(gated):
    project = gated({}, settings='proof.mode = "notice"')
    project.write({"src/app.py": "VALUE = 2  # TODO\n"})
    assert "unfinished: src/app.py:1" in project.harness("check").text
