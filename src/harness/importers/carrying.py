"""Putting each piece of work where its counterpart lives. What is there already is left as it is."""

import hashlib
import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from harness import config, files
from harness.context import memory, notes
from harness.errors import HarnessError
from harness.evals.cases import Case
from harness.git import Repo
from harness.importers import settings, specs, work
from harness.importers.reading import Read
from harness.interview import active, blueprints, documents, scaffolding, seeds, state
from harness.locate import CONFIG
from harness.redaction import redact
from harness.tasks import drafting, lookup, planning, spec

Result = Literal["imported", "unchanged", "left", "broken"]
_USUAL_FOLDERS = ("src", "test", "tests", "__tests__")


class Outcome(msgspec.Struct, frozen=True):
    result: Result
    kind: str
    name: str
    source: str
    tool: str
    detail: str = ""


class _Done(msgspec.Struct, frozen=True):
    result: Result
    name: str
    detail: str = ""


class Import:
    """One run of the import into a repository."""

    def __init__(self, repo: Repo, *, dry_run: bool, closed: bool) -> None:
        self.repo, self.dry_run, self.closed = repo, dry_run, closed
        self.config = config.in_work_tree(repo)
        self.config_text = files.read_text(repo.path / CONFIG)
        self.to_commit: set[str] = set()  # what it wrote, other than what goes along with any task

    def carry(self, read: Read) -> list[Outcome]:
        source = self._relative(str(read.path))
        if read.problem:
            return [Outcome("broken", "file", source, source, read.tool, self._relative(read.problem))]
        pieces = [self._as_history(each, source) for each in read.work]
        done = [("memory", each) for each in self._lessons([p for p in pieces if isinstance(p, work.Lesson)])]
        for piece in pieces:
            try:
                done += self._one(piece, read.tool, source)
            except HarnessError as error:
                done.append(("file", _Done("broken", source, f"{source}: {error.reason}")))
        return [Outcome(each.result, kind, each.name, source, read.tool, each.detail) for kind, each in done]

    def _one(self, piece: work.Work, tool: str, source: str) -> list[tuple[str, _Done]]:
        match piece:
            case work.Draft():
                return [("task", self._draft(piece, tool, source))]
            case work.Setting():
                return [("setting", self._setting(piece))]
            case work.EvalCase():
                return [("eval case", self._eval_case(piece, source))]
            case work.Interview():
                return [("interview", self._interview(piece))]
            case work.Blueprint():
                return [("blueprint", self._blueprint(piece))]
            case work.Left():
                return [("other", _Done("left", piece.what, piece.why))]
        return []

    def _relative(self, text: str) -> str:
        return text.replace(self.repo.root + os.sep, "").replace(os.sep, "/")

    def _as_history(self, piece: work.Work, source: str) -> work.Work:
        """A closed plan is no work to do, but what it says can still be found."""
        if not isinstance(piece, work.Draft) or not piece.closed or self.closed:
            return piece
        told = [each.title for each in piece.stories] + [
            c.text for each in piece.stories for c in each.criteria
        ]
        told += [*piece.constraints, *(f"Not: {each}" for each in piece.non_goals)]
        body = f"{piece.goal}\n\n{drafting.bullets(told)}\n\nClosed in {source}. Nothing here checked it."
        return work.Lesson("decision", f"Closed plan: {piece.title}", body)

    @cached_property
    def _task_by_mark(self) -> dict[str, str]:
        tasks = (*lookup.open_tasks(self.repo), *lookup.ended_tasks(self.repo))
        return {task.id.rpartition("-")[2]: task.id for task in tasks}

    def _draft(self, draft: work.Draft, tool: str, source: str) -> _Done:
        if known := self._task_by_mark.get(_mark(source)):
            return _Done("unchanged", known)
        scope = draft.scope or specs.inferred_scope(draft, self._usual_scope, self._exists)
        wanted = specs.spec_of(draft, f"{tool}, {source}", scope, self.config.gates)
        text = drafting.render(wanted)
        written = spec.parse(files.decode(text.encode(errors="replace"), "its spec"), "its spec")
        task_id = f"{planning.new_id(draft.title).rpartition('-')[0]}-{_mark(source)}"
        if not self.dry_run:
            planning.create(self.repo, text, task_id)
        self._task_by_mark[_mark(source)] = task_id
        counts = {
            "stories": len(draft.stories),
            "criteria": len(written.criteria),
            "checks": sum(bool(each.check) for each in written.criteria),
            "open questions": len(written.questions),
        }
        return _Done("imported", task_id, ", ".join(f"{name}: {n}" for name, n in counts.items() if n))

    @cached_property
    def _usual_scope(self) -> list[str]:
        folders = [f"{name}/**" for name in _USUAL_FOLDERS if (self.repo.path / name).is_dir()]
        return list(dict.fromkeys([*self.config.source, *folders]))

    def _exists(self, path: str) -> bool:
        return os.path.exists(self.repo.path / path)

    def _lessons(self, lessons: list[work.Lesson]) -> list[_Done]:
        # Adding the same words again would vouch for a memory that has gone stale.
        known = {entry.text for entry in memory.listed(self.repo)} if lessons else set()
        fresh = [note for note in map(_note, lessons) if note.text not in known]
        added = memory.add_all(self.repo, fresh) if fresh and not self.dry_run else []
        refusals = {
            n.text: why for n, why in zip(fresh, added, strict=False) if isinstance(why, HarnessError)
        }
        done = []
        for note in map(_note, lessons):
            title, refusal = redact(note.text.partition("\n")[0]), refusals.get(note.text)
            if refusal and refusal.guard != "memory-duplicate":
                done.append(_Done("left", title, refusal.reason))
            else:
                done.append(_Done("unchanged" if refusal or note.text in known else "imported", title))
        return done

    def _setting(self, setting: work.Setting) -> _Done:
        name = ".".join(setting.keys)
        present = settings.current(self.config_text, setting)
        if present == setting.value or isinstance(present, dict):
            return _Done("unchanged", name)
        if present is not None:
            return _Done("left", f"{name} = {setting.value}", f"Your config says {present}, and that stays.")
        try:
            self.config_text = settings.added(self.config_text, setting)
        except HarnessError as error:
            return _Done("left", name, error.reason.partition(" ")[2])
        if not self.dry_run:
            files.rewrite(self.repo.path / CONFIG, self.config_text)
        self.to_commit.add(CONFIG)
        held = f"its checks are a comment in {CONFIG} until a person enables them"
        return _Done("imported", name, held * bool(setting.unapproved_checks))

    def _eval_case(self, case: work.EvalCase, source: str) -> _Done:
        folder = self.config.evals.root
        known = {key: value for key, value in case.fields.items() if key in Case.__struct_fields__}
        unknown = ", ".join(key for key in case.fields if key not in known)
        if source.startswith(f"{folder}/") and unknown:
            return _Done(
                "left", case.id, f"`harness eval` reads it in place once these keys are gone: {unknown}."
            )
        name = f"{folder}/{case.kind}/{Path(source).name}"
        if source.startswith(f"{folder}/") or self._exists(name):
            return _Done("unchanged", case.id)
        if not self.dry_run:
            documents.write(
                self.repo, self.repo.path / name, json.dumps(known, indent=2, ensure_ascii=False) + "\n"
            )
        self.to_commit.add(f"{folder}/{case.kind}")
        return _Done("imported", case.id, name + f", without {unknown}" * bool(unknown))

    def _interview(self, interview: work.Interview) -> _Done:
        record = interview.record
        if record.id in state.ids(self.repo):
            return _Done("unchanged", record.id)
        if interview.seed:  # a reopened task finds its interview by this
            task = self._task_by_mark.get(_mark(self._relative(str(interview.seed))), "")
            record = msgspec.structs.replace(record, result=task)
        if not self.dry_run:
            state.save(self.repo, record)
        return _Done("imported", record.id, f"rounds: {len(record.rounds)}, {record.state}")

    def _blueprint(self, blueprint: work.Blueprint) -> _Done:
        if blueprint.record.name in blueprints.names(self.repo):
            return _Done("unchanged", blueprint.record.name)
        activate = blueprint.active and active.load(self.repo) is None
        if not self.dry_run:
            blueprints.save(self.repo, blueprint.record)
            if activate:
                scaffolding.scaffold(self.repo, blueprint.record, ())
        self.to_commit |= {blueprints.FOLDER, *[active.MANIFEST, seeds.FOLDER] * activate}
        return _Done("imported", blueprint.record.name, "active" * activate)


def _mark(source: str) -> str:
    """Ends the id of what was made from a file, so that a second import knows it in any clone."""
    return hashlib.sha256(os.fsencode(source)).hexdigest()[:6]


def _note(lesson: work.Lesson) -> memory.Note:
    created = lesson.created if re.fullmatch(r"\d{4}-\d\d-\d\d", lesson.created) else ""
    title, body = notes.split_title(f"{' '.join(lesson.title.split())}\n{lesson.body}".replace("\r\n", "\n"))
    return memory.Note(f"{title}\n\n{body}".strip(), lesson.kind, created=created)
