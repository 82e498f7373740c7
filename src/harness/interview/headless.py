"""An interview in a plain terminal: a headless, read-only agent scores, asks and writes the draft."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from harness import assets, config, files
from harness.errors import HarnessError, UsageError, WaitingError
from harness.git.repo import Repo
from harness.globs import shell_word
from harness.hosts import drive, routing, session
from harness.hosts.session import Reply, Request
from harness.interview import closing, readiness, replies, rounds, skills
from harness.interview.state import Interview
from harness.lab import included

TRIES = 3
Shape = TypeVar("Shape")


class Assessment(msgspec.Struct, frozen=True):
    name: str
    score: float
    question: str


class Turn(msgspec.Struct, frozen=True):
    """A question for each dimension, so that one call serves a round and the harness still aims it."""

    dimensions: list[Assessment]


class Draft(msgspec.Struct, frozen=True):
    document: str


class Interviewer:
    def __init__(self, repo: Repo, agent: str, model: str) -> None:
        self.repo, self.settings = repo, config.in_work_tree(repo)
        # It reads the whole repository, so any private path makes the interview private.
        need = routing.Need(role="interviewer", private=bool(self.settings.private), agent=agent, model=model)
        self.route = routing.choose(self.settings, need).route
        self._model_flag = f" --model {shell_word(model)}" if model else ""

    def resume_command(self, interview: Interview) -> str:
        return f"harness interview --id {interview.id} --agent {self.route.agent}{self._model_flag}"

    def advance(self, interview: Interview) -> Interview:
        """Score the answer in hand, if there is one, and ask about what is then weakest."""
        lines, next_round = [], len(interview.rounds) + 1
        if last := interview.pending:
            lines += [f"Last question: {last.question}", f"Its answer: {last.answer}"]
            next_round += 1
        if challenge := rounds.CHALLENGES.get(next_round):
            lines.append(f"Make every question this challenge: {challenge}")

        def apply(given: Turn) -> Interview:
            return rounds.update(self.repo, interview.id, lambda current: _advanced(current, given))

        return self._until_valid(interview, [*lines, assets.text("interview/turn.md")], Turn, apply)

    def conclude(self, interview: Interview, reason: str | None) -> Interview:
        lines = [assets.text("interview/conclusion.md"), closing.form(self.repo, interview)]

        def apply(given: Draft) -> Interview:
            return closing.end(self.repo, interview.id, given.document, reason)

        return self._until_valid(interview, lines, Draft, apply)

    def _until_valid(
        self, interview: Interview, lines: list[str], shape: type[Shape], apply: Callable[[Shape], Interview]
    ) -> Interview:
        known = [*replies.background(interview), replies.standing(interview)]
        prompt = "\n".join([skills.role_text("interviewer"), *known, *lines])
        again, problem = self.resume_command(interview), ""
        for _ in range(TRIES):
            reply = self._run(
                f"{prompt}\nYour last reply was refused: {problem}" if problem else prompt, shape
            )
            if reply.ending != "finished":
                error = WaitingError if reply.ending in ("rate_limited", "unavailable") else HarnessError
                what = f"{self.route.agent}: {reply.ending.replace('_', ' ')}. {reply.text[-300:].strip()}"
                raise error(f"{what} Your answers are saved.", again, guard="agent")
            problem = "It did not end with the JSON object."
            try:
                if given := session.read_verdict(reply.text, shape):
                    return apply(given)
            except UsageError as refusal:
                problem = refusal.reason
        reason = (
            f"{self.route.agent} gave no usable reply in {TRIES} tries. {problem} Your answers are saved."
        )
        raise HarnessError(reason, again, guard="agent")

    def _run(self, prompt: str, shape: type) -> Reply:
        log = Path(files.ignored_folder(self.repo.root, "logs"), "interviews", f"{os.urandom(4).hex()}.log")
        request = Request(
            agent=self.route.agent,
            model=self.route.model,
            role="interviewer",
            prompt=prompt,
            folder=self.repo.path,
            access="read",
            seconds=self.settings.limits.attempt_seconds,
            transcript=log,
            schema=msgspec.json.schema(shape),
        )
        included.mask_values(self.repo)
        return drive.run_logged(self.repo, request, self.settings)


def _advanced(interview: Interview, turn: Turn) -> Interview:
    given = [(each.name, repr(each.score)) for each in turn.dimensions]
    scores = readiness.read_scores(interview.scale, given)
    if interview.pending:
        interview = rounds.with_scores(interview, given)
    if interview.ready or rounds.exhausted(interview):
        return interview
    # Scores for the bare idea aim the first question. Only an answer makes any count.
    aim = readiness.weakest(interview.scale, interview.scores or scores)
    questions = {name: each.question for name, each in zip(scores, turn.dimensions, strict=True)}
    if not questions.get(aim, "").strip():
        raise UsageError(f"It has no question for `{aim}`.")
    aimed = replace(interview, pending=replace(rounds.upcoming(interview), dimension=aim))
    return rounds.with_question(aimed, questions[aim])
