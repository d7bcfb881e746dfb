"""Finding a node by its id or label, as a model or a person writes it."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from os.path import commonprefix
from typing import Any

from textflow_kit.charts.structure import Structure
from textflow_kit.errors import TextflowError

MAX_NAME_CHARACTERS = 2_000
MAX_NAME_WORDS = 60  # a longer label is not looked for in a question

_QUOTES = "\"'`“”‘’«»„"
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")
_QUOTED = re.compile(
    r'(?!(?<="")"")'  # to try again from each quote of a long run would take quadratic time
    r"""(?<!\w)(?:"+[^"]+"+|'[^']+'|[“‘«„][^“‘«„”’»]+[”’»“]|`[^`]+`)(?!\w)"""
)
# Scripts without spaces count each character as a word. Signs that change a label's meaning
# ("x < 3", "x > 3", a tick and a cross) are words too.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_SIGNS = "<>=≤≥≠+*%\u2600-\u27bf\u2b00-\u2bff\U0001f300-\U0001faff"
WORD = re.compile(
    rf"[{_UNSPACED}{_SIGNS}]|[^\W_{_UNSPACED}]+(?:['’](?:[stmd]|ve|re|ll)\b)?|!(?==)|-(?=\d)"
)
_FILLERS = frozenset({"a", "an", "the", "teh", "hte", "is", "are"})
_NEGATIONS = frozenset("no not never none without cannot non 不 未 无 非 没 否".split())  # noqa: SIM905


class NoSuchNodeError(TextflowError, ValueError):
    """A name fits no node, or several."""


def plain(label: str) -> str:
    """A label without what two writers of it may differ in: case, spacing and quotes."""
    text = unicodedata.normalize("NFKC", label).casefold().translate(_TYPOGRAPHY)
    return " ".join(text.split()).strip(_QUOTES + " ")


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold().replace("’", "'"))


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    """An English word without its ending: "shipped", "shipping" and "ships" are all "ship"."""
    if not word.isalpha():
        return word if word.endswith("n't") else word.partition("'")[0]
    root = re.sub(r"(?<=...)(ing|ed|es|(?<!s)s|e)$", "", re.sub(r"(?<=..)ie[sd]$", "y", word))
    return re.sub(r"(?<=..)(.)\1$", r"\1", root)


def is_slip(typed: str, meant: str) -> bool:
    """Two letters swapped, a letter doubled, or in a long word one vowel amiss.

    Any other change of a letter too often makes another word: "upload" is not "unload".
    """
    if not (typed + meant).isalpha():
        return False
    start = len(commonprefix([typed, meant]))
    end = len(commonprefix([typed[start:][::-1], meant[start:][::-1]]))
    one, other = typed[start : len(typed) - end], meant[start : len(meant) - end]
    if len(one) == 2 and one == other[::-1]:
        return len(meant) > 3
    if not start or len(one) > 1 or len(other) > 1:
        return False
    if one + other == meant[start - 1]:
        return len(meant) > 4
    return set(one + other) <= set("aeiou") and len(meant) > (7 if one and other else 5)


