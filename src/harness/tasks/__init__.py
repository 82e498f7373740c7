"""A task from spec to merge. Most commands have their module here."""
