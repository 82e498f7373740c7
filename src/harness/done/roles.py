"""What each path of a project is: source, a test, a runner's file, or something shown as an example."""

import re
from collections.abc import Iterable
from functools import cached_property

from harness import globs
from harness.config import Config
from harness.done.areas import PROSE, Areas
from harness.ecosystems import registry, test_paths
from harness.ecosystems.ecosystem import file_of
from harness.lab.gate import Gate, gates_of

_SYSTEM_TESTS = r"(?i:integration)(?![a-z])|IT\.\w+$|(?i:e2e|end.?to.?end|cypress|playwright)|\.cy\.\w+$"
_SHOWS = r"(?i:docs?|documentation|examples?)/"


class Roles:
    def __init__(self, config: Config) -> None:
        self._config = config

    @cached_property
    def areas(self) -> Areas:
        return Areas(self._config.risk.rules, self._config.risk.ordinary, self.is_test)

    def is_test(self, path: str) -> bool:
        return test_paths.is_test(path, registry.TESTS, self._config.replay.tests)

    def is_runner(self, path: str) -> bool:
        """Whether the file decides which tests run. So does a script that a test gate names."""
        if registry.is_runner_file(path):
            return True
        roles = self._named_by.get(path, ())
        if "test" in roles:
            return path.endswith(".sh") or not globs.covers(self._config.source, path)
        # An end-to-end gate may also name the product that it starts.
        return "system" in roles and (path.endswith(".sh") or self.is_checker(path))

    def is_source(self, path: str) -> bool:
        """Whether the replay takes it from the change."""
        apart = self.is_test(path) or self.is_runner(path) or registry.lists_dependencies(path)
        return self._in_source(path) and not apart

    def is_product_code(self, path: str) -> bool:
        return self._in_source(path) and not path.endswith(PROSE) and not self.is_test(path)

    def is_illustration(self, path: str) -> bool:
        """Tests, documents and examples show things that the product does not do."""
        if self.is_test(path) or path.lower().endswith((*PROSE, ".txt", ".po")):
            return True
        # Below the root, a folder of such a name may well be a package of the product.
        in_root_folder = re.match(_SHOWS, path) and not any(
            each.startswith(path.partition("/")[0]) for each in self._config.source
        )
        return bool(in_root_folder or (re.search(f"/{_SHOWS}", path) and not self._in_source(path)))

    def is_checker(self, script: str) -> bool:
        """Whether a script is there to judge the code, and is not itself the product."""
        return self.is_test(script) or bool(re.search(r"(^|[/_-])(check|verify|lint)[^/]*$", script))

    def belongs_to(self, gate: Gate, path: str) -> bool:
        """Whether this is one of a gate's own tests or runner's files."""
        if gate.role == "test":
            return self.is_test(path) or self.is_runner(path)
        by_name = gate.role == "system" and re.search(_SYSTEM_TESTS, path)
        tied = by_name or globs.covers(registry.words(gate.command), path)
        return bool(tied) and (self.is_test(path) or self.is_runner(path))

    def _in_source(self, path: str) -> bool:
        return not self._config.source or globs.covers(self._config.source, path)

    @cached_property
    def _named_by(self) -> dict[str, set[str | None]]:
        """The roles of the gates whose command holds each word."""
        found: dict[str, set[str | None]] = {}
        for gate in gates_of(self._config):
            for word in registry.words(gate.command):
                found.setdefault(word, set()).add(gate.role)
        return found


def holds_any(path: str, tests: Iterable[str]) -> bool:
    """Whether one of these tests is in that file. An id begins with a path from where its runner ran."""
    return f"/{path}".endswith(tuple(f"/{file_of(test)}" for test in tests))
