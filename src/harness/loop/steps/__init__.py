"""The steps that a story goes through. Each acts and says what happened; `rules` decides what comes next."""
