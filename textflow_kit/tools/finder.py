"""Finding a node by its id or label, as a model or a person writes it."""

import re
from collections import defaultdict
from functools import cached_property

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from textflow_kit.charts.chart import Chart
from textflow_kit.tools.tool import ToolError
from textflow_kit.tools.words import ARTICLES, is_decisive, is_typo, stem, words

MAX_NAME_CHARACTERS = 2_000
_QUOTES = "\"'`“”‘’«»„"


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).strip(_QUOTES + " ")


class NodeFinder:
    """An index of one chart's node names. Get it with `finder_for`."""

    def __init__(self, labels: dict[str, str]) -> None:
        self.labels = labels
        self._spellings: dict[str, list[str]] = {}
        self._by_label: dict[str, list[str]] = defaultdict(list)
        for node, label in labels.items():
            self._by_label[_plain(label)].append(node)

    @cached_property
    def label_words(self) -> dict[str, list[str]]:
        return {node: words(label) for node, label in self.labels.items()}

    @cached_property
    def nodes_with_word(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for node, label in self.label_words.items():
            for word in dict.fromkeys(label):
                index.setdefault(word, []).append(node)
        return index

    @cached_property
    def stems(self) -> set[str]:
        return set(map(stem, self.nodes_with_word))

    def find(self, name: str) -> list[str]:
        """The ids that `name` means: several only where they share a label.

        Raises `ToolError`, naming the nearest nodes, when there is none or the name is unclear.
        """
        if found := self.exact(name):
            return found
        name = name[:MAX_NAME_CHARACTERS]
        near = self.near(words(name))
        if self.share_label(near):
            return near
        if near:
            raise ToolError(f"{name!r} could be {self._choices(near)}. Call again with one id.")
        raise ToolError(
            f"There is no node {name!r}. The nearest: {self._choices(self._nearest(name))}. "
            "Call again with one of their ids, or say that the chart has no such node."
        )

    def exact(self, name: str) -> list[str]:
        """The nodes with this id or label, whatever the case, spacing or quoting."""
        bare = name.strip().strip(_QUOTES)
        labelled = self._by_label.get(_plain(name), [])
        for node in (name, bare):
            if node in self.labels and node not in labelled:
                return [node]
        if labelled:
            return labelled
        # A name as results write it, "Label" (id), or as Mermaid does, id[Label].
        both = re.fullmatch(r"(?s)(?P<label>.*) \((?P<id>.+?)\)", name.strip()) or re.fullmatch(
            r"(?s)(?P<id>[\w-]+)[\[({]+(?P<label>.*?)[\])}]+", bare
        )
        if both and both["id"] in self._by_label.get(_plain(both["label"]), []):
            return [both["id"]]
        return [node for node in self.labels if node.casefold() == bare.casefold()]

    def near(self, typed: list[str]) -> list[str]:
        """The nodes whose label is `typed` but for slips; failing that, but for words left out."""
        gaps = self.gaps(typed)
        whole = [node for node, left_out in gaps.items() if not left_out]
        return whole or [node for node in gaps if not any(map(is_decisive, gaps[node]))]

    def gaps(self, typed: list[str]) -> dict[str, list[str]]:
        """For each label that holds the `typed` words in order, its words that were not typed."""
        spellings = [self.spellings(word) for word in _without_articles(typed)]
        if not spellings or not all(spellings):
            return {}
        rarest = min(spellings, key=lambda each: sum(len(self.nodes_with_word[w]) for w in each))
        candidates = dict.fromkeys(node for word in rarest for node in self.nodes_with_word[word])
        gaps = {node: _left_out(spellings, self.label_words[node]) for node in candidates}
        return {node: left_out for node, left_out in gaps.items() if left_out is not None}

    def share_label(self, nodes: list[str]) -> bool:
        return len({_plain(self.labels[node]) for node in nodes}) == 1

    def spellings(self, word: str) -> list[str]:
        """The chart's words that `word` may be. A word that the chart uses is no slip."""
        if word in self.nodes_with_word:
            return [word]
        if word not in self._spellings:
            close = process.extract(
                word, self.nodes_with_word.keys(), scorer=OSA.distance, score_cutoff=4, limit=30
            )
            self._spellings[word] = [
                meant for meant, _, _ in close if is_typo(word, meant) or stem(word) == stem(meant)
            ]
        return self._spellings[word]

    def describe(self, node: str) -> str:
        """A node as results name it: its label, and its id if the label alone is unclear."""
        label = " ".join(self.labels[node].split())
        unclear = not label or len(self._by_label[_plain(label)]) > 1 or self.exact(label) != [node]
        return f'"{label}" ({node})' if unclear else f'"{label}"'

    def _nearest(self, name: str) -> list[str]:
        best = process.extract(_plain(name), self._by_label.keys(), scorer=fuzz.ratio, limit=3)
        return [self._by_label[label][0] for label, _, _ in best]

    def _choices(self, nodes: list[str]) -> str:
        shown = [f'"{" ".join(self.labels[node].split())}" ({node})' for node in nodes[:5]]
        more = f" or {len(nodes) - 5:,} more" if len(nodes) > 5 else ""
        return (", ".join(shown) or "none") + more


def finder_for(chart: Chart) -> NodeFinder:
    """The chart's index, built once. networkx empties this cache when the graph changes."""
    cache = chart.graph.__networkx_cache__
    if __name__ not in cache:
        cache[__name__] = NodeFinder(dict(chart.graph.nodes(data="label", default="")))
    return cache[__name__]


def _without_articles(label: list[str]) -> list[str]:
    # A closing "a" is a name, as in "Plan A".
    return [word for word in label[:-1] if word not in ARTICLES] + label[-1:]


def _left_out(spellings: list[list[str]], label: list[str]) -> list[str] | None:
    """The words of `label` that were not typed; None unless all typed ones are in it, in order."""
    matched, left_out = 0, []
    for word in _without_articles(label):
        if matched < len(spellings) and word in spellings[matched]:
            matched += 1
        else:
            left_out.append(word)
    return left_out if matched == len(spellings) else None
