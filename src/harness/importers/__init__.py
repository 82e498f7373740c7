"""`harness import`: `formats` finds the files, `readers` turn them into `work`, and `writing` stores that."""
