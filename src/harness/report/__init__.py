"""What the agents did: the event log, its sums, and a page to look at."""
