"""A second opinion on a diff: from a separate agent that only reads, or from a person."""
