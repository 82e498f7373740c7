"""A session outside any loop, with its start, end and cost in the event log."""

from harness import events
from harness.config import Config
from harness.git import Repo
from harness.hosts import drive
from harness.hosts.session import Reply, Request


def run(repo: Repo, request: Request, config: Config, **fields: object) -> Reply:
    about = {"adapter": request.agent, "agent": request.role, "model": request.model or None} | fields
    events.log(repo, "agent_run_started", **about)
    reply = drive.run(request, config)
    about["model"] = reply.model or about["model"]
    usage = {"token_estimate": reply.tokens, "cost_estimate": reply.cost, "seconds": reply.seconds}
    events.log(repo, "agent_run_finished", **about, **usage, status=reply.ending)
    return reply
