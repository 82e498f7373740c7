"""What each kind of manifest declares. Nothing in one is run."""

import ast
import configparser
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

import msgspec

Identity = tuple[str, str, str]
# A name, its extras, and then a URL, or whatever else may follow a name and no sentence does.
_REQUIREMENT = r"([A-Za-z0-9][\w.-]*)\s*(?:\[.*?\])?\s*(?:@\s*(\S+)|$|[<>=!~;(\\]|--)"


class Dependency(msgspec.Struct, frozen=True):
    ecosystem: str
    name: str
    version: str = ""
    source: str = ""
    """Where it comes from, when that is not the registry."""

    @property
    def identity(self) -> Identity:
        """What makes it new: another version does not."""
        return self.ecosystem, self.name, self.source


def read(path: str, text: str) -> list[Dependency] | None:
    """The dependencies in a manifest. Empty for any other file, and None for one that does not parse."""
    reader = next(
        (reader for name, reader in _READERS.items() if re.search(rf"(?:^|/)(?:{name})$", path)), None
    )
    if not reader or not text.strip() or re.search(r"(?:^|/)(?:node_modules|vendor)/", path):
        return []
    try:
        return list(reader(text))
    except (ValueError, SyntaxError, TypeError, AttributeError, KeyError, RecursionError):  # any wrong shape
        return None


def python_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _requirements(lines: Iterable[object]) -> Iterator[Dependency]:
    for line in lines:
        text = re.sub(r"^(?:-e|--editable)\s+|(?:^|\s)#.*", "", line.strip()) if isinstance(line, str) else ""
        if re.match(r"[\w+]+://", text):
            name = re.search(r"egg=([\w.-]+)", text) or re.search(r"([\w-]+)[^/]*/?$", text)
            yield Dependency("python", python_name(name[1] if name else text), source=text.split()[0])
        elif found := re.match(_REQUIREMENT, text):
            yield Dependency("python", python_name(found[1]), source=found[2] or "")


def _tables(data: Any, *routes: str) -> list[Any]:
    """The values at each dotted route, where `*` is any key."""
    found = []
    for route in routes:
        level = [data]
        for key in route.split("."):
            level = [value for table in level for name, value in table.items() if key in (name, "*")]
        found += level
    return found


def _from_tables(ecosystem: str, tables: list[Any]) -> Iterator[Dependency]:
    """Tables of names, each with a version, a table of details, or a list of those for several platforms."""
    for name, given in (pair for table in tables for pair in table.items()):
        for value in given if isinstance(given, list) else [given]:
            details = value if isinstance(value, dict) else {"version": value}
            if "path" not in details and not details.get("workspace"):
                real_name = python_name(name) if ecosystem == "python" else str(details.get("package", name))
                source = details.get("git") or details.get("url") or ""
                yield Dependency(ecosystem, real_name, str(details.get("version", "")), str(source))


def _requirements_file(text: str) -> Iterator[Dependency]:
    return _requirements(text.splitlines())


def _pipfile(text: str) -> Iterator[Dependency]:
    return _from_tables("python", _tables(tomllib.loads(text), "packages", "dev-packages"))


def _pyproject(text: str) -> Iterator[Dependency]:
    data = tomllib.loads(text)
    lists = ("project.dependencies", "project.optional-dependencies.*", "dependency-groups.*")
    tools = ("build-system.requires", "tool.uv.dev-dependencies", "tool.pdm.dev-dependencies.*")
    poetry = ("dependencies", "dev-dependencies", "group.*.dependencies")
    uv_sources = _tables(data, "tool.uv.sources")
    sources = {each.name: each.source for each in _from_tables("python", uv_sources)}
    # The project itself, and those whose source is a folder or a member of the workspace.
    local = {python_name(name) for names in (_tables(data, "project.name"), *uv_sources) for name in names}
    for each in _requirements(line for lines in _tables(data, *lists, *tools) for line in lines):
        if each.name in sources or each.name not in local:
            yield msgspec.structs.replace(each, source=sources.get(each.name, each.source))
    of_poetry = _from_tables("python", _tables(data, *(f"tool.poetry.{route}" for route in poetry)))
    yield from (each for each in of_poetry if each.name != "python")


