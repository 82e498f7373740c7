"""The settings that are one user's own, and that no repository can supply."""

import os

from harness import files
from harness.config.parsing import Table, parse_toml
from harness.setup.user_folders import user_state

FORMAT_VERSION = 1


class UserSettings(Table, frozen=True):
    version: int
    notify: str = ""
    """A command that is called when a run ends or waits for a person."""


def load() -> UserSettings:
    path = os.path.join(user_state(), "config.toml")
    if not os.path.exists(path):
        return UserSettings(FORMAT_VERSION)
    return parse_toml(files.read_text(path), UserSettings, path, FORMAT_VERSION)
