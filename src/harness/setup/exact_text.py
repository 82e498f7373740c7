"""Reading a file that we will write back, so its line ends, BOM and stray bytes must survive."""

from pathlib import Path

from harness import files


class UnusableError(Exception):
    """The file must be left alone until a person repairs it."""

    def __init__(self, reason: str, line: int = 0, culprit: Path | None = None) -> None:
        super().__init__(reason)
        self.line = line
        self.culprit = culprit  # what to repair, when that is not the file itself


def read(path: Path) -> str | None:
    """None when there is no such file."""
    try:
        with path.open("rb") as file:
            data = file.read(files.MAX_TEXT_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):  # Windows raises the first for both
        holder = next(parent for parent in path.parents if parent.exists())
        if not holder.is_dir():  # such as a link that git has checked out as a plain file
            raise UnusableError("it is a file, where a folder is needed", culprit=holder) from None
        return None
    except OSError as error:
        raise UnusableError(f"cannot be read ({error.strerror})") from None
    if len(data) > files.MAX_TEXT_BYTES:
        raise UnusableError(f"over the limit of {files.MAX_TEXT_BYTES // 1024:,} KB")
    if b"\0" in data:
        raise UnusableError("not UTF-8 text")
    return decoded(data)


def peek(path: Path) -> str:
    """The text, only to look at: it is empty when the file is missing or unusable."""
    try:
        return read(path) or ""
    except UnusableError:
        return ""


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