def _setup_py(text: str) -> Iterator[Dependency]:
    nodes = list(ast.walk(ast.parse(text)))
    named = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    for node in nodes:
        if isinstance(node, ast.keyword) and re.search(r"_requires?$", node.arg or ""):
            value = named.get(ast.unparse(node.value), node.value)
            lists = (each for each in ast.walk(value) if isinstance(each, ast.List | ast.Tuple))
            yield from _requirements(getattr(item, "value", None) for each in lists for item in each.elts)


def _setup_cfg(text: str) -> Iterator[Dependency]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from None
    blocks = _tables(parser, "options.install_requires", "options.setup_requires")
    if parser.has_section("options.extras_require"):
        blocks += parser["options.extras_require"].values()
    return _requirements("\n".join(blocks).splitlines())


def _package_json(text: str) -> Iterator[Dependency]:
    kinds = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
    for table in _tables(msgspec.json.decode(text), *kinds):
        for name, wanted in table.items():
            if not wanted.startswith(("workspace:", "file:", "link:")):
                elsewhere = re.match(r"(?!catalog:)(?:npm:@?[^@]+|[^#]*[:/][^#]*)", wanted)
                yield Dependency("npm", name, wanted, elsewhere[0] if elsewhere else "")


def _go_mod(text: str) -> Iterator[Dependency]:
    replaced = dict(re.findall(r"(?m)^(?:replace)?\s*(\S+)(?: v\S+)? => (\w\S*)", text))
    for block, single in re.findall(r"(?m)^require\s*(?:\(([\s\S]*?)^\)|(.*))", text):
        for name, version in re.findall(r'(?m)^\s*"?(\w[^\s"]*)"?\s+(v\S+)', block or single):
            yield Dependency("go", name, version, replaced.get(name, ""))


def _cargo(text: str) -> Iterator[Dependency]:
    kinds = ("dependencies", "dev-dependencies", "build-dependencies")
    routes = (place + kind for place in ("", "target.*.", "workspace.") for kind in kinds)
    return _from_tables("cargo", _tables(tomllib.loads(text), *routes))


def _pom(text: str) -> Iterator[Dependency]:
    for each in ElementTree.fromstring(text.strip()).iterfind(".//{*}dependency"):
        group, name, version = (
            each.findtext(f"{{*}}{tag}", "").strip() for tag in ("groupId", "artifactId", "version")
        )
        yield Dependency("maven", f"{group}:{name}", version)


def _gradle(text: str) -> Iterator[Dependency]:
    code = re.sub(r"(?m)(?:^|\s)//.*|^\s*/\*[\s\S]*?\*/", "", text)
    code = re.sub(r"""group\s*[:=]\s*(["'][\w.-]+)["']\s*,\s*name\s*[:=]\s*["']""", r"\1:", code)
    uses = r"(?i:implementation|api|only|compile|runtime|classpath|processor|kapt|ksp|platform)"
    for name, version in re.findall(uses + r"""[\s(]+["']([\w.-]+:[\w.-]+)(?::([^"':@]*))?""", code):
        yield Dependency("maven", name, version)


def _gradle_catalogue(text: str) -> Iterator[Dependency]:
    for entry in _tables(tomllib.loads(text), "libraries.*"):
        module = (
            entry if isinstance(entry, str) else entry.get("module") or f"{entry['group']}:{entry['name']}"
        )
        group, name, *version = module.split(":")
        yield Dependency("maven", f"{group}:{name}", "".join(version))


_READERS: dict[str, Callable[[str], Iterator[Dependency]]] = {
    r"pyproject\.toml": _pyproject,
    r"(?:[^/]*requirements[^/]*|requirements/[^/]*)\.(?:txt|in)": _requirements_file,
    r"Pipfile": _pipfile,
    r"setup\.py": _setup_py,
    r"setup\.cfg": _setup_cfg,
    r"package\.json": _package_json,
    r"go\.mod": _go_mod,
    r"Cargo\.toml": _cargo,
    r"pom\.xml": _pom,
    r"[^/]*\.gradle(?:\.kts)?": _gradle,
    r"[^/]*\.versions\.toml": _gradle_catalogue,
}
