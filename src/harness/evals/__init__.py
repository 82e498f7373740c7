"""Cases that hold an AI feature to its behaviour: reading, asking, matching and scoring them."""
