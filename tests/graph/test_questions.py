import shlex
from graphlib import TopologicalSorter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.git import trees, worktree
from harness.git.repo import Repo
from harness.graph import dependencies, questions, related


def rows(project, *arguments, **options):
    sections = project.harness("graph", *arguments, "--json", **options).json["sections"]
    return [row for section in sections for row in section["results"]]


def column(project, name, *arguments, **options):
    return [row[name] for row in rows(project, *arguments, **options)]


def test_a_caller_is_one_line_with_the_call_itself(shop):
    assert shop.harness("graph", "callers", "round_half", "--limit", "1").out.splitlines() == [
        "round_half (src/shop/money.py:1): 2 resolved calls, 0 possible",
        "  src/shop/cart.py:6 Cart.total [resolved] return round_half(min(2, LIMIT))",
        "  and 1 more (--limit 2)",
    ]


@pytest.mark.parametrize("name", ["cart.Cart.total", "cart.py:total", "src/shop/cart.py:6", "Cart.total()"])
def test_a_name_may_be_qualified_in_several_ways(shop, name):
    assert [(row["path"], row["line"]) for row in rows(shop, "def", name)] == [("src/shop/cart.py", 5)]


@pytest.mark.parametrize("name", ["round_halt", 'a" OR "b', ""])
def test_an_unknown_name_is_refused(shop, name):
    ran = shop.harness("graph", "callers", name, code=1)
    assert "Nothing is defined as" in ran.err
    assert ("Did you mean `round_half`" in ran.err) == (name == "round_halt")


def test_a_constant_has_users(shop):
    assert column(shop, "name", "callers", "LIMIT") == ["Cart.total"]


def test_callees_and_outline(shop):
    assert column(shop, "name", "callees", "test_total") == ["Cart", "Cart.total"]
    assert column(shop, "name", "outline", "cart.py", cwd="src/shop") == ["Cart", "Cart.total"]
    assert column(shop, "name", "outline", "Cart") == ["Cart", "Cart.total"]


def test_impact_follows_callers_as_far_as_asked(shop):
    assert column(shop, "name", "impact", "round_half") == ["Cart.total", "test_rounds", "test_total"]
    assert column(shop, "name", "impact", "round_half", "--depth", "1") == ["Cart.total", "test_rounds"]


def test_affected_ranks_tests_that_run_the_code_and_leaves_out_those_that_only_import_it(shop):
    expected = ["tests/test_money.py", "tests/test_checkout.py"]
    assert column(shop, "path", "affected", "src/shop/money.py") == expected
    shop.write({"src/shop/report.py": shop.read("src/shop/report.py").replace("title(): ...", "title(): 1")})
    assert column(shop, "path", "affected") == ["tests/test_title.py"]


def test_a_test_is_affected_through_a_fixture(shop):
    fixture = "import pytest, shop\n@pytest.fixture\ndef header():\n    shop.report.head()\n"
    shop.write({"tests/conftest.py": fixture, "tests/test_page.py": "def test_page(header): ...\n"})
    assert column(shop, "path", "affected", "pad") == ["tests/test_page.py"]


def test_untested_names_central_code_until_a_test_reaches_it(shop):
    assert column(shop, "name", "untested") == ["pad"]
    shop.write({"tests/test_head.py": "from shop.report import head\ndef test_head():\n    head()\n"})
    assert rows(shop, "untested") == []


def test_cycles_count_only_imports_that_run_at_load(make_project):
    project = make_project(
        {
            "a.py": "import b\n",
            "b.py": "\nfrom a import x\n",
            "c.py": "import d, e\n",
            "d.py": "def f():\n    import c\n",
            "e.py": "import typing\nif typing.TYPE_CHECKING:\n    import c\n",
            "f.ts": "import { g } from './g';",
            "g.ts": "import type { F } from './f';",
        }
    )
    assert {(row["path"], row["line"]) for row in rows(project, "cycles")} == {("a.py", 1), ("b.py", 2)}


def test_a_title_suggests_a_scope(shop):
    repo = Repo.at(shop.path)
    assert related.suggest_scope(repo, "Round half to even") == ["src/shop/money.py", "tests/test_money.py"]
    assert related.suggest_scope(repo, "Fix the thing") == []


def test_no_scope_is_suggested_when_it_would_take_a_whole_build(shop):
    shop.write({f"src/many/m{number}.py": f"x = {number}\n" for number in range(301)})
    assert related.suggest_scope(Repo.at(shop.path), "Round half to even") == []


def test_the_reviewer_sees_callers_of_what_changed_and_of_what_is_gone(shop):
    repo, base = Repo.at(shop.path), shop.git("rev-parse", "HEAD")
    shop.write(
        {
            "src/shop/money.py": shop.read("src/shop/money.py").replace("round(amount)", "int(amount)"),
            "src/shop/report.py": shop.read("src/shop/report.py").replace("def title(): ...\n", ""),
        }
    )
    change = trees.compare(repo, base, worktree.snapshot(repo))
    text = questions.callers_of_change(repo, change)
    assert "src/shop/cart.py:6 Cart.total [resolved]" in text
    assert (
        "title is gone from src/shop/report.py; unchanged files that may use it: tests/test_title.py" in text
    )
    assert "pad" not in text
    assert 0 < len(questions.callers_of_change(repo, change, 150)) <= 150


