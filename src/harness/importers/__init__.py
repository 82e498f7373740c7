"""Bringing in work that other tools hold: `formats` finds the files, and one reader a tool reads them."""
