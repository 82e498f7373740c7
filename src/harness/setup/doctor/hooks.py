"""Whether the hooks fire: the program runs, each host trusts them, and none has failed."""

import mmap
import shutil
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from harness import hosts, process
from harness.errors import HarnessError
from harness.git.repo import Repo
from harness.setup import changes, layout
from harness.setup.adopt import Adoption
from harness.setup.doctor import trust
from harness.setup.doctor.remedies import Diagnosis

_HOOK_SECONDS = 20


class _Fault(msgspec.Struct):
    timestamp: datetime
    reason: str


def program(repo: Repo) -> Diagnosis:
    install = "Install the harness as a tool (`uv tool install` with its git URL), then: uv tool update-shell"
    if not (program := shutil.which("harness-hook")):
        return Diagnosis("program", "fail", "harness-hook is not on PATH, so hosts go on unguarded.", install)
    with tempfile.TemporaryDirectory() as scratch:
        event, output = Path(scratch, "event"), Path(scratch, "output")
        event.write_text("{}")
        try:
            ended = process.run([program, "claude"], repo.path, output, seconds=_HOOK_SECONDS, stdin=event)
        except HarnessError as error:
            return Diagnosis("program", "fail", error.reason, install)
        last_line = output.read_text(errors="replace").strip().rpartition("\n")[2]
    if not ended.ok:
        return Diagnosis(
            "program", "fail", f"{program} fails, so hosts go on unguarded: {last_line}", install
        )
    return Diagnosis("program", "ok", f"{program} runs.")


def host_state(repo: Repo, name: str, adoption: Adoption) -> Iterator[Diagnosis]:
    host = hosts.load(name)
    on_path = bool(shutil.which(host.PROGRAM))
    sites = {"here": layout.project_site(repo), "for your user": layout.user_site()}
    where = " and ".join(label for label, site in sites.items() if layout.has_hook(site, name))
    if not where:
        if name not in adoption.hosts and (on_path or (repo.path / host.WIRING.project_file).exists()):
            detail = f"{host.TITLE} is in use but has no hooks here."
            yield Diagnosis(name, "note", detail, f"harness init --host {name}")
        return
    if _is_outdated_for_user(name):
        yield Diagnosis(name, "warn", "The hooks for your user are out of date.", "harness update --global")
    fired = _last_fired(repo, name)
    firing = f"last seen firing {fired}" if fired else "never seen firing"
    # Claude Code's switch can be committed, so CI must see it too.
    obstacle = trust.obstacle(name, repo.path) if on_path or name == "claude" else None
    if obstacle:
        remedy = host.WIRING.trust or "Take that setting out."
        yield Diagnosis(name, "warn", f"Configured {where}, but {obstacle}; {firing}.", remedy)
    elif not on_path:
        yield Diagnosis(name, "note", f"Configured {where}; {host.PROGRAM} is not on PATH; {firing}.")
    elif obstacle is None:
        yield Diagnosis(name, "note", f"Configured {where}; trust unknown; {firing}.")
    else:
        yield Diagnosis(name, "ok" if fired else "note", f"Configured {where}; trusted; {firing}.")


def last_fault(repo: Repo) -> Iterator[Diagnosis]:
    """The last fault of a hook, unless a session has started since."""
    started = max((path.stat().st_mtime for path in repo.local_state.glob("seen/*")), default=0)
    fault = _last_fault_in(Path(repo.main_root, ".harness/logs/guards.jsonl"))
    if fault and fault.timestamp.timestamp() >= started:
        yield Diagnosis(
            "hooks", "warn", f"A hook failed: {fault.reason}", "Put that right, then start a session."
        )


def _is_outdated_for_user(host: str) -> bool:
    site = layout.user_site()
    if not layout.has_hook(site, host):
        return False
    planned = changes.installing(site, layout.wanted(site, [host]))
    return any(change.differs for change in planned if change.path == layout.hook_file(site, host))


def _last_fired(repo: Repo, host: str) -> str:
    seen = repo.local_state / "seen" / host
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seen.stat().st_mtime)) if seen.exists() else ""


def _last_fault_in(log: Path) -> _Fault | None:
    """Searched from the end and never split into lines: the log only grows."""
    try:
        with log.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            if (found := text.rfind(b'"event":"hook_fault"')) < 0:
                return None
            text.seek(text.rfind(b"\n", 0, found) + 1)
            return msgspec.json.decode(text.readline(), type=_Fault)
    except (OSError, ValueError, msgspec.DecodeError):  # no log, an empty one, or a torn line
        return None
