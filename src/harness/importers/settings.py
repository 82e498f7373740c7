"""Imported settings into the config. What the user has set stays."""

from typing import Any

import tomlkit

from harness import config
from harness.importers.work import Setting

_UNAPPROVED = "Imported and not approved. Read these commands, then remove the # to make them gates."


def current(text: str, setting: Setting) -> Any:
    """What the config's text gives for the key; None when it does not name it."""
    value: Any = tomlkit.parse(text).unwrap()
    for key in setting.keys:
        value = value.get(key) if value else None
    return value


def added(text: str, setting: Setting) -> str:
    """The text with the setting. Raises `UsageError` when the config does not accept it."""
    document = tomlkit.parse(text)
    table: Any = document
    for key in setting.keys[:-1]:
        table = table.setdefault(key, {})
    table[setting.keys[-1]] = setting.value
    if setting.unapproved_checks:
        for line in (_UNAPPROVED, f"checks = {tomlkit.item(setting.unapproved_checks).as_string()}"):
            table[setting.keys[-1]].add(tomlkit.comment(line))
    after = tomlkit.dumps(document)
    config.parse(after)
    return after
