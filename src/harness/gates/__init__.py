"""Checks on a change: its scope, its risk, and the commands that prove it."""
