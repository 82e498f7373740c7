"""Before an edit: the records, worktree, plan-status and contract-scope guards."""

import os
import time

from harness import globs
from harness.done import guards
from harness.done.guards import FREE_FILES, Denial
from harness.git import spawn
from harness.hooks import policy as policies
from harness.hooks.policy import read_cache, write_cache
from harness.hosts.protocol import Answer
from harness.locate import Checkout, find_checkout
from harness.tasks import sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.hooks.dispatch import Call
    from harness.hooks.policy import Policy, TaskPolicy

_JUDGES = ("reviewer", "qa", "critic")
_DEPENDENCY_FILES = (
    *("pyproject.toml", "requirements", "pipfile", "setup.py", "setup.cfg", "package.json", "package-lock."),
    *("pnpm-lock.", "go.mod", "cargo.toml", "pom.xml", "build.gradle", "gemfile", "composer.json"),
)
_APART = (
    "harness: the scope of task {task} holds here too. Only what is in {home} is checked and lands, "
    "so end by saying that your changes have yet to be brought there."
)

# An edit that was allowed may still wait for the user's permission, or never happen.
_PENDING_SECONDS = 600


def handle(call: "Call") -> Answer:
    if call.event.arguments:
        from harness.hooks import on_call

        if (answer := on_call.handle(call)).refusal:
            return answer
    judged = [(checkout, path, policies.load(_home(call, checkout))) for checkout, path in call.paths]
    untasked: list[str] = []
    for checkout, path, policy in judged:
        denial = _denial(call, checkout, path, policy, untasked)
        # An ignored file never lands, so no scope applies to it.
        if denial and (
            denial.guard in ("records", "worktree")
            or not _git_ignores(checkout, path, policy["ignore_files"])
        ):
            return _refuse(call, checkout, path, denial)
    if untasked:
        checkout, _, policy = judged[0]
        if path := _first_beyond_allowance(checkout, untasked, policy["ignore_files"]):
            why = f"{guards.FREE_FILES} other files have been edited without one"
            return _refuse(call, checkout, path, _needs_task(checkout, path, why))
    return Answer(context="\n".join(text for each in judged for text in _after_allowing(call, *each)))


def _home(call: "Call", checkout: Checkout) -> Checkout:
    """The checkout whose task an edit in `checkout` belongs to."""
    return (call.lender() if checkout.root == call.checkout.root else None) or checkout


def _denial(
    call: "Call", checkout: Checkout, path: str, policy: "Policy", untasked: list[str]
) -> Denial | None:
    if call.role in _JUDGES:
        return Denial("records", f"The {call.role} only reads. Put this in your verdict.", "harness show")
    if guards.is_open_to_all(path):
        return None
    if denial := guards.records(path) or _other_checkout(call, checkout, path):
        return denial
    if task := policy["task"]:
        if task["state"] != "running":
            return guards.not_started(task["id"], task["state"])
        return guards.contract_scope(task["id"], task["scope"], path)
    for task in policy["waiting"] or _approved_in_main(checkout):
        if task["id"] == call.session.task or globs.covers(task["scope"], path):
            return guards.not_started(task["id"], task["state"])
    if policy["always_plan"]:
        return guards.needs_task(path, "this repository requires one for every edit")
    if area := _area(path, policy):
        return _needs_task(checkout, path, f"it touches {area}")
    untasked.append(path)
    return None


def _needs_task(checkout: Checkout, path: str, why: str) -> Denial:
    return guards.needs_task(path, why, _files_with_a_place(checkout))


def _approved_in_main(checkout: Checkout) -> "list[TaskPolicy]":
    """A worktree that a host has just made lacks the tasks that are not committed yet."""
    main = find_checkout(checkout.main_root) if checkout.main_root != checkout.root else None
    waiting = policies.load(main)["waiting"] if main and main.opted_in else []
    return [task for task in waiting if task["state"] == "approved"]


def _area(path: str, policy: "Policy") -> str:
    from harness.done.areas import Areas
    from harness.ecosystems.test_paths import is_test

    return Areas(policy["rules"], policy["ordinary"], lambda each: is_test(each, *policy["tests"])).of(path)


def _is_delicate(path: str, policy: "Policy") -> bool:
    """A risk area, a list of dependencies or a prompt."""
    name = path.rpartition("/")[2].lower()
    if name.startswith(_DEPENDENCY_FILES) or name.endswith((".lock", ".csproj")) or "prompt" in path.lower():
        return True
    return globs.covers(policy["prompts"], path) or bool(policy["task"] and _area(path, policy))


def _other_checkout(call: "Call", checkout: Checkout, path: str) -> Denial | None:
    """The session's task is that of the folder that it stands in, or else the one that it is bound to."""
    home: Checkout | None = call.checkout
    if call.session.root and not call.checkout.sealed_task:
        home = find_checkout(call.session.root)
    elif call.session.root == checkout.root and checkout.sealed_task == call.session.task:
        return None
    if (
        home
        and home.root != _home(call, checkout).root
        and home.common_dir == checkout.common_dir
        and (task := home.sealed_task)
    ):
        return guards.wrong_checkout(task, home.root, path)
    return None


