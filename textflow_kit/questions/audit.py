"""Finding gold answers that disagree with their chart."""

from __future__ import annotations

from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.parsing import parse
from textflow_kit.errors import ParseError
from textflow_kit.questions.datasets import Dataset, Question, load_dataset
from textflow_kit.questions.facts import Answer, Facts
from textflow_kit.questions.intents import read_intent
from textflow_kit.scoring.rules import NO_SUCH_STEP
from textflow_kit.scoring.truths import TRUTHS

if TYPE_CHECKING:
    import pandas as pd

MAX_READINGS = 100  # of one question, whose labels several nodes share
COLUMNS = ["key", "question_id", "kind", "question", "answer", "chart_says"]


def audit(dataset: str | Path | Dataset | None = None) -> pd.DataFrame:
    """The questions whose gold `answer` is not what the `chart_says`.

    Only structural questions whose wording leaves no doubt are checked: `.attrs["checked"]` says
    how many. Where several nodes share a label, an answer that fits any of them stands.
    """
    import pandas as pd

    dataset = load_dataset(dataset)
    charts = {key: _parsed(text) for key, text in dataset.charts.items()}
    rows, checked = [], 0
    for each in dataset.questions:
        if (chart := charts.get(each.key)) and (verdict := _check(each, chart)):
            checked += 1
            kind, correction = verdict
            if correction is not None:
                rows.append(
                    (each.key, each.question_id, kind, each.question, each.answer, correction)
                )
    table = pd.DataFrame(rows, columns=COLUMNS)
    table.attrs["checked"] = checked
    return table


def disputed(question: Question, chart: Chart) -> bool:
    """Whether the chart contradicts this question's gold answer."""
    verdict = _check(question, chart)
    return verdict is not None and verdict[1] is not None


def _parsed(text: str) -> Chart | None:
    try:
        return parse(text)
    except ParseError:
        return None


def _check(question: Question, chart: Chart) -> tuple[str, str | None] | None:
    """The question's kind and, if its gold answer is wrong, the right one. None if unchecked."""
    intent = read_intent(question.question, (node.label for node in chart.nodes.values()))
    if intent is None:
        return None
    facts = Facts(chart)
    nodes = [[n for n, label in facts.labels.items() if label == named] for named in intent.labels]
    readings = list(islice(product(*nodes), MAX_READINGS + 1))
    answers = [
        facts.answer(intent.kind, *reading, *intent.values) for reading in readings[:MAX_READINGS]
    ]
    answers = [answer for answer in answers if answer is not None and answer != []]
    fits = {_fits(question.answer, answer, facts) for answer in answers}
    if not answers or None in fits or len(readings) > MAX_READINGS:
        return None
    return intent.kind, None if True in fits else facts.written(answers[0])


def _fits(gold: str, answer: Answer, facts: Facts) -> bool | None:
    """None where the gold answer is not of the form that was expected, such as a sentence."""
    gold = gold.strip().casefold()
    if gold == NO_SUCH_STEP:
        return False  # the chart has every step that the question names
    if isinstance(answer, bool):
        return TRUTHS[gold] == answer if gold in TRUTHS else None
    if isinstance(answer, list):
        named = set(gold.split("; "))
        known = {label.casefold() for label in facts.labels.values()}
        return named == {facts.labels[n].casefold() for n in answer} if named <= known else None
    return gold == str(answer) if gold.isdecimal() else None
