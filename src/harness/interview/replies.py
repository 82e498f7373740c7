"""What an interview says to the agent that conducts it: little, and always what comes next."""

from harness.git.repo import Repo
from harness.interview import closing, readiness, rounds
from harness.interview.state import Interview
from harness.spec.drafting import bullets


def next_step(interview: Interview) -> str:
    if interview.ended and not interview.result:
        return "harness status"
    if interview.ended:
        return f"harness {'lint' if interview.lane == 'feature' else 'scaffold'} {interview.result}"
    if interview.pending:
        return rounds.answer_command(interview)
    if interview.ready:
        return rounds.command(interview, "draft", "FILE")
    if rounds.exhausted(interview):
        return rounds.force_command(interview)
    return f"{rounds.answer_command(interview)} --question 'The question'"


def fields(interview: Interview) -> dict[str, object]:
    turn = rounds.upcoming(interview)
    return {
        "id": interview.id,
        "lane": interview.lane,
        "state": interview.state,
        "ready": interview.ready,
        "rounds": len(interview.rounds),
        "ambiguity": float(interview.ambiguity),
        "scores": {name: float(interview.scores.get(name, 0)) for name in interview.scale},
        "aim": turn.dimension,
        "challenge": turn.challenge or None,
        "question": turn.question or None,
        "result": interview.result or None,
        "next": next_step(interview),
    }


def standing(interview: Interview) -> str:
    scores = (
        f"{name} {readiness.shown(interview.scores.get(name, readiness.ZERO))}" for name in interview.scale
    )
    return f"Ambiguity {readiness.shown(interview.ambiguity)} ({', '.join(scores)})"


def background(interview: Interview) -> list[str]:
    """All that a session needs to take the interview up."""
    lines = [f"Idea: {interview.idea}", "Dimensions:"]
    lines += [f"- {name}: {readiness.MEANINGS[name]}" for name in interview.scale]
    if interview.facts:
        lines += ["Known, so do not ask:", bullets(interview.facts)]
    if interview.guidance:
        lines.append(interview.guidance)
    for number, each in enumerate(interview.rounds, 1):
        lines += [f"Q{number}: {each.question}", f"A{number}: {each.answer}"]
    return lines


def reply(repo: Repo, interview: Interview) -> list[str]:
    head = f"{interview.id}: {interview.state}. {standing(interview)}."
    return [head, *_instruction(repo, interview), f"Next: {next_step(interview)}"]


def _instruction(repo: Repo, interview: Interview) -> list[str]:
    turn = rounds.upcoming(interview)
    if interview.ended:
        return _after_ending(interview)
    if turn.answer:
        return [f"Question: {turn.question}", f"Answered, not yet scored: {turn.answer}"]
    if turn.question:
        return [f"Ask the person, and wait: {turn.question}"]
    if interview.ready or rounds.exhausted(interview):
        verb = "Revise this" if interview.result else "Fill in what the task needs of this form"
        return [f"{verb}, and send it as FILE or on standard input:", "", closing.form(repo, interview)]
    lines = [
        f"Round {len(interview.rounds) + 1}: aim at {turn.dimension}: {readiness.MEANINGS[turn.dimension]}.",
        "Ask the person one question, and wait. Then record it with their answer.",
    ]
    if turn.dimension in readiness.LOOKED_UP:
        fact = rounds.command(interview, "fact", f"'The fact' --source PATH --score {turn.dimension}=0.8")
        lines.append(f"Read before you ask: {fact}")
    if turn.challenge:
        lines.append(f"Make it a challenge: {turn.challenge}")
    return lines


def _after_ending(interview: Interview) -> list[str]:
    lines = [f"It ended early: {each.forced}" for each in interview.endings if each.forced]
    # A new approval lifts a halt, but a new blueprint does not.
    if interview.lane == "architect" and any(each.reopens for each in interview.rounds):
        lines.append("Once it is scaffolded, a person lets a halted task go on: harness resume")
    return lines
