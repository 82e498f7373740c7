"""The export: a clean copy of a tree, with its dependencies, in which the gates run."""
