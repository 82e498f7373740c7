"""An interview at a terminal: a headless agent asks, and the person types."""

import sys

import click

from harness import files
from harness.cli import output
from harness.errors import WaitingError
from harness.git import Repo
from harness.interview import replies, rounds, state
from harness.interview.headless import Interviewer
from harness.interview.state import Interview


def hold(repo: Repo, interview: Interview, agent: str, model: str) -> Interview:
    """The interview once it has ended. A pause raises WaitingError."""
    interviewer, reason = Interviewer(repo, agent, model), "It reached the limit of rounds."
    output.progress(f"{interview.id}: {interviewer.route.agent} asks. /done ends early, /quit pauses.")
    while interview.pending or not (interview.ready or rounds.exhausted(interview)):
        if interview.pending is None or interview.pending.answer:
            interview = interviewer.advance(interview)
        elif (typed := _typed(interview, agent)) == "/done":
            reason = "The person ended it."
            break
        else:
            interview = state.update(repo, interview.id, lambda current: rounds.heard(current, typed))
    output.progress(f"{replies.standing(interview)}. Writing the draft.")
    return interviewer.conclude(interview, reason)


def _typed(interview: Interview, agent: str) -> str:
    question = rounds.upcoming(interview).question
    output.progress(f"\n{replies.standing(interview)}\nRound {len(interview.rounds) + 1}: {question}")
    while True:
        click.echo("> ", nl=False, err=True)
        line = sys.stdin.buffer.readline(files.MAX_TEXT_BYTES).decode(errors="replace")
        if not line or line.strip() == "/quit":
            again = f"harness interview --id {interview.id}" + f" --agent {agent}" * bool(agent)
            raise WaitingError("Paused. Your answers are saved.", again, guard="interview")
        if line.strip():
            return line.strip()
