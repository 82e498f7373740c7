"""Whether the hooks fire: the program runs, each host trusts them, and none has failed."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from harness import hosts, process
from harness.errors import HarnessError
from harness.git import Repo
from harness.setup import layout, trust
from harness.setup.adopt import Adoption
from harness.setup.doctor.check import Check

_HOOK_SECONDS = 20


class _Fault(msgspec.Struct):
    timestamp: datetime
    reason: str


def program(repo: Repo) -> Check:
    install = "Install the harness as a tool (`uv tool install` with its git URL), then: uv tool update-shell"
    if not (program := shutil.which("harness-hook")):
        return Check("program", "fail", "harness-hook is not on PATH, so hosts go on unguarded.", install)
    with tempfile.TemporaryDirectory() as scratch:
        event, output = Path(scratch, "event"), Path(scratch, "output")
        event.write_text("{}")
        try:
            ended = process.run([program, "claude"], repo.path, output, seconds=_HOOK_SECONDS, stdin=event)
        except HarnessError as error:
            return Check("program", "fail", error.reason, install)
        last_line = output.read_text(errors="replace").strip().rpartition("\n")[2]
    if not ended.ok:
        return Check("program", "fail", f"{program} fails, so hosts go on unguarded: {last_line}", install)
    return Check("program", "ok", f"{program} runs.")


def host_state(repo: Repo, name: str, adoption: Adoption) -> Iterator[Check]:
    host, site = hosts.load(name), layout.project_site(repo)
    present = bool(shutil.which(host.PROGRAM))
    sites = {"here": site, "for your user": layout.user_site()}
    where = [label for label, each in sites.items() if layout.has_hook(each, name)]
    if not where:
        if name not in adoption.hosts and (present or (repo.path / host.WIRING.project_file).exists()):
            yield Check(
                name, "note", f"{host.TITLE} is in use but has no hooks here.", f"harness init --host {name}"
            )
        return
    seen = repo.local_state / "seen" / name
    fired = time.strftime("%Y-%m-%d %H:%M", time.localtime(seen.stat().st_mtime)) if seen.exists() else ""
    firing = f"last seen firing {fired}" if fired else "never seen firing"
    configured = f"Configured {' and '.join(where)}"
    blocked = trust.obstacle(name, repo.path) if present else None
    if not present and name == "claude":  # its switch can be committed, so CI must see it too
        blocked = trust.obstacle(name, repo.path) or None
    if blocked:
        remedy = host.WIRING.trust or "Take that setting out."
        yield Check(name, "warn", f"{configured}, but {blocked}; {firing}.", remedy)
    else:
        state = (
            "trusted" if blocked == "" else "trust unknown" if present else f"{host.PROGRAM} is not on PATH"
        )
        yield Check(name, "ok" if fired and blocked == "" else "note", f"{configured}; {state}; {firing}.")


def last_fault(repo: Repo) -> Iterator[Check]:
    """The last fault of a hook, unless a session has started since."""
    log = Path(repo.main_root, ".harness/logs/guards.jsonl")
    started = max((path.stat().st_mtime for path in repo.local_state.glob("seen/*")), default=0)
    lines = log.read_bytes().splitlines() if log.exists() else []
    for line in [line for line in lines if b'"event":"hook_fault"' in line][-1:]:
        with suppress(msgspec.DecodeError):
            fault = msgspec.json.decode(line, type=_Fault)
            if fault.timestamp.timestamp() >= started:
                yield Check(
                    "hooks", "warn", f"A hook failed: {fault.reason}", "Put that right, then start a session."
                )
