"""Where this user's own settings live. Hooks load this."""

import os


def config_home() -> str:
    return os.environ.get("XDG_CONFIG_HOME") or os.path.join(os.path.expanduser("~"), ".config")


def user_state() -> str:
    """The backups of `init --global`, and the user's format-on-edit switch."""
    return os.path.join(config_home(), "harness")
