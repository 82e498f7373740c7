"""Each run of a gate gets its own servers, and one that is down is nobody's fault."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path

import psutil
import pytest

from support.host_programs import CACHE
from support.project import BIN, Project

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")

SERVER = "python -m http.server {port} --bind 127.0.0.1 --directory {data}"
FETCH = "python -c \"import os, urllib.request as web; web.urlopen(os.environ['URL'] + '/row')\""
WEB = {
    "start": SERVER,
    "prepare": "touch {data}/row",
    "env": {"URL": "http://127.0.0.1:{port}", "DATA": "{data}"},
}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def configure(project, gates, **services):
    settings = {"version": 1, "gates": gates, "services": services, "replay": {"retries": 0}}
    project.write(
        {".harness/config.toml": "".join(f"{key} = {toml(each)}\n" for key, each in settings.items())}
    )
    project.commit()
    project.write({"src/app.py": "VALUE = 2\n"})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_gate_and_those_that_it_needs_share_a_service_that_starts_empty(project):
    gates = {
        "migrate": {"command": 'mkdir "$DATA/table"', "services": ["web"]},
        "smoke": {"command": f'test -d "$DATA/table" && test $MODE = ci && {FETCH}', "needs": ["migrate"]},
    }
    gates["smoke"]["env"] = {"MODE": "ci"}
    configure(project, gates, web=WEB)
    assert "services" in project.harness("check").out


@pytest.mark.slow
def test_a_criterion_gets_the_services_of_the_test_gate(project):
    configure(project, {"integration": {"command": "python -V", "services": ["web"]}}, web=WEB)
    project.start(check=[FETCH]).harness("finish")


@pytest.mark.parametrize(
    ("service", "command", "cause"),
    [
        ({"start": "echo No space {port}; exit 3"}, "true", "No space"),
        ({"start": "sleep 60 # {port}", "seconds": 0.3}, "true", "not ready after 0.3 s"),
        ({"ready": "false"}, "true", "does not answer"),
        ({"start": SERVER, "prepare": "false"}, "true", "`prepare`"),
        (
            {**WEB, "start": f"echo $$ > {{data}}/pid; exec {SERVER}"},
            "kill $(cat $DATA/pid); exit 1",
            "went down",
        ),
    ],
)
def test_a_service_that_is_down_waits_for_a_person(project, service, command, cause):
    configure(project, {"smoke": {"command": command, "services": ["web"]}}, web=service)
    (finding,) = project.harness("check", "--json", code=3).findings.values()
    assert (finding["id"], finding["failure_class"]) == ("service:web", "environment")
    assert cause in finding["reason"] + finding.get("detail", "")


def test_a_fixed_port_that_is_in_use_is_left_alone(project):
    with socket.create_server(("127.0.0.1", 0)) as theirs:
        service = {"start": SERVER, "port": theirs.getsockname()[1]}
        configure(project, {"smoke": {"command": "true", "services": ["web"]}}, web=service)
        assert "something else listens" in project.harness("check", code=3).text


@pytest.mark.slow
def test_runs_take_turns_on_a_fixed_port(project, tmp_path):
    alone = f"mkdir {tmp_path}/busy && sleep 1 && {FETCH} && rmdir {tmp_path}/busy"
    configure(project, {"smoke": {"command": alone, "services": ["web"]}}, web={**WEB, "port": free_port()})
    tasks = [project.start(f"Task {number}", worktree=True) for number in range(2)]
    for number, work in enumerate(tasks):
        work.write({f"src/{number}.txt": "New\n"})
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda work: work.harness("check"), tasks))


@pytest.mark.slow
def test_a_service_ends_when_the_harness_is_killed(project, tmp_path):
    notes = Project(tmp_path)
    service = {
        "start": f"echo $$ {{data}} > {tmp_path}/server; exec {SERVER}",
        "stop": f"touch {tmp_path}/stopped",
    }
    configure(
        project, {"smoke": {"command": f"touch {tmp_path}/begun; sleep 60", "services": ["web"]}}, web=service
    )
    project.start()
    with subprocess.Popen([BIN / "harness", "finish"], cwd=project.path) as finish:
        wait_until((tmp_path / "begun").exists)
        pid, data = notes.read("server").split()
        server = psutil.Process(int(pid))
        finish.kill()
    wait_until(lambda: (tmp_path / "stopped").exists() and not Path(data).exists())
    wait_until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)


DOCKER = """\
#!/bin/sh
echo "$*" >> ~/docker-calls
case "$*" in
  *" run "*) exec python -m http.server "$(echo "$*" | cut -d: -f2)" --bind 127.0.0.1 ;;
  inspect*) echo healthy ;;
  "volume ls"*) echo run_data ;;
esac
"""


def test_a_compose_service_runs_as_a_project_of_its_own(project, home):
    """`docker` is a scripted stand-in."""
    Project(home).write({"bin/docker": DOCKER})
    (home / "bin/docker").chmod(0o755)
    service = {"compose": "db", "port": 5432, "env": {"NAME": "{name}"}}
    configure(project, {"smoke": {"command": "echo $NAME > ~/name", "services": ["db"]}}, db=service)
    project.harness("check", env={"PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"})
    name, calls = (Project(home).read(file).strip() for file in ("name", "docker-calls"))
    assert f"compose -p {name} run" in calls and ":5432 db" in calls
    assert f"compose -p {name} down" in calls and calls.endswith("volume rm run_data")


@pytest.mark.medium
def test_a_gates_own_setup_runs_once_and_only_when_the_gate_is_due(project, home):
    project.write({".gitignore": "browser\n"})
    setup = "echo ran >> ~/setups && touch browser"
    configure(
        project,
        {"lint": "true", "smoke": {"command": "test -f browser", "setup": setup, "paths": ["web/**"]}},
    )
    project.harness("check")
    assert not (home / "setups").exists()
    for text in ("One", "Two"):
        project.write({"web/page.html": text})
        project.harness("check")
    assert Project(home).read("setups") == "ran\n"


@pytest.mark.parametrize(
    ("services", "cause"),
    [({"db": {"port": 1}}, "not a service"), ({"web": {"start": "serve"}}, "Nothing tells when")],
)
def test_a_mistake_in_a_service_is_named(project, services, cause):
    configure(project, {"smoke": {"command": "true", "services": ["web"]}}, **services)
    assert cause in project.harness("check", code=2).err


# Each test waits until that of the other task has written too, so a shared server would show two rows.
DJANGO = {
    "settings.py": """\
