"""JSON for hooks. Importing `json` costs more than a hook's whole budget, so this calls its C core."""

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Settings:
    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(text: str) -> "Any":
    try:
        return _json.make_scanner(_Settings)(text.strip(), 0)[0]  # type: ignore[arg-type]
    except (StopIteration, SystemError):  # how the core fails when `json` is not loaded
        raise ValueError("not JSON") from None


def dumps(value: object) -> str:
    """One line of ASCII, which reads the same under any locale."""
    encode = _json.make_encoder(None, str, _json.encode_basestring_ascii, None, ":", ",", False, False, True)
    return "".join(encode(value, 0))
