"""Asking a tester for holdout tests, and keeping them where the implementer does not work."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from harness import assets, events, files, folders, globs
from harness.checks import holdouts
from harness.done import records
from harness.done.records import HeldTest, Holdout
from harness.done.work import Work
from harness.errors import HarnessError, UsageError
from harness.git import exports, trees
from harness.globs import shell_word
from harness.hosts import routing, session
from harness.lab.lab import Announce, Lab
from harness.locate import CONFIG
from harness.review.reviewing import Question
from harness.tasks import standing

_MAX_FILES = 12
_MAX_CHARACTERS = 40_000


class Written(msgspec.Struct, frozen=True):
    tests: list[HeldTest]


def prompt(work: Work, *, in_base: bool = True) -> str:
    """What the tester is asked. Without `in_base`, it stands in a checkout that may hold the change."""
    assert work.contract
    base = work.change.base
    requirements = [f"- {each.id}: {each.text}" for each in work.contract.criteria]
    commands = [f"- `{gate.command}`" for gate in work.test_gates]
    parts = [assets.text("review/tester.md")]
    if not in_base and work.change.files:
        parts.append(
            f"The files here already hold the work, so open none of them. Read only with "
            f"`git show {base}:PATH`, `git grep WORD {base}` and `git ls-tree -r {base}`."
        )
    parts += ["## Contract", work.contract_text.strip(), "## Requirements"]
    parts += ["\n".join([f"- goal: {work.contract.goal}", *requirements]), "## The tests are run by"]
    return "\n\n".join([*parts, "\n".join(commands), assets.text("review/tester-answer.md")])


def subagent_prompt(work: Work) -> str:
    return f'{prompt(work, in_base=False)}\nAdd this field to that object: "ticket": "{_ticket(work)}"'


def _ticket(work: Work) -> str:
    return f"holdout:{work.contract.requirements if work.contract else ''}"


def require_possible(work: Work) -> None:
    if not work.test_gates:
        reason = "Holdout tests are run by a test gate, and there is none."
        raise UsageError(reason, f"Add one to [gates] in {CONFIG}.", guard="holdout")


@contextmanager
def base_folder(work: Work) -> Iterator[Path]:
    """A checkout of the base, away from the work."""
    scratch = Path(tempfile.mkdtemp(prefix="harness-tester-")).resolve()
    try:
        clone = exports.attach(work.repo, scratch / (work.repo.path.name or "root"))
        files.remove(Path(clone.git_dir, "packed-refs"))  # the task's branch is among them
        exports.move(work.repo, clone, exports.code_tree(work.repo, work.change.base), work.change.base, [])
        files.remove(clone.path / CONFIG)  # so that our hooks stay silent there
        yield clone.path
    finally:
        folders.delete(scratch)


def ask(work: Work, agent: str, model: str, say: Announce) -> Work:
    assert work.contract
    repo, config = work.repo, work.config
    repo.require_writable(f"harness holdout {work.task}")
    private = routing.scope_is_private(repo, config, work.contract.scope)
    need = routing.Need(role="tester", level=work.level.name, private=private, agent=agent, model=model)
    route = routing.choose(config, need).route
    say(f"Asking {route.agent} for holdout tests.")
    question = Question(work, "holdout", "tester", route, transcript(work))
    with base_folder(work) as folder:
        reply = question.ask(prompt(work), folder, Written)
    if reply.ending != "finished":  # its last words may hold the tests
        raise question.unanswered(reply, "holdout test")
    record(work, reply.text, route.agent)
    return standing.with_new_records(work)


def transcript(work: Work) -> Path:
    """The tester's log. It holds the tests, so it lies with the seals."""
    return records.seals_folder(work.repo, work.task) / "tester.log"


def observe(work: Work, answer: str, by: str) -> str:
    """Record what the host's tester subagent wrote, and say what came of it."""
    if work.holdout and work.holdout.tests:
        return "this contract already has holdout tests."
    if (session.last_object(answer) or {}).get("ticket") != _ticket(work):
        return "no tests were recorded: the answer lacks the ticket of `harness holdout --prompt`."
    return f"{len(record(work, answer, by).tests)} holdout files recorded. `harness check` runs them."


def record(work: Work, answer: str, by: str) -> Holdout:
    assert work.contract
    written = session.read_verdict(answer, Written)
    taken = trees.entries(work.repo, work.change.base)
    names = {HeldTest.KEEP, *(each.id for each in work.contract.criteria)}
    tests = {
        test.path: test if test.requirement in names else msgspec.structs.replace(test, requirement="goal")
        for test in (written.tests if written else ())
        if re.fullmatch(r"(\w[\w.@-]*/)*\w[\w.-]*", test.path)
        and work.roles.is_test(test.path)
        and not (work.roles.is_runner(test.path) or test.path in taken or len(test.text) > _MAX_CHARACTERS)
    }
    holdout = Holdout(by=by, contract=work.contract.requirements, tests=tuple(tests.values())[:_MAX_FILES])
    records.seal(work.repo, work.task, holdout)
    events.log(work.repo, "holdout_recorded", task=work.task, by=by, files=len(holdout.tests))
    return holdout


def valid(work: Work, announce: Announce) -> list[HeldTest]:
    with Lab(work.repo, work.config, work.change, announce=announce) as lab:
        return list(holdouts.valid(work, lab))


def keep(work: Work, announce: Announce) -> list[str]:
    """Put the tests that pass into the checkout, where they are checked and land as any others."""
    assert work.contract
    if not work.found.held or any(each.guard == "holdout" for each in work.findings):
        reason = "Holdout tests are kept once they pass, and these have not passed on this code."
        raise HarnessError(reason, work.aim("harness check"), guard="holdout")
    tests = [test for test in valid(work, announce) if test.requirement in work.found.held]
    if outside := [test.path for test in tests if not globs.covers(work.contract.scope, test.path)]:
        fix = " ".join([f"harness amend {work.task}", *(f"--scope {shell_word(path)}" for path in outside)])
        raise HarnessError(f"{outside[0]} is outside the approved scope.", fix, guard="holdout")
    for test in tests:
        file = work.repo.path / test.path
        if os.path.lexists(file) and file.read_bytes() != test.text.encode():
            reason = f"{test.path} exists, with other content."
            raise HarnessError(reason, f"Rename {shell_word(test.path)}.", guard="holdout")
    for test in tests:
        files.write(work.repo.path / test.path, test.text.encode())
    return [test.path for test in tests]
