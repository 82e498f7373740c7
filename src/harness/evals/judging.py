"""A judge agent, for answers that no value or pattern can pin down."""

import json
import tempfile
from pathlib import Path

import msgspec

from harness import assets, events, globs
from harness.config import Config
from harness.config.agents import Route
from harness.errors import UsageError
from harness.evals.cases import Case
from harness.evals.scoring import Attempt
from harness.git import Repo
from harness.hosts import drive, verdicts
from harness.hosts.session import Request
from harness.redaction import redact

_CLASSES = ("economic", "standard", "strong")


def choose(config: Config, case: Case) -> Route:
    name = "local" if globs.covers(config.private, case.path) else config.evals.judge
    if name in config.routing:
        return config.routing[name]
    if name in _CLASSES and (hosts := drive.installed()):
        return Route(hosts[0], drive.default_model(hosts[0], name))
    if name in (*_CLASSES, "specialist", "local"):
        raise UsageError(
            f"The case `{case.id}` needs a judge, and no agent is installed or routed as `{name}`.",
            f"Set `routing.{name}` or `evals.judge` in .harness/config.toml.",
            guard="evals",
        )
    return Route(name)


def judge(repo: Repo, config: Config, task: str, case: Case, answer: str) -> Attempt:
    route = choose(config, case)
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
            schema=msgspec.json.schema(verdicts.Judgement),
        )
        reply = drive.run(request, config)
    who = {"task": task, "adapter": route.agent, "agent": "judge", "model": reply.model or None}
    usage = {"token_estimate": reply.tokens, "cost_estimate": reply.cost, "seconds": reply.seconds}
    events.log(repo, "agent_run_finished", **who, **usage, status=reply.ending)
    verdict = verdicts.read(reply.text, verdicts.Judgement) if reply.ending == "finished" else None
    if verdict is None:
        return Attempt(
            f"the judge {route.agent} gave no verdict ({reply.ending.replace('_', ' ')})", error="judge"
        )
    return Attempt("" if verdict.verdict == "approve" else f"the judge rejected it: {verdict.summary[:500]}")
