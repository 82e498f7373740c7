"""A change, with all that decides whether it is done."""

from functools import cached_property

import msgspec

from harness import globs
from harness.config import Config
from harness.done import finding
from harness.done.finding import Actor, Finding, Refusal
from harness.done.levels import Level, level_of
from harness.done.outcome import Outcome, Result
from harness.done.reach import Reach
from harness.done.records import Halt, HeldTest, Holdout, Note, Record, Verdict, Waiver
from harness.done.roles import Roles
from harness.ecosystems import registry
from harness.git import contents
from harness.git.repo import Repo
from harness.git.trees import Change, Entry, FileChange, digest
from harness.lab.gate import Gate, capability_gates, criterion_gate, gates_of
from harness.lab.spent import Spent
from harness.spec import LEVELS, Spec, Story
from harness.wording import some


class Persons(msgspec.Struct, frozen=True):
    """What in a checkout is, or may be, a person's own."""

    edits: dict[str, list[FileChange]] = {}
    """The person's edits since the task began, oldest first."""
    theirs: dict[str, Entry | None] = {}
    """Each file as they left it, where none of the task's work is in it."""
    left_out: dict[str, Entry | None] = {}
    """The version that stands in the work for a file whose edits stay out."""
    beyond_scope: list[str] = []
    """The files outside the scope that the person lets land."""
    waiting: list[str] = []
    """The files of which they have not said whether they land."""
    unknown: list[str] = []
    """The files of which they have not said who edited them."""
    entangled: list[str] = []
    """The files whose edits are to stay out, although the agent's edits overlap them."""
    undone: dict[str, Entry | None] = {}
    """Each file in which the agent has undone their edits, as it is with those made again."""
    lost: dict[str, Entry | None] = {}
    """For those that the agent has also edited, the file as the person left it."""
    in_base: list[str] = []
    """With no task, the files whose edits by them count as part of the base."""


