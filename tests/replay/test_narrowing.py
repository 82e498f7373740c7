"""The real go and cargo run only the packages that a change can affect."""

import os
import shutil

import pytest

from harness.ecosystems.ecosystem import Request, Response
from harness.ecosystems.go import Go
from harness.ecosystems.rust import Rust
from harness.printed import Printed

EVERY = {"core", "web", "cli"}


def go_package(name, imports="", tests_import=""):
    test = f'package {name}\nimport "testing"\n{tests_import}\nfunc TestIt(t *testing.T) {{}}\n'
    return {f"{name}/a.go": f"package {name}\n{imports}\n", f"{name}/a_test.go": test}


def crate(name, more="", code=""):
    manifest = f'[package]\nname = "shop-{name}"\nversion = "1.0.0"\nedition = "2021"\n{more}\n'
    return {f"{name}/Cargo.toml": manifest, f"{name}/src/lib.rs": f"#[test]\nfn it() {{}}\n{code}\n"}


CORE = 'import _ "shop/core"'
GO = {"go.mod": "module shop\ngo 1.21\n"} | go_package("core") | go_package("web", CORE) | go_package("cli")
USES = 'shop-core = { path = "../core" }'
CARGO = {"Cargo.toml": '[workspace]\nmembers = ["core", "web", "cli"]\nresolver = "2"\n'}
CARGO |= crate("core") | crate("web", f"[dependencies]\n{USES}") | crate("cli")


@pytest.fixture(scope="session")
def go_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("go-cache")


@pytest.fixture
def reported(make_project, tmp_path, go_cache):
    """Runs a command as a gate is run. Gives the packages that reported tests."""

    def run(command, files, changed, failing=()):
        tool = command.split()[0]
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
        runner = (Go if tool == "go" else Rust).runners[0]
        project, reports, log = make_project(files), tmp_path / "reports", tmp_path / "log"
        (reports / "bin").mkdir(parents=True)
        asked = {"command": command, "env": dict(os.environ), "folder": project.path, "reports": reports}
        env = runner.ask(Request(**asked, only=(), changed=changed, failing=failing))
        env |= {"PATH": f"{reports / 'bin'}{os.pathsep}{os.environ['PATH']}", "GOCACHE": str(go_cache)}
        log.write_text(project.run(f"{command} 2>&1", env=env).out)
        rows = runner.read(Response(folder=project.path, reports=[], printed=Printed(log)))
        found = {name.partition("::")[0][len("shop/") :] for name, _ in rows} & EVERY
        assert (reports / "selected").exists() == (found != EVERY)
        return found

    return run


GO_CASES = {
    "importers": ({}, "core/a.go", {"core", "web"}),
    "a leaf": ({}, "web/a.go", {"web"}),
    "a test file": ({}, "core/a_test.go", {"core"}),
    "a test's import": (go_package("cli", "", 'import _ "shop/web"'), "core/a.go", EVERY),
    "a subprocess": (go_package("cli", "", 'import _ "os/exec"'), "web/a.go", {"web", "cli"}),
    "a path out": (go_package("core", 'const P = "../cli"'), "cli/a.go", EVERY),
    "data": ({"core/a.json": ""}, "core/a.json", EVERY),
    "code as data": ({"core/testdata/a.go": ""}, "core/testdata/a.go", EVERY),
    "dependencies": ({}, "go.mod", EVERY),
    "a deleted file": ({}, "web/gone_test.go", EVERY),
}


@pytest.mark.parametrize(("files", "changed", "packages"), GO_CASES.values(), ids=GO_CASES)
@pytest.mark.slow
def test_go_runs_what_a_change_can_affect(reported, files, changed, packages):
    assert reported("go test ./...", GO | files, (changed,)) == packages


@pytest.mark.slow
def test_go_follows_imports_behind_the_commands_tags(reported):
    files = GO | {"cli/b.go": '//go:build slow\n\npackage cli\nimport _ "shop/web"\n'}
    assert reported("go test -tags slow -timeout 1m ./...", files, ("web/a.go",)) == {"web", "cli"}


