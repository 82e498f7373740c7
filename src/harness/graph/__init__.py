"""The code graph: each file's facts are parsed once, and calls are resolved when a question is asked."""
