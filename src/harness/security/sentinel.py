"""Tells of new security findings at the start of a session. Hooks load this, so it imports almost nothing."""

import marshal
import os

from harness import files
from harness.security import claude_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from harness.locate import Checkout

FORMAT_VERSION = 1
_MOVES_SETTINGS = ("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "PI_CODING_AGENT_DIR")
_LISTED = 5


def news(checkout: "Checkout") -> str:
    """Text for the person about findings not told before. It scans only when a file has changed."""
    # In the git folder, because a repository could commit a file under .harness/ to silence this.
    file = os.path.join(checkout.git_dir, "harness", "sentinel")
    setting = [checkout.root, files.stamp(__file__), *map(os.environ.get, _MOVES_SETTINGS)]
    last, claude_stamp = _load(file), files.stamp(claude_state.path())
    same_files = last.get("setting") == setting and all(
        files.stamp(path) == stamp for path, stamp in last["stamps"].items()
    )
    if same_files and last["state_stamp"] == claude_stamp:
        return ""
    servers = _hashed_servers(checkout.root)
    stamps, text = (last["stamps"], "") if same_files and last["servers"] == servers else _rescan(checkout)
    _save(file, {"setting": setting, "stamps": stamps, "state_stamp": claude_stamp, "servers": servers})
    return text


def _hashed_servers(root: str) -> int:
    """A cheap hash of the servers, whose settings hold keys. `hashlib` costs more than the whole budget."""
    return int.from_bytes(ascii(claude_state.servers(root)).encode()) % (2**61 - 1)


def _rescan(checkout: "Checkout") -> tuple[dict[str, object], str]:
    """The stamps of all that the scan looked at, and the news."""
    from pathlib import Path

    from harness.security import acceptances
    from harness.security.scan import Scan
    from harness.wording import counted

    scan = Scan(Path(checkout.root))
    file = os.path.join(checkout.common_dir, "harness", "sentinel-told")
    told = set(_load(file).get("ids", []))
    new = [alert for alert in acceptances.split(scan)[0] if alert.id not in told]
    if not new:
        return scan.finder.stamps, ""
    _save(file, {"ids": [*told, *(alert.id for alert in new)]})
    # No text from the files: it was written by whoever this warns about, and a model may read it.
    lines = [f"  {each.severity}: {each.kind} in {each.path[:120]!r}, line {each.line}" for each in new]
    heading = f"harness: {counted(len(new), 'new security finding')} in agent settings."
    return scan.finder.stamps, "\n".join([heading, *lines[:_LISTED], "To see them: harness security scan"])


def _load(file: str) -> "dict[str, Any]":
    try:
        with open(file, "rb") as stream:
            version, state = marshal.loads(stream.read())
        return state if version == FORMAT_VERSION and isinstance(state, dict) else {}
    except (OSError, ValueError, EOFError, TypeError):
        return {}


def _save(file: str, state: "dict[str, Any]") -> None:
    try:
        files.write(file, marshal.dumps((FORMAT_VERSION, state)))
    except OSError:  # a read-only git folder: the next session scans and tells again
        pass
