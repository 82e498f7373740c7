"""Storing each piece of work where the harness keeps its kind. What is there already is left as it is."""

import hashlib
import json
import os
import re
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Any

import tomlkit
from msgspec.structs import replace

from harness import config, files
from harness.context import memory, memory_file
from harness.errors import HarnessError, UsageError
from harness.evals.cases import Case
from harness.git.repo import Repo
from harness.importers import data, specs, work
from harness.importers.reading import Read
from harness.importers.work import Draft, Memory, Outcome, Setting
from harness.interview import blueprints, documents, scaffolding, seeds, state
from harness.locate import CONFIG
from harness.redaction import redact
from harness.spec import drafting, parsing
from harness.spec.drafting import bullets
from harness.tasks import lookup, planning
from harness.tasks.task import Task

_UNAPPROVED = "Imported and not approved. Read these commands, then remove the # to make them gates."


class Import:
    """One run of the import into a repository."""

    def __init__(self, repo: Repo, *, dry_run: bool, draft_closed_plans: bool) -> None:
        self.repo, self.dry_run, self.draft_closed_plans = repo, dry_run, draft_closed_plans
        self.config = config.in_work_tree(repo)
        self.to_commit: set[str] = set()  # what it wrote, other than what goes along with any task
        self._new_tasks: dict[str, str] = {}  # ids by source

    def store(self, read: Read) -> list[Outcome]:
        source = self._relative(str(read.path))
        problem, outcomes = self._relative(read.problem), []
        try:
            outcomes += self._memories([each for each in read.work if isinstance(each, work.Memory)])
            outcomes += self._settings([each for each in read.work if isinstance(each, work.Setting)])
            for piece in read.work:
                outcomes += self._store_one(piece, read.tool, source)
        except HarnessError as error:
            problem = f"{source}: {error.reason}"
        if problem:
            outcomes.append(Outcome("broken", "file", source, problem))
        return [replace(each, source=source, tool=read.tool) for each in outcomes]

    def _store_one(self, piece: work.Work, tool: str, source: str) -> list[Outcome]:
        match piece:
            case work.Draft(closed=True) if not self.draft_closed_plans:
                return self._memories([_closed_plan_memory(piece, source)])
            case work.Draft():
                return [self._task(piece, tool, source)]
            case work.EvalCase():
                return [self._eval_case(piece, source)]
            case work.Interview():
                return [self._interview(piece)]
            case work.Blueprint():
                return [self._blueprint(piece)]
            case work.LeftOut():
                return [Outcome("left", "other", piece.what, piece.why)]
        return []  # memories and settings are stored a file at a time

    def _relative(self, text: str) -> str:
        return text.replace(self.repo.root + os.sep, "").replace(os.sep, "/")

    @cached_property
    def _known_memories(self) -> set[str]:
        return _known_texts(self.repo)

    def _memories(self, wanted: list[work.Memory]) -> list[Outcome]:
        return _add_memories(self.repo, wanted, self._known_memories, self.dry_run) if wanted else []

    def _settings(self, wanted: list[work.Setting]) -> list[Outcome]:
        if not wanted:
            return []

        outcomes = _add_settings(self.repo, wanted, self.dry_run)
        if any(each.result == "imported" for each in outcomes):
            self.to_commit.add(CONFIG)
        return outcomes

    @cached_property
    def _tasks_by_suffix(self) -> dict[str, list[Task]]:
        found: dict[str, list[Task]] = {}
        for task in (*lookup.open_tasks(self.repo), *lookup.ended_tasks(self.repo)):
            found.setdefault(task.id.rpartition("-")[2], []).append(task)
        return found

    def _task(self, draft: work.Draft, tool: str, source: str) -> Outcome:
        task_id = f"{planning.new_id(draft.title).rpartition('-')[0]}-{_suffix(source)}"
        for task in self._tasks_by_suffix.get(_suffix(source), ()):
            # The source's title may have been edited since. A suffix alone may be the same by chance.
            if task.id == task_id or (not draft.path_is_reused and source in task.text):
                return Outcome("unchanged", "task", task.id)
        paths = draft.scope or specs.inferred_scope(draft, self.repo.path, self.config.source)
        text = drafting.render(specs.spec_of(draft, f"{tool}, {source}", paths, self.config.commands))
        written = parsing.parse(files.decode(text.encode(errors="replace"), "its spec"), "its spec")
        if not self.dry_run:
            planning.create(self.repo, text, task_id)
        self._new_tasks[source] = task_id
        counts = {
            "stories": len(draft.stories),
            "criteria": len(written.criteria),
            "checks": sum(bool(each.check) for each in written.criteria),
            "open questions": len(written.questions),
        }
        return Outcome(
            "imported", "task", task_id, ", ".join(f"{name}: {n}" for name, n in counts.items() if n)
        )

    def _eval_case(self, case: work.EvalCase, source: str) -> Outcome:
        folder = f"{self.config.evals.root}/{case.kind}"
        path, in_place = f"{folder}/{Path(source).name}", source.startswith(f"{self.config.evals.root}/")
        known = {key: value for key, value in case.fields.items() if key in Case.__struct_fields__}
        unknown = ", ".join(key for key in case.fields if key not in known)
        if in_place and unknown:
            why = f"`harness eval` reads it in place once these keys are gone: {unknown}."
            return Outcome("left", "eval case", case.id, why)
        if in_place or os.path.exists(self.repo.path / path):
            return Outcome("unchanged", "eval case", case.id)
        if not self.dry_run:
            text = json.dumps(known, indent=2, ensure_ascii=False) + "\n"
            documents.write(self.repo, self.repo.path / path, text)
        self.to_commit.add(folder)
        return Outcome("imported", "eval case", case.id, f"{path}, without {unknown}" if unknown else path)

    def _interview(self, interview: work.Interview) -> Outcome:
        record = interview.record
        if state.path(self.repo, record.id).exists():
            return Outcome("unchanged", "interview", record.id)
        if interview.seed:  # a reopened task finds its interview by this
            record = replace(record, result=self._task_from(self._relative(str(interview.seed))))
        if not self.dry_run:
            state.save(self.repo, record)
        return Outcome("imported", "interview", record.id, f"rounds: {len(record.rounds)}, {record.state}")

    def _task_from(self, source: str) -> str:
        earlier = (task.id for task in self._tasks_by_suffix.get(_suffix(source), ()))
        return self._new_tasks.get(source) or next(earlier, "")

    def _blueprint(self, blueprint: work.Blueprint) -> Outcome:
        name = blueprint.record.name
        if name in blueprints.names(self.repo):
            return Outcome("unchanged", "blueprint", name)
        if not self.dry_run:
            blueprints.save(self.repo, blueprint.record)
        self.to_commit.add(blueprints.FOLDER)
        if not blueprint.active or blueprints.active_manifest(self.repo):
            return Outcome("imported", "blueprint", name)
        if not self.dry_run:
            scaffolding.scaffold(self.repo, blueprint.record, host_names=())
        self.to_commit |= {blueprints.MANIFEST, seeds.FOLDER}
        return Outcome("imported", "blueprint", name, "active")


