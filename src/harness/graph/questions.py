"""The questions that the graph answers, each as short ranked lists."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal, TypeVar

import msgspec

from harness.ecosystems.registry import is_named_as_test
from harness.git.repo import Repo
from harness.git.trees import Change
from harness.graph import definitions, dependencies
from harness.graph.calls import RESOLVED, Edge, Graph, Sweep
from harness.graph.definitions import Value
from harness.graph.impact import (
    MAX_FOLLOWED,
    AffectedTest,
    Edits,
    Origin,
    Reached,
    Walk,
    affected,
    current_change,
)
from harness.graph.index import Index, ask
from harness.graph.languages import is_suite, language_of
from harness.graph.untested import untested
from harness.wording import counted, shortened

Status = Literal["resolved", "possible", ""]

Item = TypeVar("Item")
Recorded = Callable[[list[tuple[str, str]]], Counter[str] | None]

_MAX_NAMESAKES = 3
_CODE_WIDTH = 110

_REVIEWED_DEFINITIONS = 30
_CALLERS_EACH = 5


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


class Questions:
    def __init__(self, index: Index, limit: int) -> None:
        self.graph = Graph(index)
        self.limit = limit
        self._lines = cache(lambda path: index.read(path).split(b"\n"))

    def definitions(self, name: str) -> Answer:
        found = definitions.definitions_meant(self.graph, name)
        return Answer([self._section(f"{name}: {counted(len(found), 'definition')}", found, self._defined)])

    def outline(self, subject: str) -> Answer:
        if not self.graph.index.languages:
            return Answer([], ["There is no code here in a language that the graph reads."])
        if not (paths := definitions.files_meant(self.graph, subject)):
            named = definitions.definitions_meant(self.graph, subject)
            return Answer([self._outline(each) for each in named[:_MAX_NAMESAKES]])
        sections, room = [], self.limit
        for path in paths:
            sections.append(section := self._outline(Value("def", path)))
            del section.results[room:]
            if (room := room - max(section.total, 1)) <= 0:
                break
        left = len(paths) - len(sections)
        return Answer(
            sections, ([f"And {counted(left, 'more file')}. Name a path, or raise --limit."] if left else [])
        )

    def _outline(self, whole: Value) -> Section:
        graph, span = self.graph, self.graph.definition(whole)

        def belongs(value: Value) -> bool:
            definition = graph.definition(value)
            if definition.owner and graph.holder(value) == whole:
                return True
            is_local = graph.kind(graph.enclosing(value.path, definition.parent)) == "function"
            return span.line <= definition.line <= span.end and not is_local

        return self._section(
            self._heading(whole), list(filter(belongs, graph.in_file(whole.path))), self._defined
        )

    def callers(self, name: str) -> Answer:
        groups, notes = self._overloads(name)
        return Answer([self.callers_of(group) for group in groups], notes)

    def callers_of(self, overloads: list[Value]) -> Section:
        sweep = Sweep(self.graph)
        every = [edge for each in overloads for edge in sweep.callers(each)]
        surest: dict[tuple[str, int], Edge] = {}
        for edge in sorted(every, key=lambda e: (not e.call, -e.certainty, is_named_as_test(e.path), e)):
            surest.setdefault((edge.path, edge.line), edge)
        ranked = list(surest.values())
        calls = [edge for edge in ranked if edge.call]
        resolved = sum(edge.certainty == RESOLVED for edge in calls)
        tally = f"{counted(resolved, 'resolved call')}, {len(calls) - resolved} possible"
        if mentions := len(ranked) - len(calls):
            tally += f", {counted(mentions, 'mention')}"
        return self._section(f"{self._heading(overloads[0])}: {tally}", ranked, self._caller)

    def callees(self, name: str) -> Answer:
        groups, notes = self._overloads(name)
        return Answer([self._callees_of(group) for group in groups], notes)

    def _callees_of(self, overloads: list[Value]) -> Section:
        every = [edge for each in overloads for edge in self.graph.callees(each)]
        first: dict[tuple[str, str], Edge] = {}
        for edge in sorted(every, key=lambda edge: (edge.certainty != RESOLVED, edge.line, edge.target)):
            first.setdefault((edge.target.path, self.graph.label(edge.target)), edge)
        title = f"{self._heading(overloads[0])} calls {counted(len(first), 'definition')} of this repository"
        return self._section(title, list(first.values()), self._callee)

    def impact(self, typed: Sequence[str], depth: int) -> Answer:
        title, origin = self._origin(typed)
        walk = Walk(self.graph, origin, depth)
        ranked = sorted(
            walk.found.values(), key=lambda r: (is_named_as_test(r.source.path), -r.weight, r.source)
        )
        tests = sum(is_named_as_test(each.source.path) for each in ranked)
        places = counted(len({each.source.path for each in ranked}), "file")
        title += f" reaches {counted(len(ranked), 'definition')} in {places}, {tests} of them in tests"
        notes = [] if walk.complete else [f"Stopped after the likeliest {MAX_FOLLOWED} callers."]
        return Answer([self._section(title, ranked, self._reached)], notes)

    def affected(self, typed: Sequence[str], recorded: Recorded = lambda names: None) -> Answer:
        """`recorded` gives what real runs have shown, which goes before what the calls suggest."""
        title, origin = self._origin(typed)
        names = [(each.path, self.graph.label(each)) for each in origin.definitions]
        if counts := names and recorded(names):
            changed = [path for path in origin.paths if is_suite(path) and path not in counts]
            rows = [Row(path, 1, "", note="changed") for path in changed]
            rows += [
                Row(path, 1, "", note=f"{counted(count, 'test')} ran it")
                for path, count in counts.most_common()
            ]
            title += f": {counted(len(rows), 'test file')}, as recorded by the last check"
            return Answer([Section(title, rows[: self.limit], len(rows))])

        def row(test: AffectedTest) -> Row:
            unreached = Row(test.path, 1, "", note="changed" if test.path in origin.paths else "named for it")
            shown = self._reached(test.reached[0]) if test.reached else unreached
            shown.note = f"score {test.score:.2f}, {shown.note}"
            return shown

        tests = affected(self.graph, origin)
        title += f": {counted(len(tests), 'test file')}, the likeliest first"
        return Answer([self._section(title, tests, row)])

    def _origin(self, typed: Sequence[str]) -> tuple[str, Origin]:
        if typed:
            return " ".join(typed), Origin(*definitions.definitions_and_files(self.graph, typed))
        edits = Edits(self.graph, current_change(self.graph.index.repo))
        return "The current diff", Origin(list(edits.altered()), edits.change.paths, list(edits.orphans()))

    def cycles(self) -> Answer:
        loops, sections = dependencies.cycles(self.graph), []
        for loop in loops[: self.limit]:
            rows = [self._with_code(Row(each.path, each.line, "", note=f"to {each.target}")) for each in loop]
            sections.append(Section(f"A cycle of {len(loop)} files", rows, len(loop)))
        return Answer(sections, [f"{counted(len(loops), 'import cycle')}, {len(sections)} shown."])

    def untested(self) -> Answer:
        def row(found: tuple[Value, int]) -> Row:
            return msgspec.structs.replace(self._defined(found[0]), note=f"{found[1]} callers")

        central = untested(self.graph)
        title = f"{counted(len(central), 'central definition')} that no test reaches"
        return Answer([self._section(title, central, row)])

    def _overloads(self, name: str) -> tuple[list[list[Value]], list[str]]:
        """The first definitions that a name means, overloads together, and a note of any others."""
        groups: dict[tuple[str, str], list[Value]] = {}
        for each in definitions.definitions_meant(self.graph, name):
            groups.setdefault((each.path, self.graph.label(each)), []).append(each)
        others = [f"{path}:{label}" for path, label in groups][_MAX_NAMESAKES:]
        notes = [f"{len(others)} more have this name. Ask for one as `{others[0]}`."] if others else []
        return list(groups.values())[:_MAX_NAMESAKES], notes

    def _section(self, title: str, items: Sequence[Item], row: Callable[[Item], Row]) -> Section:
        return Section(title, [self._with_code(row(item)) for item in items[: self.limit]], len(items))

    def _heading(self, value: Value) -> str:
        return f"{self.graph.label(value)} ({self._place(value)})" if value.at else value.path

    def _place(self, value: Value) -> str:
        return f"{value.path}:{self.graph.definition(value).line}"

    def _defined(self, value: Value) -> Row:
        definition = self.graph.definition(value)
        return Row(value.path, definition.line, self.graph.label(value), note=f"to {definition.end}")

    def _caller(self, edge: Edge) -> Row:
        caller = self.graph.label(self.graph.enclosing(edge.path, edge.scope, edge.line))
        return Row(edge.path, edge.line, caller, "", _status(edge), "" if edge.call else "mention")

    def _callee(self, edge: Edge) -> Row:
        return Row(
            edge.path, edge.line, self.graph.label(edge.target), "", _status(edge), self._place(edge.target)
        )

    def _reached(self, reached: Reached) -> Row:
        row = self._caller(reached.edge)
        row.status, row.note = "resolved" if reached.resolved else "possible", counted(reached.steps, "step")
        return row

    def _with_code(self, row: Row) -> Row:
        code = b"".join(self._lines(row.path)[row.line - 1 : row.line])
        row.code = shortened(code.decode("utf-8-sig", "replace").strip(), _CODE_WIDTH)
        return row


def _status(edge: Edge) -> Status:
    return "resolved" if edge.certainty == RESOLVED else "possible"


def callers_of_change(repo: Repo, change: Change, budget: int = 4000) -> str:
    """Callers of what a change alters or removes, in at most `budget` bytes. Empty when there are none."""
    if not any(
        file.old and language_of(file.path) and not is_named_as_test(file.path) for file in change.files
    ):
        return ""
    text = ask(repo, lambda index: _callers(index, change), change.tree)
    return text if len(text.encode()) <= budget else text.encode()[:budget].rpartition(b"\n")[0].decode()


def _callers(index: Index, change: Change) -> str:
    questions = Questions(index, _CALLERS_EACH)
    graph, edits = questions.graph, Edits(questions.graph, change)
    sections = []
    for gone in [each for each in edits.removed() if not is_named_as_test(each.path)][:_REVIEWED_DEFINITIONS]:
        if left := sorted({edge.path for edge in edits.before.callers(gone)} - set(change.paths)):
            title = f"{edits.before.label(gone)} is gone from {gone.path}; unchanged files that may use it"
            sections.append(Section(f"{title}: {', '.join(left[:5])}", [], 0))
    altered = [
        e for e in edits.altered() if (e.path, graph.label(e)) in edits.old and not is_named_as_test(e.path)
    ]
    called = (questions.callers_of([each]) for each in altered[:_REVIEWED_DEFINITIONS])
    sections += sorted((each for each in called if each.total), key=lambda each: -each.total)
    return Answer(sections).text()
