"""A task from spec to merge, and the one definition of done."""
