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


def explains(example: Example, concepts: Concepts) -> bool:
    """Whether the examples of this tool and form hold every concept as often as the question.

    If not, the question asks for something more: "the step after the step after N1".
    """
    return not Counter(concepts) - _most_of_each_concept(example.tool, example.form)


@cache
def _most_of_each_concept(tool: str, form: str) -> Counter[str]:
    most: Counter[str] = Counter()
    for example in EXAMPLES:
        if (example.tool, example.form) == (tool, form):
            most |= Counter(example.concepts)
    return most


def _terms(concepts: Concepts) -> set[str]:
    # Pairs keep the direction of a question, which lies in its order: "after N1", "N1 after".
    ordered = [concept for concept in concepts if concept not in ("node", "direct", "whether")]
    return {*concepts, *map(" ".join, pairwise(ordered))}


@cache
def _rarity() -> Vector:
    calls = {(term, each.tool) for each in EXAMPLES for term in _terms(each.concepts)}
    counts = Counter(term for term, _ in calls)
    return {term: math.log(1 + len(SOURCE) / count) for term, count in counts.items()}


def _vector(concepts: Concepts) -> Vector:
    weights = {
        term: _rarity().get(term, 1.0) * (0.6 if " " in term else 1.0)
        for term in sorted(_terms(concepts))
    }
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}


@cache
def _example_vectors() -> list[tuple[Example, Vector]]:
    return [(example, _vector(example.concepts)) for example in EXAMPLES]
