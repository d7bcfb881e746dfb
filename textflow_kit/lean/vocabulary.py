"""A question as the concepts that it holds, and the words that are not about structure."""

import re
import tomllib
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.resources import files
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA

from textflow_kit.tools.words import ARTICLES, is_decisive, is_typo, stem, words

SOURCE = tomllib.loads((files(__package__) / "vocabulary.toml").read_text(encoding="utf-8"))
PLACEHOLDER = re.compile(r"\b[NC]\d\b")
FOREIGN = "?"
MAX_COMPOUND_TERMS = 8

_MEANINGS = dict.fromkeys(SOURCE["filler"].split(), "") | {
    word: concept for concept, synonyms in SOURCE["concepts"].items() for word in synonyms.split()
}
_STEMS = {stem(word): meaning for word, meaning in _MEANINGS.items()}
_ENDINGS = ("", "s", "ed", "ing")
_FORMS = {word + end: meaning for word, meaning in _MEANINGS.items() for end in _ENDINGS}
_DRAWING = set(map(stem, SOURCE["drawing"].split()))
_PHRASE = re.compile(rf"\b(?:{'|'.join(sorted(SOURCE['phrases'], key=len, reverse=True))})\b")
_YES_OR_NO = re.compile(
    r"(?:(?:so|and|but) )?(?:is|are|was|does|do|did|can|could|will|would|has)\b"
)
_NAMING = re.compile(r"\b(?:called|named|labell?ed|titled|marked) (?=[nc]\d\b)")
_SECOND_QUESTION = {"what", "which", "where", "how", "is", "does"}
_NARROWING = {"node", "edge", "decision", "start", "end", "loop", "branch", "part"}
_SIGNS = {"->": " to ", "→": " to ", "# of": "number of", " = ": " is "}
_REASSURING = re.compile(r"(?i)^\W*(?:including|counting)\b(?!.*\b(?:only|N\d)\b)|\bincluded\W*$")
_PAIRED = {"node", "edge", "before", "after"}  # "nodes and edges" are two questions too
# "Can you tell me" is no question of yes or no, as "can you get there" is.
_POLITE = re.compile(
    r"\b(?:can|could|would|will) (?:you|u) "
    r"(?!get|go\b|reach|come|ever|still|end|arrive|land|move|travel|walk|jump|loop|return|repeat)"
)
_HOW = {"many", "much", "long", "far"}
_ASKING = {"what", "where", "count", "whether"}

Term = tuple[str, str]  # a word, and its concept


@dataclass(frozen=True)
class Gist:
    terms: tuple[Term, ...] = ()

    @cached_property
    def concepts(self) -> tuple[str, ...]:
        """In order, with the placeholders, and once where one is said twice running."""
        known = ["", *(concept for _, concept in self.terms if concept not in (FOREIGN, "chart"))]
        return tuple(now for last, now in pairwise(known) if now != last or PLACEHOLDER.match(now))

    def words_for(self, *concepts: str) -> list[str]:
        return [word for word, concept in self.terms if concept in concepts]

    def has(self, first: str, second: str) -> bool:
        """Whether one concept comes straight after the other."""
        return (first, second) in pairwise(concept for _, concept in self.terms)

    @property
    def counts_a_name(self) -> bool:
        """As in "how many optimisation passes", where the things counted are a node's words."""
        return any(
            word in _HOW and PLACEHOLDER.match(following)
            for (word, concept), (_, following) in pairwise(self.terms)
            if concept == "count"
        )

    @property
    def is_compound(self) -> bool:
        """Whether it is two plain questions joined by "and"."""
        is_plain = len(self.terms) <= MAX_COMPOUND_TERMS and not self.words_for("if")
        return is_plain and self.words_for("complication") == ["and"]

    @cached_property
    def forms(self) -> tuple[str, ...]:
        """The forms that an answer may take."""
        concepts = {*self.concepts}
        measured = [word for word in self.words_for("count", "far") if word != "degree"]
        if "whether" in concepts:
            return ("truth",)
        if not measured and self.has("what", "node"):
            return ("names",)
        if concepts & {"count", "far", "most"} or self.has("shortest", "edge"):
            return ("count",)
        return ("names",) if concepts & {"what", "where"} else ("truth", "names")


