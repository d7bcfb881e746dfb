"""Seeded questions about any chart, with answers worked out from its graph."""

import random
import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.parsing import parse
from textflow_kit.errors import TextflowError
from textflow_kit.questions.datasets import Dataset, Question
from textflow_kit.questions.facts import Facts
from textflow_kit.questions.random_charts import random_chart
from textflow_kit.scoring import prose
from textflow_kit.scoring.rules import NO_SUCH_STEP

WORDINGS: dict[str, dict[str, list[str]]] = tomllib.loads(
    Path(__file__).with_name("wordings.toml").read_text(encoding="utf-8")
)
NODE_SLOTS = ("a", "b", "c")
KINDS = tuple(kind for kind in WORDINGS["topological"] if kind != "loop_through")
PROCESS_KINDS = tuple(kind for kind in WORDINGS if kind != "topological")
TYPES = {"topological": KINDS, "process": PROCESS_KINDS}
SIZES = (10, 30, 100)
MAX_NAMES = 5  # in one answer
TRIES = 30
NEARBY = 8  # edges between the nodes of a process question, so that its routes can be counted


def generate_dataset(
    sizes: Iterable[int] = SIZES,
    questions_per_chart: int = 8,
    seed: int = 0,
    charts_per_size: int = 1,
    kinds: Iterable[str] = KINDS,
) -> Dataset:
    """Random flowcharts with these numbers of nodes, and questions about each.

    Every size is asked the same kinds of question, so that sizes can be compared. Among the
    `kinds`, "topological" and "process" each stand for all the kinds of that type.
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
    names = [kinds] if isinstance(kinds, str) else kinds
    kinds = [kind for name in names for kind in TYPES.get(name, [name])]
    if not kinds or set(kinds) - {*KINDS, *PROCESS_KINDS}:
        choices = ", ".join([*TYPES, *KINDS, *PROCESS_KINDS])
        raise TextflowError(f"Choose the kinds of question from: {choices}.")
    return chance.sample(kinds, len(kinds))


class _Asker:
    def __init__(self, chart: Chart, chance: random.Random) -> None:
        self.facts, self.chance = Facts(chart), chance
        keys = {node: prose.key(label) for node, label in self.facts.labels.items()}
        uses = Counter(keys.values())
        self.nodes = [node for node, key in keys.items() if key and uses[key] == 1]
        self.nameable, self.keys = set(self.nodes), set(uses)
        self.decisions = [node for node in self.nodes if self.facts.outdegree(node) > 1]
        self.asked: set[tuple[str, ...]] = set()

    def questions(self, key: str, kinds: list[str], count: int) -> list[Question]:
        found: list[Question] = []
        for kind in islice(cycle(kinds), max(0, count) * len(kinds)):
            if len(found) < count and (made := self._question(kind)):
                type = "topological" if kind in KINDS else "process"
                found.append(Question(key, str(len(found) + 1), *made, type, kind))
        return found

    def _question(self, kind: str) -> tuple[str, str] | None:
        """A new question of this kind and its answer, if the chart has one to offer."""
        truth = self.chance.random() < 0.5
        for attempt in range(TRIES):
            fact = kind if kind in KINDS else self.chance.choice(list(WORDINGS[kind]))
            slots = self._slots(kind, fact, truth)
            if slots is None or (asked := (kind, fact, *slots.values())) in self.asked:
                continue
            answer = NO_SUCH_STEP if kind == "missing" else self._answer(fact, slots)
            unwanted = answer == ("No" if truth else "Yes") and attempt < TRIES * 0.8
            if answer and not unwanted:
                self.asked.add(asked)
                return self._worded(kind, fact, slots), answer
        return None

    def _answer(self, fact: str, slots: dict[str, str]) -> str | None:
        answer = self.facts.answer(fact, *slots.values())
        unclear = answer is None or (isinstance(answer, list) and not self._can_name(answer))
        return None if unclear else self.facts.written(answer)

    def _can_name(self, nodes: list[str]) -> bool:
        labels = [self.facts.labels[node] for node in nodes]
        clear = all(prose.key(label) and "; " not in label for label in labels)
        return clear and 0 < len(labels) <= MAX_NAMES

    def _slots(self, kind: str, fact: str, truth: bool) -> dict[str, str] | None:
        """What to ask about, in the order of the fact's arguments. Nodes are ids."""
        choose = self.chance.choice
        needed = re.findall(r"{(\w+)}", _wordings(kind, fact)[0])
        if kind == "missing":
            return self._absent_step()
        if fact == "loop" and self.chance.random() >= 0.2:
            needed = ["a"]
        if "title" in needed:
            titles = [each.title for each in self.facts.chart.subgraphs if each.title]
            return {"title": choose(titles)} if titles else None
        if "condition" in needed:
            node = choose(self.decisions) if self.decisions else None
            if not node or not (condition := choose(self.facts.exits[node])[1]):
                return None
            return (
                {"a": node, "condition": condition} if "a" in needed else {"condition": condition}
            )
        if not needed or not self.nodes:
            return None if needed else {}
        node = choose(self.nodes)
        if "b" not in needed:
            return {"a": node, "steps": choose("23")} if "steps" in needed else {"a": node}
        return self._pair(node, kind, fact, truth, third="c" in needed)

    def _pair(
        self, node: str, kind: str, fact: str, truth: bool, third: bool
    ) -> dict[str, str] | None:
        far = len(self.facts.labels) if kind in KINDS else NEARBY
        reach = 2 if fact in ("direct_predecessor", "direct_successor", "no_edge") else far
        ahead = [
            other
            for other, distance in self.facts.distances(node).items()
            if distance <= reach and other != node and other in self.nameable
        ]
        if len(ahead) < 1 + third:
            return None
        if third:
            nearer, further = sorted(self.chance.sample(ahead, 2), key=ahead.index)
            # The later of two candidates is nearly always the closer, so it takes either place.
            if fact == "closer" and truth:
                node, nearer = nearer, node
            return {"a": node, "b": further, "c": nearer}
        # A no is a near miss: the right nodes the wrong way round, or one step too far apart.
        needs_path = kind in ("shortest_path", "necessity", "routes")
        turned = not needs_path and truth == (kind == "negation") and self.chance.random() < 0.6
        other = self.chance.choice(ahead)
        return {"a": other, "b": node} if turned else {"a": node, "b": other}

    def _absent_step(self) -> dict[str, str] | None:
        """A label of the chart with the last word of another: it sounds as if it belonged."""
        if len(self.nodes) < 2:
            return None
        one, other = (self.facts.labels[node].split() for node in self.chance.sample(self.nodes, 2))
        name = " ".join([*one[:-1], other[-1]])
        sensible = len(other) > 1 and one[-1].endswith("?") == name.endswith("?")
        words = set(prose.key(name))  # a part of a label may be taken for that label
        return {"a": name} if sensible and not any(words <= set(key) for key in self.keys) else None

    def _worded(self, kind: str, fact: str, slots: dict[str, str]) -> str:
        names = {
            slot: " ".join(self.facts.labels.get(slots[slot], slots[slot]).split())
            for slot in NODE_SLOTS
            if slot in slots
        }
        # Without quotes, only plain words of some length can be told from the question's own.
        plain = all(" " in name and name.replace(" ", "").isalpha() for name in names.values())
        quote = self.chance.choice(['"', '"', "'", ""] if plain else ['"'])
        form = self.chance.choice(
            _wordings(kind, "loop_through" if fact == "loop" and names else fact)
        )
        return form.format_map(
            slots | {slot: f"{quote}{name}{quote}" for slot, name in names.items()}
        )


def _wordings(kind: str, fact: str) -> list[str]:
    return WORDINGS["topological" if kind in KINDS else kind][fact]
