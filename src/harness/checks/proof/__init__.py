"""Does anything show that the new work is there, and works? The replay speaks only for the old tests."""