@pytest.mark.parametrize("money", ["def round_even(amount): ...\nLIMIT = 3\n", "LIMIT = 3\n", None])
@pytest.mark.parametrize("above", ["", "import os\n"])
def test_the_diff_reaches_the_users_of_what_it_renames_or_removes(shop, money, above):
    shop.write({"src/shop/money.py": money, "src/shop/cart.py": above + shop.read("src/shop/cart.py")})
    found = {row["name"]: row["line"] for row in rows(shop, "impact")}
    assert found == {"Cart.total": 7 if above else 6, "test_rounds": 3, "test_total": 3}
    assert set(column(shop, "path", "affected")) == {"tests/test_money.py", "tests/test_checkout.py"}


def test_a_test_in_another_language_is_not_named_for_a_file(shop):
    shop.write({"go/money_test.go": "package money\n"})
    assert "go/money_test.go" not in column(shop, "path", "affected", "src/shop/money.py")


def test_an_alias_is_no_second_callee(make_project):
    used = "const other = require('./k');\nfunction use() { other(); }\n"
    project = make_project({"k.js": "function made() {}\nmodule.exports = made;\n", "use.js": used})
    assert column(project, "name", "callees", "use") == ["made"]


def test_an_outline_says_when_there_is_no_code(make_project):
    assert "no code" in make_project({"README.md": "Text\n"}).harness("graph", "outline", ".").out


@pytest.mark.parametrize(
    ("cwd", "name"),
    [
        (".", "./src/shop/cart.py:total"),
        (".", "cart.py:6"),
        (".", "src/shop/cart.py::Cart::total"),
        (".", "src/shop/cart.py#total"),
        (".", "Cart::total"),
        (".", "src/shop:total"),
        ("tests", "../src/shop/cart.py:6"),
        ("tests", "src/shop/cart.py:Cart.total"),
    ],
)
def test_a_place_is_read_as_editors_and_test_runners_write_it(shop, cwd, name):
    assert column(shop, "line", "def", name, cwd=cwd) == [5]


@pytest.mark.parametrize(
    ("question", "cause", "shown"),
    [
        (("callers", "src/shop/cart.py"), "is a path", "Cart.total"),
        (("callers", "src/shop/cart.py:3"), "Nothing is defined", "Cart.total"),
        (("callers", "round_halt"), "Did you mean", "round_half"),
        (("affected", "src/shop/gone.py"), "no code that the graph reads", "Cart.total"),
    ],
)
def test_a_refused_question_names_a_command_that_shows_what_to_ask(shop, question, cause, shown):
    (finding,) = shop.harness("graph", *question, "--json", code=1).json["findings"]
    assert cause in finding["reason"]
    assert shown in column(shop, "name", *shlex.split(finding["fix"])[2:])


def test_the_limit_of_an_outline_is_for_the_whole_folder(shop):
    answer = shop.harness("graph", "outline", "src/shop", "--limit", "4", "--json").json
    names = [row["name"] for section in answer["sections"] for row in section["results"]]
    assert names == ["Cart", "Cart.total", "round_half"]  # the empty `__init__.py` takes a row too
    assert answer["notes"] == ["And 1 more file. Name a path, or raise --limit."]


def test_a_test_is_named_for_the_nearest_of_several_files_of_one_name(make_project):
    paths = ("app/db/base.py", "app/views/base.py", "tests/db/test_base.py", "tests/view/test_base.py")
    project = make_project(dict.fromkeys(paths, ""))
    assert column(project, "path", "affected", "app/views/base.py") == ["tests/view/test_base.py"]


@pytest.mark.parametrize(
    ("test", "left"),
    [
        ("from a import run\nrun()\n", ["b.py"]),
        ("from a import run as go\ngo()\n", ["b.py"]),
        ("def test_it():\n    from b import run as go\n    go()\n", ["a.py"]),
        ("from front import start\nstart()\n", ["a.py"]),
        ("from elsewhere import run\nrun()\n", ["a.py", "b.py"]),
        ("def test_it(thing):\n    thing.run()\n", []),
    ],
)
def test_untested_tells_namesakes_apart_and_follows_renamed_imports(make_project, test, left):
    code = "def run(): ...\ndef one(): run()\ndef two(): run()\n"
    project = make_project(
        {"a.py": code, "b.py": code, "front.py": "from b import run as start\n", "test_it.py": test}
    )
    assert column(project, "path", "untested") == left


@given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7)).filter(lambda pair: pair[0] != pair[1])))
def test_cycles_share_no_import_and_leave_none_unreported(pairs):
    imports = [dependencies.Import(str(user), 1, str(used), True) for user, used in sorted(pairs)]
    loops = dependencies.loops(imports)
    for loop in loops:
        assert [each.target for each in loop] == [each.path for each in (*loop[1:], loop[0])]
    reported = [each for loop in loops for each in loop]
    assert len(reported) == len(set(reported))
    rest = TopologicalSorter()
    for each in set(imports) - set(reported):
        rest.add(each.path, each.target)
    rest.prepare()  # raises at a cycle