import os

SECRET_KEY = "test"
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]
SERVER = {"HOST": "127.0.0.1", "PORT": os.environ["PGPORT"], "USER": "app", "NAME": "app"}
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", **SERVER}}
""",
    "test_users.py": """\
import os
import pathlib
import time

from django.contrib.auth.models import User
from django.test import TransactionTestCase


class Users(TransactionTestCase):
    def test_alone(self):
        User.objects.create(username="first")
        meeting = pathlib.Path.home() / "meeting"
        (meeting / os.environ["PGPORT"]).touch()
        while len(os.listdir(meeting)) < 2:
            time.sleep(0.05)
        self.assertEqual(User.objects.count(), 1)
""",
}
NODE = {
    "package.json": '{"private": true}',
    "count.test.js": """\
const assert = require("node:assert");
const fs = require("node:fs");
const { createClient } = require("redis");

require("node:test")("alone", async () => {
  const client = await createClient({ url: process.env.REDIS_URL }).connect();
  await client.incr("visits");
  const meeting = `${process.env.HOME}/meeting`;
  fs.writeFileSync(`${meeting}/${process.pid}`, "");
  while (fs.readdirSync(meeting).length < 2) await new Promise((done) => setTimeout(done, 50));
  const visits = await client.get("visits");
  await client.quit();
  assert.equal(visits, "1");
});
""",
}


def server(name, package, environment):
    """The folder of a server's programs. Where Debian's is missing, root installs it."""

    def found():
        return shutil.which(
            name, path=os.pathsep.join([*glob("/usr/lib/postgresql/*/bin"), environment["PATH"]])
        )

    if not found() and os.geteuid() == 0 and shutil.which("apt-get"):
        install = ["apt-get", "install", "--yes", "--quiet", "--no-install-recommends", package]
        subprocess.run(install, env=environment, check=True, capture_output=True)
    return Path(found() or pytest.skip(f"{package} is not installed")).parent


def two_tasks_at_once(project, home):
    (home / "meeting").mkdir()
    tasks = [project.start(f"Task {number}", worktree=True) for number in range(2)]
    for number, work in enumerate(tasks):
        work.write({f"src/{number}.json": "{}\n"})
    with ThreadPoolExecutor() as pool:
        ran = list(pool.map(lambda work: work.harness("check", "--json").json, tasks))
    assert [
        result["tests_run"] for each in ran for result in each["results"] if result["name"] == "test"
    ] == [1, 1]
    for work in tasks:
        project.harness("finish", work.task)


@pytest.mark.slow
def test_two_django_tasks_run_at_once_on_postgresql(project, home, machine_environment):
    programs, environment = server("initdb", "postgresql", machine_environment), CACHE / "django"
    if not (environment / "bin/django-admin").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        install = [environment / "bin/pip", "install", "--quiet", "django~=5.2", "psycopg[binary]~=3.2"]
        subprocess.run(install, env=machine_environment, check=True)
    start = f"{programs}/initdb -D $DATA -U app --auth trust --no-sync"
    start += f" && exec {programs}/postgres -D $DATA -k '' -F"
    if os.geteuid() == 0:  # which PostgreSQL refuses
        start = f"exec unshare --map-user=nobody sh -c {shlex.quote(start)}"
    service = {
        "start": start,
        "ready": f"{programs}/pg_isready -h 127.0.0.1",
        "prepare": f"{programs}/createdb -h 127.0.0.1 -U app app",
        "env": {"PGPORT": "{port}", "DATA": "{data}"},
    }
    django, env = f"{environment}/bin/python -m django", {"DJANGO_SETTINGS_MODULE": "settings"}
    gates = {
        "migrate": {"command": f"{django} migrate", "services": ["db"], "env": env},
        "test": {"command": f"{django} test --noinput", "needs": ["migrate"], "env": env},
    }
    project.write(DJANGO)
    configure(project, gates, db=service)
    two_tasks_at_once(project, home)


@pytest.mark.slow
def test_two_node_tasks_run_at_once_on_redis(project, home, machine_environment):
    programs, packages = server("redis-server", "redis-server", machine_environment), CACHE / "redis"
    npm = shutil.which("npm", path=machine_environment["PATH"]) or pytest.skip("npm is not installed")
    if not (packages / "node_modules/redis").exists():
        install = [npm, "install", "--silent", "--no-package-lock", "--prefix", packages, "redis@4.7.0"]
        subprocess.run(install, env=machine_environment, check=True)
    service = {
        "start": f"{programs}/redis-server --bind 127.0.0.1 --port {{port}} --dir {{data}} --save ''",
        "env": {"REDIS_URL": "redis://127.0.0.1:{port}"},
    }
    gate = {
        "command": "node --test",
        "services": ["cache"],
        "env": {"NODE_PATH": str(packages / "node_modules")},
    }
    project.write(NODE)
    configure(project, {"test": gate}, cache=service)
    two_tasks_at_once(project, home)
