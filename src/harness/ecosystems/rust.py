"""Rust, with Cargo."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from harness.ecosystems import ecosystem
from harness.ecosystems.ecosystem import (
    Ecosystem,
    Response,
    Row,
    Runner,
    TestStatus,
    folders_with,
    without_groups,
)
from harness.ecosystems.survey import Recipe, Survey

_STATUSES: dict[str, TestStatus] = {
    **dict.fromkeys(("ok", "PASS", "LEAK", "FLAKY", "TIMEOUT-PASS", "TMPASS"), "passed"),
    **dict.fromkeys(("ignored", "SKIP"), "skipped"),
    "FAILED": "failed",
}
_NEXTEST_BEGINS = r"^ +Starting \d+ tests? across \d+ binar"
_NEXTEST_LINE = r" *(?:TRY \d+ )?([A-Z][A-Z+ -]*?)(?: \d+(?:/\d+)?)? \[[ >\d.s]+\] (?:\(.*?\) )?(\S+) +(\S.*)"


def _read(response: Response) -> list[Row] | None:
    if not response.printed.holds(r"^running \d+ tests?$"):
        return None
    return without_groups(
        _rows(response.printed.lines(), beside_nextest=response.printed.holds(_NEXTEST_BEGINS))
    )


def _rows(lines: Iterable[str], *, beside_nextest: bool) -> Iterator[Row]:
    target = ""
    for line in lines:
        if running := re.match(r"\s+Running .*[/\\](\S+)-[0-9a-f]{16}", line):
            target = running[1]
        elif test := re.match(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)", line):
            documented = re.match(r"(\S+) - (.*?) ?\(line \d+\)", test[1])
            name = f"{documented[1]}::{documented[2] or 'doc'}" if documented else f"{target}::{test[1]}"
            if documented or target or not beside_nextest:  # which shows what a failed test printed
                yield name, _STATUSES[test[2]]


def _read_nextest(response: Response) -> list[Row] | None:
    if not response.printed.holds(_NEXTEST_BEGINS):
        return None
    # A test has a line for each attempt, and may have one more in the summary.
    found: dict[str, TestStatus] = {}
    for test in filter(None, (re.match(_NEXTEST_LINE, line) for line in response.printed.lines())):
        if test[1] not in ("START", "SLOW", "TERMINATING", "TRMNTG", "RETRY", "DELAY"):
            found[f"{test[2]}::{test[3]}"] = _STATUSES.get(test[1], "failed")
    return list(found.items())


def _recipe(project: Survey) -> Recipe:
    manifest = project.text("Cargo.toml")
    members = " --workspace" if re.search(r"(?m)^\[workspace\]", manifest) else ""
    rustfmt, clippy = r"cargo.*\bfmt\b|rustfmt", "clippy"
    has_style = project.has("rustfmt.toml", ".rustfmt.toml")
    has_lints = project.has("clippy.toml", ".clippy.toml") or "lints.clippy" in manifest
    formats = project.enforces(rustfmt) if has_style else project.runs(rustfmt)
    lints = project.enforces(clippy) if has_lints else project.runs(clippy)
    strictly = " -- -D warnings" if project.runs(r"clippy.*(-D ?|--deny[= ])warnings") else ""
    gates = {
        "format": "cargo fmt --all --check" if formats else "",
        "lint": f"cargo clippy{members}{strictly}" if lints else "",
        "test": f"cargo test{members} --no-fail-fast",
    }
    return Recipe(tool="cargo", source=project.source((".rs",), "Cargo.toml"), gates=gates)


class Rust(Ecosystem):
    code = (".rs",)
    runner_files = r"(^|/)(\.cargo/config(\.toml)?|\.config/nextest\.toml)$"
    manifests = r"Cargo\.toml"
    runner_keys = {"Cargo.toml": ("test", "bench", "example", "profile")}
    commands = {"build": r"\bcargo build\b", "lint": r"\bcargo (fmt|clippy|check)\b"}
    runners = (
        Runner(
            command=r"\bcargo (\+\S+ )?(test|nextest)\b",
            ask=partial(ecosystem.stand_before, "cargo"),
            read=_read,
        ),
        Runner(ask=lambda request: {"NEXTEST_STATUS_LEVEL": "skip"}, read=_read_nextest),
    )
    fetched_on_demand = ("Cargo.toml", "Cargo.lock")
    by_products = "target"
    offline = {"CARGO_NET_OFFLINE": "true"}
    leading_back = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")

    def recipes(self, found: Survey) -> Iterable[tuple[str, Recipe | None]]:
        return (
            (each, _recipe(found.within(each))) for each in found.projects(("Cargo.toml",), ("Cargo.lock",))
        )

    def build_caches(self, manifests: list[str]) -> list[str]:
        return [f"{folder}target" for folder in folders_with(manifests, "Cargo.toml")]
