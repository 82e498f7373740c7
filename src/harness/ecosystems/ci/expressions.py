"""GitHub's `${{ }}` expressions, as far as a workflow's own text settles them."""

import re
from collections import deque

from harness.ecosystems.ci.job import SECRET, UNKNOWN

Context = dict[str, str]
_TOKEN = r"'(?:[^']|'')*'|&&|\|\||[=!<>]=|[\w*-]+(?:\.[\w*-]+|\[[^\]]*\])*|\S"
# A run works without these: they only upload reports, share caches or lift rate limits.
_OPTIONAL_SECRET = r"(?i)secrets\.(github_token|gh_token|\w*(codecov|coveralls|cc_test|turbo|nx_|sonar)\w*)"
_FALSE = ("", "false", "0")
_MAX_TOKENS = 200  # which also bounds the depth of brackets


def filled(template: str, context: Context) -> str:
    return re.sub(r"(?s)\$\{\{(.*?)\}\}", lambda found: _value(found[1], context), template)


def holds(condition: str, context: Context) -> bool:
    """What cannot be told counts as true."""
    return _value(re.sub(r"\$\{\{|\}\}", "", condition).strip() or "true", context) not in _FALSE


def _value(expression: str, context: Context) -> str:
    tokens = deque(re.findall(_TOKEN, expression))
    value = _Parser(tokens, context).either() if len(tokens) < _MAX_TOKENS else UNKNOWN
    return UNKNOWN if tokens else value


class _Parser:
    """One method for each level of precedence. Every value is text."""

    def __init__(self, tokens: deque[str], context: Context) -> None:
        self._tokens, self._context = tokens, context

    def _take(self, *wanted: str) -> str:
        return self._tokens.popleft() if self._tokens and self._tokens[0] in wanted else ""

    def either(self) -> str:
        left = self._both()
        while self._take("||"):
            right = self._both()
            if left in _FALSE or (left in (UNKNOWN, SECRET) and right not in (*_FALSE, UNKNOWN)):
                left = right
        return left

    def _both(self) -> str:
        left = self._compared()
        while self._take("&&"):
            right = self._compared()
            if left not in _FALSE and (left != UNKNOWN or right in _FALSE):
                left = right
        return left

    def _compared(self) -> str:
        left = self._term()
        if not (operator := self._take("==", "!=", "<", ">", "<=", ">=")):
            return left
        right = self._term()
        if UNKNOWN in (left, right) or operator not in ("==", "!="):
            return UNKNOWN
        return _text((left.lower() == right.lower()) == (operator == "=="))

    def _term(self) -> str:
        token = self._tokens.popleft() if self._tokens else ""
        if token == "!":
            value = self._term()
            return value if value == UNKNOWN else _text(value in _FALSE)
        if token == "(":
            return self._listed()[0]
        if self._take("("):
            return _called(token.lower(), self._listed())
        if literal := re.fullmatch(r"(?s)'(.*)'|(true|false|[\d.]+)|null", token):
            return (literal[1] or literal[2] or "").replace("''", "'")
        if token.startswith("secrets.") and not re.fullmatch(_OPTIONAL_SECRET, token):
            return SECRET
        return self._context.get(token.replace("'", ""), UNKNOWN)

    def _listed(self) -> list[str]:
        """The values up to the closing bracket."""
        if self._take(")"):
            return [""]
        values = [self.either()]
        while self._take(","):
            values.append(self.either())
        self._take(")")
        return values


def _called(name: str, arguments: list[str]) -> str:
    if name in ("success", "always", "failure", "cancelled"):
        return _text(name in ("success", "always"))
    tests = {"contains": str.__contains__, "startswith": str.startswith, "endswith": str.endswith}
    if name not in tests or len(arguments) != 2 or UNKNOWN in arguments:
        return UNKNOWN
    return _text(tests[name](arguments[0].lower(), arguments[1].lower()))


def _text(truth: bool) -> str:
    return "true" if truth else "false"
