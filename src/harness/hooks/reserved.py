"""Finds a person's command in a model's text.

It takes more spellings than the prompt hook does, since hosts unquote and cut a prompt on its way.
"""

from harness.hosts.dialect import typed_part
from harness.tasks.sessions import PERSON_COMMANDS

_SEPARATORS = str.maketrans(dict.fromkeys("\"'`“”‘’;|&<>(){},=", " "))


def words(text: str) -> list[str]:
    return text.replace("\\n", "\n").replace("\\", "").translate(_SEPARATORS).split()


def opening(text: str) -> str:
    """The command that `text` begins with, such as `harness approve`; empty when there is none."""
    return _at(words(typed_part(text).lower()), 0) if "harness" in text.lower() else ""


def anywhere(text: str) -> str:
    found = words(text.lower()) if "harness" in text.lower() else []
    return next(filter(None, (_at(found, place) for place in range(len(found)))), "")


def _at(found: list[str], place: int) -> str:
    if len(found) < place + 2 or found[place] != "harness" or found[place + 1] not in PERSON_COMMANDS:
        return ""
    needed = PERSON_COMMANDS[found[place + 1]]
    # A quotation mark within a word has split it.
    return f"harness {found[place + 1]} {needed}".strip() if needed in "".join(found[place + 2 :]) else ""
