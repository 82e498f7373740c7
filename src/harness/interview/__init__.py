"""From an idea to a spec, and from a repository to its own agents and skills."""
