"""Adopting a repository: what the harness installs, and how it is refreshed, checked and taken out."""
