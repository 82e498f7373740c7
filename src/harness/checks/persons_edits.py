"""What a person wrote beside the agent is never undone, and lands only if they say so."""

from collections.abc import Iterator

from harness.done.finding import Finding
from harness.done.work import Work
from harness.git.trees import digest
from harness.globs import shell_word
from harness.wording import some

ID = "edits"
UNDONE = "undone"
_NAMED = 10


def check(work: Work) -> Iterator[Finding]:
    persons = work.persons
    if persons.undone:
        yield Finding(
            id=UNDONE,
            guard="person",
            reason=f"The agent has undone the person's edits of {some(list(persons.undone))}. If they asked "
            "for that, they say so with `harness waive undone`.",
            fix="harness restore",
            failure_class="scope",
            actor="agent",
            facts=digest(persons.undone | persons.lost),
        )
    reasons = {
        "The person edited {} by hand.": persons.waiting,
        "{} changed while no tool of the agent's ran, so it may be the person's edit.": persons.unknown,
        "The person's edits of {} are to stay out, but later edits overlap them.": persons.entangled,
    }
    paths = list(dict.fromkeys(path for each in reasons.values() for path in each))
    # With no task nothing lands, so it matters only whose fault a finding is.
    is_blamed = any(each.actor == "agent" and not work.is_excused(each) for each in work.found.findings)
    if not paths or not (work.task or is_blamed):
        return
    named = " ".join(map(shell_word, paths)) if len(paths) <= _NAMED else ""
    others = [f"Yours, and to stay out of the commit: harness mine {named}".strip()]
    if not work.task:
        others = []
    if persons.entangled:
        others = ["Or take them out of the file yourself, and then run that command."]
    if persons.unknown:
        others.append(f"The agent's: harness mine --not {named}".strip())
    said = " ".join(reason.format(some(each)) for reason, each in reasons.items() if each)
    landing = " They land only on the person's word." if work.task else ""
    yield Finding(
        id=ID,
        guard="person",
        reason=f"{said} An agent leaves them as they are.{landing}",
        fix=f"harness mine {'--land ' if work.task else ''}{named}".strip(),
        failure_class="approval",
        actor="person",
        detail="\n".join(others),
        waivable=False,
    )
