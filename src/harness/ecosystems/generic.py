"""What holds in any language: the usual places of tests, and the tools that have no module of their own."""

import re
import shlex
import shutil
from pathlib import Path

from harness.ecosystems import reports
from harness.ecosystems.ecosystem import Ecosystem, Request, put_on_path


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
    stop_early = ("task",)
    by_products = r"\.harness|\.DS_Store|\.idea|\.vscode|\.claude|\.codex|\.cache|coverage|[^/]*\.(log|swp)"
    leading_back = ("OLDPWD",)

    def keep_going(self, request: Request, shell: Path) -> dict[str, str]:
        just = shutil.which("just", path=request.env["PATH"])
        texts = [file.read_text("utf-8", "replace") for file in request.folder.glob("*[Jj]ustfile")]
        chosen = re.search(r"(?m)^set shell\s*:=\s*\[(.*)\]", "\n".join(texts))
        words = re.findall(r"""["']([^"']*)["']""", chosen[1]) if chosen else ["sh", "-cu"]
        if just and words and re.fullmatch(r"(.*/)?(ba|da|z)?sh", words[0]):
            # Each line of a recipe then goes through our shell, which takes one option.
            own = [words[0], "-cu" if any(re.fullmatch(r"-\w*u\w*", word) for word in words) else "-c"]
            call = [just, "--shell", str(shell), *(f"--shell-arg={word}" for word in own)]
            put_on_path(request, "just", f'#!/bin/sh\nexec {shlex.join(call)} "$@"\n')
        return {}
