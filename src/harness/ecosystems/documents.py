"""Whether a command can read a document. It can, unless its tools and the tree both show otherwise."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cached_property

from harness import globs
from harness.ecosystems import registry
from harness.ecosystems.node import workspaces
from harness.ecosystems.survey import table
from harness.ecosystems.tree_text import TreeText

_PROSE = f"({'|'.join(map(re.escape, globs.PLAIN_DOCUMENTS))})"
_USUAL = rf"(?i:readme|changelog|changes|history|contributing|licen[cs]e|authors)({_PROSE}|\.txt)?"
_ELSEWHERE = (
    rf"[^/]*{_PROSE}|(.*/)?(docs?|documentation|\.github|\.changeset)/.*({_PROSE}|\.(png|jpe?g|gif|svg))"
)

_LAUNCHERS = (
    r"(! |\w+=[^\s$`]* |(uv|poetry|pdm) run (--(with|package|extra|group) \S+ |--[\w-]+ )*"
    r"|(nyc|c8)( --\S+)* |cross-env |npx (--no-install )?|pnpm exec |\S*python[\d.]* (-m )?|\S*/\.?bin/)*"
)
# These read no file that they are not given.
_PLAIN = r"cd|echo|true|exit|test|\[|grep(?!.* -\w*[rR])"
# These read code and their own settings. Prettier, Biome and `ruff format` also format Markdown.
_CHECKERS = (
    r"ruff check|black|isort|flake8|pylint|mypy|(based)?pyright|eslint|oxlint|(vue-)?tsc|gofmt|cargo fmt"
)
# These read whatever the code tells them to.
_RUNNERS = (
    r"pytest|unittest|manage\.py test|jest|vitest|mocha|ava|(node|tsx)( --\S+)* --test|bun test"
    r"|go (test|vet|build)|golangci-lint run|cargo (test|nextest|build|check|clippy)"
)
_CHECKER_SETTINGS = r"(^|/)(\.?(eslint|oxlint|ruff|flake8|pylint|mypy|tsconfig)[^/]*)$|eslint-config"
# The parts of a manifest that steer those tools. The rest names documents only to publish them.
_STEERING = {
    "pyproject.toml": (
        "tool.pytest",
        "tool.ruff",
        "tool.black",
        "tool.mypy",
        "tool.pylint",
        "tool.hatch.version",
    ),
    "package.json": ("jest", "mocha", "ava", "eslintConfig"),
    "Cargo.toml": (),
    **dict.fromkeys(("tox.ini", "setup.cfg"), ("pytest", "tool:pytest", "flake8", "mypy", "isort")),
    "jsr.json": (),
}
SPHINX_SETTINGS = r"(^|/)docs?/(source/)?conf\.py$"
_FOR_OTHER_TOOLS = rf"(?i)(^|/)((gnu)?makefile|justfile|noxfile\.py|dockerfile)$|{SPHINX_SETTINGS}"
# Plugins and presets that find documents without being told where.
_FINDERS = (
    *("doctest-glob", "doctest_glob", "doctest-rst", "sybil", "mktestdocs", "phmdoctest", "skeptic"),
    *("pytest-markdown", "pytest-codeblocks", "pytest-examples", "pytest_examples", "pytest-doctestplus"),
    *("plugin-markdown", "eslint/markdown", "plugin-mdx", "antfu/eslint-config", "doc-comment", "ls-files"),
    *("plugin-doctest", "jest-runner-"),
)
_DOCUMENT_TOOLS = ("prettier", "markdownlint", "sphinx", "mkdocs", "codespell", "pre-commit")
_WALKS = ("walk", "glob", "listdir", "iterdir", "scandir", "readdir", "read_dir", "include_dir")
_FROM_HERE = (
    r"""root|repo|parents?\b|cwd|__file__|__dirname|manifest_dir|import\.meta"""
    r"""|['"]\.[./]*['"]|['"]\*\*/\*['"]"""
)


def is_document(path: str, source: Sequence[str] = ()) -> bool:
    """Prose among the tests or the source may be a golden file, a template or a page of the product."""
    usual = re.fullmatch(_USUAL, posixpath.basename(path))
    apart = usual or (re.fullmatch(_ELSEWHERE, path) and not globs.covers(source, path))
    return bool(apart) and not registry.is_named_as_test(path)


def needs_no_build(text: TreeText, command: str) -> bool:
    """Whether it runs no program of the project's, and looks only at files of the tree."""
    for step in _steps(command):
        tool = re.match(rf"(?:! )?({_PLAIN})(\s|$)", step)
        if not tool or re.search(r"[$`]", step):
            return False
        last = step.removesuffix(" ]").split()[-1].strip("'\"")
        if tool[1] not in ("echo", "true", "exit") and last not in text.entries:
            return False
    return True


