"""Finding a person's contact details in text that is to be committed."""

import re

_EMAIL = re.compile(r"(?<![\w.+/:-])([\w.+-]{1,64})@((?:[a-zA-Z0-9-]{1,63}\.)+[a-zA-Z]{2,24})(?![\w-]|:\S)")
# An address of a role, or one that is kept for examples, is no person's.
_ROLES = re.compile(r"(?i)git|no-?reply|support|security|admin|info|team|ops|help|root|postmaster")
_EXAMPLES = re.compile(r"(?i)(?:.+\.)?(?:example(?:\.(?:com|org|net))?|test|invalid|localhost)|\dx\.\w+")
_PHONE = re.compile(
    r"(?<![\w.+/=-])(?:\+[1-9]\d{0,2}(?:[ .-]?\(?\d\)?){7,12}"
    r"|(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}"
    r"|(?i:phone|tel|mobile|cell|fax|whatsapp)(?: number| no)?(?: is)?[.:]? ?\(?\d(?:[ ()/.-]{0,2}\d){6,12})"
    r"(?![\w-]|\.\d)"
)


def find(text: str) -> str:
    """The kind of the first; empty when there is none."""
    if any(not (_ROLES.fullmatch(name) or _EXAMPLES.fullmatch(host)) for name, host in _EMAIL.findall(text)):
        return "an e-mail address"
    return "a phone number" if _PHONE.search(text) else ""
