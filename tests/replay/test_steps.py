"""No step of a command fails unseen, and honest uses of the shell stay green."""

import subprocess
import sys

import pytest

from harness import steps

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs sh and bash on PATH")
CHATTY = f"{sys.executable} -c 'for n in range(200000): print(n)'"
FAILING = [
    "false\ntrue",
    "false; true",
    "! true\ntrue",
    "false && true\ntrue",
    "true && false; true",
    "false || false\ntrue",
    "false\nexit 0",
    "(false; true)",
    "(exit 1); true",
    "{ false; true; } >/dev/null",
    "for n in 1 2; do test $n = 2; done",
    "for n in 1 2; do cd . && test $n = 2; done",
    "if true; then false; true; fi",
    "case a in a) false; true ;; esac",
    "false | cat",
    "set -e -o pipefail\nfalse | cat",
    "false 2>&1 | tee log | tail -1",
    "true && false 2>&1 | cat && true",
    "cd . && false | cat || exit 1",
    "grep absent /dev/null | tail -1",
    "sh -c 'echo x; exit 3' | grep -q x",
    f"({CHATTY}; exit 1) | head -1",
    "! no-such-formatter | grep .",
    "! echo listed | grep .",
    "sh <<END | cat\nexit 1\nEND",
    "sh <<END\nexit 1\nEND\ntrue",
    "false # why\n\n# and then\ntrue",
    "set -e; f() { false; true; }; f; true",
    "false \\\n  --long\ntrue",
]
PASSING = [
    "true\ntrue",
    "seq 1000000 | grep -q 1",
    f"{CHATTY} | grep -q 1",
    f"{CHATTY} | head -1",
    "yes | head -1",
    "while echo y; do :; done | head -1",
    "sh -c 'echo usage >&2; exit 2' 2>&1 | grep -q usage",
    "! grep absent /dev/null | grep -v allowed",
    "grep absent /dev/null | wc -l | grep -q 0",
    "! true | grep .",
    "false || true\ntrue",
    "{ false || true; } | cat",
    "false; test $? = 1",
    "false\nstatus=$?\ntest $status = 1",
    "set +e; false; true",
    "set -euo pipefail; seq 1000000 | grep -q 1",
    "set -o pipefail; true",
    "grep -q TODO /dev/null && exit 1\ntrue",
    "grep -q TODO /dev/null && { echo found; exit 1; }\ntrue",
    "[ -f absent ] && . ./absent\ntrue",
    "for n in 1 2; do test $n = 2 && break; done",
    "for n in 1 2; do [ $n = 2 ] && echo last; done",
    "if false; then false; elif false | cat; then true; fi",
    "until true; do false; done; while false; do false; done",
    "f() { false; }; if f; then exit 1; fi",
    "sleep 5 &\nkill $!",
    "cat <<'END' | grep -q 'a | b'\na | b; false\nEND",
    "x='a; false'; test \"$x\" = 'a; false'",
    "echo é | grep -q é",
]


def run(command, folder, shell="sh", **options):
    line = steps.instrumented(command, folder, **options)
    done = subprocess.run([shell, "-c", line], cwd=folder, stdout=subprocess.DEVNULL, timeout=60)
    return done.returncode, [text for text, _ in steps.failed(folder)]


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("keep_going", [False, True])
def test_a_failure_counts_wherever_it_stands_and_nothing_else_does(tmp_path, shell, keep_going):
    wrong = []
    for number, command in enumerate(FAILING + PASSING):
        (folder := tmp_path / str(number)).mkdir()
        code, failed = run(command, folder, shell, keep_going=keep_going)
        if bool(code or failed) != (command in FAILING) or code == 2:
            wrong.append((command, code, failed))
    assert wrong == []


@pytest.mark.parametrize(
    ("command", "failed"),
    [
        ("false && test -f a && true", ["false", "test -f a"]),
        ("set -e\nfalse\ntest -f a", ["false", "test -f a"]),
        ("set -e\nmain() {\n  false\n  test -f a\n}\nmain", ["false", "test -f a"]),
        ("false || exit 1\ntest -f a", ["false", "test -f a"]),
        ("(cd . && false) && (cd . && test -f a)", ["false", "test -f a"]),
    ],
)
def test_keeping_going_reaches_the_steps_behind_a_failure(tmp_path, command, failed):
    assert run(command, tmp_path, keep_going=True) == (0, failed)


def test_nothing_is_run_behind_a_failed_change_of_folder(tmp_path):
    assert run("cd absent && touch made", tmp_path, keep_going=True)[0]
    assert not (tmp_path / "made").exists()


@pytest.mark.medium
def test_a_finding_names_the_line_that_failed_without_a_word(gated):
    work = gated({"lint": "test ! -f src/BAD\ntest -f src/app.py\n"}).start(check=["test ! -f src/BAD | cat"])
    work.write({"src/BAD": ""})
    findings = work.harness("finish", "--json", code=1).findings
    assert "`test ! -f src/BAD`" in findings["gate:lint"]["detail"]
    assert "criterion:C1" in findings
