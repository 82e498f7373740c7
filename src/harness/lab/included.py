"""The ignored files that tests need, which are copied to exports and worktrees, and masked in output."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from harness import files, redaction
from harness.ecosystems import registry
from harness.git import contents, listing
from harness.git.repo import Repo

FILE = ".worktreeinclude"
# Of the ignored files that are tried when tests fail at the base, so that trying stays quick.
_MOST_FILES, _MOST_BYTES = 5000, 100 * 1024 * 1024
_MOST_SETTINGS_BYTES = 64 * 1024
_ENV_FILE = re.compile(r"^\.env|\.env$|\.vars$")
_OTHER_SETTINGS = re.compile(
    r"\.(json|ya?ml|toml|ini|cfg|conf|properties|tfvars)$|^\.\w+rc$|settings|secret|cred"
)
_VALUE = r""""((?:\\.|[^"\\])*)"|'([^']*)'|([^\s{\[].*?)(?=\s+#|\s*$)"""
_ASSIGNMENT = re.compile(rf"""(?m)(?<![\w.-])([\w.-]+)["']?[ \t]*[=:][ \t]*(?:{_VALUE})""")
SECRET_NAME = re.compile(r"(?i)(key|token|secret|pass(word|wd|phrase)?|pwd?|credentials?|auth|salt)$")
# Masking a mode, a number or a local address would only make failures harder to read.
_ORDINARY = re.compile(r"[A-Za-z_-]+|[\d.:]+|(?:\w+://)?(?:localhost|127\.0\.0\.1)(?::\d+)?[\w/-]*")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]{6,})@")


def checkouts(repo: Repo) -> list[Repo]:
    """Those that files are copied from. A later one's copy wins."""
    return [Repo.at(root) for root in dict.fromkeys([repo.main_root, repo.root])]


def own_list(repo: Repo) -> Path:
    """What a person has added for this clone alone."""
    return repo.local_state / "include"


def add(repo: Repo, paths: Iterable[str]) -> None:
    known = os.fsdecode(own_list(repo).read_bytes()).splitlines() if own_list(repo).exists() else []
    patterns = ("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in paths)
    files.write(own_list(repo), "".join(f"{line}\n" for line in dict.fromkeys([*known, *patterns])))


def text_in(checkout: Repo) -> str:
    return files.read_text(checkout.path / FILE) if (checkout.path / FILE).is_file() else ""


def listed(checkout: Repo, shared_list: str) -> list[str]:
    """The ignored files of a checkout that the text of the team's list, or this clone's own list, names."""
    own = os.fsdecode(own_list(checkout).read_bytes()) if own_list(checkout).exists() else ""
    lines = (line.rstrip() for line in f"{shared_list}\n{own}".split("\n"))
    patterns = [line for line in lines if line and not line.startswith("#")]
    found = listing.ignored_matching(checkout, patterns) if patterns else []
    return [path for path in found if not path.startswith(".harness/")]


def mask_values(repo: Repo) -> None:
    """Before an agent or a command runs in a checkout itself, where no copy is made."""
    for checkout in checkouts(repo):
        mask(_local_files(checkout))


def _local_files(checkout: Repo) -> list[Path]:
    """The included files and the env files. One that is tracked may only just have been added."""
    env_files = [path for path in listing.ignored(checkout) if _ENV_FILE.search(path.rpartition("/")[2])]
    env_files += listing.tracked_env_files(checkout)
    return [
        checkout.path / path for path in dict.fromkeys([*listed(checkout, text_in(checkout)), *env_files])
    ]


def env_settings(repo: Repo) -> Iterator[tuple[str, str]]:
    """Each name and value in the env files that are private."""
    for checkout in checkouts(repo):
        for file in _local_files(checkout):
            if _ENV_FILE.search(file.name):
                yield from _settings(file)


def unlisted(repo: Repo, copied: Iterable[str]) -> dict[str, dict[str, Path]]:
    """The ignored files and folders that a test could be reading, each with its files by their place."""
    found, known = {}, set(copied)
    for checkout in checkouts(repo):
        for entry in listing.ignored(checkout):
            if not registry.is_by_product(entry) and not entry.startswith(".harness/"):
                inside = {
                    path: file for path, file in _files_in(checkout, entry).items() if path not in known
                }
                if inside:
                    found[entry] = inside
    return found


def _files_in(checkout: Repo, entry: str) -> dict[str, Path]:
    """Empty for what is too large, and without other repositories."""
    top = checkout.path / entry
    if not entry.endswith("/"):
        return {entry: top} if top.exists() and top.stat().st_size <= _MOST_BYTES else {}
    found, size = dict[str, Path](), 0
    for folder, folders, names in os.walk(top):
        if ".git" in (*folders, *names):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not registry.is_by_product(name)]
        for file in (Path(folder, name) for name in names if not registry.is_by_product(name)):
            found[file.relative_to(checkout.path).as_posix()] = file
            size += file.lstat().st_size
        if len(found) > _MOST_FILES or size > _MOST_BYTES:
            return {}
    return found


def copy(sources: dict[str, Path], folder: Path) -> None:
    """Copy files that are missing or differ, and never through a link that leads out of the folder."""
    mask(sources.values())
    for path, source in sources.items():
        target = folder / path
        if _version(source) != _version(target) and target.parent.resolve().is_relative_to(folder.resolve()):
            target.parent.mkdir(parents=True, exist_ok=True)
            files.remove(target)
            if source.is_symlink() or source.is_file():
                by_content = source.is_file() and not _is_inner_link(path, source)
                shutil.copy2(source, target, follow_symlinks=by_content)
            else:  # a service's socket
                target.symlink_to(source)


def _is_inner_link(path: str, file: Path) -> bool:
    """A link to elsewhere in the checkout, which works in a copy too."""
    if not file.is_symlink():
        return False
    goal = os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(file)))
    return not os.path.isabs(goal) and not goal.startswith(os.pardir)


def _version(file: Path) -> tuple[int, int] | None:
    """Its time and size, which a copy shares."""
    stamp = files.stamp(file)
    return stamp and (stamp[0], stamp[2])


def mask(sources: Iterable[Path]) -> None:
    """From now on, this process keeps their values out of all that it redacts."""
    for file in sources:
        if _ENV_FILE.search(file.name) or _OTHER_SETTINGS.search(file.name):
            found = list(_values(file))
            # The transcripts of hosts are JSON, which escapes some characters.
            redaction.add_values([*found, *(json.dumps(value)[1:-1] for value in found)])


def _settings(file: Path) -> list[tuple[str, str]]:
    """The names and values in a file. One that is large or cannot be read has none."""
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MOST_SETTINGS_BYTES:
            return settings_in(contents.as_text(file.read_bytes()))
    return []


def settings_in(text: str) -> list[tuple[str, str]]:
    found = _ASSIGNMENT.findall(text)
    return [(name, line.strip()) for name, *value in found for line in "".join(value).splitlines()]


def _values(file: Path) -> Iterator[str]:
    is_env = _ENV_FILE.search(file.name)
    for name, value in _settings(file):
        yield from _URL_PASSWORD.findall(value)
        if SECRET_NAME.search(name):
            hidden = len(value) >= 6
        else:
            hidden = bool(is_env) and len(value) >= 8 and not _ORDINARY.fullmatch(value)
        if hidden and not os.path.exists(file.parent / value):
            yield value
