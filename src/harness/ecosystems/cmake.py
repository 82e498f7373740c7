"""C and C++, with CMake. ctest and GoogleTest name their tests in what they print."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from harness.ecosystems.ecosystem import Ecosystem, Response, Row, Runner, Site, TestStatus, without_groups
from harness.ecosystems.survey import Recipe, Survey
from harness.printed import Printed

_LISTS = "CMakeLists.txt"
_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")
_CTEST_LINE = (
    r"^ *\d+/\d+ Test +#\d+: (.+?) \.* *(?:\*\*\*)?(Passed|Skipped|Not Run \(Disabled\)|(?<=\*\*\*)\w)"
)
_CTEST_STATUSES: dict[str, TestStatus] = {
    "Passed": "passed",
    "Skipped": "skipped",
    "Not Run (Disabled)": "skipped",
}
# The summary repeats these lines, but without a time.
_GTEST_LINE = r"\[ +(OK|FAILED|SKIPPED) +\] ([^\s,]+).* \(\d+ ms\)$|\[ (DISABLED) \] (\S+)"
_GTEST_STATUSES: dict[str, TestStatus] = {"OK": "passed", "FAILED": "failed"}
# An option that is off and builds the plain tests, such as FMT_TEST, but not ENABLE_FUZZ_TESTS.
_SWITCH_FOR_TESTS = (
    r"(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*((?:(?:\w+_)?(?:BUILD|ENABLE|WITH)_|(?!NO_|SKIP_|DISABLE_)[^\W_]+_)?(?:UNIT_?)?"
    r"""TEST(?:S|ING)?)\s+"[^"]*"\s*(?:OFF\b|\))"""
)
_ABOUT_TESTS = rb"(?i:(?<![a-z])[cg]?(unit)?test|gmock|catch2)|[a-z]Test"
_FLOW = rb"(?i)\s*(end)?(if|else|elseif|foreach|while|function|macro|block)\s*\("


def _gtest_rows(lines: Iterable[str]) -> Iterator[Row]:
    for test in filter(None, (re.search(_GTEST_LINE, line) for line in lines)):
        yield test[2] or test[4], _GTEST_STATUSES.get(test[1], "skipped")


def _read_gtest(response: Response) -> list[Row] | None:
    if not response.printed.holds(r"^\[==========\] Running \d+ test"):
        return None
    return list(_gtest_rows(response.printed.lines()))


def _read_ctest(response: Response) -> list[Row] | None:
    if not response.printed.holds(_CTEST_LINE):
        return None
    rows: list[Row] = []
    cases: dict[str, list[Row]] = {}
    for line in response.printed.lines():
        if project := re.match(r"Test project (.*)", line):
            cases = _cases(Printed(response.folder / project[1] / "Testing" / "Temporary" / "LastTest.log"))
        elif test := re.match(_CTEST_LINE, line):
            rows += _with_cases(test[1], _CTEST_STATUSES.get(test[2], "failed"), cases.get(test[1], []))
    return rows


def _cases(log: Printed) -> dict[str, list[Row]]:
    """What GoogleTest printed within each of ctest's tests. ctest's log has that also for those that pass."""
    found, test = defaultdict[str, list[Row]](list), ""
    for line in log.lines():
        if begins := re.match(r"\d+/\d+ Test: (.*)", line):
            test = begins[1]
        found[test] += _gtest_rows([line])
    return found


def _with_cases(test: str, status: TestStatus, cases: list[Row]) -> list[Row]:
    if status == "passed" and cases and all(how == "skipped" for _, how in cases):
        status = "skipped"
    if len(cases) < 2:  # as when CMake has made a test of each case
        return [(test, status)]
    # A test that passed with a failed case was meant to fail.
    inner = [(f"{test}::{name}", how) for name, how in cases if status == "failed" or how != "failed"]
    return without_groups([*inner, (test, status)])


