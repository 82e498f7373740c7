"""A dependency's licence in SPDX form, read from what is installed, and whether the policy permits it."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

import msgspec

from harness.checks.dependencies.manifests import Dependency, python_name
from harness.config import Licences
from harness.git.repo import Repo

_ID = r"[\w.:+-]+"
_OPERATORS = ("AND", "OR", "WITH")
# The first that fits wins. `#` stands for the version that the text gives.
_NAMES = (
    (r"affero|\bagpl", "AGPL-#"),
    (r"(?:lesser|library) general public|\blgpl", "LGPL-#"),
    (r"general public licen|\bgpl", "GPL-#"),
    (r"server side public|\bsspl", "SSPL-1.0"),
    (r"business source", "BUSL-1.1"),
    (r"elastic licen", "Elastic-2.0"),
    (r"mozilla public|\bmpl\b", "MPL-#"),
    (r"eclipse public|\bepl\b", "EPL-#"),
    (r"common development and distribution|\bcddl\b", "CDDL-#"),
    (r"\bapache\b", "Apache-2.0"),
    (r"\bmit\b|permission is hereby granted, free of charge", "MIT"),
    (r"\bisc\b|permission to use, copy, modify, and(?:/or)? distribute", "ISC"),
    (r"bsd.3|3.clause|new bsd", "BSD-3-Clause"),
    (r"bsd.2|2.clause|simplified bsd", "BSD-2-Clause"),
    (r"\bbsd\b|redistribution and use in source", "BSD"),
    (r"python software foundation", "PSF-2.0"),
    (r"\bunlicense\b|free and unencumbered", "Unlicense"),
    (r"proprietary", "LicenseRef-Proprietary"),
)


class Installed:
    """The packages that a checkout can see. What several of them share, such as a lock file, is read once."""

    def __init__(self, repo: Repo, home: Path) -> None:
        """`home` holds the export, where `setup` has installed the change's dependencies."""
        self._roots = dict.fromkeys((repo.path, *home.glob("tree/*"), Path(repo.main_root)))
        self._export_environment = home / "python"
        self._python_metadata = cache(_python_metadata)
        self._json = cache(_json)

    def licence(self, manifest: str, dependency: Dependency) -> str:
        """An SPDX expression, or nothing when unknown."""
        if not re.fullmatch(r"[\w@][\w@./:~-]*", dependency.name) or ".." in dependency.name:
            return ""
        folders = self._folders(manifest)
        declared = {  # generators, so only the chosen one runs
            "python": self._python(folders, dependency.name),
            "npm": self._npm(folders, dependency.name),
            "cargo": _cargo(dependency),
            "go": _go(folders, dependency),
            "maven": _maven(dependency),
        }[dependency.ecosystem]
        try:
            return next(filter(None, map(expression, declared)), "")
        except (OSError, ValueError, SyntaxError, TypeError, AttributeError):  # the metadata is damaged
            return ""

    def python_version(self, manifest: str, name: str) -> str:
        """The installed version of a Python package; empty when it is not installed."""
        found = self._python_files(self._folders(manifest), name)
        return next((file.parent.stem.rpartition("-")[2] for file in found), "")

    def _folders(self, manifest: str) -> list[Path]:
        return [Path(root, folder) for root in self._roots for folder in PurePosixPath(manifest).parents]

    def _python_files(self, folders: list[Path], name: str) -> Iterator[Path]:
        local = [folder / each for folder in folders for each in (".venv", "venv", "env")]
        active = [Path(path) for each in ("VIRTUAL_ENV", "CONDA_PREFIX") if (path := os.environ.get(each))]
        for environment in (self._export_environment, *local, *active):
            if file := self._python_metadata(environment).get(name):
                yield file

    def _python(self, folders: list[Path], name: str) -> Iterator[str]:
        for file in self._python_files(folders, name):
            headers = _text(file).partition("\n\n")[0]
            yield from re.findall(r"(?m)^License-Expression: (.*)", headers)
            yield from re.findall(r"(?m)^License: (.{1,80})$(?!\n[ \t])", headers)
            yield _choice(re.findall(r"(?m)^Classifier: License ::.* :: (.* .*)", headers))
            yield from re.findall(r"(?m)^License: (.*(?:\n[ \t].*)*)", headers)

    def _npm(self, folders: list[Path], name: str) -> Iterator[str]:
        place = f"node_modules/{name}"
        for folder in folders:
            yield _npm_licence(self._json(folder / place / "package.json"))
        for folder in folders:
            yield _npm_licence(self._json(folder / "package-lock.json").get("packages", {}).get(place, {}))


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _json(file: Path) -> Any:
    return msgspec.json.decode(_text(file)) if file.is_file() else {}


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def _best_first(paths: Iterable[Path], version: str) -> list[Path]:
    """The version asked for, then the newest."""
    wanted = re.compile(rf"[-@/]v?{re.escape(version.lstrip('^~=v'))}\b")

    def rank(path: Path) -> tuple[bool, list[int]]:
        return bool(wanted.search(path.as_posix())), [int(part) for part in re.findall(r"\d+", str(path))]

    return sorted(paths, key=rank, reverse=True)


def _choice(names: Iterable[str]) -> str:
    return " OR ".join(dict.fromkeys(filter(None, map(expression, names))))


def _python_metadata(environment: Path) -> dict[str, Path]:
    """The METADATA file of each package there."""
    sites = ("lib/*/site-packages", "Lib/site-packages")
    found = (file for site in sites for file in environment.glob(f"{site}/*.dist-info/METADATA"))
    return {python_name(file.parent.stem.rpartition("-")[0]): file for file in found}


