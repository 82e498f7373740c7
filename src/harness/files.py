"""Reading what users write, and writing so that a crash leaves the old file or the new one."""

import os
import sys
import time

from harness.errors import UsageError

StrPath = str | os.PathLike[str]

MAX_TEXT_BYTES = 1024 * 1024
_RENAME_SECONDS = 3


def use_utf8_names() -> None:
    """Start again in UTF-8 mode under any other locale: specs, hosts and git all spell paths in UTF-8."""
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def read_text(path: StrPath, limit: int = MAX_TEXT_BYTES) -> str:
    with open(path, "rb") as file:
        return decode(file.read(limit + 1), os.fspath(path), limit)


def decode(data: bytes, name: str, limit: int = MAX_TEXT_BYTES) -> str:
    """A user's file as text, without a BOM and with `\\n` line ends."""
    if len(data) > limit:
        raise UsageError(f"{name} is over the limit of {limit // 1024:,} KB.", "Shorten or split it.")
    encoding = _wide_encoding(data) or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name}:{line}: not UTF-8 text.", "Save the file as UTF-8.") from None
    if "\0" in text[:2]:  # UTF-16 without its mark passes for UTF-8
        raise UsageError(f"{name}:1: not UTF-8 text.", "Save the file as UTF-8.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _wide_encoding(data: bytes) -> str | None:
    """Windows PowerShell's `>` writes UTF-16, which its first two bytes declare."""
    return {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(data[:2])


def write(path: StrPath, content: str | bytes) -> None:
    """Replace a file by rename, through any symlink, keeping its permissions."""
    data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
    if os.path.exists(path) and not os.path.isfile(path):  # a rename would put a file in a device's place
        with open(path, "wb") as stream:
            stream.write(data)
        return
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    os.makedirs(folder, exist_ok=True)
    partial = os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if os.path.exists(target):
                os.chmod(partial, os.stat(target).st_mode)
            file.write(data)
        _replace(partial, target)
    except BaseException as error:
        if os.path.exists(partial):
            remove(partial)
        if isinstance(error, OSError):
            error.filename = os.fspath(path)
        raise


def _replace(source: str, target: str) -> None:
    """Windows refuses while a hook, an indexer or a virus scanner has either file open."""
    deadline = time.monotonic() + _RENAME_SECONDS
    while True:
        try:
            return os.replace(source, target)
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def rewrite(path: StrPath, text: str) -> None:
    """Write back what `read_text` gave and we edited, in the file's own encoding and line ends."""
    with open(path, "rb") as file:
        data = file.read()
    encoding = _wide_encoding(data) or "utf-8"
    before = data.decode(encoding, "replace")
    mark = "\ufeff" if before.startswith("\ufeff") else ""
    after = mark + (text.replace("\n", "\r\n") if "\r\n" in before else text)
    write(path, after.encode(encoding, "surrogateescape"))


def remove(path: StrPath) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def ignored_folder(root: StrPath, name: str) -> str:
    """`.harness/NAME`, made on first use. It ignores itself, and other users cannot read it."""
    folder = os.path.join(root, ".harness", name)
    marker = os.path.join(folder, ".gitignore")
    if not os.path.exists(marker):
        write(marker, "*\n")
    if os.stat(folder).st_mode & 0o077:
        try:
            os.chmod(folder, 0o700)
        except OSError:  # it is another user's, or read-only
            pass
    return folder


def stamp(path: StrPath) -> tuple[int, int, int, int] | None:
    """Changes whenever the file, or a folder's list of entries, does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
