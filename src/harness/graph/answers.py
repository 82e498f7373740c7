"""The shape of an answer, as JSON and as text. Each row has the line of code that it is about."""

from typing import Literal

import msgspec

Status = Literal["resolved", "possible", ""]


class Row(msgspec.Struct, omit_defaults=True):
    path: str
    line: int
    name: str
    code: str = ""
    status: Status = ""
    note: str = ""

    def text(self) -> str:
        marks = ", ".join(filter(None, (self.status, self.note)))
        parts = (f"{self.path}:{self.line}", self.name, marks and f"[{marks}]", self.code)
        return " ".join(filter(None, parts))


class Section(msgspec.Struct):
    title: str
    results: list[Row]
    total: int


class Answer(msgspec.Struct):
    sections: list[Section]
    notes: list[str] = []

    def text(self) -> str:
        lines = []
        for section in self.sections:
            lines += [section.title, *(f"  {row.text()}" for row in section.results)]
            if more := section.total - len(section.results):
                lines.append(f"  and {more} more (--limit {section.total})")
        return "\n".join(lines + self.notes)