def _refuse(call: "Call", checkout: Checkout, path: str, denial: Denial) -> Answer:
    text = call.log_refusal(
        checkout, denial.guard, denial.reason, denial.fix, denial.failure_class, path=path
    )
    return Answer(refusal=text)


def _after_allowing(call: "Call", checkout: Checkout, path: str, policy: "Policy") -> list[str]:
    """Bind the session, and give what it should know before this edit."""
    session, task = call.session, policy["task"]
    if owner := guards.spec_owner(path):
        if not task:
            session.bind(owner, checkout.root)
        return []
    if task and (home := _home(call, checkout)) is not checkout:
        if session.first_time(f"isolated {checkout.root}"):
            return [_APART.format(task=task["id"], home=home.root), *untold_contracts(call, path, policy)]
    elif task:
        session.bind(task["id"], checkout.root)
    topic = (
        f"snapshot {task['id'] if task else sessions.head(checkout)}" if _is_delicate(path, policy) else ""
    )
    if topic and session.first_time(topic):
        from harness.git.repo import Repo
        from harness.tasks import snapshots

        repo = Repo.at(checkout.root)
        if repo.writable and repo.commit_id("HEAD"):
            snapshots.take(repo, f"Before the first edit of {path}")
    return untold_contracts(call, path, policy)


def untold_contracts(call: "Call", path: str, policy: "Policy") -> list[str]:
    """Some hosts drop what is said before an edit, so the hook after it asks as well."""
    touched = ((name, text) for name, paths, text in policy["capabilities"] if globs.covers(paths, path))
    return [
        text
        for name, text in touched
        if call.event.takes_context and call.session.first_time(f"capability {name}")
    ]


def _first_beyond_allowance(checkout: Checkout, paths: list[str], ignore_files: list[str]) -> str:
    """Take a place for each of `paths`; or take none, and give the first that has none."""
    stored = read_cache(checkout, "allowance") or {"places": {}, "verified": ""}
    places: dict[str, tuple[str, float]] = stored["places"]
    new = [path for path in dict.fromkeys(paths) if path not in places]
    new = [path for path in new if not _git_ignores(checkout, path, ignore_files)]
    if not new:
        return ""
    if len(places) + len(new) > FREE_FILES and stored["verified"] != _allowance_state(checkout, places):
        places = _still_in_use(checkout, places, paths)
        write_cache(checkout, "allowance", {"places": places, "verified": _allowance_state(checkout, places)})
    if len(places) + len(new) > FREE_FILES:
        return new[FREE_FILES - len(places)]
    places |= {path: (_stamp(checkout, path), time.time()) for path in new}
    write_cache(checkout, "allowance", {"places": places, "verified": ""})
    return ""


def _files_with_a_place(checkout: Checkout) -> list[str]:
    """The files that have a place, which a task made now should take in."""
    stored = read_cache(checkout, "allowance") or {"places": {}, "verified": ""}
    places = stored["places"]
    is_current = stored["verified"] == _allowance_state(checkout, places)
    return list(places if is_current else _still_in_use(checkout, places, []))


def _stamp(checkout: Checkout, path: str) -> str:
    """When the file last changed. Making and then deleting it counts as a change."""
    return str(sessions.changed_at(checkout, path))


def _allowance_state(checkout: Checkout, places: dict[str, tuple[str, float]]) -> str:
    watched = [os.path.join(checkout.git_dir, "index"), *places]
    return f"{[_stamp(checkout, path) for path in watched]} {time.time() // _PENDING_SECONDS}"


def _still_in_use(
    checkout: Checkout, places: dict[str, tuple[str, float]], wanted: list[str]
) -> dict[str, tuple[str, float]]:
    edited = {entry[3:] for entry in spawn.status(checkout, *places).fields()} if places else set()
    return {
        path: (stamp, since)
        for path, (stamp, since) in places.items()
        if path in edited
        or path in wanted
        or (stamp == _stamp(checkout, path) and time.time() - since < _PENDING_SECONDS)
    }


def _git_ignores(checkout: Checkout, path: str, ignore_files: list[str]) -> bool:
    """Git decides, but it is asked only when some rule could apply."""
    names = path.split("/")
    nested = [os.path.join(checkout.root, *names[:depth], ".gitignore") for depth in range(len(names))]
    lowered = path.lower()
    if any(_could_match(rule, lowered) for file in (*nested, *ignore_files) for rule in _ignore_rules(file)):
        return spawn.is_ignored(checkout, path)
    return False


def _ignore_rules(file: str) -> list[str]:
    try:
        with open(file, "rb") as opened:
            lines = opened.read().decode(errors="replace").removeprefix("\ufeff").lower().splitlines()
    except OSError:
        return []
    return [line.rstrip() for line in lines if line.strip() and line[0] not in "#!"]


def _could_match(rule: str, path: str) -> bool:
    if "\\" in rule or "[:" in rule:
        return True
    last = rule.rstrip("/*").rpartition("/")[2]
    pattern = f"{last}*" if rule.endswith(("*", "*/")) else last
    return last.lstrip("*").partition("*")[0].partition("[")[0].partition("?")[0] in path and any(
        globs.match_name(pattern, name) for name in path.split("/")
    )
