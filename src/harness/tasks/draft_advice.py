"""Advice on a draft: the old tests that it may have to change, and its checks that prove nothing."""

import re

from harness import globs
from harness.done.roles import Roles
from harness.ecosystems.ecosystem import file_of
from harness.git import listing, trees
from harness.git.trees import Change
from harness.lab import comparison, known
from harness.lab.gate import criterion_gate, gates_of
from harness.lab.lab import Lab
from harness.spec.lint import Gap, another_check, cannot_fail
from harness.tasks import target
from harness.tasks.checking import refusing_failed_setup
from harness.tasks.task import Task
from harness.wording import some

_MOST_FILES = 50
_MOST_TESTS = 30
_NAMED = 6
_DEFINITION = r"\b(?:def|function|func|fn|const)\s+(?:\([^()]*\)\s*)?(\w{3,})\s*[(<=]"
_CLASS = r"(?m)^class (\w+)"


def likely_tests(task: Task) -> list[str]:
    """Notices of the tests that ran a function which a story names.

    With no map, of the files that name it.
    """
    repo, spec = task.repo, task.draft
    if task.approved_here or spec.kind == "docs" or not repo.commit_id("HEAD"):
        return []
    roles, entries = Roles(target.without_task(repo).config), trees.entries(repo, "HEAD")
    paths = [path for path in entries if globs.covers(spec.scope, path) and roles.is_product_code(path)]
    if len(paths) > _MOST_FILES:
        return []
    texts = repo.read_texts("HEAD", paths)
    found = []
    for story in spec.stories:
        said = [story.title, story.text, *(each.text for each in story.criteria if each.text != each.check)]
        words = set(re.findall(r"\w+", " ".join([*said, spec.goal if len(spec.stories) == 1 else ""])))
        names = [
            (path, name)
            for path in texts
            for name in words.intersection(re.findall(_DEFINITION, texts[path]))
        ]
        tests = _tests_of(task, names, texts, roles) if names else []
        tests = [test for test in tests if not comparison.is_named(test, spec.changing_tests)]
        if 0 < len(tests) <= _MOST_TESTS:
            whose = f"{story.id}: " if len(spec.stories) > 1 else ""
            found.append(
                f"{whose}{some(sorted({name for _, name in names}))} is tested by {some(tests, _NAMED)}."
            )
    advice = (
        f"If what one of those expects is to change, say so now: harness amend {task.id} --changes-test TEST"
    )
    return [*found, advice] if found else []


def _tests_of(task: Task, names: list[tuple[str, str]], texts: dict[str, str], roles: Roles) -> list[str]:
    methods = [(path, f"{owner}.{name}") for path, name in names for owner in re.findall(_CLASS, texts[path])]
    naming = list(filter(roles.is_test, listing.with_words(task.repo, {name for _, name in names}, "HEAD")))
    if (ran := known.tests_that_ran(task.repo, [*names, *methods])) is None:
        return naming
    # Many tests run a function on their way to something else.
    direct = [test for test in ran if file_of(test) in naming] or list(ran)
    return list(dict.fromkeys(test.partition("[")[0] for test in direct))


def already_passing(task: Task) -> list[Gap]:
    """Run the spec's checks on the target. Call it only when that was asked for: nobody has approved them."""
    target, repo = task.target, task.repo
    criteria = [each for each in task.draft.criteria if each.check and not cannot_fail(each.check)]
    gates = [criterion_gate(each.id, each.check, gates_of(target.config)) for each in criteria]
    with (
        refusing_failed_setup(task.id),
        Lab(repo, target.config, Change(target.tip, repo.tree_id(target.tip), ())) as lab,
    ):
        lab.run_on_change(gates)
        runs = [lab.on_change(gate)[0] for gate in gates]
    return [
        Gap(
            f"already-passes:{each.id}",
            f"The check of {each.id} already passes on {target.name}, so it cannot show the work done.",
            another_check(each, task.id),
        )
        for each, run in zip(criteria, runs, strict=True)
        if run.green and (run.tests is None or run.having("passed"))
    ]
