"""Reading `.harness/logs/*.jsonl` a block at a time. A damaged line loses only itself."""

import heapq
import json
import time
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec

from harness.git.repo import Repo

_BLOCK = 256 * 1024
MAX_LINE = 16 * _BLOCK
_POLL_SECONDS = 0.2
_UNREADABLE = (ValueError, RecursionError, msgspec.DecodeError)


class Event(msgspec.Struct, gc=False):
    """The fields that are filtered on or added up. The others are never decoded."""

    timestamp: str
    event: str
    version: Literal[1] = 1
    run_id: str | None = None
    task: str | None = None
    story: str | None = None
    adapter: str | None = None
    agent: str | None = None
    model: str | None = None
    status: str | None = None
    attempt: int | None = None
    attempts: int | None = None
    token_estimate: int | None = None
    cost_estimate: float | None = None
    seconds: float | None = None
    gate: str | None = None
    kind: str | None = None
    cached: bool | None = None
    guard: str | None = None
    id: str | None = None
    reason: str | None = None
    stop_reason: str | None = None
    by: str | None = None
    failures: list[str] | None = None


Line = tuple[Event, bytes]
_decoder = msgspec.json.Decoder(Event)


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    task: str = ""
    run: str = ""
    events: tuple[str, ...] = ()
    role: str = ""
    model: str = ""
    status: str = ""
    since: str = ""
    text: str = ""

    def admits(self, event: Event) -> bool:
        return (
            event.timestamp >= self.since
            and (not self.task or (event.task or "").startswith(self.task))
            and (not self.events or event.event.startswith(self.events))
            and (not self.run or (event.run_id or "").startswith(self.run))
            and (not self.role or event.agent == self.role)
            and (not self.model or self.model in (event.model or "") or self.model == event.adapter)
            and (not self.status or event.status == self.status)
        )

    @property
    def needle(self) -> bytes:
        """What a wanted line must hold as it is written, so that the others need no decoding."""
        only_event = self.events[0] if len(self.events) == 1 else ""
        words = (self.task, self.run, self.model, self.status, self.role, only_event)
        return _as_written(next(filter(None, words), ""))


def _as_written(text: str) -> bytes:
    return json.dumps(text)[1:-1].encode()


class Reader:
    def __init__(self, repo: Repo, selection: Selection) -> None:
        # An agent in a sandbox logs to its own worktree.
        self.folders = [Path(root, ".harness", "logs") for root in repo.checkouts]
        self.selection = selection
        self.damaged = 0
        self._wants_all = selection == Selection()
        self._read_to: dict[Path, int] = {}

    @property
    def files(self) -> list[Path]:
        return [file for folder in self.folders for file in sorted(folder.glob("*.jsonl"))]

    def batches(self) -> Iterator[list[Event]]:
        """Every event but the trace of tool calls, in no order. Faster than `in_order`."""
        needle = self.selection.needle
        for file in (file for file in self.files if file.stem != "trace"):
            for block in (block for block in self._forwards(file) if needle in block):
                try:
                    events = _decoder.decode_lines(block)
                except _UNREADABLE:
                    events = [event for event, _ in self._lines(block)]
                yield events if self._wants_all else list(filter(self.selection.admits, events))

    def in_order(self) -> Iterator[Line]:
        streams = [chain.from_iterable(map(self._lines, self._forwards(file))) for file in self.files]
        return heapq.merge(*streams, key=_time)

    def last(self, count: int) -> list[Line]:
        """Reads each file from its end, so the size of the log does not matter."""
        merged = heapq.merge(*map(self._newest_first, self.files), key=_time, reverse=True)
        return list(islice(merged, count))[::-1]

    def _newest_first(self, file: Path) -> Iterator[Line]:
        for block in self._backwards(file):
            yield from reversed(self._lines(block))

    def follow(self) -> Iterator[list[Line]]:
        """What is written from now on, also to files that are yet to be made."""
        while True:
            blocks = (block for file in self.files for block in self._forwards(file, growing=True))
            yield sorted((line for block in blocks for line in self._lines(block)), key=_time)
            time.sleep(_POLL_SECONDS)

    def _forwards(self, file: Path, growing: bool = False) -> Iterator[bytes]:
        """Blocks of whole lines, from where the last read ended."""
        with file.open("rb") as source:
            at = self._read_to.get(file, 0)
            source.seek(at if at <= file.stat().st_size else 0)
            while block := source.read(_BLOCK) + source.readline(MAX_LINE):
                whole = block.rfind(b"\n") + 1
                if len(block) - whole >= MAX_LINE:
                    self.damaged += 1
                    _skip_line(source)
                    block = block[:whole]
                unfinished = len(block) - whole
                if unfinished and (growing or not _decoded(block[whole:])):  # its writer may still be at work
                    self._read_to[file] = source.tell() - unfinished
                    self.damaged += not growing
                    yield block[:whole]
                    return
                self._read_to[file] = source.tell()
                yield block

    def _backwards(self, file: Path) -> Iterator[bytes]:
        """Blocks of whole lines, the last first. `follow` goes on from the last whole line."""
        with file.open("rb") as source:
            end, carried = source.seek(0, 2), b""
            self._read_to[file] = size = end
            while end:
                start = source.seek(max(0, end - _BLOCK))
                block = source.read(end - start) + carried
                if end == size and not _decoded(tail := block.rpartition(b"\n")[2]):
                    self._read_to[file] -= len(tail)
                carried, _, block = block.partition(b"\n") if start else (b"", b"", block)
                carried, end = carried[:MAX_LINE], start
                yield block

    def _lines(self, block: bytes) -> list[Line]:
        """The block's events that the selection admits."""
        needle, text = self.selection.needle, _as_written(self.selection.text).lower()
        if needle not in block or (text and text not in block.lower()):
            return []
        written = [raw for raw in block.split(b"\n") if raw and not raw.isspace()]
        if needle or text:
            written = [raw for raw in written if needle in raw and text in raw.lower()]
        try:
            lines = list(zip(map(_decoder.decode, written), written, strict=True))
        except _UNREADABLE:
            lines = list(filter(None, map(_decoded, written)))
            self.damaged += len(written) - len(lines)
        return lines if self._wants_all else [line for line in lines if self.selection.admits(line[0])]


def _skip_line(source: BinaryIO) -> None:
    while (part := source.readline(_BLOCK)) and not part.endswith(b"\n"):
        pass


def _decoded(raw: bytes) -> Line | None:
    try:
        return _decoder.decode(raw), raw
    except _UNREADABLE:
        pass
    try:  # a file name that is not UTF-8 is written as half a surrogate pair, which msgspec refuses
        fields = json.loads(raw.decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
        raw = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
        return _decoder.decode(raw), raw
    except _UNREADABLE:
        return None


def _time(line: Line) -> str:
    return line[0].timestamp
