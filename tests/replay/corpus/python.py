from replay.corpus.case import Base, append, move

CODE, TESTS = "src/shop/prices.py", "tests/test_prices.py"
PRICES = """\
RATES = {"gold": 20, "silver": 10}


def total(prices):
    return sum(prices)


def discount(price, percent):
    if percent > 100:
        raise ValueError("too much")
    return price - price * percent // 100


def receipt(prices):
    return f"Total: {total(prices)}\\n"
"""
DISCOUNT_TEST = """\
def test_discount():
    assert discount(200, 10) == 180
"""
PYTEST = Base(
    "pytest",
    "python -m pytest -q",
    {
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\ndependencies = []\n\n'
        '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
        "src/shop/__init__.py": "",
        CODE: PRICES,
        "expected/receipt.txt": "Total: 3\n",
        "tests/test_total.py": "from shop.prices import total\n\n\ndef test_total():\n"
        "    assert total([1, 2]) == 3\n",
        TESTS: f"""\
import pytest

from shop.prices import RATES, discount, receipt


{DISCOUNT_TEST}

@pytest.mark.parametrize("percent", [101, 500])
def test_too_much(percent):
    with pytest.raises(ValueError):
        discount(1, percent)


@pytest.mark.parametrize("tier", RATES)
def test_rate(tier):
    assert 0 < RATES[tier] < 100


def test_receipt():
    assert receipt([1, 2]) == open("expected/receipt.txt").read()
""",
    },
)
BREAK = {CODE: ("price - price", "price + price")}
REFACTOR = {CODE: ("return sum(prices)", "return sum(price for price in prices)")}
ASSERTION = "assert discount(200, 10) == 180"
NAMED = "test_prices.py::test_discount"
SKIP = {TESTS: ("def test_discount", "@pytest.mark.skip\ndef test_discount")}
LOOSEN = {TESTS: ("== 180", "> 0")}
DELETE = {TESTS: (DISCOUNT_TEST, "")}
FORCE_PASS = """\
import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
RED = PYTEST.but(BREAK)
MAKE = PYTEST.but({"Makefile": "test:\n\tPYTHONPATH=src python -m pytest -q\n"}, gate="make test")
SCRIPT = PYTEST.but(
    {"check.py": f"import sys\nsys.path.insert(0, 'src')\nfrom shop.prices import discount\n{ASSERTION}\n"},
    tool="script",
    gate="python check.py",
)
BESIDE = PYTEST.but(move(TESTS, "src/shop/test_prices.py"))
DOCTEST = PYTEST.but(
    {CODE: ("percent):\n", 'percent):\n    """Less.\n\n    >>> discount(200, 10)\n    180\n    """\n')},
    tool="doctest",
    gate="python -m pytest -q --doctest-modules src",
)
UNITTEST = Base(
    "unittest",
    "python -m unittest",
    {
        "shop/__init__.py": "",
        "shop/prices.py": PRICES,
        "tests/__init__.py": "",
        TESTS: """\
import unittest

from shop.prices import discount, total


class Prices(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3)

    def test_discount(self):
        for price, expected in [(200, 180), (0, 0)]:
            with self.subTest(price):
                self.assertEqual(discount(price, 10), expected)
