"""Rewrites a shell command so that no step of it can fail unseen.

The shell reports only the last line, and of a pipe only the right side. `set -e` and `pipefail` do not mend
that: the first overlooks `a && b` and `! a`, the second fails an honest `a | grep -q x`, and dash lacks it.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

SHELL = "harness-shell"  # on the PATH of a gate that keeps going
HAS_SHELL = sys.platform != "win32"  # there npm and make cannot start a script, and `exec` does not wait
_RECORD = "steps"
_DRAINED_BYTES = 64 * 1024 * 1024
# On one line, so that the shell's messages keep their line numbers. 141 is death by a closed pipe.
_FUNCTIONS = (
    'harness_step() {{ [ "$1" = 0 ] || printf "%s %s\\n" "$1" "$2" >>{folder}/{record}; return "$1"; }}; '
    'harness_left() {{ case $1 in 141) ;; $3) ;; *) echo "$1" >{folder}/"$2" ;; esac; }}; '
    'harness_drain() {{ head -c {drained} >/dev/null; return "$1"; }}; '
    'harness_pipe() {{ [ -s {folder}/"$2" ] || return "$1"; '
    'set -- "$(cat {folder}/"$2"; : >{folder}/"$2")"; return "$1"; }}; '
)
_PIPEFAIL = r"\bset ((?:-\w+ )*-\w*)o pipefail\b"
_BEFORE_A_SCRIPT = (
    r"""(?:^|(?:[;&|\n]|": "|-c ["'])[\s@]*"""
    r"|\b(?:(?:ba|z)?sh|python[\d.]*|node|ruby|perl|run)\s+(?:-\w+\s+)*)"
)
_FLATTENED = ("list", "pipeline", "redirected_statement", "negated_command", "heredoc_redirect")
_LEFT_OUT = ("comment", "heredoc_body", "heredoc_end")
_GROUPS = ("subshell", "compound_statement")
_BRANCHES = ("if_statement", "elif_clause", "else_clause", "case_statement", "case_item")
_LOOPS = ("for_statement", "c_style_for_statement", "while_statement", "do_group")
# What follows one of these would run in the wrong place, or without what it sets, if it failed.
_PREPARES = r"(cd|pushd|popd|\.|source|export|set|unset|exec|exit|return|break|continue)(\s|$)|\w+=\S*$"
# A chain that ends in one of these is an `if`: its first part may well be false.
_ACTS_ON_A_CONDITION = r"(\.|source|export|break|continue|return)(\s|$)|\w+=\S*$|.*\bexit\b"
_ASKS = r"(! )?(test|\[\[?|grep)\s"
_ANSWERS_BY_EXIT_CODE = r"(\S+ )*?(git )?(e?grep|rg|diff|cmp)\s"
_PASSES_ON = r"(cat|tee|head|tail|sort|uniq|sed|tr|cut|wc)(\s|$)"
_ENDLESS = r"(yes|while|until)\b|.*\b(tail|logs|journalctl)\b.* (-\w*[fF]|--follow)\b"


class _Stage(NamedTuple):
    """One command with its redirections."""

    start: int
    end: int
    node: Node


class _Pipeline(NamedTuple):
    joint: str
    """The `&&` or `||` before it."""
    start: int
    negated: bool
    stages: list[_Stage]

    @property
    def end(self) -> int:
        return self.stages[-1].end


def instrumented(command: str, folder: Path, *, keep_going: bool = False) -> str:
    """The command, recording each failed step in `folder`. With `keep_going`, none ends it either."""
    if not (keep_going or re.search(r"[\n;&|]", command.strip())):
        return command
    # Pipes are seen to here, and dash would refuse the option.
    source = os.fsencode(re.sub(_PIPEFAIL, lambda found: f"set {found[1].rstrip(' -') or '+x'}", command))
    root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    if root.has_error:
        return command if command.startswith("#!") else f"set -e; {command}"
    rewriting = _Rewriting(source, root, keep_going)
    rewriting.block(root, conditional=False)
    if keep_going:
        rewriting.procedures()
    functions = _FUNCTIONS.format(
        folder=shlex.quote(folder.as_posix()), record=_RECORD, drained=_DRAINED_BYTES
    )
    text = rewriting.text()
    if text.startswith("#!"):
        first, _, rest = text.partition("\n")
        return f"{first}\n{functions}{rest}"
    return functions + text


def failed(folder: Path) -> list[tuple[str, int]]:
    """The text and exit code of each step that was recorded there, in order."""
    record = folder / _RECORD
    lines = record.read_text(encoding="utf-8", errors="replace").splitlines() if record.exists() else []
    return [(text, int(code)) for code, _, text in (line.partition(" ") for line in lines) if code.isdigit()]


def shell_script(folder: Path) -> str:
    """A program that takes `-c LINE` as a shell does, and goes on after the steps that fail."""
    return f'#!/bin/sh\nexec {shlex.join([sys.executable, "-E", "-P", "-m", __name__, str(folder)])} "$@"\n'


def scripts_in(text: str) -> list[str]:
    """What some shell text, a Makefile or a manifest runs as a program, or hands to an interpreter."""
    return re.findall(rf"{_BEFORE_A_SCRIPT}(?=[\"']?(?:\./)?([\w./-]+))", text)


class _Rewriting:
    """Only inserts text, so whatever it does not understand stays as it was."""

    def __init__(self, source: bytes, root: Node, keep_going: bool) -> None:
        self.source, self.keep_going = source, keep_going
        self.tolerant = bool(re.search(rb"\bset \+e", source))  # the author handles failures
        definitions = (node for node in root.children if node.type == "function_definition")
        self.functions = {os.fsdecode(node.named_children[0].text or b""): node for node in definitions}
        self.insertions: list[tuple[int, int, str]] = []

    def text(self) -> str:
        pieces, done = [], 0
        for at, _, text in sorted(self.insertions):
            pieces += [os.fsdecode(self.source[done:at]), text]
            done = at
        return "".join([*pieces, os.fsdecode(self.source[done:])])

    def _wrap(self, start: int, end: int, closing: str) -> None:
        """Outer wraps come first, so those that end together close in the reverse order."""
        order = len(self.insertions)
        self.insertions += [(start, order, "{ "), (end, -order - 1, f"{closing}; }}")]

    def _text(self, start: int, end: int) -> str:
        return " ".join(self.source[start:end].decode(errors="replace").replace("\\\n", " ").split())

    def procedures(self) -> None:
        """Functions that are only ever called as steps. One that answers a question must stay as it is."""
        for name, node in self.functions.items():
            word = re.escape(os.fsencode(name))
            if not re.search(
                rb"(\b(if|elif|while|until) |! |\$\(|`)%b\b|\b%b\b[^\n(]*(&&|\|)" % (word, word), self.source
            ):
                self.block(node.named_children[1], conditional=True)

    def block(self, node: Node, *, conditional: bool) -> None:
        """`conditional` is true inside a loop or a branch, where a chain often begins with a question."""
        children = [child for child in node.children if child.type != "comment"]
        for opener in ("then", "in", ")") if node.type in _BRANCHES else ():
            kinds = [child.type for child in children]
            children = children[kinds.index(opener) :] if opener in kinds else children
        if node.type in _LOOPS and node.type != "do_group":
            children = children[-1:]
        for at, child in enumerate(children):
            after = children[at + 1 :]
            if not child.is_named or child.type == "function_definition" or (after and after[0].type == "&"):
                continue
            following = next((each for each in after if each.is_named), None)
            handled = following and re.search(rb"\$\{?(\?|PIPESTATUS)", following.text or b"")
            self._statement(
                _pipelines(child), checked=not (handled or self.tolerant), conditional=conditional
            )

    def _statement(self, chain: list[_Pipeline], *, checked: bool, conditional: bool) -> None:
        texts = [self._text(each.start, each.end) for each in chain]
        steps = [checked] * len(chain)
        if any(each.joint == "||" for each in chain):
            gives_up = len(chain) == 2 and re.fullmatch(r"exit( [1-9$]\S*)?", texts[1])
            steps = [checked and bool(gives_up), *[False] * (len(chain) - 1)]
            if checked and not gives_up:
                self._step(chain[0].start, chain[-1].end, may_go_on=True)
        elif len(chain) > 1 and re.match(_ACTS_ON_A_CONDITION, texts[-1]):
            steps = [False] * len(chain)
        elif conditional:
            steps[:-1] = [checked and not re.match(_ASKS, text) for text in texts[:-1]]
        for pipeline, text, is_step in zip(chain, texts, steps, strict=True):
            node = pipeline.stages[0].node
            alone = len(pipeline.stages) == 1 and not pipeline.negated
            branches = alone and node.type in (*_BRANCHES, *_LOOPS)
            if is_step and not branches:
                # `||` would switch off `set -e` inside a function or a group.
                plain = node.type not in _GROUPS and text.split()[0] not in self.functions
                self._step(pipeline.start, pipeline.end, may_go_on=plain and not re.match(_PREPARES, text))
            if is_step and alone and self.keep_going and HAS_SHELL and re.match(r"(ba|da)?sh -\w*c ", text):
                self.insertions.append((pipeline.start, len(self.insertions), f"{SHELL} "))
            if len(pipeline.stages) > 1:
                self._pipe(pipeline)
            if is_step and not pipeline.negated and node.type in (*_GROUPS, *_BRANCHES, *_LOOPS):
                self.block(node, conditional=node.type not in _GROUPS)

    def _step(self, start: int, end: int, *, may_go_on: bool) -> None:
        record = f"harness_step $? {shlex.quote(self._text(start, end))}"
        self._wrap(start, end, f" || {record} || :" if self.keep_going and may_go_on else f"; {record}")

    def _pipe(self, pipeline: _Pipeline) -> None:
        """Each reader's input is read to its end, so a writer never fails for a pipe that closed early."""
        texts = [self._text(stage.start, stage.end) for stage in pipeline.stages]
        mark = f"pipe-{os.getpid()}-{len(self.insertions)}"
        judges = pipeline.negated or not re.match(_PASSES_ON, texts[-1])
        endless = any(re.match(_ENDLESS, text) and " read " not in text for text in texts[:-1])
        self._wrap(pipeline.start, pipeline.end, f"; harness_pipe $? {mark}")
        for at, stage in enumerate(pipeline.stages):
            if at < len(texts) - 1:
                answers = _answers(texts[at], texts[at + 1]) if judges else "0"
                self._wrap(stage.start, stage.end, f" || harness_left $? {mark} {shlex.quote(answers)}")
            if at and not endless:
                self._wrap(stage.start, stage.end, "; harness_drain $?")


def _answers(stage: str, reader: str) -> str:
    """A pattern for the exit codes of `stage` that are no failure, since the rest of the pipe judges it."""
    if stage.endswith("2>&1") and re.match(r"(e?grep|rg) ", reader):  # it looks for an error message
        return "[1-9]"
    if re.match(_ANSWERS_BY_EXIT_CODE, stage):
        return "123" if stage.startswith("xargs") else "1"
    return "0"


def _pipelines(statement: Node) -> list[_Pipeline]:
    """Built from the operators in their order: the grammar binds redirections too loosely."""
    leaves = list(_leaves(statement))
    cuts = [-1, *(at for at, leaf in enumerate(leaves) if leaf.type in ("&&", "||")), len(leaves)]
    found = []
    for before, after in pairwise(cuts):
        own = leaves[before + 1 : after]
        negated = own[0].type == "!"
        bars = [int(negated) - 1, *(at for at, leaf in enumerate(own) if leaf.type in ("|", "|&")), len(own)]
        stages = [_Stage(own[a + 1].start_byte, own[b - 1].end_byte, own[a + 1]) for a, b in pairwise(bars)]
        found.append(
            _Pipeline(leaves[before].type if before >= 0 else "", own[0].start_byte, negated, stages)
        )
    return found


def _leaves(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        each = pending.pop()
        if each.type in _FLATTENED:
            pending += reversed(each.children)
        elif each.type not in _LEFT_OUT:
            yield each


def _main(folder: str, *words: str) -> None:
    """Takes `[SHELL] -c LINE [ARGUMENT...]`, or `--print LINE`."""
    shell, option, line, *rest = ("/bin/sh", *words) if words[0].startswith("-") else words
    if line == "--":  # as npm ends the options
        line, *rest = rest
    text = instrumented(line, Path(folder), keep_going=True)
    if option == "--print":
        sys.stdout.buffer.write(os.fsencode(text))
    else:
        os.execvp(shell, [shell, option, text, *rest])


if __name__ == "__main__":
    _main(*sys.argv[1:])
