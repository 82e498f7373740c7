"""Puts cases to the project's command, side by side and within time limits, and asks a judge where needed."""

import json
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from harness import assets, files, process
from harness.config import Config, Route
from harness.errors import HarnessError, UsageError
from harness.evals import matching
from harness.evals.cases import Case
from harness.evals.scoring import Attempt
from harness.git.repo import Repo
from harness.hosts import drive, routing, session
from harness.hosts.session import Request
from harness.redaction import redact

Judge = Callable[[Case, str], Attempt]
_KEPT = 2000  # characters of an answer or an error


class Asker(msgspec.Struct, frozen=True):
    config: Config
    folder: Path
    env: Mapping[str, str]
    judge: Judge

    def ask_all(self, trials: list[tuple[Case, int]]) -> list[Attempt]:
        deadline = time.monotonic() + self.config.limits.gate_seconds
        pool = ThreadPoolExecutor(self.config.evals.jobs)
        try:
            return list(pool.map(lambda trial: self._attempt(*trial, deadline=deadline), trials))
        finally:  # on Ctrl-C, start nothing more
            pool.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, case: Case, number: int, *, deadline: float) -> Attempt:
        seconds = min(self.config.evals.seconds, deadline - time.monotonic())
        if seconds <= 0:
            return Attempt("not asked: the evals ran out of time (`limits.gate_seconds`)", error="command")
        ended, printed, complaint = self._run(case, number, seconds)
        answer = printed.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()
        if ended.stopped == "time":
            found = Attempt(f"no answer within {seconds:.3g} s (`evals.seconds`)", error="command")
        elif len(printed) > files.MAX_TEXT_BYTES:
            found = Attempt(f"the answer is over {files.MAX_TEXT_BYTES // 1024:,} KB")
        elif not ended.ok:
            failure = f"the command exited with {ended.code}: {complaint}".rstrip(": ")
            found = Attempt(failure, error="command")
        else:
            found = Attempt(matching.mismatch(case, answer))
            if case.match == "judge" and not found.problem:
                found = self.judge(case, answer)
        problem = redact(found.problem).encode(errors="replace").decode()
        return Attempt(problem, found.error, redact(answer[: _KEPT * 2])[:_KEPT], ended.seconds)

    def _run(self, case: Case, number: int, seconds: float) -> tuple[process.Exit, bytes, str]:
        with process.scratch() as scratch:
            question, answer, errors = (Path(scratch, name) for name in ("input", "answer", "errors"))
            text = case.input if isinstance(case.input, str) else json.dumps(case.input, ensure_ascii=False)
            question.write_bytes(text.encode())
            ended = process.run(
                self.config.evals.command,
                self.folder,
                answer,
                seconds=seconds,
                env={**self.env, "HARNESS_EVAL_TRIAL": str(number)},
                stdin=question,
                errors=errors,
            )
            with answer.open("rb") as printed, errors.open("rb") as complaints:
                complaints.seek(max(0, errors.stat().st_size - _KEPT))
                last = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
                return ended, printed.read(files.MAX_TEXT_BYTES + 1), last


def _judge_route(config: Config, case: Case) -> Route:
    name, private = config.evals.judge, routing.is_private(config, [case.path])
    model_class, agent = (name, "") if name in routing.CLASSES else ("", "" if private else name)
    need = routing.Need(role="reviewer", private=private, model_class=model_class, agent=agent)
    try:
        return routing.choose(config, need, "Set `evals.judge` or [routing] in .harness/config.toml.").route
    except HarnessError as error:
        raise UsageError(
            f"The case `{case.id}` needs a judge. {error.reason}", error.fix, guard="evals"
        ) from None


def judge(repo: Repo, config: Config, task: str, case: Case, answer: str) -> Attempt:
    route = _judge_route(config, case)
    material = {"input": case.input, "expected": case.expected, "must_not": case.must_not, "answer": answer}
    with tempfile.TemporaryDirectory(prefix="harness-judge-", ignore_cleanup_errors=True) as scratch:
        request = Request(
            agent=route.agent,
            model=route.model,
            role="reviewer",
            prompt=assets.text("evals/judge.md") + redact(json.dumps(material, indent=2, ensure_ascii=False)),
            folder=Path(scratch),
            access="read",
            seconds=config.evals.seconds,
            transcript=Path(scratch, "judge.log"),
            schema=msgspec.json.schema(session.Judgement),
        )
        reply = drive.run_logged(repo, request, config, agent="judge", task=task)
    verdict = session.read_verdict(reply.text, session.Judgement) if reply.ending == "finished" else None
    if verdict is None:
        return Attempt(
            f"the judge {route.agent} gave no verdict ({reply.ending.replace('_', ' ')})", error="judge"
        )
    return Attempt("" if verdict.verdict == "approve" else f"the judge rejected it: {verdict.summary[:500]}")
