"""A module's syntax tree beside its text, which is far quicker to compare."""

import ast
import re

Function = ast.FunctionDef | ast.AsyncFunctionDef
UNREADABLE = (SyntaxError, ValueError, RecursionError)  # also the syntax of a newer Python than ours


class Module:
    def __init__(self, text: str) -> None:
        self.tree = ast.parse(text)
        self._lines = re.split(r"\r\n|\r|\n", text)

    def text_of(self, node: ast.stmt | ast.expr | ast.keyword) -> str:
        """Its whole lines, with its decorators."""
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        return "\n".join(self._lines[first - 1 : node.end_lineno])
