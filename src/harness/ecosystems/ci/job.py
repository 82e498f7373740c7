"""A job of any CI system, and the reading of its YAML and of its shell text."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import tree_sitter_bash
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from tree_sitter import Language, Node, Parser

from harness.ecosystems.survey import Survey

# These stand for a value that only CI has.
_CHECKOUT = r"^\$\{?(GITHUB_WORKSPACE|CI_PROJECT_DIR|TRAVIS_BUILD_DIR)\b\}?"
UNKNOWN, SECRET = "${CI_UNKNOWN}", "${CI_SECRET}"


class Step(msgspec.Struct, frozen=True):
    """One command."""

    command: str
    folder: str = ""
    env: dict[str, str] = {}
    plain: bool = True
    """False for a branch, a loop or a pipe, and for what runs in the background or may fail."""


class Server(msgspec.Struct, frozen=True):
    name: str
    image: str
    env: dict[str, str] = {}
    ports: dict[int, int] = {}
    """The container's port for each one at which the job reaches it."""
    compose: str = ""
    """Its name in the project's Compose file, if the job starts it from there."""


class Job(msgspec.Struct, frozen=True):
    file: str
    name: str
    steps: list[Step]
    servers: list[Server] = []


def load(found: Survey, path: str) -> dict[str, Any]:
    """Every scalar stays text, so that `on` and `3.10` are what their writer typed."""
    try:
        return mapping(YAML(typ="base", pure=True).load(found.text(path)))
    except (YAMLError, RecursionError, TypeError, ValueError, AssertionError):
        found.unreadable.add(found.root / path)
        return {}


def mapping(value: Any) -> dict[str, Any]:
    """Empty for anything else. What a `<<` key brings is merged in."""
    if not isinstance(value, dict):
        return {}
    merged = {k: v for each in listed(value.get("<<")) if isinstance(each, dict) for k, v in each.items()}
    return {key: each for key, each in (merged | value).items() if isinstance(key, str) and key != "<<"}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def texts(value: Any) -> list[str]:
    """One text, a list of them, or a list of such lists."""
    return [each for item in listed(value) for each in listed(item) if isinstance(each, str)]


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def variables(value: Any) -> dict[str, str]:
    """From a table, or from a list of `NAME=value`."""
    pairs = mapping(value) or dict(each.partition("=")[::2] for each in texts(value))
    return {
        name: each
        for name, each in pairs.items()
        if isinstance(each, str) and re.fullmatch(r"(?a)(?!\d)\w+", name)
    }


def expanded(value: str, env: Mapping[str, str]) -> str:
    """With each variable that is known, or has a default, replaced."""

    def known(found: re.Match[str]) -> str:
        default = found[0] if found["default"] is None else found["default"]
        return env.get(found[1] or found["bare"], default)

    return re.sub(r"\$\{(\w+)(?::?-(?P<default>[^}]*)|:?\?[^}]*)?\}|\$(?P<bare>\w+)", known, value)


def ports(value: Any) -> dict[int, int]:
    found = (re.search(r"(?:(\d{1,5}):)?(\d{1,5})(?:/tcp)?$", each) for each in texts(value))
    pairs = ((int(each[1] or each[2]), int(each[2])) for each in found if each)
    return {outer: inner for outer, inner in pairs if min(outer, inner) > 0 and max(outer, inner) < 2**16}


def words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []


def inside(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path)).removesuffix(".").rstrip("/")


def steps(script: str, folder: str = "", env: Mapping[str, str] | None = None) -> Iterator[Step]:
    """The commands of some shell text, each with the folder and the variables that those before it leave."""
    env, plain_values = dict(env or {}), dict[str, str]()
    script = re.sub(r"(?:`|\$\()which ([\w.-]+)[`)]", r"\1", script)
    script = re.sub(r"(?m)(\bpsql\b[^<\n]*) < (?=\S+$)", r"\1 -f ", script)
    source = re.sub(r"[ \t]*\\\r?\n\s*", " ", script).encode(errors="replace")
    root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    for node in _commands(root):
        parts = [_text(child) for child in node.children]
        assigned = [_text(each) for each in (node, *node.children) if each.type == "variable_assignment"]
        own = variables([expanded("".join(words(each)), env) for each in assigned])
        if node.type in ("declaration_command", "variable_assignment"):
            # One that the script itself uses is most likely the script's own.
            is_local = {name for name in own if re.search(rf"\$\{{?{name}\b", script)}
            env |= {name: value for name, value in own.items() if name not in is_local or "://" in value}
            plain_values |= {name: own[name] for name in is_local if _is_set_once(script, name, own[name])}
        elif node.type != "command" or node.has_error or _in_background(node):
            yield Step(_text(node), folder, dict(env), plain=False)
        elif parts[0] in ("cd", "pushd") and len(parts) == 2:
            path, is_from_root = re.subn(_CHECKOUT, ".", "".join(words(parts[1])))
            folder = inside("" if is_from_root else folder, path)
        elif parts[0] != "set":
            command = " ".join(parts[len(assigned) :])
            is_literal = re.search("'|:-", command) or not plain_values
            yield Step(command if is_literal else expanded(command, plain_values), folder, env | own)


def _is_set_once(script: str, name: str, value: str) -> bool:
    """To words that mean the same when they are written in the variable's place."""
    return bool(re.fullmatch(r"(?a)[\w./ -]+", value)) and len(re.findall(rf"\b{name}=", script)) == 1


def _commands(root: Node) -> Iterator[Node]:
    pending = root.named_children[::-1]
    while pending:
        node = pending.pop()
        kinds, last = [child.type for child in node.children], _text((node.children or [node])[-1])
        if node.type == "list" and "&&" in kinds and not _in_background(node):
            pending += node.named_children[::-1]
        elif (node.type == "list" and re.search(r"\bexit 1\W*$", last)) or (
            node.type == "pipeline" and len(kinds) == 3 and last.startswith("tee ")
        ):
            pending.append(node.children[0])
        elif node.type != "comment":
            yield node


def _in_background(node: Node) -> bool:
    return bool(node.next_sibling and node.next_sibling.type == "&")


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
