"""The `harness-hook` program. It runs on every edit, so it imports almost nothing."""
