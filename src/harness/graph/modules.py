"""Which files an import means, by each language's rules. A folder is given with a slash at its end."""

import posixpath
import re
import sys
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from posixpath import basename, dirname
from typing import Any

import msgspec

from harness import jsontext
from harness.graph.index import Index
from harness.graph.paths import folders_above, join, starting_with

_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")


class Modules:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.files = index.blobs
        self._located: dict[tuple[str, str], list[str] | None] = {}
        self.child = cache(self._child)
        self._ending = cache(self._find_ending)
        self._importable = cache(self._find_importable)
        self._manifest = cache(self._read_manifest)

    def locate(self, module: str, importer: str) -> list[str] | None:
        """The module's files: none for another project's, and None if it may be ours but was not found."""
        family = self.index.languages[importer].family
        key = module, importer if family == "rust" else importer[: importer.rfind("/") + 1] + family
        if key not in self._located:
            self._located[key] = self._locate(family, module, importer)
        return self._located[key]

    def _locate(self, family: str, module: str, importer: str) -> list[str] | None:
        match family:
            case "python":
                return self._python(module, importer)
            case "js":
                return self._script(module, importer)
            case "go":
                return self._go(module, importer)
            case "rust":
                return self.child(importer, module) or None
            case "java":
                tail = module.replace(".", "/")
                return self._ending(f"{tail}/") or _nearest(self._ending(f"{tail}.java"), importer)
            case "c#":  # by the custom that folders are named for namespaces
                tail = f".{module}."
                return [each for each in self.folders if f".{each}".replace("/", ".").endswith(tail)]
        name = module.strip("<>") + (".rb" if family == "ruby" and not module.endswith(".rb") else "")
        beside = self._existing([join(dirname(importer), name)])
        return beside or (
            [] if "/" not in name and module[:1] == "<" else _nearest(self._ending(name), importer)
        )

    def _child(self, module: str, name: str) -> list[str]:
        """The submodule, or for Java the class file, of that name."""
        folder, file = posixpath.split(module)
        if module.endswith(".rs"):
            base = join(folder, "" if self._owns_folder(module) else file[:-3], name)
            return self._existing([f"{base}.rs", f"{base}/mod.rs"])
        if file in ("", "__init__.py"):
            return self._existing([join(folder, f"{name}.java")]) or self._python_at(join(folder, name))
        return []

    def rust_root(self, name: str, path: str) -> list[str]:
        """What `crate`, `super` or the name of a crate of the workspace stands for."""
        if name == "super":
            folder = dirname(dirname(path) if basename(path) == "mod.rs" else path)
            return self._existing(
                [f"{folder}.rs", *(join(folder, f"{n}.rs") for n in ("mod", "lib", "main"))]
            )
        if name == "crate":
            roots = (join(folder, file) for folder in folders_above(path) for file in ("lib.rs", "main.rs"))
            return [path] if basename(path) == "main.rs" else self._existing(roots) or [path]
        return self._existing([join(self._crates[name], "src/lib.rs")]) if name in self._crates else []

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        """The code files directly in each folder."""
        folders: dict[str, list[str]] = {}
        for path in self.index.languages:
            folders.setdefault(path[: path.rfind("/") + 1] or "/", []).append(path)
        return folders

    @cached_property
    def _every_folder(self) -> set[str]:
        found = set()
        for folder in {path[: path.rfind("/") + 1] for path in self.files}:
            while folder and folder not in found:
                found.add(folder)
                folder = folder[: folder.rfind("/", 0, -1) + 1]
        return found

    @cached_property
    def _files_backwards(self) -> list[str]:
        return _backwards(self.files)

    @cached_property
    def _folders_backwards(self) -> list[str]:
        return _backwards(self._every_folder)

    def _find_ending(self, tail: str) -> list[str]:
        """The files, or for a tail with a slash at its end the folders, whose path ends so."""
        paths = self._folders_backwards if tail.endswith("/") else self._files_backwards
        first, last = (bisect_left(paths, tail[::-1] + end) for end in "/0")  # `0` follows the slash
        return sorted(path[-2::-1] for path in paths[first:last])

    def _existing(self, paths: Iterable[str]) -> list[str]:
        return next(([path] for path in paths if path in self.index.languages), [])

    def _owns_folder(self, path: str) -> bool:
        roots = ("tests", "examples", "benches", "bin")
        return basename(path) in ("mod.rs", "lib.rs", "main.rs") or basename(dirname(path)) in roots

    def _python_at(self, base: str) -> list[str]:
        found = self._existing([posixpath.join(base, "__init__.py"), f"{base}.py"])
        return found or ([f"{base}/"] if f"{base}/" in self._every_folder else [])

    def _python(self, module: str, importer: str) -> list[str] | None:
        name = module.lstrip(".")
        tail = name.replace(".", "/")
        if dots := len(module) - len(name):
            return self._python_at(join(dirname(importer), *[".."] * (dots - 1), tail)) or None
        standard = name.partition(".")[0] in sys.stdlib_module_names
        # A folder with no `__init__.py` does not hide a module of the standard library.
        for ending in (f"{tail}/__init__.py", f"{tail}.py", *([] if standard else [f"{tail}/"])):
            found = self._importable(ending)
            if standard or (name == tail and not ending.endswith("__init__.py")):
                # A loose file is only for its neighbours.
                near = {f"{root}/{ending}".lstrip("/") for root in (*folders_above(importer), "src", "lib")}
                found = sorted(path for path in near if path in starting_with(found, path)[:1])
            if found:
                return _nearest(found, importer)
        return None if not standard and self._ending(f"{tail}.py") else []

    def _find_importable(self, ending: str) -> list[str]:
        """The paths with this ending that can be imported by it, which those inside a package cannot."""
        roots = {path: path[: -len(ending)] for path in self._ending(ending)}
        return [path for path, root in roots.items() if not root or f"{root}__init__.py" not in self.files]

    def _go(self, module: str, importer: str) -> list[str]:
        if module == "package":  # the keyword: the file's own package
            return [f"{dirname(importer)}/"]
        for name, folder in sorted(self._go_modules.items(), reverse=True):
            if f"{module}/".startswith(f"{name}/"):
                return [join(folder, module[len(name) + 1 :]) + "/"]
        return []

    @cached_property
    def _go_modules(self) -> dict[str, str]:
        return self._declared("go.mod", r'(?m)^module\s+"?([^\s"]+)')

    @cached_property
    def _crates(self) -> dict[str, str]:
        crates = self._declared("Cargo.toml", r'(?ms)^\[package\].*?^name\s*=\s*"([^"]+)')
        return {name.replace("-", "_"): folder for name, folder in crates.items()}

    def _declared(self, manifest: str, pattern: str) -> dict[str, str]:
        texts = {path: self.index.read(path).decode(errors="replace") for path in self._ending(manifest)}
        return {name: dirname(path) for path, text in texts.items() for name in re.findall(pattern, text)[:1]}

    def _script(self, module: str, importer: str) -> list[str] | None:
        if module.startswith("."):
            return self._script_at(join(dirname(importer), module)) or None
        for base in (*self._aliased(module, importer), *self._in_workspace(module)):
            if found := self._script_at(base):
                return found
        return None if module.startswith(("@/", "~", "#", "$", "src/")) else []

    def _script_at(self, base: str) -> list[str]:
        stem = re.sub(r"\.[cm]?jsx?$", "", base)  # TypeScript imports `x.ts` as `x.js`
        stems = (stem, join(base, "index"))
        if found := self._existing([base, *(each + suffix for each in stems for suffix in _SCRIPTS)]):
            return found
        manifest = self._manifest(join(base, "package.json"))
        mains = [main for key in ("source", "main") if isinstance(main := manifest.get(key), str)]
        entries = [join(base, re.sub(r"\.\w+$", "", main)) for main in ["src/index", *mains] if manifest]
        return self._existing(entry + suffix for entry in entries for suffix in _SCRIPTS)

    def _aliased(self, module: str, importer: str) -> Iterator[str]:
        """Where `paths` and `baseUrl` of the nearest tsconfig point."""
        names = ("tsconfig.json", "tsconfig.app.json", "tsconfig.base.json", "jsconfig.json")
        configs = [join(folder, name) for folder in folders_above(importer) for name in names]
        for config in (configs := [path for path in configs if path in self.files]):
            options = _table(self._manifest(config).get("compilerOptions"))
            base = join(dirname(config), str(options.get("baseUrl", "")))
            for pattern, targets in sorted(_table(options.get("paths")).items(), key=lambda e: -len(e[0])):
                found = re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)") + "()", module)
                if found and isinstance(targets, list):
                    yield from (join(base, str(target).replace("*", found[1])) for target in targets)
            if "baseUrl" in options:
                yield join(base, module)
            parent = join(dirname(config), str(self._manifest(config).get("extends", "")))
            configs += [
                path for path in (parent, f"{parent}.json") if path in self.files and path not in configs
            ]

    def _in_workspace(self, module: str) -> Iterator[str]:
        for manifest in self._ending("package.json"):
            name = "" if "node_modules/" in manifest else self._manifest(manifest).get("name")
            if name and f"{module}/".startswith(f"{name}/"):
                rest = module[len(str(name)) + 1 :]
                yield from (join(dirname(manifest), folder, rest) for folder in ("src", ""))

    def _read_manifest(self, path: str) -> dict[str, Any]:
        text = self.index.read(path).decode("utf-8-sig", "replace") if path in self.files else "{}"
        try:
            return _table(msgspec.json.decode(jsontext.strict(text)))
        except msgspec.DecodeError:
            return {}


def _backwards(paths: Iterable[str]) -> list[str]:
    """Spelt backwards and sorted, paths with one ending stand together."""
    return sorted([f"/{path}"[::-1] for path in paths])


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _nearest(paths: list[str], importer: str) -> list[str]:
    """Of sorted paths, the shortest in the innermost folder around the importer that has any."""
    if len(paths) < 2:
        return paths
    inside = (starting_with(paths, f"{folder}/") for folder in folders_above(importer))
    return [min(next(filter(None, inside), paths), key=len)]
