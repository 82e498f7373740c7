"""Blocks and whole files of the harness's.

Each carries the checksum of what was written, so any clone can tell whether a person has edited it.
"""

import re
import zlib
from pathlib import PurePath

import msgspec

from harness import jsontext
from harness.setup.exact_text import UnusableError, encoded

_LINE_START = r"(?:^|(?<=\A\ufeff))"
_BLOCK = re.compile(rf"(?ms){_LINE_START}<!-- harness:begin (\w+) -->(.*?)^<!-- harness:end -->")
_MARKER = re.compile(rf"(?m){_LINE_START}<!-- harness:(?:begin \w+|end) -->")
_STAMP = re.compile(r"(?m)^(?:<!--|#|//) harness:owned (\w+)(?: -->)?")
_COMMENT_FORMS = {".md": "<!-- {} -->", ".js": "// {}"}
# Release 0.1.0's `scaffold` wrote the reviewer subagent with no stamp. These are its checksums, one a host.
_UNSTAMPED = ("0033a155", "1fb20e2a", "464232df", "f92508cc", "271bdbbd")


class Block(msgspec.Struct, frozen=True):
    """Marked lines in a Markdown file of the user's."""

    body: str

    def edited(self, text: str) -> bool:
        found = _block_in(text)
        return bool(found and found[1] != _checksum(found[2]))

    def added(self, text: str) -> str:
        end, checksum = jsontext.newline(text), _checksum(self.body)
        block = f"<!-- harness:begin {checksum} -->\n\n{self.body.strip()}\n\n<!-- harness:end -->"
        block = block.replace("\n", end)
        if found := _block_in(text):
            current = found[1] == _checksum(found[2]) == checksum
            return text if current else text[: found.start()] + block + text[found.end() :]
        if text in ("", "\ufeff"):
            return text + block + end
        kept = re.sub(r"\r?\n\Z", "", text)
        return kept + end * 2 + block + text[len(kept) :]

    def removed(self, text: str, original: str = "") -> str:
        if not (found := _block_in(text)):
            return text
        before, after = text[: found.start()], text[found.end() :]
        if before in ("", "\ufeff"):
            return before + re.sub(r"\A\r?\n", "", after)
        return re.sub(r"(\r?\n){1,2}\Z", "", before) + after


class OwnedFile(msgspec.Struct, frozen=True):
    """A file that is wholly the harness's, such as a bridge or a skill. It ends in a stamp."""

    name: str
    body: str

    def edited(self, text: str) -> bool:
        found = _STAMP.search(text)
        if found is None:
            return bool(text) and _checksum(text) not in _UNSTAMPED
        return found[1] != _checksum(_STAMP.sub("", text))

    def added(self, text: str) -> str:
        if not self.body:
            return self.removed(text)
        if is_stamped(text) and _checksum(_STAMP.sub("", text)) == _checksum(self.body):
            return text
        comment = _COMMENT_FORMS.get(PurePath(self.name).suffix, "# {}")
        return f"{self.body.rstrip()}\n\n{comment.format(f'harness:owned {_checksum(self.body)}')}\n"

    def removed(self, text: str, original: str = "") -> str:
        return "" if is_stamped(text) or _checksum(text) in _UNSTAMPED else text


# A file that an earlier version installed and this one does not: adding it takes it away.
RETIRED = OwnedFile("", "")


def is_stamped(text: str) -> bool:
    return bool(_STAMP.search(text))


def up_to_block(text: str) -> tuple[str, str]:
    """The text before the block, and the block. Both are empty when there is no whole one."""
    found = _BLOCK.search(text)
    return (text[: found.start()], found[0]) if found else ("", "")


def _checksum(text: str) -> str:
    """Blind to what git and formatters change: line ends, wrapping, bullets, quotes and separators."""
    words = re.sub(r"""(?m)^[ \t]*[-*+] |[\s\ufeff'",;]""", "", text)
    return f"{zlib.crc32(encoded(words)):08x}"


def _block_in(text: str) -> re.Match[str] | None:
    markers = list(_MARKER.finditer(text))
    found = _BLOCK.search(text) if len(markers) == 2 else None
    if markers and not found:
        line = text.count("\n", 0, markers[-1].start()) + 1
        raise UnusableError("the harness:begin and harness:end lines are not one pair", line)
    return found