class Work(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    repo: Repo
    config: Config
    change: Change
    work_tree: str = ""
    """All that the checkout held, with the edits that were left alone."""
    records: list[Record] = []
    """The task's records that count: the sealed ones, or in CI the recorded ones."""
    shared_records: list[Record] = []
    """The records that hold for the whole repository."""
    turn_base: str = ""
    """With no task, during a turn: the commit that it builds on, without the person's edits."""
    has_turn_commits: bool = False
    memories: list[FileChange] = []
    """The memories that the work adds or alters."""

    # The task, when there is one.
    task: str = ""
    contract: Spec | None = None
    contract_text: str = ""
    approved: bool = True
    reads_differently: bool = False
    """The approved text no longer gives the contract that was approved."""
    revision: Spec | None = None
    """An edited spec that waits for approval."""
    halt: Halt | None = None
    wrong_base: Finding | None = None
    """Its branch holds others' commits, or the branch that it lands on is gone."""
    persons: Persons = msgspec.field(default_factory=Persons)
    overlooked: frozenset[str] = frozenset()
    """The files that git is told to overlook, or was when the task began."""
    notes: list[Note] = []
    finished_diff: str = ""
    """The diff that an earlier `finish` left on the branch for `ship`."""

    # What the caller asks.
    tested_as: Change | None = None
    """What to read and run in place of the change: its merge with the target, or one story's part."""
    merged_with: str = ""
    """The target's name, when `tested_as` holds commits of it that the checkout lacks."""
    story: Story | None = None
    """Hold the work to this story alone."""
    by_agent: bool = False
    """An agent or a loop is to land it, and no person."""
    in_ci: bool = False
    """The forge's review is the authority there."""
    reviewed_apart: bool = False
    """It is only the sum of tasks that were each reviewed and finished."""
    changed_by_tasks: tuple[str, ...] = ()
    """With no contract: the tests that its finished tasks were allowed to change."""
    tampered: tuple[str, ...] = ()
    """Tasks whose spec is not the one that their record names."""

    # What the checks have found.
    outcome: Outcome | None = None
    """None when nothing has run on this state of the code."""
    findings: list[Finding] = []
    """What is still missing: the agent's first, then a reviewer's, then a person's."""

    @property
    def found(self) -> Outcome:
        """The outcome, or an empty one while nothing has run."""
        return self.outcome or Outcome()

    @property
    def tested(self) -> Change:
        return self.tested_as or self.change

    @property
    def edits(self) -> list[contents.Edit]:
        """The text of each tested file, before and after."""
        return contents.edits(self.repo, self.tested)

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.config)

    def is_code(self, path: str) -> bool:
        return registry.is_code(path) and self.roles.is_source(path) and not self.roles.is_illustration(path)

    @property
    def changes_code(self) -> bool:
        return any(map(self.is_code, self.tested.paths))

    @property
    def test_gates(self) -> list[Gate]:
        """Every test gate, whether or not the change concerns it."""
        return [
            gate for gate in gates_of(self.config) if gate.role == "test" and not self.reach.is_spare(gate)
        ]

    @property
    def holdout(self) -> Holdout | None:
        """The newest holdout tests that were written for this contract's requirements."""
        written = [each for each in self.records if isinstance(each, Holdout)]
        contract = self.contract.requirements if self.contract and written else ""
        return next((each for each in reversed(written) if each.contract == contract), None)

    @property
    def holdout_paths(self) -> set[str]:
        """The files of the holdout tests. Once kept they are in the change, but not by its author."""
        return {test.path for test in self.holdout.tests} if self.holdout else set()

    @property
    def changing_tests(self) -> tuple[str, ...]:
        """Test ids, names or files that the contract means to change."""
        return self.contract.changing_tests if self.contract else self.changed_by_tasks

    @cached_property
    def raised_level(self) -> Level:
        """The level that the spec and the diff give, before any person has lowered it."""
        planned = self.contract.planned_level if self.contract else "basic"
        found = self.found
        return level_of(planned, self.change.paths, self.config, found.risks, set(found.only_renamed))

    @cached_property
    def level(self) -> Level:
        for waiver in reversed(self.waivers):
            if waiver.level and waiver.facts == self.raised_level.facts:
                return Level(waiver.level, (f"lowered by {waiver.by}",), needs_review=waiver.level != "basic")
        return self.raised_level

    @cached_property
    def gates(self) -> list[Gate]:
        """The gates that are due, with those that they need, and then the criteria."""
        waived = {waiver.finding for waiver in self.waivers}
        every = gates_of(self.config, waived)
        criteria = self.story.criteria if self.story else self.contract.criteria if self.contract else ()
        checks = [each.check for each in criteria if each.check]
        wanted = (gate for gate in every if self._is_due(gate, checks))
        due = {each.id for gate in wanted for each in gate.sequence}
        gates = [gate for gate in every if gate.id in due]
        gates += filter(self._is_within_paths, capability_gates(self.config, waived))
        return [
            *gates,
            *(criterion_gate(each.id, each.check, gates, every) for each in criteria if each.check),
        ]

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.repo, self.config, self.tested)

    def _is_within_paths(self, gate: Gate) -> bool:
        return not gate.paths or any(globs.covers(gate.paths, path) for path in self.tested.paths)

    def _is_due(self, gate: Gate, checks: list[str]) -> bool:
        reach = self.reach
        if not self.tested.files:  # so the question is whether the base is sound
            return not reach.is_spare(gate)
        concerned = reach.touches(gate) and not reach.is_blind_to(gate)
        if not concerned and not any(reach.builds_for(gate, check) for check in checks):
            return False
        if LEVELS.index(gate.level) <= LEVELS.index(self.level.name):
            return True
        # A change that edits a gate's tests could otherwise loosen them unseen.
        return any(self.roles.belongs_to(gate, path) for path in self.tested.paths)

    @cached_property
    def subject(self) -> str:
        """What a verdict is given for."""
        promised = self.contract and (self.contract.goal, self.contract.criteria)
        return digest(self.change.diff_id, promised)

    def verdicts(self, kind: str) -> list[Verdict]:
        every = (*self.shared_records, *self.records)
        return [v for v in every if isinstance(v, Verdict) and v.kind == kind and v.subject == self.subject]

    @property
    def waivers(self) -> list[Waiver]:
        return [record for record in (*self.shared_records, *self.records) if isinstance(record, Waiver)]

    @property
    def waivers_used(self) -> list[Waiver]:
        """The task's own, and those for the whole repository that its checks have called on."""
        raised = {*(each.id for each in self.found.findings), *self.found.still_red}
        return list(
            dict.fromkeys(each for each in self.waivers if each in self.records or each.finding in raised)
        )

    def waiver_facts(self, finding: Finding) -> str:
        return finding.facts or digest(self.change.diff_id, finding.reason)

    def is_waived(self, finding: Finding) -> bool:
        given = [waiver.facts for waiver in self.waivers if waiver.finding == finding.id]
        return finding.waivable and bool(given) and self.waiver_facts(finding) in given

    @property
    def answers(self) -> list[Note]:
        own = self.notes if self.task else self.shared_records
        return [each for each in own if isinstance(each, Note) and each.gaps]

    @property
    def answered(self) -> set[tuple[str, str]]:
        """Each gap that has a reason, with its finding's id."""
        return {(note.finding or "", gap) for note in self.answers for gap in note.gaps or ()}

    def is_answered(self, finding: Finding) -> bool:
        return bool(finding.gaps) and self.answered.issuperset((finding.id, gap) for gap in finding.gaps)

    def is_excused(self, finding: Finding) -> bool:
        """Whether a waiver, an answer or a review covers it.

        A person who accepts the diff accepts its gaps.
        """
        accepted = bool(finding.gaps or finding.review) and bool(self.verdicts("person"))
        reviewed = bool(finding.review) and any(each.approved for each in self.verdicts(finding.review))
        return self.is_waived(finding) or self.is_answered(finding) or accepted or reviewed

    @property
    def disputed(self) -> list[Finding]:
        """The findings that the agent has answered with a reason."""
        return [each for each in self.found.findings if self.is_answered(each) and not self.is_waived(each)]

    @property
    def has_independent_evidence(self) -> bool:
        """Whether something that the author did not write has shown the work. A review is asked apart."""
        return bool(self.found.independent or set(self.found.held) - {HeldTest.KEEP})

    def refusal(self, findings: list[Finding]) -> Refusal:
        aimed = [msgspec.structs.replace(finding, fix=self.aim(finding.fix)) for finding in findings]
        return Refusal(aimed, id=self.task)

    def acknowledged(self, gate: Gate) -> set[str]:
        """The failures of the base that a person has let stand."""
        own = (waiver.failures or () for waiver in self.waivers if waiver.finding == gate.id)
        return {failure for failures in own if gate.command in failures for failure in failures}

    def aim(self, command: str) -> str:
        return finding.aimed(command, self.task, self.repo.root) if self.task else command

    @property
    def results(self) -> list[Result]:
        return self.found.results

    @property
    def gates_run(self) -> list[tuple[Gate, Result]]:
        results = {result.id: result for result in self.results}
        return [(gate, results[gate.id]) for gate in self.gates if gate.id in results]

    @property
    def spent(self) -> list[Spent]:
        return self.found.spent

    @property
    def unproved(self) -> list[str]:
        return self.found.unproved

    @property
    def notices(self) -> list[str]:
        found = list(self.found.notices)
        if self.revision:
            found.append("The spec has edits that are not approved. To drop them: harness amend --revert")
        return found

    @property
    def left_out(self) -> list[str]:
        """Notices of the edits in the files that are no part of the work."""
        persons, found = self.persons, []
        apart = [path for path in persons.left_out if path not in (*persons.unknown, *self.overlooked)]
        if theirs := [path for path in apart if path in persons.edits]:
            found.append(
                f"The person's edits of {some(theirs)} stay in the files, and are neither checked nor "
                "landed. They can change that with: harness mine --land PATH"
            )
        if earlier := [path for path in apart if path not in persons.edits]:
            found.append(
                f"Edited before the task and outside its scope, so neither checked nor landed: "
                f"{some(earlier)}. To take one in: harness amend {self.task} --scope PATH"
            )
        return found

    @property
    def stopped(self) -> bool:
        """Whether something must be settled before anything is run."""
        return any(finding.stops for finding in self.findings)

    def of(self, actor: Actor) -> list[Finding]:
        return [finding for finding in self.findings if finding.actor == actor]
