"""Travis CI: the one job that the top of `.travis.yml` describes."""

from collections.abc import Iterator

from harness.ecosystems.ci import job
from harness.ecosystems.ci.job import Job, Server, mapping, texts
from harness.ecosystems.survey import Survey

FILE = ".travis.yml"


def jobs(found: Survey) -> Iterator[Job]:
    top = job.load(found, FILE) if found.has(FILE) else {}
    env = job.variables(
        [word for each in texts(mapping(top.get("env")).get("global")) for word in job.words(each)]
    )
    checks = texts(top.get("script")) or (["npm test"] if top.get("language") == "node_js" else [])
    script = "\n".join([*texts(top.get("install")), *texts(top.get("before_script")), *checks])
    images = {
        "postgresql": "postgres",
        "mongodb": "mongo",
        "redis": "redis",
        "redis-server": "redis",
        "mysql": "mysql",
    }
    servers = [Server(images[each], images[each]) for each in texts(top.get("services")) if each in images]
    if checks:
        yield Job(FILE, "", list(job.steps(script, "", env)), servers)