def _npm_licence(package: dict[str, Any]) -> str:
    given = package.get("license") or package.get("licenses") or []
    entries = given if isinstance(given, list) else [given]
    return _choice(entry.get("type", "") if isinstance(entry, dict) else entry for entry in entries)


def _cargo(dependency: Dependency) -> Iterator[str]:
    crates = _home("CARGO_HOME", ".cargo").glob(f"registry/src/*/{dependency.name}-[0-9]*.*/Cargo.toml")
    for file in _best_first(crates, dependency.version)[:1]:
        yield tomllib.loads(_text(file)).get("package", {}).get("license", "")
        yield from _licence_files(file.parent)


def _go(folders: list[Path], dependency: Dependency) -> Iterator[str]:
    cache = Path(os.environ.get("GOMODCACHE") or _home("GOPATH", "go") / "pkg" / "mod")
    escaped = re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", dependency.source or dependency.name)
    for folder in [each / "vendor" / dependency.name for each in folders]:
        yield from _licence_files(folder)
    for folder in _best_first(cache.glob(f"{escaped}@*"), dependency.version)[:1]:
        yield from _licence_files(folder)


def _licence_files(folder: Path) -> Iterator[str]:
    names = re.compile(r"(?i)licen[cs]e|copying")
    return (_text(file) for file in sorted(folder.glob("*")) if names.match(file.name) and file.is_file())


def _maven(dependency: Dependency, parents: int = 5) -> Iterator[str]:
    group, _, name = dependency.name.partition(":")
    poms = [
        *Path.home().glob(f".m2/repository/{group.replace('.', '/')}/{name}/*/*.pom"),
        *_home("GRADLE_USER_HOME", ".gradle").glob(f"caches/modules-2/files-2.1/{group}/{name}/*/*/*.pom"),
    ]
    for file in _best_first(poms, dependency.version)[:1]:
        pom = ElementTree.fromstring(file.read_bytes())
        own = [each.text or "" for each in pom.iterfind("{*}licenses/{*}license/{*}name")]
        yield _choice(own)
        group, name, version = (
            pom.findtext(f"{{*}}parent/{{*}}{tag}", "") for tag in ("groupId", "artifactId", "version")
        )
        if name and parents and not own:
            yield from _maven(Dependency("maven", f"{group}:{name}", version), parents - 1)


def expression(declared: str) -> str:
    """An expression for what a package declares: one already, a name, or a licence's text. Empty if none."""
    text = " ".join(declared.split())
    if re.fullmatch(rf"{_ID}(?: ?/ ?{_ID})+", text):  # Cargo's old spelling
        text = re.sub(" ?/ ?", " OR ", text)
    if not _is_expression(text):
        return _named(text[:300])
    if text.upper() in ("UNKNOWN", "NONE", "NOASSERTION", "LICENSE", "LICENSE.TXT"):
        return ""
    return re.sub(r"[\w.:-]+", lambda word: _proper_id(word[0]), text)


def _is_expression(text: str) -> bool:
    """Whether ids and operators take turns."""
    words = re.findall(r"[^\s()]+", text)
    take_turns = all((word.upper() in _OPERATORS) == bool(at % 2) for at, word in enumerate(words))
    return take_turns and len(words) % 2 == 1 and len(words) < 99 and all(re.fullmatch(_ID, w) for w in words)


def _proper_id(word: str) -> str:
    """`GPLv3`, `GPL3.0` and `GNU-GPL` look like ids, and would slip past a pattern such as `GPL-*`."""
    loose = "gpl" in word.lower() and not re.match(r"(?i)[AL]?GPL-\d\.\d", word)
    name = _named(word) if loose else ""
    return name + "".join(re.findall(r"-only$|-or-later$", word)) if name else word


def _named(text: str) -> str:
    lowered = text.lower()
    name = next((name for pattern, name in _NAMES if re.search(pattern, lowered)), "")
    version = re.search(r"(?<![\d.])([123])(\.\d)?(?!\d)", lowered)
    name = name.replace("-#", f"-{version[1]}{version[2] or '.0'}" if version else "")
    return (
        f"{name} WITH Classpath-exception-2.0" if name and re.search(r"classpath|\bcpe\b", lowered) else name
    )


def permits(policy: Licences, licence: str) -> bool:
    """One side of an OR is enough, AND needs both and binds tighter."""
    tokens = re.findall(rf"[()]|{_ID}(?: (?i:WITH) {_ID})?", licence)[::-1]

    def take(word: str) -> bool:
        return bool(tokens and tokens[-1].upper() == word and tokens.pop())

    def either() -> bool:
        sides = [both()]
        while take("OR"):
            sides.append(both())
        return any(sides)

    def both() -> bool:
        sides = [single()]
        while take("AND"):
            sides.append(single())
        return all(sides)

    def single() -> bool:
        if not take("("):
            return bool(tokens) and _permits_one(policy, tokens.pop())
        inner = either()
        return take(")") and inner

    return licence.count("(") < 50 and either() and not tokens


def _permits_one(policy: Licences, term: str) -> bool:
    name = term.split()[0]
    stem = re.sub(r"(?i)\+$|-only$|-or-later$", "", name)
    # `GPL-3.0` is the old id of `GPL-3.0-only`, and `BSD` alone is one of `BSD-*`.
    spellings = (term, name, stem, f"{stem}-or-later" if name.endswith("+") else f"{stem}-only")
    if policy.allow:
        return any(listed(policy.allow, spelling) for spelling in spellings)
    return not any(listed(policy.deny, spelling) for spelling in spellings)


def listed(patterns: tuple[str, ...], name: str) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)
