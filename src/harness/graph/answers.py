"""The graph's answers as short ranked lists, each row with the line of code that it is about."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

import msgspec

from harness.graph import dependencies, impact, subjects
from harness.graph.calls import RESOLVED, Edge, Graph
from harness.graph.definitions import Value
from harness.graph.impact import Origin, Reached
from harness.graph.index import Index
from harness.graph.languages import serves_tests
from harness.graph.untested import untested
from harness.wording import counted, shortened

_MAX_NAMESAKES = 3
_CODE_WIDTH = 110


class Row(msgspec.Struct, omit_defaults=True):
    path: str
    line: int
    name: str
    code: str = ""
    status: Literal["resolved", "possible", ""] = ""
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


class Questions:
    def __init__(self, index: Index, limit: int) -> None:
        self.graph = Graph(index)
        self.limit = limit
        self._lines = cache(lambda path: index.read(path).split(b"\n"))

    def definitions(self, query: str) -> Answer:
        found = subjects.find(self.graph, query)
        return Answer(
            [self.section(f"{query}: {counted(len(found), 'definition')}", map(self._defined, found))]
        )

    def outline(self, query: str, paths: list[str]) -> Answer:
        graph = self.graph
        if not graph.index.languages:
            return Answer([], ["There is no code here in a language that the graph reads."])
        sections = []
        for whole in [Value("def", path) for path in paths] or subjects.find(graph, query)[:_MAX_NAMESAKES]:
            span, members = graph.definition(whole), []
            for each in graph.in_file(whole.path):
                definition = graph.definition(each)
                around = graph.enclosing(each.path, definition.parent)
                owned = definition.owner and graph.holder(each) == whole
                if owned or (span.line <= definition.line <= span.end and graph.kind(around) != "function"):
                    members.append(self._defined(each))
            sections.append(self.section(self.heading(whole), members))
        return Answer(sections)

    def callers(self, query: str) -> Answer:
        groups, notes = self._subjects(query)
        return Answer([self.callers_of(group) for group in groups], notes)

    def callers_of(self, group: list[Value]) -> Section:
        edges = {(edge.path, edge.line): edge for each in group for edge in self.graph.callers(each)}
        ranked = sorted(edges.values(), key=lambda e: (not e.call, -e.certainty, serves_tests(e.path), e))
        calls = [edge for edge in ranked if edge.call]
        resolved = sum(edge.certainty == RESOLVED for edge in calls)
        tally = f"{counted(resolved, 'resolved call')}, {len(calls) - resolved} possible"
        mentions = f", {counted(len(ranked) - len(calls), 'mention')}" * (len(ranked) > len(calls))
        return self.section(f"{self.heading(group[0])}: {tally}{mentions}", map(self._site, ranked))

    def callees(self, query: str) -> Answer:
        groups, notes = self._subjects(query)
        sections = []
        for group in groups:
            first: dict[tuple[str, str], Row] = {}
            edges = [edge for each in group for edge in self.graph.callees(each)]
            for edge in sorted(edges, key=lambda edge: (edge.certainty != RESOLVED, edge.line, edge.target)):
                label, place = self.graph.label(edge.target), self._defined(edge.target)
                row = Row(edge.path, edge.line, label, "", _status(edge), f"{place.path}:{place.line}")
                first.setdefault((place.path, label), row)
            title = f"{self.heading(group[0])} calls {counted(len(first), 'definition')} of this repository"
            sections.append(self.section(title, first.values()))
        return Answer(sections, notes)

    def impact(self, origin: Origin, depth: int) -> Answer:
        walk = impact.Walk(self.graph, origin, depth)
        ranked = sorted(walk.found.values(), key=lambda r: (serves_tests(r.source.path), -r.weight, r.source))
        tests = sum(serves_tests(each.source.path) for each in ranked)
        places = counted(len({each.source.path for each in ranked}), "file")
        reached = counted(len(ranked), "definition")
        title = f"{origin.title} reaches {reached} in {places}, {tests} of them in tests"
        notes = [] if walk.complete else [f"Stopped after the likeliest {impact.MAX_FOLLOWED} callers."]
        return Answer([self.section(title, map(self._reached, ranked))], notes)

    def affected(self, origin: Origin) -> Answer:
        tests = impact.affected(self.graph, origin)
        rows = []
        for test in tests:
            unreached = Row(test.path, 1, "", note="changed" if test.path in origin.paths else "named for it")
            row = self._reached(test.reached[0]) if test.reached else unreached
            row.note = f"score {test.score:.2f}, {row.note}"
            rows.append(row)
        return Answer(
            [self.section(f"{origin.title}: {counted(len(tests), 'test file')}, the likeliest first", rows)]
        )

    def cycles(self) -> Answer:
        loops = dependencies.cycles(self.graph)
        sections = [
            Section(
                f"A cycle of {len(loop)} files",
                [self._coded(Row(each.path, each.line, "", note=f"to {each.target}")) for each in loop],
                len(loop),
            )
            for loop in loops[: self.limit]
        ]
        return Answer(sections, [f"{counted(len(loops), 'import cycle')}, {len(sections)} shown."])

    def untested(self) -> Answer:
        found = untested(self.graph)
        rows = (msgspec.structs.replace(self._defined(each), note=f"{n} callers") for each, n in found)
        return Answer(
            [self.section(f"{counted(len(found), 'central definition')} that no test reaches", rows)]
        )

    def section(self, title: str, rows: Iterable[Row]) -> Section:
        every = list(rows)
        return Section(title, [self._coded(row) for row in every[: self.limit]], len(every))

    def heading(self, value: Value) -> str:
        place = f"{value.path}:{self.graph.definition(value).line}"
        return f"{self.graph.label(value)} ({place})" if value.at else value.path

    def _subjects(self, query: str) -> tuple[list[list[Value]], list[str]]:
        """The definitions that a name means, overloads together."""
        groups: dict[tuple[str, str], list[Value]] = {}
        for each in subjects.find(self.graph, query):
            groups.setdefault((each.path, self.graph.label(each)), []).append(each)
        others = [f"{path}:{label}" for path, label in groups][_MAX_NAMESAKES:]
        note = f"{len(others)} more have this name. Ask for one as `{others[0]}`." if others else ""
        return list(groups.values())[:_MAX_NAMESAKES], [note] * bool(others)

    def _defined(self, value: Value) -> Row:
        definition = self.graph.definition(value)
        return Row(value.path, definition.line, self.graph.label(value), note=f"to {definition.end}")

    def _site(self, edge: Edge) -> Row:
        caller = self.graph.label(self.graph.enclosing(edge.path, edge.scope, edge.line))
        return Row(edge.path, edge.line, caller, "", _status(edge), "" if edge.call else "mention")

    def _reached(self, reached: Reached) -> Row:
        row = self._site(reached.edge)
        row.status, row.note = "resolved" if reached.resolved else "possible", counted(reached.steps, "step")
        return row

    def _coded(self, row: Row) -> Row:
        code = b"".join(self._lines(row.path)[row.line - 1 : row.line]).decode("utf-8-sig", "replace").strip()
        row.code = shortened(code, _CODE_WIDTH)
        return row


def _status(edge: Edge) -> Literal["resolved", "possible"]:
    return "resolved" if edge.certainty == RESOLVED else "possible"