def _suffix(source: str) -> str:
    """Ends the id of the task that was made from a file, so that a second import knows it in any clone."""
    return hashlib.sha256(os.fsencode(source)).hexdigest()[:6]


def _closed_plan_memory(draft: Draft, source: str) -> Memory:
    """A closed plan is no work to do, but what it says can still be found."""
    lines = [story.title for story in draft.stories]
    lines += [criterion.text for story in draft.stories for criterion in story.criteria]
    lines += [*draft.constraints, *(f"Not: {each}" for each in draft.non_goals)]
    body = f"{draft.goal}\n\n{bullets(lines)}\n\nClosed in {source}. Nothing here checked it."
    return Memory("decision", f"Closed plan: {draft.title}", body)


def _known_texts(repo: Repo) -> set[str]:
    return {entry.text for entry in memory.listed(repo)}


def _add_memories(repo: Repo, memories: list[Memory], known: set[str], dry_run: bool) -> list[Outcome]:
    """Add the memories that are not `known`: adding one again would vouch for it even if it is stale."""
    wanted = list({note.text: note for note in map(_note, memories)}.values())
    fresh = [note for note in wanted if note.text not in known]
    added = memory.add_all(repo, fresh) if fresh and not dry_run else []
    results = dict(zip((note.text for note in fresh), added, strict=False))
    outcomes = []
    for note in wanted:
        title, result = redact(note.text.partition("\n")[0]), results.get(note.text)
        if isinstance(result, HarnessError) and result.guard != "memory-duplicate":
            outcomes.append(Outcome("left", "memory", title, result.reason))
        elif isinstance(result, HarnessError) or note.text in known:
            outcomes.append(Outcome("unchanged", "memory", title))
        else:
            outcomes.append(Outcome("imported", "memory", title))
    return outcomes


