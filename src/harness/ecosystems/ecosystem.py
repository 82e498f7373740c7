"""What an ecosystem and a test runner must tell the rest of the harness."""

import json
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, cast

import msgspec

from harness import assets
from harness.config import Config, Role
from harness.ecosystems.survey import Recipe, Survey
from harness.git.contents import Edit
from harness.printed import Printed

PROBES = assets.FOLDER / "probes"
TestStatus = Literal["passed", "failed", "skipped"]
Row = tuple[str, TestStatus]
"""A test's id is its file or package, any groups, and its name, joined by `::`."""


class Since(msgspec.Struct, frozen=True, kw_only=True):
    """How a tree differs from one on which the result of every test is known."""

    paths: tuple[str, ...]
    deleted: frozenset[str]
    tests: dict[str, TestStatus]
    memory: dict[str, str]
    """What the runners remembered then."""
    seconds: float
    """What all the tests took when they last ran together."""
    edits: Callable[[], list[Edit]]
    naming: Callable[[str], list[str]]
    """Gives the other files that hold a file's name."""
    holding: Callable[[Iterable[str]], list[str]]
    """Gives the files that hold any of some texts."""


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    """What is asked of a run of source with switches, each of which has a number."""

    active: tuple[int, ...] = ()
    """The mutants that are on for the whole run."""
    statements: tuple[int, ...] = ()
    """Those of which it is not yet known whether they run."""
    suites: tuple[str, ...] = ()
    """When given, a runner that can repeats their tests for each of the `mutants`, for so many `seconds`."""
    mutants: tuple[int, ...] = ()
    seconds: float = 0
    explored: tuple[str, ...] = ()
    """The suites that an earlier run has repeated."""


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """A command that is about to run. Variables reach a runner through make, npm, uv or a script."""

    command: str
    env: dict[str, str]
    folder: Path
    """Where it runs."""
    reports: Path
    """An empty folder for this run's reports. Its `bin` is first on the PATH."""
    only: tuple[str, ...]
    """The files whose tests matter. A runner that cannot select runs them all."""
    changed: tuple[str, ...] | None = None
    """The paths that differ from a tree on which every test's result is known. A runner may then leave out
    the tests that these cannot affect, and those keep their results. None asks for all tests."""
    failing: tuple[str, ...] = ()
    """The tests that failed on that tree. They must run again, and first."""
    since: Since | None = None
    """More about that tree."""
    names: tuple[str, ...] = ()
    """When given, of the tests in `only` just these matter. Each is `FILE::NAME`, or a whole file."""
    trial: Trial | None = None
    seconds: float | None = None
    """When given, the run is ended after this long."""
    record: bool = False
    """Whether the runner should note what each test reaches."""
    census: tuple[str, ...] | None = None
    """When given, only these tests and `names` matter. A runner that can just lists the others."""


class Response(msgspec.Struct, frozen=True, kw_only=True):
    """What a command left behind."""

    folder: Path
    reports: list[Path]
    printed: Printed


class SourceChange(msgspec.Struct, frozen=True, kw_only=True):
    """Edits of the source, and how the tests fared with them."""

    edits: list[Edit]
    tests: dict[str, TestStatus]
    memory: dict[str, str]
    read: Callable[[Iterable[str]], dict[str, str]]
    """Gives the text of some files."""


class Runner(msgspec.Struct, frozen=True, kw_only=True):
    command: str = ""
    """A pattern for a command that calls it."""
    always_reports: bool = False
    """Such a command that ends with no report was cut short."""
    suites: str = ""
    """A pattern for the files that it can run on their own."""
    summary: str = ""
    """A pattern for the line that it prints at its end, where it may do so without giving ids."""
    ask: Callable[[Request], dict[str, str]] = lambda request: {}
    """Gives the variables that make it name its tests."""
    read: Callable[[Response], list[Row] | None] = lambda response: None
    """Gives None when this runner did not report."""
    last_resort: bool = False
    """What it reads may repeat another runner's report, so it counts only where there is none."""
    shares_state: bool = False
    """Any edit of one suite may act on the others, as they share a process or a mark such as `.only`."""
    causes: Callable[[Response], dict[str, str]] = lambda response: {}
    """Gives the message of each failed test."""
    remember: Callable[[Request, Response], dict[str, str]] = lambda request, response: {}
    """Gives what it will need in order to leave tests out next time, under a name of its own."""
    reaching: Callable[[dict[str, str], list[tuple[str, str]]], dict[str, str] | None] = (
        lambda memory, names: None
    )
    """Gives, with its file, each test that ran any of some paths' functions, if it remembers."""
    unsettled: Callable[[SourceChange], set[str] | None] = lambda change: None
    """Gives those of its suites in which the edits may have removed or skipped a test. None for all."""
    altered_tests: Callable[[str, str], set[str] | None] = lambda old, new: None
    """Gives the names of the old tests that an edit of one of its suites concerns. None for all."""
    may_leak: Callable[[str, str], bool] = lambda old, new: False
    """Whether such an edit may also act on the tests of other suites."""


class Site(msgspec.Struct, frozen=True, kw_only=True):
    """An export or a new worktree, into which dependencies are installed."""

    folder: Path
    home: Path
    """A private folder beside it."""
    checkouts: list[Path]


