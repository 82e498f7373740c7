"""The servers that a job starts, as services that this machine can run."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.config import Service
from harness.ecosystems.ci import job
from harness.ecosystems.ci.job import Server, Step, mapping, text
from harness.ecosystems.survey import Survey
from harness.git import listing
from harness.git.repo import Repo

_HOST = "127.0.0.1"
# The words for each kind in images and addresses, and its usual port.
_KINDS = {
    "postgres": (r"postg(res|is)|pgvector|timescale|psql", 5432),
    "redis": (r"redis|valkey", 6379),
    "mongo": (r"mongo", 27017),
    "mysql": (r"mysql|mariadb", 3306),
}
_COMPOSE_FILES = tuple(
    f"{name}{part}.{suffix}"
    for part in ("", ".override")
    for name in ("docker-compose", "compose")
    for suffix in ("yml", "yaml")
)
_DOCKER_SOCKETS = (
    *("/var/run/docker.sock", "$XDG_RUNTIME_DIR/docker.sock", "~/.docker/run/docker.sock"),
    *("~/.docker/desktop/docker.sock", "~/.colima/default/docker.sock", "//./pipe/docker_engine"),
)
_STARTS_A_SERVER = (
    r"\b(systemctl start|service) \w+|/etc/init.d/\w+|^(redis|valkey)-server\b(?!.*--(port|ver))"
)
_DAEMONS = "/usr/sbin"  # Debian keeps it off the PATH of ordinary users
_SETTINGS_READ = 30
_DOTENV = (".env", ".env.test", ".env.testing")


class Provided(msgspec.Struct):
    env: dict[str, str]
    """The variables that are left to the gate."""
    services: dict[str, Service] = {}
    left_out: list[str] = []


def started_by(root: Survey, step: Step) -> list[Server]:
    if up := re.search(r"\bdocker[ -]compose((?: -\S+(?: [^-\s]\S*)??)*) up\b(.*)", step.command):
        named = [job.inside(step.folder, each) for each in re.findall(r"(?:-f|--file)[ =](\S+)", up[1])]
        composed = _composed(root, named)
        return [each for each in composed if each.name in up[2].split()] or list(filter(_kind, composed))
    if step.command.startswith("docker run ") and re.search(r" (-d|--detach)\b", step.command):
        return list(_contained(job.words(step.command)))
    started = re.search(_STARTS_A_SERVER, step.command)
    kind = _kind(Server("", started[0])) if started else ""
    return [Server(kind, kind)] if kind else []


def _contained(words: list[str]) -> Iterator[Server]:
    pairs = list(pairwise(words))
    env = job.variables([word for flag, word in pairs if flag in ("-e", "--env")])
    ports = job.ports([word for flag, word in pairs if flag in ("-p", "--publish")])
    images = (
        word for flag, word in pairs if flag[:1] != "-" or flag in ("-d", "--detach", "--rm") or "=" in flag
    )
    image = next((word for word in images if word != "run" and word[:1] != "-"), "")
    if kind := _kind(Server("", image)):
        yield Server(kind, image, env, ports)


def _composed(root: Survey, named: list[str]) -> list[Server]:
    """The services that need no build. Only those of the usual files can be started through Compose."""
    tables: dict[str, dict[str, object]] = {}
    for path in filter(root.has, named or _COMPOSE_FILES):
        for name, table in mapping(job.load(root, path).get("services")).items():
            tables[name] = tables.get(name, {}) | mapping(table)
    known = _committed_variables(root, "", [])
    return [
        Server(
            name,
            job.expanded(text(table["image"]), known),
            {
                key: job.expanded(value, known)
                for key, value in job.variables(table.get("environment")).items()
            },
            job.ports([job.expanded(each, known) for each in job.texts(table.get("ports"))]),
            compose="" if set(named) - set(_COMPOSE_FILES) else name,
        )
        for name, table in tables.items()
        if "image" in table and "build" not in table
    ]


def file_databases(root: Survey, folder: str, env: dict[str, str], copied: list[str]) -> dict[str, str]:
    """The variables that put a database into a file of the export."""
    known = _committed_variables(root, folder, copied) | env
    is_local = r"(file:|sqlite[\w+]*:///)(?!/|\.\.)[^$]+"
    return {name: value for name, value in known.items() if re.fullmatch(is_local, value)}


def _committed_variables(root: Survey, folder: str, copied: list[str]) -> dict[str, str]:
    """A file that is not committed may hold a secret, which must not get into the config."""
    paths = [job.inside(each, name) for each in ("", folder) for name in _DOTENV] + copied
    committed = listing.tracked(Repo.at(root.root), *paths) if root.has(*paths) else []
    found: dict[str, str] = {}
    for name, value in re.findall(
        r"(?m)^(?:export )?(\w+)=(.*)", root.text(*(p for p in paths if p in committed))
    ):
        found[name] = job.expanded("".join(job.words(value)[:1]), found)
    return found


def provide(
    root: Survey, folder: str, servers: list[Server], env: dict[str, str], copied: list[str], commands: str
) -> Provided:
    """`copied` are the files that become a `.env`, and `commands` is all that runs beside the servers."""
    provided = Provided(dict(env))
    if not servers:
        return provided
    docker, known = _has_docker(), _committed_variables(root, folder, copied) | env
    wanted = [each for each in servers if not _is_passed_over(each, env)]
    if "postgres" in map(_kind, wanted) and not re.search(f"(?i){_KINDS['mysql'][0]}", f"{env} {commands}"):
        wanted = [each for each in wanted if _kind(each) != "mysql"]  # it serves another entry of the matrix
    for server in wanted:
        kind = _kind(server)
        ports = server.ports or ({_KINDS[kind][1]: _KINDS[kind][1]} if kind else {})
        if not ports or not (kind or docker):
            provided.left_out.append(server.image)
            continue
        options = {outer: _leading_to(root, server, outer, known) for outer in ports}
        outer = max(options, key=lambda each: len(options[each]))
        # Where no variable tells the port, or a command holds it too, it must be the one that CI has.
        moves = "{port}" in "".join(options[outer].values()) and not re.search(rf"{outer}|://", commands)
        moves = moves and (not env.keys().isdisjoint(options[outer]) or not _is_in_settings(root, outer))
        port = "{port}" if moves else str(outer)
        given = {name: value.replace("{port}", port) for name, value in options[outer].items()}
        if kind == "postgres" and re.search(r"\b(psql|createdb|createuser)\b", commands):
            given |= {"PGHOST": _HOST, "PGPORT": port}
        may_compose = docker and moves and not _installed(server, port, docker)
        if twin := server.compose or _twin(root, server) if may_compose else "":
            service = Service(compose=twin, port=ports[outer], env=given)
        else:
            service = replace(
                _without_compose(server, 0 if moves else outer, ports[outer], docker=docker), env=given
            )
        provided.services[re.sub(r"[^\w-]+", "-", server.name, flags=re.ASCII)] = service
        provided.env = {name: value for name, value in provided.env.items() if name not in given}
    if provided.services:  # Django's settings often choose CI's database by one of these
        settings = root.text(*root.matching(r"(.*/)?(settings\w*|(settings|config)/.*)\.py")[:_SETTINGS_READ])
        provided.env |= dict.fromkeys(re.findall(r"\bGITHUB_(?:WORKFLOW|ACTIONS)\b", settings), "true")
    return provided


def _is_passed_over(server: Server, env: dict[str, str]) -> bool:
    """A job starts the databases of all its matrix's entries, and a variable chooses among them."""
    kind = _kind(server)
    if kind not in ("postgres", "mysql"):
        return False
    chooses = any(re.search(r"(?i)(^|\.)(sqlite|postgres|mysql|mariadb)", each) for each in env.values())
    own = [_KINDS[kind][0], *map(str, server.ports), *([r"^pg"] if kind == "postgres" else [])]
    return chooses and not any(re.search("|".join(own), each.lower()) for each in (*env, *env.values()))


