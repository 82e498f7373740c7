"""New projects: questions, a plan to build from, and the files that the answers call for."""