FEATURE = crate("core", "[features]\nmore = []") | crate(
    "cli", f'[dependencies]\n{USES[:-1]}, features = ["more"] }}'
)
SAME_NAME = dict.fromkeys(("web/tests/flow.rs", "cli/tests/flow.rs"), "#[test]\nfn it() {}\n")
CARGO_CASES = {
    "dependents": ({}, "core/src/lib.rs", {"core", "web"}),
    "a leaf": ({}, "web/src/lib.rs", {"web"}),
    "a test's dependency": (crate("cli", f"[dev-dependencies]\n{USES}"), "core/src/lib.rs", EVERY),
    "a subprocess": (crate("cli", "", "pub use std::process::Command;"), "web/src/lib.rs", {"web", "cli"}),
    "a build script": ({"cli/build.rs": "fn main() {}"}, "web/src/lib.rs", {"web", "cli"}),
    "targets of one name": (SAME_NAME, "web/src/lib.rs", {"web", "cli"}),
    "a feature that another crate turns on": (FEATURE, "web/src/lib.rs", EVERY),
    "data": ({"web/a.json": ""}, "web/a.json", EVERY),
    "dependencies": ({}, "web/Cargo.toml", EVERY),
}


@pytest.mark.parametrize(("files", "changed", "crates"), CARGO_CASES.values(), ids=CARGO_CASES)
@pytest.mark.medium
def test_cargo_runs_what_a_change_can_affect(reported, files, changed, crates):
    assert reported("cargo test --workspace --no-fail-fast", CARGO | files, (changed,)) == crates


@pytest.mark.parametrize(
    ("command", "files", "changed", "failing"),
    [
        ("go test -json ./...", GO, "web/a.go", "shop/cli::TestIt"),
        ("cargo test -q", CARGO, "web/src/lib.rs", "shop_cli::it"),
    ],
    ids=["go", "cargo"],
)
@pytest.mark.slow
def test_a_package_with_a_failing_test_runs_again(reported, command, files, changed, failing):
    assert reported(command, files, (changed,), (failing,)) == {"web", "cli"}


@pytest.mark.parametrize(
    ("command", "files"), [("go test ./...", GO), ("cargo test", CARGO)], ids=["go", "cargo"]
)
def test_everything_runs_when_no_results_are_known(reported, command, files):
    assert reported(command, files, None) == EVERY


def test_a_run_that_measures_coverage_is_not_narrowed(reported):
    assert reported("go test -coverprofile=out ./...", GO, ("web/a.go",)) == EVERY


PROMPT = {"cli/src/prompt.md": "ok"}
READS = {
    "go": go_package("cli", 'import "embed"\n//go:embed src\nvar Files embed.FS')
    | {
        "cli/b_test.go": 'package cli\nimport "testing"\nfunc TestText(t *testing.T) {\n'
        'if text, _ := Files.ReadFile("src/prompt" + "." + "md"); string(text) != "ok" { t.Fail() } }\n'
    },
    "cargo": crate("cli", "", '#[test]\nfn text() { assert_eq!(include_str!("prompt.md"), "ok"); }'),
}


@pytest.fixture
def checked(make_project, go_cache, monkeypatch):
    """Makes a project whose results `check` knows."""
    monkeypatch.setenv("GOCACHE", str(go_cache))

    def make(tool, more):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
        gate, files = ("go test ./...", GO) if tool == "go" else ("cargo test --workspace", CARGO)
        config = {".harness/config.toml": f'version = 1\n[gates]\ntest = "{gate}"\n'}
        project = make_project(files | more | config | {".gitignore": "target\nCargo.lock\n"})
        path = "web/a.go" if tool == "go" else "web/src/lib.rs"
        project.write({path: f"{files[path]}// once\n"})
        project.harness("check")
        project.write({path: f"{files[path]}// twice\n"})
        return project

    return make


@pytest.mark.parametrize("tool", ["go", "cargo"])
@pytest.mark.slow
def test_check_after_one_more_edit_runs_one_package(checked, tool):
    assert "1 of 3" in checked(tool, {}).harness("check").text


@pytest.mark.parametrize("tool", ["go", "cargo"])
@pytest.mark.slow
def test_check_runs_a_package_that_embeds_a_changed_document(checked, tool):
    project = checked(tool, PROMPT | READS[tool])
    project.write({"cli/src/prompt.md": "broken"})
    assert "gate:test" in project.harness("check", "--json", code=1).findings
