"""Did the change pass, or were the tests made to pass it? The base's own tests answer.

B is the base, H is the change, and R is the base with only the source taken from the change.
"""
