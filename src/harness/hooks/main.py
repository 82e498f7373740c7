"""`harness-hook HOST`: one event in, at most one answer out. On a fault it lets the tool run."""

import gc
import os
import sys

from harness import files, hosts, quickjson
from harness.hosts.protocol import Answer, Event

MAX_PAYLOAD_BYTES = 64 * 1024 * 1024


def main() -> int:
    gc.disable()  # it ends within a moment, and collecting as modules load takes a twentieth of that
    files.use_utf8_names()
    if len(sys.argv) < 2 or sys.argv[1] not in hosts.NAMES:
        print(f"usage: harness-hook {'|'.join(hosts.NAMES)} < EVENT.json", file=sys.stderr)
        return 0 if sys.argv[1:] in (["-h"], ["--help"]) else 1
    reply = _respond(sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "project")
    if reply:
        sys.stdout.buffer.write(reply.encode())
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # an orderly shutdown takes a tenth of the hook's time, and there is nothing left to do


def _respond(name: str, level: str) -> str:
    host = hosts.load(name)
    payload = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    event = None
    try:
        if len(payload) > MAX_PAYLOAD_BYTES:
            raise ValueError(f"the event is over the limit of {MAX_PAYLOAD_BYTES // 2**20} MB")
        event = host.parse(quickjson.loads(payload.decode(errors="replace").removeprefix("\ufeff")))
        if event is None:
            return ""
        from harness.hooks.dispatch import answer

        reply = host.reply(event, answer(event, name, level, payload))
    except Exception as error:
        from harness.hooks.faults import report

        notice = report(error, name, event)
        reply = host.reply(event or Event("tool", "", "", ""), Answer(notice=notice))
    return quickjson.dumps(reply) if reply else ""