def _note(imported: Memory) -> memory.Note:
    created = imported.created if re.fullmatch(r"\d{4}-\d\d-\d\d", imported.created) else ""
    text = f"{' '.join(imported.title.split())}\n{imported.body}".replace("\r\n", "\n")
    title, body = memory_file.split_title(text)
    return memory.Note(f"{title}\n\n{body}".strip(), imported.kind, created=created)


def _add_settings(repo: Repo, settings: list[Setting], dry_run: bool) -> list[Outcome]:
    text = files.read_text(repo.path / CONFIG)
    present, document = tomllib.loads(text), tomlkit.parse(text)
    outcomes = []
    for setting in {each.keys: each for each in settings}.values():
        if obstacle := _already_set(present, setting) or _refused(setting):
            outcomes.append(obstacle)
            continue
        try:
            _put(document, setting)
            outcomes.append(Outcome("imported", "setting", setting.name, _detail(setting)))
        except ValueError:  # a table cannot go into an inline one
            why = f"Write `{setting.keys[0]}` in {CONFIG} as a [table], then import again."
            outcomes.append(Outcome("left", "setting", setting.name, why))
    if (after := tomlkit.dumps(document)) != text:
        config.parse(after)
        if not dry_run:
            files.rewrite(repo.path / CONFIG, after)
    return outcomes


def _already_set(present: Any, setting: Setting) -> Outcome | None:
    for key in setting.keys:
        if key not in present:
            return None
        present = present[key]
    if isinstance(present, dict):  # the user may have added keys, such as its checks
        present = {key: present[key] for key in setting.value if key in present}
    if present == setting.value:
        return Outcome("unchanged", "setting", setting.name)
    why = f"Your config says {present}, and that stays."
    return Outcome("left", "setting", f"{setting.name} = {setting.value}", why)


def _refused(setting: Setting) -> Outcome | None:
    alone = tomlkit.parse(f"version = {config.FORMAT_VERSION}\n")
    _put(alone, setting)
    try:
        config.parse(tomlkit.dumps(alone))
    except UsageError as error:
        return Outcome("left", "setting", setting.name, error.reason.partition(" ")[2])
    return None


def _put(table: Any, setting: Setting) -> None:
    *parents, key = setting.keys
    value = tomlkit.item(setting.value)
    if setting.unapproved_checks:
        for line in (_UNAPPROVED, f"checks = {tomlkit.item(setting.unapproved_checks).as_string()}"):
            value.add(tomlkit.comment(line))
    for parent in parents:
        table = table.setdefault(parent, {})
    table[key] = value


def _detail(setting: Setting) -> str:
    if setting.unapproved_checks:
        return f"its checks are a comment in {CONFIG} until a person enables them"
    return "" if isinstance(setting.value, dict) else data.words(setting.value)