def usual(output: str) -> dict[str, Service]:
    """A service on its usual port, for each of those that some output names."""
    found = {}
    for kind, (_, port) in _KINDS.items():
        if re.search(rf"\b{port}\b", output):
            found[kind] = _without_compose(Server(kind, kind), port, port, docker=False)
    return found


def _without_compose(server: Server, fixed: int, inner: int, *, docker: bool) -> Service:
    """`fixed` is 0 where each run takes a port of its own."""
    port = str(fixed or "{port}")
    return replace(_installed(server, port, docker) or _in_a_container(server, port, inner), port=fixed)


def _kind(server: Server) -> str:
    if re.search(r"express|commander|insight|admin|exporter", server.image):
        return ""
    return next((kind for kind, (words, _) in _KINDS.items() if re.search(words, server.image)), "")


def _twin(root: Survey, server: Server) -> str:
    """The Compose service that has the same user, password and database, so that CI's variables fit it."""
    kind = _kind(server)
    alike = (each for each in _composed(root, []) if kind and _kind(each) == kind and each.env == server.env)
    return next((each.name for each in alike), "")


def _leading_to(root: Survey, server: Server, port: int, env: dict[str, str]) -> dict[str, str]:
    """The variables that name the server, rewritten for the run's own."""
    kind, found = _kind(server), {}
    hosts = rf"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|{re.escape(server.name)})"
    for name, value in env.items():
        is_usual = kind and port == _KINDS[kind][1] and re.match(rf"(jdbc:)?({_KINDS[kind][0]})", value)
        ending = rf"(?::{port})?" if is_usual else f":{port}"
        address = re.sub(rf"(^(?=.*:\d+$)|//|@){hosts}{ending}(?=[/?]|$)", rf"\g<1>{_HOST}:{{port}}", value)
        if "$" in value:
            continue
        if address != value:
            found[name] = address
        elif value == str(port) and "PORT" in name and _is_read(root, name):
            found[name] = "{port}"
        elif value == server.name and "HOST" in name:
            found[name] = _HOST
    if kind == "postgres" and "PGHOST" in env:  # whatever reads the one also reads the other
        found["PGPORT"] = "{port}"
    return found


