"""The `harness` program. It parses, calls and prints."""