def _statements(text: bytes) -> list[bytes]:
    """Whole lines, joined where a call spans several."""
    found, depth = list[bytes](), 0
    for line in text.splitlines():
        found.append((found.pop() if depth > 0 else b"") + line + b"\n")
        code = re.sub(rb'"(\\.|[^"\\])*"|#.*', b"", line)
        depth = max(depth + code.count(b"(") - code.count(b")"), 0)
    return found


def _is_about_tests(statement: bytes) -> bool:
    return bool(re.search(_ABOUT_TESTS, re.sub(rb"(?m)(^|\s)#.*", b"", statement)))


def _with_old_tests(old: bytes, new: bytes) -> bytes:
    """One file lists both the source and the tests. This takes each edit of it that is not about tests."""
    before, after, mixed = _statements(old), _statements(new), list[bytes]()
    for _, start, end, new_start, new_end in SequenceMatcher(
        None, before, after, autojunk=False
    ).get_opcodes():
        was, now = before[start:end], after[new_start:new_end]
        if was == now or not any(map(_is_about_tests, was + now)):
            mixed += now
        elif any(re.match(_FLOW, each) for each in was + now):  # a block cannot be taken apart
            mixed += was
        else:
            mixed += [*(each for each in now if not _is_about_tests(each)), *filter(_is_about_tests, was)]
    return new if mixed == after else b"".join(mixed)


def _recipe(project: Survey, is_a_part: bool) -> Recipe | None:
    text = re.sub(r"(?m)^\s*#.*", "", project.text(_LISTS))
    if not re.search(r"(?im)^\s*project\s*\(", text):
        return None
    inner = project.text(*project.matching(rf"[^/]+/{_LISTS}|cmake/[^/]+\.cmake"))
    folder = "cmake-build" if project.matching("(?i)build(/.*)?") else "build"
    switches = "".join(f" -D{name}=ON" for name in dict.fromkeys(re.findall(_SWITCH_FOR_TESTS, text)))
    build = f"cmake -S . -B {folder}{switches} && cmake --build {folder}"
    if re.search(r"(?i)\benable_testing\s*\(|\binclude\s*\(\s*CTest\s*\)", text + inner):
        # One command, so that tests which no longer compile are seen as that, also in the replay.
        gates = {"test": f"{build} && ctest --test-dir {folder} -C Debug --output-on-failure"}
    elif is_a_part:  # a native extension, which its own project's build compiles
        return None
    else:
        gates = {"build": build}
    return Recipe(tool="cmake", source=project.source(_SUFFIXES, "meson.build"), gates=gates)


class CMake(Ecosystem):
    code = _SUFFIXES
    tests = r"[a-z0-9]Tests?\.(c|cc|cpp|cxx)$|(^|/)unit[-_]?tests?/"
    runner_files = r"(^|/)CTest(Config|Custom)\.cmake(\.in)?$"
    manifests = r"CMakeLists\.txt|conanfile\.(txt|py)|vcpkg\.json"
    mixers = {_LISTS: _with_old_tests}
    commands = {"build": r"\bcmake --build\b", "lint": r"\b(clang-(format|tidy)|cppcheck)\b"}
    runners = (
        Runner(
            command=r"\bctest(?![\w./-])|\bcmake --build\b.* (--target|-t) test\b",
            read=_read_ctest,
            last_resort=True,
        ),
        Runner(read=_read_gtest, last_resort=True),
    )
    by_products = r"CMakeFiles|cmake-build[\w-]*"

    def recipes(self, found: Survey) -> Iterator[tuple[str, Recipe | None]]:
        wrapped = found.has(
            "pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pubspec.yaml"
        )
        for folder in found.projects((_LISTS,), ()):
            yield folder, _recipe(found.within(folder), wrapped or bool(folder))

    def variables(self, site: Site, env: dict[str, str], *, sandboxed: bool, settled: bool) -> dict[str, str]:
        """Each tree is built from nothing."""
        return {
            "CMAKE_BUILD_PARALLEL_LEVEL": env.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count() or 1)
        }