def _is_read(root: Survey, variable: str) -> bool:
    """If nothing but CI names it, the tests would go to the usual port, and so to the user's own server."""
    paths = listing.with_words(Repo.at(root.root), [variable, variable.lower()], "HEAD")
    return any(not re.search(r"^\.git|\.(md|rst)$|(^|/)\.env|compose", path) for path in paths)


def _is_in_settings(root: Survey, port: int) -> bool:
    """Then a variable that only `.env` has may be for a tool, while the code goes to that port."""
    paths = listing.with_words(Repo.at(root.root), [str(port)], "HEAD")
    return any(re.search(r"(^|/)(conf|settings|resources)[^.]*\.(ya?ml|toml|properties)$", p) for p in paths)


def lacks_docker(service: Service) -> bool:
    return bool(service.compose or service.start.startswith("docker ")) and not _has_docker()


def _has_docker() -> bool:
    """Told without asking it, which can take seconds."""
    sockets = (os.path.expanduser(os.path.expandvars(each)) for each in _DOCKER_SOCKETS)
    return bool(shutil.which("docker")) and ("DOCKER_HOST" in os.environ or any(map(os.path.exists, sockets)))


def _installed(server: Server, port: str, docker: bool) -> Service | None:
    if docker and re.search(r"postgis|pgvector|timescale|stack", server.image):
        return None  # the image holds extensions
    kind = _kind(server)
    if kind == "postgres":
        return _postgres(server, port)
    if kind == "redis" and (program := next(filter(shutil.which, ("redis-server", "valkey-server")), "")):
        return Service(start=f"{program} --bind {_HOST} --port {port} --dir {{data}} --save ''")
    if kind == "mysql" and ("mariadb" in server.image or not docker):
        return _mariadb(server, port)
    if kind == "mongo" and shutil.which("mongod") and not server.env:
        return Service(start=f"mongod --bind_ip {_HOST} --port {port} --dbpath {{data}} --nounixsocket")
    return None


def _postgres(server: Server, port: str) -> Service | None:
    """It trusts any password, so CI's variables work as they are."""
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (shutil.which("initdb") or debians):
        return None
    program = "" if shutil.which("initdb") else f"{debians[-1].parent.as_posix()}/"
    first, data, stop = "", "{data}", ""
    if _is_root():  # it must run as another user, who may be unable to reach root's temporary folder
        data = "/tmp/{name}"
        first = f"mkdir -m 700 {data} && chown 65534 {data} && cd {data} && "
        stop = f"kill -s QUIT $(head -n 1 {data}/postmaster.pid); rm -rf {data}"
        program = f"setpriv --reuid 65534 --regid 65534 --clear-groups {program}"
    env = _literal(server.env)
    user, database = shlex.quote(env.get("POSTGRES_USER", "postgres")), env.get("POSTGRES_DB", "")
    database = shlex.quote(database) if database else user
    where = f"-h {_HOST} -p {port} -U {user}"
    return Service(
        start=f"{first}{program}initdb -D {data} -U {user} -A trust -E UTF8 -N"
        f" && exec {program}postgres -D {data} -p {port} -k '' -F",
        ready=f"pg_isready {where} -d postgres",
        prepare="" if database == "postgres" else f"createdb {where} -- {database}",
        stop=stop,
    )


def _mariadb(server: Server, port: str) -> Service | None:
    """It has no accounts, so CI's variables work as they are."""
    if not (program := "mariadbd" if shutil.which("mariadbd") else shutil.which("mariadbd", path=_DAEMONS)):
        return None
    env = _literal(server.env)
    database = env.get("MARIADB_DATABASE", env.get("MYSQL_DATABASE", "")).replace("`", "``")
    user = " --user=root" if _is_root() else ""
    create = shlex.quote(f"create database `{database}`")
    return Service(
        start=f"{program} --no-defaults --datadir={{data}} --socket={{data}}/socket --bind-address={_HOST}"
        f" --port={port} --skip-grant-tables --character-set-server=utf8mb4{user}",
        prepare=f"mariadb --no-defaults -h {_HOST} -P {port} -e {create}" if database else "",
    )


def _is_root() -> bool:
    return getattr(os, "geteuid", lambda: 1)() == 0


def _in_a_container(server: Server, port: str, inner: int) -> Service:
    env = _literal(server.env)
    if _kind(server) == "postgres" and "POSTGRES_PASSWORD" not in env:
        env["POSTGRES_HOST_AUTH_METHOD"] = "trust"
    settings = "".join(f" -e {shlex.quote(f'{name}={value}')}" for name, value in env.items())
    image = shlex.quote(server.image.partition(":")[0] if "$" in server.image else server.image)
    return Service(
        start=f"docker run --rm --name {{name}} -p {_HOST}:{port}:{inner}{settings} -- {image}",
        stop="docker rm -fv {name}",
    )


def _literal(env: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if value and "$" not in value}
