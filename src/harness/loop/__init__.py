"""Drives agents through a task. `rules` decides, `running` is the loop, `steps` does each step."""