def is_known(word: str) -> bool:
    return word in _MEANINGS or stem(word) in _STEMS


def is_drawing_word(word: str) -> bool:
    return stem(word) in _DRAWING


def gist(question: str, chart_words: Container[str] = (), with_scene: bool = False) -> Gist:
    """What the question asks. Clauses that set the scene, or say "ends included", add nothing."""
    spelled = re.sub("|".join(_SIGNS), lambda sign: _SIGNS[sign[0]], question)
    pieces = re.split(r"([.?!:;,()\n—]| - |$)", spelled)
    texts, marks = pieces[:-1:2], pieces[1::2]
    clauses = [_clause(text, chart_words) for text in texts]
    asking = [index for index, clause in enumerate(clauses) if _ASKING & {*clause.concepts}]
    terms: list[Term] = []
    for index, clause in enumerate(clauses):
        is_early = bool(asking) and index < asking[-1] and not with_scene
        if is_early and _sets_the_scene(clause, marks[index], chart_words):
            continue
        if not (_REASSURING.search(texts[index]) and asking != [index]):
            terms += clause.terms
    if any(concept in ("what", "where") or word in _HOW for word, concept in terms):
        terms = [term for term in terms if term[1] != "whether"]
    return Gist(tuple(terms))


def _sets_the_scene(clause: Gist, closing_mark: str, chart_words: Container[str]) -> bool:
    """True of "For my report,", but not of "Ignoring decisions," or "In the payment part,"."""
    concepts, foreign = {*clause.concepts}, clause.words_for(FOREIGN)
    if closing_mark == "?" or "most" in concepts or any(map(PLACEHOLDER.match, concepts)):
        return False
    if closing_mark in (".", "!"):
        return bool(foreign) or not concepts - {"count", "node", "edge"}
    narrows = concepts & _NARROWING or any(word in chart_words for word in foreign)
    return bool(foreign) and not (narrows or _ASKING & {*clause.concepts[:1]})


def _clause(text: str, chart_words: Container[str]) -> Gist:
    spaced = _PHRASE.sub(
        lambda phrase: SOURCE["phrases"][phrase[0]], _POLITE.sub("", " ".join(words(text)))
    )
    terms = [("", "whether")] if _YES_OR_NO.match(spaced) else []
    opened = 0  # where the current noun phrase began
    for word, following in pairwise([*_NAMING.sub("", spaced).split(), ""]):
        concept = _meaning(word, maybe_typo=word not in chart_words)
        last = terms[-1][1] if terms else ""
        if PLACEHOLDER.fullmatch(word.upper().removesuffix("'S")):
            concept = word[:2].upper()
        elif concept == "chart" and opened and {each for _, each in terms[opened:]} == {FOREIGN}:
            del terms[opened:]  # "the hiring process" only says which chart is meant
        elif stem(word) == "who" and last == FOREIGN:
            concept = ""
        elif word in ("which", "where") and last in ("node", "edge"):
            concept = ""  # "arrows which leave" asks nothing
        elif word == "and" and (following in _SECOND_QUESTION or last in _PAIRED):
            concept = "complication"
        elif word in ARTICLES or word in ("this", "our", "my"):
            opened = len(terms)
        if concept:
            terms.append((word, concept))
    return Gist(tuple(terms))


@lru_cache(maxsize=4096)
def _meaning(word: str, maybe_typo: bool) -> str:
    """The word's concept; "" for filler."""
    if is_known(word):
        return _MEANINGS.get(word, _STEMS.get(stem(word), ""))
    if is_decisive(word):
        return "complication"
    close = process.extract_iter(word, _FORMS.keys(), scorer=OSA.distance, score_cutoff=2)
    for form, _, _ in close if maybe_typo else ():
        # One changed letter often makes another word ("cost", "most"), as does any slip in a
        # short one, so those stay foreign.
        is_swap, is_long = sorted(word) == sorted(form), len(form) > 5
        if is_typo(word, form) and (is_swap or (is_long and len(word) != len(form))):
            return _FORMS[form]
    return FOREIGN