class Documents:
    """Some documents, and what in a tree may read them."""

    def __init__(self, text: TreeText, paths: Sequence[str]) -> None:
        self._text, self._paths = text, paths

    def read_by(self, command: str) -> bool:
        steps = [step for line in workspaces.expanded(self._text, command) for step in _steps(line)]
        runs_code, only_plain = False, True
        for step in steps:
            tool = re.sub(f"^{_LAUNCHERS}", "", step)
            known = re.match(rf"((?P<plain>{_PLAIN})|{_CHECKERS}|(?P<runner>{_RUNNERS}))(\s|$)", tool)
            if not known or re.search(r"[$`]|(^|\s)\*(\s|$)", step) or _names(self._paths, step, bare=True):
                return True
            runs_code |= bool(known["runner"])
            only_plain &= bool(known["plain"])
        # Leaving out a plain command would save nothing.
        return only_plain or any(runs_code or _steers_checkers(path) for path in self.readers)

    @cached_property
    def readers(self) -> set[str]:
        """The files that may lead a tool to the documents."""
        paths = list(self._paths)
        while True:
            found = set(self._leading_to(paths))
            including = [path for path in found if _is_prose(path) and path not in paths]
            if not including:
                return {path for path in found if not _is_prose(path)}
            paths += including

    def _leading_to(self, paths: list[str]) -> Iterator[str]:
        words = {word for path in paths for word in re.split(r"[/.]", path) if word}
        # An installer fails on a manifest that names a missing file.
        gone = [path for path in paths if path not in self._text.entries]
        manifests = set()
        for path, line in self._text.lines([*words, *_FINDERS, *_DOCUMENT_TOOLS, *_WALKS, "go:embed"]):
            if path in self._text.links:
                leads = _names(paths, line, bare=True)
            elif _is_prose(path):
                leads = bool(re.search(r"include|import|--8<--", line)) and _names(paths, line, bare=True)
            elif posixpath.basename(path) in _STEERING:
                manifests.add(path)
                leads = any(each in line for each in _FINDERS) or _names(gone, line, bare=False)
            else:
                leads = _leads(path, line, paths)
            if leads:
                yield path
        for path, text in self._text.read(manifests).items():
            if _names(paths, _steering(path, text), bare=False):
                yield path


def _is_prose(path: str) -> bool:
    """It leads to another file only by including it."""
    return is_document(path) or (bool(re.search(f"{_PROSE}$", path)) and not registry.is_named_as_test(path))


def _steps(command: str) -> list[str]:
    unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", lambda text: re.sub(r"[&|;\n]", " ", text[0]), command)
    return [step.strip() for step in re.split(r"[|;\n]|(?<!>)&", unquoted) if step.strip()]


def _leads(path: str, line: str, paths: list[str]) -> bool:
    if re.search(_FOR_OTHER_TOOLS, path):
        return False  # a gate that calls one of these is unknown, and so runs anyway
    if "go:embed" in line:
        beneath = any(each.startswith(path.removesuffix(posixpath.basename(path))) for each in paths)
        return beneath and (bool(re.search(r"[ :]\*(\s|$)", line)) or _names(paths, line, bare=True))
    is_code = registry.is_code(path)
    walks = re.search(rf"(?i)({'|'.join(_WALKS)})\w*!?(::new)?\(", line) and re.search(
        f"(?i){_FROM_HERE}", line
    )
    # A walk that asks for another suffix finds no document.
    if is_code and walks and not re.search(r"\*\.\w", line):
        return True
    is_test = registry.is_named_as_test(path) and not registry.lists_dependencies(path)
    calls_tool = is_test and re.search(rf"({'|'.join(_DOCUMENT_TOOLS)})(?![:-])", line)
    return bool(calls_tool) or any(each in line for each in _FINDERS) or _names(paths, line, bare=not is_code)


def _names(paths: Sequence[str], line: str, *, bare: bool) -> bool:
    """Whether the line names one of the documents, its folder or its kind. Code puts a name in quotes."""
    line = re.sub(r"""https?://[^\s'"]+""", "", line)
    for path in paths:
        folder, name = posixpath.split(path)
        stem, suffix = map(re.escape, posixpath.splitext(name))
        # The folder of a package's README is named for its code.
        in_folder = re.search(r"(^|/)((docs?|documentation|\.github|\.changeset)(/.*)?)$", folder)
        signs = [rf"(?<![\w-]){stem}{suffix}(?![\w-])", rf"""['"`/]{stem}['"`*.]"""]
        if suffix:
            kind = suffix.removeprefix(r"\.")
            signs += [rf"(?<![\w)\]]){suffix}", rf"[{{,(|]{kind}x?\??[}},)|]"]
            # The bare word is also a size in style sheets.
            signs.append(rf"""(^\W*|(ext|suffix|end|type|file|format).*)['"`]{kind}['"`]""")
        for part in map(re.escape, in_folder[2].split("/") if in_folder else ()):
            signs.append(rf"(?<![\w-]){part}(?![\w-])" if bare else rf"""['"`/]{part}['"`/]|\b{part}/""")
        others = re.sub(
            rf"(?<![\w/-])[\w/-]*/(?!{stem}\.)[\w-]+{_PROSE}\b", "", line
        )  # these name only themselves
        if re.search("|".join(signs), others, re.IGNORECASE):
            return True
    return False


def _steers_checkers(path: str) -> bool:
    return posixpath.basename(path) in _STEERING or bool(re.search(_CHECKER_SETTINGS, path))


def _steering(path: str, text: str) -> str:
    try:
        data = {"json": json.loads, "toml": tomllib.loads}.get(path.rpartition(".")[2], _ini)(text)
    except (ValueError, RecursionError, configparser.Error):
        return text
    parts = (table(data, *key.split(".")) for key in _STEERING[posixpath.basename(path)])
    return str(list(map(_without_exclusions, parts)))


def _ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


def _without_exclusions(settings: object) -> object:
    if not isinstance(settings, dict):
        return settings
    kept = (key for key in settings if not re.search(r"(?i)exclude|ignore|norecurse", key))
    return [_without_exclusions(settings[key]) for key in kept]
