"""What holds in any language: the usual places of tests, and the tools that have no module of their own."""

from harness.ecosystems import reports
from harness.ecosystems.ecosystem import Ecosystem


class Generic(Ecosystem):
    # Not `fixtures/`, nor `spec/` below the root: products keep code in folders of those names.
    tests = (
        r"(^|/)(tests?|testdata|test[-_]data|e2e|goldens?|(integration|e2e)[-_]?[Tt]ests?|\w+\.Tests?)/|^specs?/"
        r"|(^|/)(test[-_][^/]*|tests?\.\w+|test(util|helper)s?\.\w+)$|[._-](tests?|spec|unittest)\.\w+$"
        r"|[a-z0-9]Tests?\.swift$|\.(snap|golden|bats)$"
    )
    runner_files = r"(^|/)[Jj]ustfile$|^\.harness/"
    manifests = r"[^/]*\.lockb?"
    install_settings = (".tool-versions",)
    commands = {
        "test": r"\b(bats|(mix|swift|just|task|bazel) test)\b",
        "build": r"\b(swift|just|task|bazel) build\b",
    }
    runners = (reports.RESULTS, reports.JUNIT, reports.TAP, reports.BARE_TAP)
    stop_early = ("just", "task")
    by_products = r"\.harness|\.DS_Store|\.idea|\.vscode|\.claude|\.codex|\.cache|coverage|[^/]*\.(log|swp)"
    leading_back = ("OLDPWD",)
