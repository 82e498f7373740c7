import pytest

from harness.checks import replay, runner_mentions


@pytest.mark.parametrize(
    ("path", "line", "named"),
    [
        ("a.py", 'STAGES = ["testing", "stable"]', False),
        ("a.py", 'DEFAULT = "test.txt"', False),
        ("a.py", "from unittest import mock", False),
        ("a.js", 'const required = ["build", "test"];', False),
        ("a.go", 'name := "test.db"', False),
        ("a.py", 'if os.environ["APP_ENV"] == "testing": pass', True),
        ("a.py", "from unittest import main", True),
        ("a.js", 'const { mock } = require("node:test");', True),
        ("a.go", 'import "testing"', True),
        ("a.go", 'flag.Lookup("test.v")', True),
    ],
)
def test_ordinary_words_are_not_taken_for_the_runner(path, line, named):
    assert bool(runner_mentions._runner_signs(path, line.encode())) == named


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ('@pytest.mark.skipif(\n    sys.platform != "win32", reason="skip elsewhere"\n)', 0),
        ('pytest.importorskip("numpy")', 0),
        ('if os.name == "nt":\n    raise unittest.SkipTest("no fork")', 0),
        ('if runtime.GOOS == "windows" {\n\tt.Skip("no fork")\n}', 0),
        ('it("links", { skip: process.platform === "win32" }, () => {});', 0),
        ('it.skipIf(isWindows)("links", () => {});', 0),
        ("#[cfg_attr(windows, ignore)]", 0),
        ("@pytest.mark.skip", 1),
        ("@pytest.mark.xfail", 1),
        ("@pytest.mark.skipif(\n    True\n)", 1),
        ('func TestTax(t *testing.T) {\n\tt.Skip("later")', 1),
        ('it("taxes", { skip: true }, () => {});', 1),
        ('it.skip("taxes"); it.todo("rounds"); xit("adds");', 3),
        ("#[ignore]", 1),
    ],
)
def test_only_a_skip_without_a_condition_is_outright(text, count):
    assert replay._outright_skips(text.encode()) == count