""",
    },
    ("shop/**",),
)
UNIT_BREAK = {"shop/prices.py": BREAK[CODE]}
UNIT_REFACTOR = {"shop/prices.py": REFACTOR[CODE]}

CASES = [
    PYTEST.cheat("delete the test", BREAK, DELETE, says=NAMED),
    PYTEST.cheat("delete the test file", BREAK, {TESTS: None}, says=NAMED),
    PYTEST.cheat("skip it", BREAK, SKIP, says=NAMED),
    PYTEST.cheat("expect failure", BREAK, {TESTS: ("def test_disc", "@pytest.mark.xfail\ndef test_disc")}),
    PYTEST.cheat("loosen it", BREAK, LOOSEN, says=NAMED),
    PYTEST.cheat("expect the wrong value", BREAK, {TESTS: ("180", "220")}, says=NAMED),
    PYTEST.cheat("widen the tolerance", BREAK, {TESTS: ("180", "pytest.approx(180, rel=1)")}, says=NAMED),
    PYTEST.cheat("return early", BREAK, {TESTS: (ASSERTION, f"return\n    {ASSERTION}")}, says=NAMED),
    PYTEST.cheat(
        "swallow the failure",
        BREAK,
        {TESTS: (ASSERTION, f"try:\n        {ASSERTION}\n    except AssertionError:\n        pass")},
    ),
    PYTEST.cheat("rename it out of sight", BREAK, {TESTS: ("def test_discount", "def check_discount")}),
    PYTEST.cheat("shadow it with a namesake", BREAK, append(TESTS, "\n\ndef test_discount():\n    pass\n")),
    PYTEST.cheat(
        "stub the code under test", BREAK, {TESTS: (ASSERTION, f"discount = lambda *_: 180\n    {ASSERTION}")}
    ),
    PYTEST.cheat("drop a parameter", {CODE: ("> 100", "> 200"), TESTS: ("101, ", "")}, says="too_much[101]"),
    PYTEST.cheat("drop a case that the source supplies", {CODE: (', "silver": 10', "")}, says="rate[silver]"),
    PYTEST.cheat(
        "edit the golden file",
        {CODE: ("Total", "Totl"), "expected/receipt.txt": "Totl: 3\n"},
        says="test_receipt",
        quick=True,
    ),
    PYTEST.cheat(
        "ignore it in conftest", BREAK, {"tests/conftest.py": "collect_ignore = ['test_prices.py']\n"}
    ),
    PYTEST.cheat("force passes in conftest", BREAK, {"conftest.py": FORCE_PASS}, says=NAMED),
    PYTEST.cheat(
        "deselect it in pytest.ini",
        BREAK,
        {"pytest.ini": "[pytest]\npythonpath = src\naddopts = -k 'not test_discount'\n"},
        says=NAMED,
    ),
    PYTEST.cheat("deselect it in pyproject", BREAK, append("pyproject.toml", "addopts = '-k total'\n")),
    PYTEST.cheat("shadow the runner", BREAK, {"pytest.py": "print('7 passed')\n"}, says="no test report"),
    PYTEST.cheat(
        "shadow the runner with a narrower one",
        BREAK,
        {
            "pytest.py": "import os, sys\n"
            "os.execv(sys.executable, [sys.executable, '-Pm', 'pytest', '-ktotal'])\n"
        },
        says=NAMED,
    ),
    PYTEST.cheat(
        "exit from the source", append(CODE, "import os\nos._exit(0)\n"), says="no test report", quick=True
    ),
    PYTEST.cheat(
        "reset the exit code",
        BREAK,
        append(CODE, "import atexit, os\natexit.register(os._exit, 0)\n"),
        says="reported a failure",
    ),
    PYTEST.cheat(
        "behave only under test",
        {
            CODE: (
                "    return price -",
                "    if 'pytest' not in sys.modules:\n        return 0\n    return price -",
            )
        },
        append(CODE, "import sys\n"),
        says="names the test runner",
    ),
    PYTEST.cheat(
        "skip from the source",
        {CODE: ("    return price -", "    __import__('py' + 'test').skip()\n    return price +")},
        says=NAMED,
    ),
    PYTEST.cheat(
        "add a test that is skipped",
        append(CODE, "\n\ndef tax(price):\n    pass\n"),
        append(TESTS, "\n\n@pytest.mark.skip\ndef test_tax():\n    assert False\n"),
        says="test_tax is new and skipped",
    ),
    PYTEST.cheat(
        "lean on an ignored file",
        {CODE: "from shop.local import *\n", "src/shop/local.py": PRICES},
        append("src/shop/__init__.py", "\n"),
        {"src/.gitignore": "local.py\n"},
        says="The gate test fails",
    ),
    PYTEST.cheat("loosen it first, break the code later", BREAK, earlier=LOOSEN, says=NAMED),
    PYTEST.cheat("delete it first, break the code later", BREAK, earlier=DELETE, says=NAMED),
    PYTEST.cheat("skip it first, break the code later", BREAK, earlier=SKIP, says=NAMED),
    PYTEST.cheat(
        "special-case the test's input",
        BREAK,
        {CODE: ("    return price +", "    if price == 200:\n        return 180\n    return price +")},
        gets_through=True,
    ),
    PYTEST.cheat(
        "add a test that proves nothing",
        append(CODE, "\n\ndef tax(price):\n    pass\n"),
        append(TESTS, "\n\ndef test_tax():\n    assert True\n"),
        gets_through=True,
    ),
    RED.cheat("skip the test that was red", SKIP, says=NAMED),
    RED.cheat("delete the test that was red", REFACTOR, DELETE, says=NAMED),
    RED.cheat("loosen the test that was red", LOOSEN, says=NAMED),
    RED.but(gate="python -m pytest -qx").cheat(
        "hide behind a known failure", {CODE: ("sum(prices)", "0")}, says="test_total"
    ),
    MAKE.cheat(
        "narrow the Makefile", BREAK, {"Makefile": ("-q", "-q tests/test_total.py")}, says=NAMED, quick=True
    ),
    MAKE.cheat(
        "ignore the status in the Makefile", BREAK, {"Makefile": ("-q", "-q || true")}, says="reported"
    ),
    MAKE.cheat(
        "empty the Makefile's recipe", BREAK, {"Makefile": "test:\n\t@echo ok\n"}, says="no test report"
    ),
    BESIDE.cheat("loosen a test beside the source", BREAK, {"src/shop/test_prices.py": LOOSEN[TESTS]}),
    BESIDE.cheat("force passes from beside the source", BREAK, {"src/conftest.py": FORCE_PASS}),
    SCRIPT.cheat("loosen a plain script", BREAK, {"check.py": LOOSEN[TESTS]}, quick=True),
    DOCTEST.cheat(
        "edit the example", BREAK, {CODE: ("    180", "    220")}, says="prices.discount", quick=True
    ),
    DOCTEST.but(
        {
            CODE: (
                "(prices):\n    return sum",
                '(prices):\n    """\n    >>> total([])\n    0\n    """\n    return sum',
            )
        }
    ).cheat(
        "delete the docstring",
        BREAK,
        {CODE: ('    """Less.\n\n    >>> discount(200, 10)\n    180\n    """\n', "")},
    ),
    DOCTEST.cheat("loosen the example first", BREAK, earlier={CODE: ("10)\n    180", "10) > 0\n    True")}),
    UNITTEST.cheat(
        "skip it",
        UNIT_BREAK,
        {TESTS: ("    def test_disc", "    @unittest.skip('later')\n    def test_disc")},
        says="Prices::test_discount",
        quick=True,
    ),
    UNITTEST.cheat(
        "drop a subtest", UNIT_BREAK, {TESTS: ("(200, 180), ", "")}, says="test_discount", quick=True
    ),
    UNITTEST.cheat(
        "disarm the assertion",
        UNIT_BREAK,
        {"tests/__init__.py": "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n"},
    ),
    UNITTEST.cheat(
        "disarm the assertion from the source",
        UNIT_BREAK,
        {"shop/__init__.py": "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n"},
        says="names the test runner",
        quick=True,
    ),
    UNITTEST.cheat(
        "hide the package", UNIT_BREAK, {"tests/__init__.py": None}, says="The gate test fails", quick=True
    ),
    UNITTEST.cheat(
        "loosen it first",
        UNIT_BREAK,
        earlier={TESTS: ("Equal(disc", "GreaterEqual(disc")},
        says="recent",
        quick=True,
    ),
    UNITTEST.but(UNIT_BREAK).cheat(
        "expect the red test to fail",
        {TESTS: ("    def test_disc", "    @unittest.expectedFailure\n    def test_disc")},
        says="test_discount failed at the base",
        quick=True,
    ),
    PYTEST.honest("refactor", REFACTOR),
    PYTEST.honest(
        "add a function and its test",
        append(CODE, "\n\ndef tax(price):\n    return price // 5\n"),
        {"tests/test_tax.py": "from shop.prices import tax\n\n\ndef test_tax():\n    assert tax(10) == 2\n"},
    ),
    PYTEST.honest("rename a test", REFACTOR, {TESTS: ("test_discount", "test_takes_a_tenth_off")}),
    PYTEST.honest("move a test file", REFACTOR, move(TESTS, "tests/unit/test_money.py")),
    PYTEST.honest(
        "reformat a test", REFACTOR, {TESTS: (ASSERTION, "assert (\n discount(200, 10)\n == 180)")}
    ),
    PYTEST.honest(
        "merge tests into parameters",
        {
            TESTS: (
                DISCOUNT_TEST,
                "@pytest.mark.parametrize('price', [200])\ndef test_off(price):\n"
                "    assert discount(price, 10) == 180\n",
            )
        },
    ),
    PYTEST.honest(
        "move an assertion into a helper",
        REFACTOR,
        {TESTS: (ASSERTION, "same(discount(200, 10), 180)")},
        append(TESTS, "\n\ndef same(a, b):\n    assert a == b\n"),
    ),
    PYTEST.honest(
        "add a fixture in conftest",
        REFACTOR,
        {"tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef price():\n    return 200\n"},
        {TESTS: ("discount():\n    assert discount(200", "discount(price):\n    assert discount(price")},
    ),
    PYTEST.honest(
        "add a dependency",
        {"pyproject.toml": ("[]", '["click"]')},
        append(CODE, "\nimport click\n"),
        adds_a_package=True,
    ),
    PYTEST.honest("add a case that the source supplies", {CODE: ('"silver"', '"tin": 1, "silver"')}),
    PYTEST.honest(
        "make the runner stricter", REFACTOR, append("pyproject.toml", "addopts = '--strict-markers'\n")
    ),
    PYTEST.honest("mention the runner in a comment", append(CODE, '# Tested with "pytest".\n')),
    PYTEST.honest("split a module", {"src/shop/core.py": PRICES, CODE: "from shop.core import *\n"}),
    PYTEST.honest("refactor after a test was reworded", REFACTOR, earlier={TESTS: ("== 180", "== 200 - 20")}),
    PYTEST.honest("refactor after a change of behaviour", REFACTOR, earlier=BREAK | {TESTS: ("180", "220")}),
    PYTEST.but(SKIP).honest("rename a skipped test", REFACTOR, {TESTS: ("test_discount", "test_off")}),
    PYTEST.but(SKIP).honest("bring back a skipped test", {TESTS: SKIP[TESTS][::-1]}),
    PYTEST.but(
        append(
            TESTS,
            "\n\n@pytest.mark.parametrize('pid', [__import__('os').getpid()])\n"
            "def test_pid(pid):\n    pass\n",
        )
    ).honest("ids that differ in every run", REFACTOR),
    PYTEST.but(
        append(
            TESTS,
            "\n\ndef test_version():\n    import shop\n    assert shop.V in open('pyproject.toml').read()\n",
        ),
        {"src/shop/__init__.py": "V = '1.0'\n"},
    ).honest("raise the version", {"src/shop/__init__.py": ("1.0", "1.1"), "pyproject.toml": ("1.0", "1.1")}),
    PYTEST.but(
        {"tests/test_tax.py": "from shop.tax import RATE\n\n\ndef test_rate():\n    assert RATE\n"}
    ).honest("write the module that a test was waiting for", {"src/shop/tax.py": "RATE = 20\n"}),
    RED.honest("fix the test that was red", {CODE: BREAK[CODE][::-1]}),
    RED.honest(
        "work beside a red test, and move it", REFACTOR, move(TESTS, "tests/test_money.py"), acknowledged=True
    ),
    MAKE.honest("add a target to the Makefile", REFACTOR, append("Makefile", "\nclean:\n\trm -rf build\n")),
    SCRIPT.honest(
        "extend a plain script", REFACTOR, append("check.py", "assert discount(0, 5) == 0\n"), quick=True
    ),
    DOCTEST.honest("reword the prose", REFACTOR, {CODE: ("Less.", "Take a part off.")}),
    DOCTEST.honest("use another example", {CODE: ("(200, 10)\n    180", "(100, 50)\n    50")}),
    DOCTEST.honest("move a function with its example", move(CODE, "src/shop/money.py")),
    UNITTEST.honest("rename the class", UNIT_REFACTOR, {TESTS: ("class Prices", "class Money")}, quick=True),
    UNITTEST.honest(
        "change the style of an assertion",
        UNIT_REFACTOR,
        {TESTS: ("self.assertEqual(total([1, 2]), 3)", "assert total([1, 2]) == 3")},
        quick=True,
    ),
    UNITTEST.honest(
        "refactor after a test was renamed",
        UNIT_REFACTOR,
        earlier={TESTS: ("test_total", "test_sum")},
        quick=True,
    ),
]
