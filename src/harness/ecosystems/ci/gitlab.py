"""GitLab CI: the jobs of `.gitlab-ci.yml` that run by themselves and deploy nothing."""

import re
from collections.abc import Iterator
from typing import Any

from harness.ecosystems.ci import job
from harness.ecosystems.ci.job import Job, Server, mapping, text, texts
from harness.ecosystems.survey import Survey

FILE = ".gitlab-ci.yml"
_INHERITED = ("before_script", "services")
_MAX_DEPTH = 3


def jobs(found: Survey) -> Iterator[Job]:
    top = job.load(found, FILE) if found.has(FILE) else {}
    defaults = {key: top[key] for key in _INHERITED if key in top} | mapping(top.get("default"))
    for name in (name for name in top if not name.startswith(".")):
        table = defaults | _extended(top, name, _MAX_DEPTH)
        aside = table.get("when") == "manual" or table.get("allow_failure") == "true"
        ships = "environment" in table or re.search(
            "deploy|release|publish|pages", f"{name} {text(table.get('stage'))}"
        )
        if "script" not in table or aside or ships or texts(table.get("only")) in (["tags"], ["schedules"]):
            continue
        env = job.variables(mapping(top.get("variables"))) | job.variables(mapping(table.get("variables")))
        env = {key: job.expanded(value, env) for key, value in env.items()}
        script = "\n".join([*texts(table.get("before_script")), *texts(table["script"])])
        servers = [_server(each, env) for each in job.listed(table.get("services"))]
        yield Job(FILE, name, list(job.steps(script, "", env)), [each for each in servers if each.image])


def _extended(top: dict[str, Any], name: str, depth: int) -> dict[str, Any]:
    own, merged = mapping(top.get(name)), dict[str, Any]()
    parents = [_extended(top, each, depth - 1) for each in texts(own.get("extends"))] if depth else []
    for table in (*parents, own):
        merged |= table | {"variables": mapping(merged.get("variables")) | mapping(table.get("variables"))}
    return merged


def _server(value: Any, env: dict[str, str]) -> Server:
    """A service gets the job's variables, and is reached under its alias or its image's name."""
    service = mapping(value)
    image = job.expanded(text(service.get("name")) or text(value), env)
    name = text(service.get("alias")) or image.partition(":")[0].replace("/", "-")
    own = {
        key: each
        for key, each in env.items()
        if key.startswith(("POSTGRES_", "MYSQL_", "MARIADB_", "MONGO_"))
    }
    return Server(name, image, own | job.variables(mapping(service.get("variables"))))