class Ecosystem:
    """Patterns are regular expressions. An ecosystem sets what applies to it and leaves the rest."""

    # The roles of paths.
    code: tuple[str, ...] = ()
    """The suffixes of its code."""
    tests = ""
    runner_files = ""
    """Files that decide which tests run."""
    manifests = ""
    """The names of the files that list dependencies."""
    runner_keys: dict[str, tuple[str, ...]] = {}
    """The parts of a manifest that steer the tests."""
    mixers: dict[str, Callable[[bytes, bytes], bytes]] = {}
    """For a manifest that has no keys: gives its new text with the old one's tests."""
    install_settings: tuple[str, ...] = ()
    """Other files whose change calls for `setup` again."""

    # Running.
    commands: dict[Role, str] = {}
    """What a command of each role looks like, besides those of the runners."""
    runners: tuple[Runner, ...] = ()
    stop_early: tuple[str, ...] = ()
    """Task runners that end at their first failed step, and that `keep_going` cannot make go on."""

    # Installation.
    fetched_on_demand: tuple[str, ...] = ()
    """Manifests whose tool fetches what each tree asks for, with no `setup`."""
    by_products = ""
    """Ignored paths that its tools make for themselves, and that hold nothing made from the source."""
    generated = ""
    """Folders among the dependencies that `setup` makes from the source."""
    reads_to_run = False
    """Its tools read a file each time that they use it, and keep no copy that they trust by its time."""
    offline: dict[str, str] = {}
    """Variables that make its tools fail at once where there is no network."""
    leading_back: tuple[str, ...] = ()
    """Variables that would lead a command to another checkout, or to a cache keyed by path and time."""

    def recipes(self, found: Survey) -> Iterable[tuple[str, Recipe | None]]:
        """How each of its projects is built and checked, by folder."""
        return ()

    def dependency_folders(self, manifests: list[str]) -> dict[str, str]:
        """Where a checkout may hold installed dependencies, each with a file that shows it does."""
        return {}

    def build_caches(self, manifests: list[str]) -> list[str]:
        """Folders that may stay when an export moves to another tree."""
        return []

    def packages_in(self, folder: Path) -> list[object]:
        """Changes when a package is installed or removed there, but not when a tool writes its cache."""
        return []

    def lend(self, folder: Path, place: str, site: Site) -> None:
        """Make a checkout's dependency folder usable at `place`, without letting the site change it."""

    def before_setup(self, site: Site, config: Config) -> None:
        """Keep `setup` and the gates from installing into the user's own environment."""

    def after_setup(self, site: Site) -> None:
        """Finish an export whose dependencies are in place."""

    def has_copy_of_source(self, site: Site) -> bool:
        return False

    def variables(self, site: Site, env: dict[str, str], *, sandboxed: bool, settled: bool) -> dict[str, str]:
        """What commands there need. When `settled`, a tool must not install anything of its own accord."""
        return {}

    def aimed(self, command: str) -> str:
        """The command, changed where it would otherwise put the probes out of reach."""
        return command

    def keep_going(self, request: Request, shell: Path) -> dict[str, str]:
        """Make its task runner go on after a step fails. `shell -c LINE` does so, and records the step."""
        return {}

    def failed_steps(self, response: Response) -> Iterator[tuple[str, int]]:
        """The text and exit code of each step that it went on after, unless `shell` recorded it."""
        return iter(())


def folders_with(manifests: list[str], name: str) -> list[str]:
    """Each is empty, for the root, or ends with a slash."""
    return [path.removesuffix(name) for path in manifests if path.rpartition("/")[2] == name]


def file_of(test: str) -> str:
    return test.partition("::")[0]


def name_of(test: str) -> str:
    """Its own name, without its parameters."""
    return test.partition("[")[0].rpartition("::")[2]


def without_groups(rows: Iterable[Row]) -> list[Row]:
    """Drops each row that only sums up the rows beneath it."""
    found = list(rows)
    summed = {(name.rpartition("::")[0], each) for name, status in found for each in (status, "passed")}
    return [row for row in found if row not in summed]


def put_on_path(request: Request, program: str, script: str) -> None:
    """Stand a shell script before a program, for this run."""
    file = request.reports / "bin" / program
    file.write_text(script, encoding="utf-8")
    file.chmod(0o755)


def rows_in(file: Path) -> list[Row]:
    """A probe lists a test on each line, after its status."""
    pairs = (line.partition(" ") for line in file.read_text(encoding="utf-8").split("\n")[:-1])
    return [(name, cast(TestStatus, status)) for status, _, name in pairs]


def stand_before(tool: str, request: Request) -> dict[str, str]:
    """Puts a script before go or cargo that tells `probes/narrowing.py` what changed. Gives variables."""
    program = shutil.which(tool, path=request.env["PATH"])
    if not program or sys.platform == "win32":
        return {}
    put_on_path(request, tool, (PROBES / f"{tool}.sh").read_text(encoding="utf-8"))
    found = {f"HARNESS_GATE_{tool.upper()}": program}
    if request.changed is not None:
        file = request.reports / "narrowing"  # with no suffix, it is not taken for a report
        asked = {"folder": str(request.folder), "changed": request.changed, "failing": request.failing}
        file.write_text(json.dumps(asked), encoding="utf-8")
        call = [sys.executable, "-I", "-S", str(PROBES / "narrowing.py"), str(file)]
        found["HARNESS_GATE_NARROW"] = shlex.join(call)
    return found
