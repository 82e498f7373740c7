"""What a command printed, read from its file a block at a time, so that memory does not grow with it."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from harness import process
from harness.redaction import redact

GAP = "...\n"  # stands where lines were left out
_BLOCK_BYTES = 256 * 1024
_POLL_SECONDS = 0.1
_KEPT_OF_A_LINE = 2000  # characters at each end
_MAX_LINES, _LAST_LINES, _MAX_WIDTH = 40, 10, 240
_LINES_OF_A_MENTION = 8
_CONTROL = r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f]+"
TROUBLE = r"(?i:\b(error|fail(s|ed|ures?)?|panic(ked)?|assertion\w*)\b)|Error\b|^E  |^\s*(not ok|[●✖×])"
_TROUBLE_CUES = ("error", "fail", "panic", "assertion", "\ne  ", "not ok", "●", "✖", "×")
_RAISED = r"(?:E +)?[\w.]*(?:Error|Exception): \S"
_COMPARED = r"\s+(expected|actual):"  # in TAP
_MAX_RAISED = 3
_ROUTINE = (
    r"\s*(=== (RUN|PAUSE|CONT)|--- PASS|ok |# Subtest|test .* \.\.\. ok$|[✓✔]|at .*(node:|node_modules))"
    r"|(\S+ )?[.sxXFE]+ *\[ *\d+%\]$|Progress: resolved "  # how far pytest and pnpm have come
    r"| *(---|duration_ms: [\d.]+|type: '(test|suite)'|\S.* \((node:.*|<anonymous>)\))$"  # Node's TAP
    # CMake prints "Failed" for each flag that a compiler lacks. The rest are ctest, GoogleTest and Unity.
    r"|-- (Performing Test|Looking for|Detecting|Check for) |\[ *\d+%\] (Buil|Linking)| *Start +\d+: "
    r"| *\d+/\d+ Test +#.* Passed +[\d.]+ sec$|\[ +(RUN|OK) +\] |\S+:\d+:\w+:PASS$"
)


class Printed:
    """A file of plain text with short lines. One that has been cleared away reads as empty."""

    def __init__(self, file: Path) -> None:
        self.file = file

    def blocks(self) -> Iterator[str]:
        """The text in blocks, each of which ends where a line does."""
        if self.file.exists():
            with self.file.open(encoding="utf-8", errors="replace", newline="\n") as text:
                while block := text.read(_BLOCK_BYTES):
                    yield block + text.readline()

    def lines(self) -> Iterator[str]:
        return (line for block in self.blocks() for line in block.removesuffix("\n").split("\n"))

    def holds(self, pattern: str) -> bool:
        return any(re.search(pattern, block, re.MULTILINE) for block in self.blocks())

    def failing_part(self) -> str:
        """Short output whole; of long output, the lines around the first signs of trouble, and the end."""
        first, last = "", list[str]()
        for block in self.blocks():
            if len(last) == 2:
                passed = last.pop(0)
                first = first or (passed if _shows_trouble(passed) else "")
            last.append(block)
        return _excerpt(first + "".join(last))

    def part_about(self, test: str) -> str:
        """The lines that follow each of the first mentions of a test's name."""
        mention, found, due = re.compile(rf"(?<!\w){re.escape(test)}(?!\w)"), list[str](), 0
        for line in (line[:_MAX_WIDTH] for line in self.lines() if not is_routine(line[:_MAX_WIDTH])):
            due = _LINES_OF_A_MENTION if mention.search(line) else due - 1
            if due > 0:
                found.append(line)
            if len(found) == 3 * _LINES_OF_A_MENTION:
                break
        return "\n".join(found)


def tidied(raw: Path, target: Path, folder: Path) -> Printed:
    """A command's raw output as plain text, with paths relative to the folder where it ran."""
    with raw.open("rb") as source, target.open("w", encoding="utf-8", newline="\n") as sink:
        for data in _whole_lines(source):
            text = re.sub(_CONTROL, "", data.decode(errors="replace"))
            for prefix in (f"{folder.as_uri()}/", f"{folder}/", f"{folder}\\"):
                text = text.replace(prefix, "")
            lines = text.replace(str(folder), ".").split("\n")
            if max(map(len, lines)) > 2 * _KEPT_OF_A_LINE:
                lines = list(map(_shortened, lines))
            sink.write("\n".join(lines))
    return Printed(target)


