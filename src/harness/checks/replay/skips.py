"""Tells a test that is skipped everywhere from one that is skipped on a condition, which no run can show."""

import re

from harness.checks.replay.mixed_trees import MixedTrees
from harness.ecosystems import registry

_SKIP = rb"""(?x)
    (?i: [.@+]skip\b | \bskip\w*\( | \bskip:\  ) | xfail | expectedFailure | \b(?:todo|pending)[(:]
  | \#\[ignore | \bx(?:it|test|describe)\( | @(?:Disabled|Ignore)\b
  | (?m:^\s*(?:skip|pending|x(?:it|describe|context))(?:\ ["']|$)) | markTest(?:Skipped|Incomplete)
  | \.fixme\( | \bDISABLED_ | GTEST_SKIP | \bSkip\ ?=\ ?" | \[Ignore\b
"""
_CONDITIONAL_SKIP = rb"""(?xi)
    skip(?:if|unless)\( (?!\s*(?:true|false|\d)\b) | skip:\ (?!true|["'`])
  | \b(?:if|except)\b .* [:{] \s* (?:raise\ )? [\w.]*skip\w*\(
  | \bskip\b .* \ (?:if|unless)\  | \b(?:if|unless)\b .* \s* \{? \s* (?:skip\b|GTEST_SKIP|\S+markTestSkipped)
"""


def adds_outright_skip(mixed: MixedTrees) -> bool:
    """Whether the change skips a test everywhere, and not just on some platform or without some tool."""
    paths = {*mixed.changed_tests, *filter(registry.is_code, mixed.left_out)}
    files = [file for file in mixed.work.tested.files if file.path in paths]
    mixed.load(files)
    before = sum(_outright_skips(mixed.text(file.old)) for file in files)
    return sum(_outright_skips(mixed.text(file.new)) for file in files) > before


def _outright_skips(text: bytes) -> int:
    return len(re.findall(_SKIP, re.sub(_CONDITIONAL_SKIP, b"", text)))
