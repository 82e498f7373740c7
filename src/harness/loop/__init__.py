"""`harness run` and `harness next`. The loop is in `main`; all that it decides is in `rules`."""
