"""Keeps secrets out of logs and out of text that is shown to an agent."""

import os

MASK = "[redacted]"
_SECRET_NAMES = ("KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL")
# Every shape below holds one of these, so most text never pays for importing `re`.
_CUES = (
    *("key", "token", "secret", "passw", "bearer", "basic ", "://", "eyj", "akia", "asia", "aiza"),
    *("sk-", "k_live_", "xox", "glpat-", "npm_", "pypi-", "github_pat_", "hf_"),
    *(f"gh{kind}_" for kind in "pousr"),
)
_SHAPES = r"""(?x)
    -----BEGIN[ A-Z]*PRIVATE\ KEY-----[\s\S]*?(?:-----END[ A-Z]*PRIVATE\ KEY-----|\Z)
  | (?<![\w-])(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|pypi-|AIza)[\w-]{16,}
  | \b(?:npm_|hf_)[A-Za-z0-9]{30,}
  | \bA[KS]IA[0-9A-Z]{16}\b
  | (?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
  | (?P<user>://[^/\s:@]*:)[^/\s@]+(?=@)
  | (?P<scheme>(?i:\bbearer|authorization:\ basic)\ )[\w.~+/=-]{12,}
  | (?P<name>(?i:api[_-]?key|access[_-]?key|token|secret|passw(?:or)?d)["']?\ ?[:=]\ ?["']?)
    [\w.~+/=!@#$%^&*-]{8,}
"""


def redact(text: str) -> str:
    if len(text) < 8:
        return text
    for value in _secret_values():
        text = text.replace(value, MASK)
    lowered = text.lower()
    if not any(cue in lowered for cue in _CUES):
        return text
    import re

    return re.sub(
        _SHAPES, lambda found: (found["user"] or found["scheme"] or found["name"] or "") + MASK, text
    )


_from_environment: list[list[str]] = []


def _secret_values() -> list[str]:
    if not _from_environment:
        names = [name for name in os.environ if name.upper().endswith(_SECRET_NAMES)]
        _from_environment.append([value for name in names if len(value := os.environ[name]) >= 8])
    return _from_environment[0]
