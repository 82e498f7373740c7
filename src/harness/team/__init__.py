"""Working through a remote: pull requests, and workers that share a queue of approved tasks."""
