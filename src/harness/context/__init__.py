"""What an agent is told about the repository and its task."""
