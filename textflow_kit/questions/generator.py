"""Seeded questions about any chart, with answers worked out from its graph."""

import random
import tomllib
from collections import Counter
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.reading import parse
from textflow_kit.errors import TextflowError
from textflow_kit.questions.datasets import Dataset, Question
from textflow_kit.questions.facts import Facts
from textflow_kit.questions.random_charts import random_chart
from textflow_kit.scoring import wording

WORDINGS: dict[str, list[str]] = tomllib.loads(
    Path(__file__).with_name("wordings.toml").read_text(encoding="utf-8")
)
KINDS = tuple(kind for kind in WORDINGS if kind != "loop_through")
SIZES = (10, 30, 100)
MAX_NAMES = 5  # in one answer
TRIES = 30


def generate_dataset(
    sizes: Iterable[int] = SIZES,
    questions_per_chart: int = 8,
    seed: int = 0,
    charts_per_size: int = 1,
    kinds: Iterable[str] = KINDS,
) -> Dataset:
    """Random flowcharts with these numbers of nodes, and questions about each.

    Every size is asked the same kinds of question, so that sizes can be compared.
    """
    kinds = _shuffled(kinds, random.Random(seed))
    charts, questions = {}, []
    made: Counter[int] = Counter()
    for size in (size for size in sizes for _ in range(charts_per_size)):
        turn = made[size] * questions_per_chart % len(kinds)
        made[size] += 1
        key = f"random-{size}-{made[size]}"
        charts[key] = random_chart(size, f"{seed} {made[size]}")
        asker = _Asker(parse(charts[key]), random.Random(f"{seed} {key}"))
        questions += asker.questions(key, kinds[turn:] + kinds[:turn], questions_per_chart)
    return Dataset("generated", questions, charts)


def generate_questions(
    chart: Chart | str,
    count: int = 16,
    seed: int = 0,
    kinds: Iterable[str] = KINDS,
    key: str = "chart",
) -> list[Question]:
    """Up to `count` different questions, spread over the `kinds` that the chart allows.

    Only nodes with a label of their own are named. Yes and no are about equally often right.
    """
    chance = random.Random(f"{seed} {key}")
    asker = _Asker(parse(chart) if isinstance(chart, str) else chart, chance)
    return asker.questions(key, _shuffled(kinds, chance), count)


def _shuffled(kinds: Iterable[str], chance: random.Random) -> list[str]:
    kinds = [kinds] if isinstance(kinds, str) else list(kinds)
    if not kinds or set(kinds) - set(KINDS):
        raise TextflowError(f"Choose the kinds of question from: {', '.join(KINDS)}.")
    return chance.sample(kinds, len(kinds))


class _Asker:
    def __init__(self, chart: Chart, chance: random.Random) -> None:
        self.facts, self.chance = Facts(chart), chance
        keys = {node: wording.key(label) for node, label in self.facts.labels.items()}
        uses = Counter(keys.values())
        self.nodes = [node for node, key in keys.items() if key and uses[key] == 1]
        self.nameable = set(self.nodes)
        self.decisions = [node for node in self.nodes if self.facts.outdegree(node) > 1]
        self.asked: set[tuple[str, ...]] = set()

    def questions(self, key: str, kinds: list[str], count: int) -> list[Question]:
        found: list[Question] = []
        for kind in islice(cycle(kinds), max(0, count) * len(kinds)):
            if len(found) < count and (made := self._question(kind)):
                found.append(Question(key, str(len(found) + 1), *made, "topological", kind))
        return found

    def _question(self, kind: str) -> tuple[str, str] | None:
        """A new question of this kind and its answer, if the chart has one to offer."""
        truth = self.chance.random() < 0.5
        for attempt in range(TRIES):
            arguments = self._arguments(kind, truth)
            if arguments is None or (kind, *arguments) in self.asked:
                continue
            answer = self.facts.answer(kind, *arguments)
            if isinstance(answer, bool) and answer != truth and attempt < TRIES * 0.8:
                continue
            if isinstance(answer, list) and not self._can_name(answer):
                continue
            self.asked.add((kind, *arguments))
            return self._worded(kind, arguments), self.facts.written(answer)
        return None

    def _can_name(self, nodes: list[str]) -> bool:
        labels = [self.facts.labels[node] for node in nodes]
        clear = all(wording.key(label) and "; " not in label for label in labels)
        return clear and 0 < len(labels) <= MAX_NAMES

    def _arguments(self, kind: str, truth: bool) -> tuple[str, ...] | None:
        choose = self.chance.choice
        if "{a}" not in WORDINGS[kind][0] and (kind != "loop" or self.chance.random() < 0.2):
            return ()
        if kind == "branch":
            node = choose(self.decisions) if self.decisions else None
            condition = node and choose(self.facts.exits[node])[1]
            return (node, condition) if node and condition else None
        if not self.nodes:
            return None
        node = choose(self.nodes)
        if "{b}" not in WORDINGS[kind][0]:
            return (node,)
        reach = {"direct_predecessor": 2, "direct_successor": 2}.get(kind, len(self.facts.labels))
        ahead = [
            other
            for other, distance in self.facts.distances(node).items()
            if distance <= reach and other != node and other in self.nameable
        ]
        if not ahead:
            return None
        # A no is a near miss: the right nodes the wrong way round, or one step too far apart.
        turned = kind != "shortest_path" and not truth and self.chance.random() < 0.6
        return (choose(ahead), node) if turned else (node, choose(ahead))

    def _worded(self, kind: str, arguments: tuple[str, ...]) -> str:
        nodes = arguments[:1] if kind == "branch" else arguments
        labels = [" ".join(self.facts.labels[node].split()) for node in nodes]
        # Without quotes, only plain words of some length can be told from the question's own.
        plain = all(" " in label and label.replace(" ", "").isalpha() for label in labels)
        quote = self.chance.choice(['"', '"', "'", ""] if plain else ['"'])
        names = dict(zip("ab", (f"{quote}{label}{quote}" for label in labels), strict=False))
        form = self.chance.choice(WORDINGS["loop_through" if kind == "loop" and nodes else kind])
        return form.format(**names, condition=arguments[-1] if arguments else "")
