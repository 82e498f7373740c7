"""A task as lines of text for a person or an agent."""

from difflib import unified_diff

import msgspec

from harness.checks.approval import READS_DIFFERENTLY
from harness.done.finding import describe
from harness.done.outcome import Result
from harness.done.work import Work
from harness.lab import spent
from harness.spec import HEADINGS, Spec, drafting, lint
from harness.tasks import planning
from harness.tasks.status import ListedTask, Status, Step
from harness.tasks.task import Task
from harness.wording import counted, some


def contract(task: Task) -> list[str]:
    """All that an approval of the spec, as it stands, would put in force."""
    spec = task.draft
    kind = "" if spec.kind == "feature" else f", {spec.kind}"
    lines = [f"{spec.title} ({spec.planned_level}{kind})"]
    for name in sorted(spec.prose, key=lambda name: [*HEADINGS, name].index(name)):
        text = spec.prose[name].replace("\n", "\n  ")
        gap = "\n  " if "\n" in text or text.startswith("- ") else " "
        lines.append(f"{HEADINGS.get(name, name.capitalize())}:{gap}{text}")
    lines.append(f"Scope: {', '.join(spec.scope) or '(none)'}")
    if spec.changing_tests:
        lines.append(f"Tests that may change: {', '.join(spec.changing_tests)}")
    for story in spec.stories:
        if len(spec.stories) > 1 or story.title != spec.title:
            after = f" (after {', '.join(story.depends_on)})" if story.depends_on else ""
            lines += filter(None, [f"Story {story.id}: {story.title}{after}", story.text])
        for each in story.criteria:
            sentence = "" if each.text == each.check else f"{each.text} "
            lines.append(
                f"  {each.id} {sentence}" + (f"$ {each.check}" if each.check else "(a person judges)")
            )
    return lines


def revision(task: Task) -> list[str]:
    """Only what differs from the contract in force; everything when there is none."""
    if task.approval and task.reads_differently:
        written, read = drafting.rewording(task.approval.spec, task.draft)
        changes = [*(f"  - {line}" for line in written), *(f"  + {line}" for line in read)]
        return [
            *contract(task),
            READS_DIFFERENTLY,
            "As it was approved (-), and as it reads now (+):",
            *changes,
        ]
    if not task.approved_here:
        return contract(task)
    return [f"{task.draft.title} (revision)", *difference(task.contract, task.draft)]


def difference(old: Spec, new: Spec) -> list[str]:
    before, after = (drafting.render(spec).splitlines() for spec in (old, new))
    changed = [line for line in list(unified_diff(before, after, n=len(before), lineterm=""))[3:] if line[1:]]
    lines, heading = [], ""
    for line in changed:
        if line.startswith(" #") or line[1:].startswith("## "):
            heading = line[1:].strip("# ") + ":"
        elif line[0] in "+-":
            lines += [*filter(None, [heading]), f"  {line[0]} {line[1:].removeprefix('- ')}"]
            heading = ""
    return lines


def warnings(task: Task) -> list[str]:
    problems = [gap.problem for gap in lint.gaps(task.draft, task.id)]
    return [f"Note: {problem}" for problem in (*problems, *planning.scope_typos(task))]


def status(state: Status) -> list[str]:
    if state.id is None:
        lines = ["No task is under way here.", *listing(state.tasks)]
    else:
        lines = [
            f"{state.id}: {state.title} ({state.stage}, {state.level})",
            f"Scope: {some(state.scope, 12) or '(none)'}",
        ]
    if state.stories:
        lines.append(f"Stories: {state.stories}")
    if state.approved_by:
        lines.append(f"Approved by: {state.approved_by}")
    if state.changed:
        lines.append(f"Changed: {some(state.changed, 10)}")
    lines += [f"{note.kind.capitalize()}: {note.text}" for note in state.notes[-8:]]
    lines += [describe(msgspec.structs.replace(finding, detail="")) for finding in state.findings]
    lines += [f"Note: {notice}" for notice in state.notices]
    if state.waits_for and not any(each.reason in state.waits_for for each in state.findings):
        lines.append(state.waits_for)
    return [*lines, next_line(state.next, state.next_by)]


def next_line(command: str, actor: str = "agent") -> str:
    if not command:
        return "Nothing is left to do: it is committed."
    return f"Next, by a person: {command}" if actor == "person" else f"Next: {command}"


def step_line(step: Step) -> str:
    return next_line(step.command, step.actor)


def listing(tasks: list[ListedTask]) -> list[str]:
    width = max((len(task.id) for task in tasks), default=0)
    rows = []
    for task in tasks:
        where = f"  ({task.worktree})" if task.worktree else ""
        waits = f"\n  A person: {task.next}" if task.next_by == "person" else ""
        rows.append(f"{task.id:{width}}  {task.stage or task.state:9}  {task.title}{where}{waits}")
    return rows


def results(work: Work) -> list[str]:
    def facts(result: Result) -> str:
        tests = f"{counted(result.tests_run, 'test')}, " if result.tests_run else ""
        if result.tests_total > result.tests_run > 0:
            tests += f"{result.tests_total - result.tests_run:,} skipped, "
        if result.widened_by:
            tests = f"all {tests}as any may depend on {some(result.widened_by)}, "
        if result.tests_spared:
            ran = result.tests_total - result.tests_spared
            tests = f"ran {ran:,} of {result.tests_total:,} tests, the rest are unaffected, "
        return f"{tests}{'cached' if result.cached else f'{result.seconds:.1f} s'}"

    width = max((len(each.status) for each in work.results), default=0) + 1
    lines = [f"{each.status:{width}} {each.name}: {each.command} ({facts(each)})" for each in work.results]
    if work.found.cut_short:
        lines.append("The slower checks wait until this is put right.")
    return [*lines, *spent.described(work.spent)]
