"""What a project's CI runs, read as plain steps. Nothing here decides which of them are gates."""