class NodeFinder:
    """An index of one chart's node names. Get it with `finder_for`."""

    def __init__(self, labels: dict[str, str]) -> None:
        self.labels = labels
        self._by_label: dict[str, list[str]] = defaultdict(list)
        for node, label in labels.items():
            self._by_label[plain(label)].append(node)

    def find(self, name: str) -> list[str]:
        """The ids that `name` means: several only where they share a label."""
        if found := self.exact(name):
            return found
        name = name[:MAX_NAME_CHARACTERS]
        near = self.near(name)
        if len({plain(self.labels[node]) for node in near}) == 1:
            return near
        if near:
            raise NoSuchNodeError(f'"{name}" could be {self._choices(near)}.')
        similar = self._similar(name)
        hint = f" It has another, {self.describe(similar)}." if similar else ""
        raise NoSuchNodeError(f'The chart has no step "{name}".{hint}')

    def exact(self, name: str) -> list[str]:
        """The node with this id, or else those with this label, in any case, spacing or quoting."""
        bare = name.strip().strip(_QUOTES)
        for node in (name, bare):
            if node in self.labels:
                return [node]
        if labelled := self._by_label.get(plain(name)):
            return labelled
        # A name as results write it, "Label" (id), or as Mermaid does, id[Label].
        both = re.fullmatch(r"(?s)(?P<label>.*) \((?P<id>.+?)\)", name.strip()) or re.fullmatch(
            r"(?s)(?P<id>[\w-]+)[\[({]+(?P<label>.*?)[\])}]+", bare
        )
        if both and both["id"] in self._by_label.get(plain(both["label"]), []):
            return [both["id"]]
        return [node for node in self.labels if node.casefold() == bare.casefold()]

    def near(self, name: str) -> list[str]:
        """The nodes whose label is `name` but for slips; failing that, but for words left out."""
        spellings = [self._spellings(word) for word in _without_fillers(words(name))]
        if not spellings or not all(spellings):
            return []
        rarest = min(spellings, key=lambda each: sum(len(self._with_word[w]) for w in each))
        candidates = dict.fromkeys(node for word in rarest for node in self._with_word[word])
        gaps = {node: _left_out(spellings, self._words[node]) for node in candidates}
        return [node for node, gap in gaps.items() if gap == []] or [
            node for node, gap in gaps.items() if gap and not any(map(_is_decisive, gap))
        ]

    def search(self, text: str, limit: int) -> list[str]:
        """The nodes whose labels share the most, and the rarest, words with `text`."""
        scores: dict[str, float] = defaultdict(float)
        for root in dict.fromkeys(map(stem, words(text[:MAX_NAME_CHARACTERS]))):
            nodes = [node for word in self._by_stem.get(root, ()) for node in self._with_word[word]]
            for node in nodes:
                scores[node] += 1 / len(nodes)
        return sorted(scores, key=scores.__getitem__, reverse=True)[:limit]

    def describe(self, node: str) -> str:
        """A node as results name it: its label, and its id if the label alone is unclear."""
        label = " ".join(self.labels[node].split())
        clear = label and self._by_label[plain(label)] == self.exact(label) == [node]
        return f'"{label}"' if clear else f'"{label}" ({node})'

    def quote_labels(self, text: str) -> str:
        """`text`, with each label that stands in it word for word put in double quotes."""
        quoted = {place: each for each in _QUOTED.finditer(text) for place in range(*each.span())}
        quoted_words = cache(lambda quotation: words(quotation[0]))
        parts, done = [], 0
        for start, end, label in self._mentions(text):
            if (quotation := quoted.get(start)) and quotation.end() >= end:
                if quoted_words(quotation) != words(label):
                    continue  # the label is only a part of another name
                start, end = quotation.span()
            while done < start and end < len(text) and {text[start - 1], text[end]} <= {*_QUOTES}:
                start, end = start - 1, end + 1
            if start >= done:
                parts += [text[done:start], '"', " ".join(label.split()).replace('"', "'"), '"']
                done = end
        return "".join(parts) + text[done:]

    def _mentions(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and label of each longest run of words that is a label."""
        tokens = list(WORD.finditer(text))
        typed = [token[0].casefold().replace("’", "'") for token in tokens]
        first = 0
        while first < len(tokens):
            branch, last, labels = self._tree, first, []
            for place in range(first, min(len(tokens), first + MAX_NAME_WORDS)):
                if not (branch := branch.get(typed[place], {})):
                    break
                if None in branch:
                    last, labels = place, branch[None]
            start, end = tokens[first].start(), tokens[last].end()
            # With its own punctuation, "Paid?" is told from "Paid".
            for label in sorted(labels, key=len, reverse=True):
                lead = next(WORD.finditer(label)).start()
                if start >= lead and text.startswith(label, start - lead):
                    yield start - lead, start - lead + len(label), label
                    break
            else:
                if labels and last > first:  # one word in another case, "end", is just a word
                    yield start, end, labels[0]
            first = last + 1

    @cached_property
    def _words(self) -> dict[str, list[str]]:
        return {node: words(label) for node, label in self.labels.items()}

    @cached_property
    def _tree(self) -> dict[Any, Any]:
        """The labels, word by word. Under None stand those that end there."""
        root: dict[Any, Any] = {}
        for node, *_ in self._by_label.values():
            branch = root
            for word in self._words[node]:
                branch = branch.setdefault(word, {})
            branch.setdefault(None, []).append(self.labels[node])
        return root

    @cached_property
    def _with_word(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for node, label in self._words.items():
            for word in dict.fromkeys(label):
                index.setdefault(word, []).append(node)
        return index

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for word in self._with_word:
            index.setdefault(stem(word), []).append(word)
        return index

    def _spellings(self, word: str) -> list[str]:
        """The chart's words that `word` may be. A word that the chart uses is no slip."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        forms = self._by_stem.get(stem(word), [])
        if word in self._with_word:
            return forms
        close = process.extract(word, self._with_word.keys(), scorer=OSA.distance, score_cutoff=1)
        return forms + [meant for meant, _, _ in close if is_slip(word, meant)]

    def _similar(self, name: str) -> str | None:
        from rapidfuzz import fuzz, process

        labels = self._by_label.keys()
        best = process.extractOne(plain(name), labels, scorer=fuzz.token_set_ratio, score_cutoff=60)
        return self._by_label[best[0]][0] if best else None

    def _choices(self, nodes: list[str]) -> str:
        more = f" or {len(nodes) - 5:,} more" if len(nodes) > 5 else ""
        return ", ".join(map(self.describe, nodes[:5])) + more


def finder_for(chart: Structure) -> NodeFinder:
    """The chart's index, built once. networkx empties this cache when the graph changes."""
    kept = chart.graph.__networkx_cache__
    if __name__ not in kept:
        kept[__name__] = NodeFinder(dict(chart.graph.nodes(data="label", default="")))
    return kept[__name__]


def _is_decisive(word: str) -> bool:
    """A number, a sign or a negation: two names that differ in one name different nodes."""
    return word in _NEGATIONS or word.endswith("n't") or not word.replace("'", "").isalpha()


def _without_fillers(label: list[str]) -> list[str]:
    # A closing "a" is a name, as in "Plan A".
    return [word for word in label[:-1] if word not in _FILLERS] + label[-1:]


def _left_out(spellings: list[list[str]], label: list[str]) -> list[str] | None:
    """The words of `label` that were not typed; None unless all typed ones are in it, in order."""
    # One may stand elsewhere, as the verb does in "the parcel is shipped".
    for moved in (None, *range(len(spellings))):
        rest, wanted = _without_fillers(label), list(spellings)
        if moved is not None:
            found = next((word for word in rest if word in wanted[moved]), None)
            if found is None:
                return None
            rest.remove(found)
            del wanted[moved]
        left_out = [word for word in rest if not (wanted and word in wanted[0] and wanted.pop(0))]
        if not wanted:
            return left_out
    return None