def _whole_lines(source: BinaryIO) -> Iterator[bytes]:
    """Blocks that end where a line does. The middle of a line that is longer than a block is left out."""
    while data := source.read(_BLOCK_BYTES):
        last = b""
        while more := source.readline(_BLOCK_BYTES):
            last = last[-_BLOCK_BYTES:] + more
            if more.endswith(b"\n"):
                break
        yield data + last


def _shortened(line: str) -> str:
    """The word at each cut goes too, since half a secret would no longer be recognised."""
    if len(line) <= 2 * _KEPT_OF_A_LINE:
        return line
    start, end = line[:_KEPT_OF_A_LINE].rpartition(" ")[0], line[-_KEPT_OF_A_LINE:].partition(" ")[2]
    return f"{start} [...] {end}"


def masked(printed: Printed, log: Path, most_bytes: int) -> Printed:
    """Write the end of the output to `log`, without secrets."""
    skipped = printed.file.stat().st_size - most_bytes
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w", encoding="utf-8", newline="\n") as sink:
        for block in _with_keys_whole(printed.blocks()):
            skipped -= len(block)
            if skipped < 0:
                sink.write(redact(block))
    return Printed(log)


@contextmanager
def copied_masked(raw: Path, log: Path) -> Iterator[None]:
    """While the block runs, the lines that reach `raw` reach `log` without secrets."""
    ended = threading.Event()
    raw.touch()
    log.parent.mkdir(parents=True, exist_ok=True)
    with raw.open("rb") as source, log.open("wb", buffering=0) as sink:

        def copy() -> None:
            for block in _with_keys_whole(_growing(source, ended)):
                sink.write(redact(block).encode(errors="surrogateescape"))

        copier = threading.Thread(target=copy, daemon=True)
        copier.start()
        try:
            yield
        finally:
            ended.set()
            copier.join()


def _growing(source: BinaryIO, ended: threading.Event) -> Iterator[str]:
    """Whole lines as they are written, since half a secret would not be recognised. At the end, the rest."""
    held, is_last = bytearray(), False
    while not is_last:
        is_last = ended.wait(_POLL_SECONDS)
        while data := source.read(_BLOCK_BYTES):
            lines, end, rest = data.rpartition(b"\n")
            if end:
                yield (held + lines + end).decode(errors="surrogateescape")
                held.clear()
            held += rest
    yield held.decode(errors="surrogateescape")


def _with_keys_whole(blocks: Iterator[str]) -> Iterator[str]:
    """A private key is the one secret that spans lines."""
    held = ""
    for block in blocks:
        text, held = held + block, ""
        begun = text.rfind("-----BEGIN", -_BLOCK_BYTES)
        if begun > text.rfind("-----END"):
            text, held = text[:begun], text[begun:]
        yield text
    yield held


def ending(ended: process.Exit) -> str:
    if ended.stopped == "time":
        return f"was stopped after {ended.seconds:.0f} s (`limits.gate_seconds`)"
    if ended.stopped:
        return "was stopped for printing too much"
    return f"was ended by signal {-ended.code}" if ended.code < 0 else f"exited with {ended.code}"


def is_routine(line: str) -> bool:
    return not line.strip() or bool(re.match(_ROUTINE, line))


def _shows_trouble(block: str) -> bool:
    lowered = block.lower()
    if not any(cue in lowered for cue in _TROUBLE_CUES):  # the pattern is many times slower
        return False
    return any(re.search(TROUBLE, line) and not is_routine(line) for line in set(block.splitlines()))


def _excerpt(text: str) -> str:
    lines = [line[:_MAX_WIDTH] for line in text.splitlines() if not is_routine(line[:_MAX_WIDTH])]
    if len(lines) <= _MAX_LINES:
        return "\n".join(lines)
    raised = Counter(line for line in lines if re.match(_RAISED, line))
    lines = list(dict.fromkeys(lines))  # many tests often fail with one traceback
    chosen = set(range(max(len(lines) - _LAST_LINES, 0), len(lines)))
    chosen.update(lines.index(line) for line, _ in raised.most_common(_MAX_RAISED))  # a traceback's last line
    for at, line in enumerate(lines):
        if len(chosen) > _MAX_LINES - 5:
            break
        if re.search(TROUBLE, line) or re.match(_COMPARED, line):
            chosen.update(range(max(at - 1, 0), min(at + 4, len(lines))))
    return "\n".join(lines[at] if at - 1 in chosen or at == 0 else GAP + lines[at] for at in sorted(chosen))
