"""A question as the concepts that it holds, and the words that are not about structure."""

import re
import tomllib
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files

from textflow_kit.tools.words import is_typo, stem, words

SOURCE = tomllib.loads((files(__package__) / "vocabulary.toml").read_text(encoding="utf-8"))
PLACEHOLDER = re.compile(r"\b[NC]\d\b")

_MEANINGS = dict.fromkeys(SOURCE["filler"].split(), "") | {
    word: concept for concept, synonyms in SOURCE["concepts"].items() for word in synonyms.split()
}
_STEMS = {stem(word): meaning for word, meaning in _MEANINGS.items()}
_PHRASE = re.compile(rf"\b(?:{'|'.join(sorted(SOURCE['phrases'], key=len, reverse=True))})\b")
_AUXILIARY = re.compile(
    r"(?:(?:so|and|but) )?(?:is|are|was|does|do|did|can|could|will|would|has)\b"
)


@dataclass(frozen=True)
class Gist:
    concepts: tuple[str, ...]  # in order, with the placeholders
    foreign: tuple[str, ...]  # the words that the vocabulary lacks


def is_known(word: str) -> bool:
    return word in _MEANINGS or stem(word) in _STEMS


def gist(question: str, chart_words: Container[str] = ()) -> Gist:
    """What the question asks. A clause that only sets the scene adds nothing to it."""
    clauses = [_clause(text, chart_words) for text in re.split(r"[.?!:;,()\n—]| - ", question)]
    asking = [clause for clause in clauses if {"what", "count", "whether"} & {*clause.concepts}]
    kept = [
        clause
        for clause in clauses
        if clause in asking
        or not asking
        or not clause.foreign
        or any(PLACEHOLDER.match(concept) or concept == "if" for concept in clause.concepts)
        or clauses.index(clause) > clauses.index(asking[0])
    ]
    concepts = [concept for clause in kept for concept in clause.concepts]
    if {"what", "count"} & {*concepts}:
        concepts = [concept for concept in concepts if concept != "whether"]
    return Gist(tuple(concepts), tuple(word for clause in kept for word in clause.foreign))


def _clause(text: str, chart_words: Container[str]) -> Gist:
    spaced = _PHRASE.sub(lambda phrase: SOURCE["phrases"][phrase[0]], " ".join(words(text)))
    concepts, foreign = ["whether"] if _AUXILIARY.match(spaced) else [], []
    for word in spaced.split():
        if PLACEHOLDER.fullmatch(word.upper().removesuffix("'S")):
            concepts.append(word[:2].upper())
        elif (meaning := _meaning(word, maybe_typo=word not in chart_words)) is None:
            foreign.append(word)
        elif meaning and [meaning] != concepts[-1:]:
            concepts.append(meaning)
    return Gist(tuple(concepts), tuple(foreign))


@lru_cache(maxsize=4096)
def _meaning(word: str, maybe_typo: bool) -> str | None:
    """The word's concept, "" for filler, or None for a foreign word."""
    if is_known(word):
        return _MEANINGS.get(word, _STEMS.get(stem(word)))
    for meant, meaning in _MEANINGS.items() if maybe_typo else ():
        # Short words are one letter from many others ("cost", "most"), so only a swap counts.
        if is_typo(word, meant) and (len(meant) > 5 or sorted(word) == sorted(meant)):
            return meaning
    return None
