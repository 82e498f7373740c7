"""From text in any script to the words that the search stores and looks for."""

import re
import unicodedata

# Scripts that put no spaces between words, or join particles to them: kana, Han, Hangul and Thai.
_UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
_COMMON = re.compile(
    "an?|and|are|as|at|be|by|can|do|does|for|from|has|have|how|i|in|is|it|of|on|or|should|that|the|this"
    "|to|was|we|what|when|where|which|why|will|with"
)
_MAX_TERMS = 48


def tokens(text: str) -> list[str]:
    """Words, with the parts of identifiers, and overlapping pairs of characters in unspaced scripts."""
    found = []
    for word in re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text)):
        if word.isascii():
            parts = [] if word[1:].islower() else re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", word)
            found += [word, *parts] if len(parts) > 1 else [word]
            continue
        for at, run in enumerate(re.split(f"([{_UNSPACED}]+)", word)):
            found += [run[start : start + 2] for start in range(len(run))] if at % 2 else [run] * bool(run)
    return [word.lower() for word in found]


def telling(text: str) -> list[str]:
    words = tokens(text)
    # A run's last character stands alone so that the index can find it; a query needs only the pairs.
    words = [word for before, word in zip(["", *words], words, strict=False) if not _ends(before, word)]
    return [word for word in words if not _COMMON.fullmatch(word)] or words


def terms(query: str) -> list[str]:
    """A query's distinct words as FTS5 phrases. They hold only letters and digits, so none is syntax."""
    words = list(dict.fromkeys(telling(query)))[:_MAX_TERMS]
    return [f'"{word}"' + "*" * (len(word) == 1 and not word.isascii()) for word in words]


def _ends(pair: str, word: str) -> bool:
    return len(pair) == 2 and word == pair[1] and not word.isascii()
