"""Corrects what the manifests suggest by what CI really runs: which commands, after what, and with what."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

import msgspec
from msgspec.structs import replace

from harness.ecosystems import make, registry
from harness.ecosystems.ci import job, reading, services, task_runners
from harness.ecosystems.ci.job import SECRET, Job, Server, Step
from harness.ecosystems.node import ci_calls as node_calls
from harness.ecosystems.node import detection as node
from harness.ecosystems.node.scripts import EXECUTE, Package
from harness.ecosystems.python import ci_calls as python_calls
from harness.ecosystems.python import detection as python
from harness.ecosystems.python import environments
from harness.ecosystems.survey import Call, Recipe, Surroundings, Survey, copy_if_missing, in_folder, joined

# It publishes, deploys or changes the machine.
_FORBIDDEN = re.compile(
    r"(?<![\w/.=-])(?<!migrate[ :])(publish|deploy|upload|semantic-release|release-it|twine|codecov|coveralls"
    r"|kubectl|terraform|vercel|netlify|gh|aws|gcloud|ssh|scp|curl|wget"
    r"|sudo|apt(-get)?|apk|brew|yum|dnf|choco|corepack|rustup)(?![\w./=-])"
    r"|\b(git|docker|gem|nuget) push\b|\b(go|cargo|gem|pipx|tool) install\b|\bglobal add\b|--global\b"
    r"|\b(install|i|add)\b[^&|;\n]* (-g|--user|--system|--with-deps)\b"
)
_FILLS_A_DATABASE = (
    r"\b(migrate|migrations?:(run|up|latest)|alembic upgrade|db (upgrade|push|seed)|create(db|user)|psql"
    r"|loaddata|db[:_-](create|setup|prepare|push|seed|schema|test|init)|ecto\.\w+)\b"
)
_GENERATES = (
    r"\b(generate|codegen|typegen|collectstatic|svelte-kit sync|nux[ti] prepare"
    r"|compile[_-]?(messages|catalog|translations)|(translat\w+|babel|pybabel|i18n) compile)\b"
)
_PREPARES_NOTHING = (
    r"(echo|git|docker\S*|go|mkdir|touch|rm|cp|mv|ls|cat|which|chmod)\b"
    r"|.*\b(install|ci|check|dry-run)\b|.* --(version|help)\b"
)
_COPIES = r"(?:cp|mv)(?: -\w+)* (\S*(?:example|sample|template|dist|test|ci)\S*) (\S+)"
_MAKES_ROOM = r"(?:mkdir(?: -p)?|(touch))((?: \.?\w[\w.-]*(?:/\w[\w.-]*)*/?)+)"
_LOOKS_LIKE_TESTS = (
    r"(?!.*\b(install|docker|echo|cp|mv|mkdir|cat|psql|createdb|report|xml|lint)\b).*\b(tests?|coverage)\b"
)
_FETCHES = r"mix deps\.get|(dart|flutter) pub get|swift package resolve"
# They describe CI's machine, its caches and its reports.
_CI_VARIABLES = (
    r"CI|HOME|(\w+_)?PATH|TERM|TOX\w*|RUST\w*FLAGS|\w*(VERSION|COLOU?RS?|CACHE|TOKEN_FILE)\w*|PYTHON|OS|HUSKY"
    r"|(FORCE_JAVASCRIPT|COREPACK|GITHUB|GH|GIT|RUNNER|ACTIONS|CARGO|UV|PIP|POETRY|TURBO|NX|COVERAGE|CODECOV|DOCKER|BUNDLE|YARN)_\w+"
    r"|(?i:npm_config_\w+)|PYTEST_ADDOPTS|PGDATA"
)
_CHOOSING_FLAGS = {
    "go": r" (-short|-tags[= ][\w,]+)(?= |$)",
    "cargo": r" (--all-features|--features[= ][\w,/-]+)(?= |$)",
}
_SUITES = ("test", "integration", "e2e")
_TESTS_READ = 30


class _Use(msgspec.Struct, frozen=True):
    """A place where CI runs a gate."""

    job: Job
    at: int
    call: Call

    @property
    def step(self) -> Step:
        return self.job.steps[self.at]

    @property
    def earlier(self) -> list[Step]:
        return self.job.steps[: self.at]

    @property
    def secrets(self) -> list[str]:
        return [name for name, value in self.step.env.items() if SECRET in value]

    @property
    def oddness(self) -> tuple[bool, bool, bool, bool, int]:
        """A job that first patches files or swaps dependencies tries only a variant of the project."""
        patches = any(
            re.match(r"sed -i|(pnpm|yarn|bun|uv|poetry) add|patch ", s.command) for s in self.earlier
        )
        return self.call.partial, not self.step.plain, bool(self.secrets), patches, len(self.job.servers)


def corrected(root: Survey, recipes: list[tuple[str, Recipe]]) -> list[tuple[str, Recipe]]:
    jobs = reading.jobs(root)
    if not any(recipe.gates.get("test") for _, recipe in recipes):
        recipes = [*recipes, *_known_only_to_ci(root, jobs)]
    projects = [_Project(root, folder, recipe) for folder, recipe in recipes]
    for each in jobs:
        _hand_out(each, projects)
    for project in (each for each in projects if each.is_python):
        found = root.within(project.folder)
        calls = [] if "test" in project.uses else task_runners.usual_calls(found)
        if "lint" not in project.uses:
            calls += (each for each in task_runners.commit_hooks(found) if "test" not in each)
        for each in reading.as_jobs(root, project.folder, calls):
            _hand_out(each, [project])
    if not any("test" in project.uses for project in projects):
        _guess_test_step(jobs, projects)
    understood = any("test" in project.uses for project in projects) and bool(jobs)
    return [(project.folder, project.corrected(understood=understood)) for project in projects]


def _known_only_to_ci(root: Survey, jobs: list[Job]) -> list[tuple[str, Recipe]]:
    """The tests of a language for which there is no ecosystem."""
    for each in jobs:
        usable = [step for step in each.steps if _is_usable(root, step) and not step.folder]
        for step in usable:
            if registry.role_of_command(step.command) == "test" and _is_foreign(step.command):
                setup = joined(*(other.command for other in usable if re.match(_FETCHES, other.command)))
                return [("", Recipe(tool="ci", setup=setup, gates={"test": step.command}))]
    return []


def _is_foreign(command: str) -> bool:
    is_node = command.partition(" ")[0] in (*EXECUTE, "npx", "turbo", "nx")
    return not (is_node or command.startswith("make ") or python_calls.call(command))


def _hand_out(each: Job, projects: "list[_Project]") -> None:
    """Each step goes to the innermost project that knows it."""
    for at, step in enumerate(each.steps):
        around = [one for one in projects if f"{step.folder}/".startswith(f"{one.folder}/".lstrip("/"))]
        named = [
            one for one in projects if one.folder and one.folder in re.split(r"[\s=]\.?/?|/", step.command)
        ]
        for project in [*named, *sorted(around, key=lambda one: -len(one.folder))]:
            if calls := list(project.calls(step)):
                for call in calls:
                    project.uses.setdefault(call.gate, []).append(_Use(each, at, call))
                break


def _guess_test_step(jobs: list[Job], projects: "list[_Project]") -> None:
    """A step such as `gulp test` cannot be read, but its job still shows what the tests need."""
    for each in jobs:
        for at, step in enumerate(each.steps):
            owners = [one for one in projects if one.folder == step.folder and one.recipe.gates.get("test")]
            if owners and _suite(step.command) == "test" and re.match(_LOOKS_LIKE_TESTS, step.command):
                owners[0].uses["test"] = [_Use(each, at, Call("test"))]
                return


def _is_usable(root: Survey, step: Step, behind: str = "") -> bool:
    whole = re.sub(r"(?m)^\s*#.*", "", f"{step.command}\n{reading.behind(root, step)}\n{behind}")
    needs_ci = re.search("[$`]", step.command) or any(SECRET in value for value in step.env.values())
    return step.plain and not needs_ci and not _FORBIDDEN.search(whole)


class _Project:
    def __init__(self, root: Survey, folder: str, recipe: Recipe) -> None:
        self.root, self.folder, self.recipe = root, folder, recipe
        self.is_python, self.is_node = recipe.tool in environments.TOOLS, recipe.tool in EXECUTE
        self.uses: dict[str, list[_Use]] = {}

    @cached_property
    def _found(self) -> Survey:
        return self.root.within(self.folder)

    @cached_property
    def _package(self) -> Package:
        return node.package_of(self._found)[0]

    def _behind(self, step: Step) -> str:
        return node_calls.behind(self._package, step.command) if self.is_node else ""

    def calls(self, step: Step) -> Iterator[Call]:
        """A call that cannot be repeated here still shows what its gate needs."""
        lines = (
            [step.command]
            if step.plain
            else re.split(r"\s*(?:[\n;|&]|\b(?:then|else|do)\b)\s*", step.command)
        )
        at_home = step.folder == self.folder
        for call in (call for line in lines for call in self._calls(line, at_home=at_home)):
            gate = _suite(step.command) if call.gate == "test" else call.gate
            usable = at_home and _is_usable(
                self.root, replace(step, command=call.command), self._behind(step)
            )
            yield Call(gate, call.command if usable else "", call.partial or not at_home)

    def _calls(self, command: str, *, at_home: bool) -> list[Call]:
        if gates := make.gates_called(command):
            return [
                Call(gate) for gate in gates if at_home and gate in _SUITES and self.recipe.gates.get(gate)
            ]
        if self.is_python:
            return list(filter(None, [python_calls.call(command)]))
        if self.is_node:
            return list(node_calls.calls(self._package, reading.bare(command)))
        if not _is_foreign(command) or registry.role_of_command(command) not in ("test", "system"):
            return []
        own, program = self.recipe.gates.get("test", ""), command.partition(" ")[0]
        if (
            self.recipe.tool in _CHOOSING_FLAGS or program in _CHOOSING_FLAGS
        ) and program != self.recipe.tool:
            return []
        flags = re.findall(_CHOOSING_FLAGS[program], command) if program in _CHOOSING_FLAGS else []
        return [Call("test", own.replace(" test ", f" test {' '.join(flags)} ", 1) if flags else "")]

    def corrected(self, *, understood: bool) -> Recipe:
        """`understood` says that CI's tests were found, so that a gate which it lacks is probably unused."""
        chosen = {gate: min(uses, key=lambda use: use.oddness) for gate, uses in self.uses.items()}
        called = {gate: command for gate, use in chosen.items() if (command := self._command(gate, use))}
        recipe = self.recipe
        if self.is_python and chosen:
            uses = (chosen[gate] for gate in ("typecheck", "test") if gate in chosen)
            installs = [step for use in uses for step in (*use.earlier, use.step)]
            asked = python_calls.asked(
                [each.command for each in installs if each.folder in ("", self.folder)]
            )
            recipe = python.recipe(self._found, called, asked) or recipe
        else:
            members = {} if "test" in called else recipe.member_tests
            recipe = replace(recipe, gates=recipe.gates | called, member_tests=members)
            before = [step.command for step in chosen["test"].earlier] if "test" in chosen else []
            if recipe.setup == "npm ci" and {"npm install", "npm i"} & set(before):
                recipe = replace(recipe, setup="npm install --no-save")  # nothing keeps the lock up to date
        gates = {
            gate: line
            for gate, line in recipe.gates.items()
            if line and self._stays(gate, line, chosen, understood=understood)
        }
        around = {gate: self._surroundings(gate, use, gates) for gate, use in chosen.items() if gate in gates}
        return replace(recipe, gates=gates, surroundings=recipe.surroundings | around)

    def _command(self, gate: str, use: _Use) -> str:
        """Where CI runs a suite in parts, or also in the usual way, the manifests' command covers it."""
        rivals = [each for each in self.uses[gate] if each.oddness[:-1] == use.oddness[:-1]]
        commands = list(
            dict.fromkeys(each.call.command for each in rivals if gate in _SUITES or each.job is use.job)
        )
        if (
            len(commands) > 1
            and self.is_node
            and all(commands)
            and all(each.job is use.job for each in rivals)
        ):
            return joined(*commands)
        return "" if len(commands) > 1 and self.recipe.gates.get(gate) else use.call.command

    def _stays(self, gate: str, command: str, chosen: dict[str, _Use], *, understood: bool) -> bool:
        """A script that nothing runs has often been failing for long, or needs what only a deployment has."""
        if gate == "test" or (gate == "build" and self.recipe.tests_need_build):
            return True
        if use := chosen.get(gate):
            return not use.secrets and not _FORBIDDEN.search(self._behind(use.step))
        if gate == "build" and not self.recipe.gates.get("test"):
            return True  # nothing else would notice broken code
        if self.is_node and gate in _SUITES and understood:
            return False  # however CI runs it, what it needs is unknown
        if self.is_python and understood:
            return python_calls.may_be_run(self.root, command)
        if not (self.is_node and understood):
            return True
        if script := re.search(r"(?:\brun|-t|'\*') (\w[\w:.-]*)(?: --[\w-]*)*$", command):
            called = rf"\b(p?npm|yarn|bun|turbo|nx|nr|run-[sp])\b.* {re.escape(script[1])}(?![\w:-])"
        elif tool := re.search(r" (biome|prettier|eslint|tsc|oxfmt|dprint) ", command):
            called = rf"\b{tool[1]}\b"
        else:
            return True
        behind = (self._behind(step) for each in reading.jobs(self.root) for step in each.steps)
        return self._found.runs(called) or any(re.search(called, each) for each in behind)

    def _surroundings(self, gate: str, use: _Use, gates: dict[str, str]) -> Surroundings:
        earlier = [_spelled_out(step) for step in use.earlier if step.folder in ("", self.folder)]
        needs_build = gate not in ("build", "format") and "build" in gates and self._follows_build(use)
        generates = any(self._prepares(step, has_database=False) for step in earlier)
        if gate == "format" or not (
            gate in (*_SUITES, "build") or generates or self._loads_settings(gate, use)
        ):
            return Surroundings(needs_build=needs_build)
        copies = [found for step in earlier if (found := self._copy(step))] or self._example(use)
        dotenv = [source for source, target in copies if posixpath.basename(target).startswith(".env")]
        servers = [*use.job.servers, *(each for step in use.earlier for each in self._started_by(step))]
        if gate not in _SUITES and not any(map(self._fills_a_database, (*earlier, use.step))):
            servers = []  # they are there for the job's tests
        in_files = services.file_databases(self.root, self.folder, use.step.env, dotenv)
        preparing = [step for step in earlier if self._prepares(step, has_database=bool(servers or in_files))]
        env = {name: value for step in (*preparing, use.step) for name, value in step.env.items()}
        env = {name: value for name, value in env.items() if _is_for_the_project(name, value)}
        if any(map(self._fills_a_database, preparing)):
            env |= in_files  # so that a person's own `.env` cannot lead a migration elsewhere
        rooms = (replace(step, command=_room(step)) for step in earlier if gate != "build" and _room(step))
        files = [*map(self._here, rooms), *(copy_if_missing(*map(self._relative, each)) for each in copies)]
        steps = list(map(self._here, preparing))
        recipes = (reading.behind(self.root, step) for step in preparing if step.command.startswith("make "))
        commands = joined(*steps, *recipes, gates[gate])
        served = services.provide(self.root, self.folder, servers, env, dotenv, commands)
        remarks = [f"CI also gives it the secret {name}." for name in use.secrets[:1]]
        remarks += [f"CI also starts {image}, which takes Docker." for image in served.left_out]
        return Surroundings(
            needs_build=needs_build,
            alone=all(step.folder == self.folder for step in use.job.steps),
            files=files,
            preparing=steps,
            setup=self._browsers(use, gate),
            env=served.env,
            services=served.services,
            remark=" ".join(remarks),
            proven=True,
        )

    def _loads_settings(self, gate: str, use: _Use) -> bool:
        if self.is_python:
            return gate == "typecheck" and "mypy_django_plugin" in self._found.text(
                "pyproject.toml", "setup.cfg", "mypy.ini"
            )
        return bool(re.search(r"\b(next|svelte-kit|nux[ti]|astro) ", self._behind(use.step)))

    def _prepares(self, step: Step, *, has_database: bool) -> bool:
        """A migration is taken only beside a database of the run's own."""
        if not _is_usable(self.root, step, self._behind(step)) or any(self.calls(step)):
            return False
        if re.match(_PREPARES_NOTHING, step.command):
            return False
        return has_database if self._fills_a_database(step) else bool(re.search(_GENERATES, step.command))

    def _fills_a_database(self, step: Step) -> bool:
        whole = f"{step.command}\n{reading.behind(self.root, step)}\n{self._behind(step)}"
        return bool(re.search(_FILLS_A_DATABASE, whole))

    def _started_by(self, step: Step) -> list[Server]:
        own = job.steps(self._behind(step) if step.folder == self.folder else "", step.folder)
        called = (inner for each in (step, *own) for inner in (each, *self._in_script(each)))
        return [server for each in called for server in services.started_by(self.root, each)]

    def _in_script(self, step: Step) -> Iterator[Step]:
        return job.steps(reading.behind(self.root, step), step.folder)

    def _example(self, use: _Use) -> list[tuple[str, str]]:
        """It stands in for the secrets that CI has."""
        step = Step("cp .env.example .env", self.folder)
        return list(filter(None, [self._copy(step)])) if use.secrets else []

    def _copy(self, step: Step) -> tuple[str, str] | None:
        """A file of the repository's that CI puts in the place of an ignored one."""
        found = re.fullmatch(_COPIES, step.command) if step.plain and "$" not in step.command else None
        paths = (
            [job.inside(step.folder, "".join(job.words(each))) for each in found.groups()] if found else []
        )
        if (
            not paths
            or not self.root.has(paths[0])
            or self.root.has(paths[1])
            or re.match(r"/|~|\.\.|$", paths[1])
        ):
            return None
        return paths[0], paths[1]

    def _browsers(self, use: _Use, gate: str) -> list[str]:
        """A job's other gates come after the download too, and do not need it."""
        own = self.recipe.surroundings.get(gate, Surroundings()).setup
        in_job = {name for name, uses in self.uses.items() if any(each.job is use.job for each in uses)}
        if self.is_node and gate == ("e2e" if "e2e" in in_job else "test"):
            for step in use.earlier:
                if "playwright install" in step.command:
                    names = re.findall(r" (?:chromium|firefox|webkit)\b", step.command)
                    return [f"{EXECUTE[self.recipe.tool]} playwright install{''.join(names)}"]
        return own

    def _follows_build(self, use: _Use) -> bool:
        """Outside a workspace, CI's order counts only where tests may load the build."""
        if not any(each.job is use.job and each.at < use.at for each in self.uses.get("build", [])):
            return False
        if not self.is_node or self._package.members:
            return self.is_node
        name = re.escape(str(self._found.data("package.json").get("name")))
        tests = self._found.text(*self._found.tests((".js", ".mjs", ".cjs", ".ts", ".tsx"))[:_TESTS_READ])
        built = rf"""(from |require\(|import\()['"]({name}(/.*)?|\.\./?)['"]|['"/](dist|build|bin|lib)['"/]"""
        return use.call.gate in _SUITES and bool(re.search(built, tests))

    def _relative(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self.folder}")

    def _here(self, step: Step) -> str:
        command = step.command
        if self.is_python and not re.match(
            r"(p?npm|npx|yarn|bun|psql|createdb|createuser|mkdir|touch) ", command
        ):
            command = environments.in_environment(self.recipe.tool, command)
        return (
            command if step.folder == self.folder else f"({in_folder(self._relative(step.folder), command)})"
        )


def _spelled_out(step: Step) -> Step:
    """With the value of each variable that is one plain word."""
    plain = {name: value for name, value in step.env.items() if re.fullmatch(r"(?a)[\w./@:-]+", value)}
    return (
        step if re.search("'|:-", step.command) else replace(step, command=job.expanded(step.command, plain))
    )


def _room(step: Step) -> str:
    """The command that makes an empty folder or file in the project, in a form that can be repeated."""
    found = re.fullmatch(_MAKES_ROOM, step.command) if step.plain else None
    return f"{found[1] or 'mkdir -p'}{found[2]}" if found else ""


def _suite(command: str) -> str:
    chosen = re.sub(r"(not |--(ignore|exclude|skip|deselect)\S*[ =]|!)\S+", "", command)
    named = [each for each in _SUITES[1:] if re.search(rf"(?<![a-z]){each}(?![a-z])", chosen)]
    return named[0] if named and "unit" not in chosen.replace("unittest", "") else "test"


def _is_for_the_project(name: str, value: str) -> bool:
    return not re.fullmatch(_CI_VARIABLES, name) and not re.search(r"\$|^[/~]", value)
