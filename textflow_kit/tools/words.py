"""Text as words, and when one word is only a misspelling of another."""

import re
from functools import lru_cache

from rapidfuzz.distance import OSA

# Scripts without spaces count each character as a word. Signs that change a label's meaning
# ("x < 3", "x > 3") are words too.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(
    rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+(?:['’](?:[stmd]|ve|re|ll)\b)?|[<>=≤≥≠+*%]|!(?==)|-(?=\d)"
)

ARTICLES = frozenset({"a", "an", "the"})
_NEGATIONS = frozenset("no not never none without cannot non 不 未 无 非 没 否".split())  # noqa: SIM905
_NEGATING_PREFIXES = ("un", "in", "im", "il", "ir", "non", "dis", "de", "a", "ab", "mis")


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold().replace("’", "'"))


def is_negation(word: str) -> bool:
    return word in _NEGATIONS or word.endswith("n't")


def is_decisive(word: str) -> bool:
    """A number, a sign or a negation: two names that differ in one name different nodes."""
    return is_negation(word) or not word.replace("'", "").isalpha()


def is_typo(typed: str, meant: str) -> bool:
    """One slip of the keys, or two in a long word, that does not turn the meaning round."""
    short, long = sorted((typed, meant), key=len)
    allowed = 2 if len(short) >= 9 and typed[:2] == meant[:2] else 1
    if len(long) < 4 or OSA.distance(typed, meant, score_cutoff=allowed) > allowed:
        return False
    negated = long.endswith(short) and long.removesuffix(short) in _NEGATING_PREFIXES
    return not (negated or is_decisive(typed) or is_decisive(meant))


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    """An English word without its ending: "shipped", "shipping" and "ships" are all "ship"."""
    if not word.isalpha():
        return word if is_negation(word) else word.partition("'")[0]
    root = re.sub(r"(?<=...)(ing|ed|es|(?<!s)s|e)$", "", re.sub(r"(?<=..)ie[sd]$", "y", word))
    return re.sub(r"(?<=..)(.)\1$", r"\1", root)
