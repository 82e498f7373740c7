"""One event, one answer, when a host runs both a project's copy of the hook and the user's or a plugin's.

Which copies a host loads depends on its start folder and on what the user has trusted, so none can simply
give way. Each signs a shared list, and the first to have signed for a payload acts. Hooks load this.
"""

import os

_PRIME = 2**61 - 1
_MAX_LIST_BYTES = 64 * 1024


def is_first(common_dir: str, level: str, payload: bytes) -> bool:
    event = b"\n%x " % (int.from_bytes(payload.strip()) % _PRIME)
    signature = os.fsencode(level) + b";"
    folder = os.path.join(common_dir, "harness")
    try:
        if not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)
        with open(os.path.join(folder, "events-answered"), "a+b", buffering=0) as file:
            if file.tell() > _MAX_LIST_BYTES:
                file.truncate(0)  # at worst, one event is answered twice
            file.write(event + signature)
            file.seek(0)
            _, signed, after = file.read().partition(event)
    except OSError:
        return True
    return not signed or after.startswith(signature)
