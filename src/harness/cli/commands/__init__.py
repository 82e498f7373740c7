"""One module a command, each exposing `command`. They load on first use."""
