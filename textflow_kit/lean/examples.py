"""The example questions, and which of them a new question is most like."""

import math
import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise

from textflow_kit.lean.vocabulary import PLACEHOLDER, gist

SOURCE = tomllib.loads((files(__package__) / "examples.toml").read_text(encoding="utf-8"))

# The concepts whose place among the named nodes gives a question its direction.
_DIRECTED = {"after", "before", "next", "by", "from", "to", "lead", "reach", "what"}
_DIRECTED |= {"start", "end"}

Concepts = tuple[str, ...]
Vector = dict[str, float]


@dataclass(frozen=True)
class Example:
    question: str
    tool: str
    arguments: tuple[str, ...]
    form: str  # of the answer: "count", "truth" or "names"
    concepts: Concepts


EXAMPLES = [
    Example(question, tool, tuple(arguments), form, gist(question).concepts)
    for call, forms in SOURCE.items()
    for tool, *arguments in [re.findall(r"\w+", call)]
    for form, questions in forms.items()
    for question in questions
]


@lru_cache(maxsize=1024)
def nearest(concepts: Concepts) -> list[tuple[float, Example]]:
    """The examples that name as many nodes as the question, by falling cosine similarity."""
    asked, named = _vector(concepts), {*filter(PLACEHOLDER.match, concepts)}
    scored = [
        (round(sum(weight * vector.get(term, 0) for term, weight in asked.items()), 9), example)
        for example, vector in _example_vectors()
        if {*example.arguments} == named
    ]
    return sorted(scored, key=lambda pair: -pair[0])


def _terms(concepts: Concepts) -> set[str]:
    """The concepts; and, since a question's direction lies in its order, their pairs and places."""
    terms = {concept for concept in concepts if not PLACEHOLDER.match(concept)}
    ordered = [concept for concept in concepts if concept not in ("node", "direct", "whether")]
    terms.update(pair for pair in map(" ".join, pairwise(ordered)) if pair != "N1 N2")
    named = 0
    for concept in ordered:
        if concept.startswith("N"):
            named += 1
        elif "N1" in concepts and concept in _DIRECTED:
            terms.add(f"{concept} @{named}")
    return terms


@cache
def _rarity() -> Vector:
    calls = {(term, each.tool) for each in EXAMPLES for term in _terms(each.concepts)}
    counts = Counter(term for term, _ in calls)
    return {term: math.log(1 + len(SOURCE) / count) for term, count in counts.items()}


def _weight(term: str) -> float:
    if term.startswith("from N"):
        return 2.0  # the surest sign of direction
    return 0.6 if " " in term else 1.0


def _vector(concepts: Concepts) -> Vector:
    weights = {term: _rarity().get(term, 1.0) * _weight(term) for term in sorted(_terms(concepts))}
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}


@cache
def _example_vectors() -> list[tuple[Example, Vector]]:
    return [(example, _vector(example.concepts)) for example in EXAMPLES]
