"""Telling repo-harness's hook commands from the user's. One that runs anything else too is the user's."""

import re

_ROOT = re.compile(r"\$\(git rev-parse --show-toplevel(?: 2>/dev/null)?\)")
_WORD = r"""[\w"'$/.{}~:=@-]+"""
_PROGRAM = re.compile(
    rf"""(?:HOOK_\w+={_WORD} |(?:exec|bash|sh|bun) )*["']?(?:{_WORD}/)?"""
    rf"""(?:repo-harness(?:-hook["']?|["']? hook)|\.ai/hooks/run-hook\.sh["']?)(?: {_WORD})*"""
    rf"""|HOOK_REPO_ROOT={_WORD} (?:bash )?{_WORD}/run-hook\.sh["']?(?: {_WORD})*"""
)
# What its installer puts around the program: a tag, finding the root, and leaving when it is not there.
_WRAPPING = re.compile(
    rf"|fi|true|exit(?: \d+)?|: {_WORD}|(?:export )?(?:repo|HOOK_\w+)={_WORD}"
    rf"|command -v repo-harness(?:-hook)?|\[ -[efx] {_WORD} \]"
)


def runs_it(command: str) -> bool:
    return any(map(_PROGRAM.fullmatch, _steps(command)))


def runs_only_it(command: str) -> bool:
    known = (_PROGRAM.fullmatch(step) or _WRAPPING.fullmatch(step) for step in _steps(command))
    return runs_it(command) and all(known)


def _steps(command: str) -> list[str]:
    bare = re.sub(r"2?> ?/dev/null|2>&1", "", _ROOT.sub("$repo", command))
    return [re.sub(r"^(?:if|then) ", "", " ".join(step.split())) for step in re.split(r"[;&|\n]", bare)]
