"""From a finished run to its line in `runs.jsonl`."""

from pathlib import Path

from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row
from textflow_kit.loop import Run
from textflow_kit.questions import audit
from textflow_kit.questions.datasets import Dataset, Question, digest, load_dataset
from textflow_kit.scoring import causes, rules
from textflow_kit.study.store import UNANSWERED, Store, claimed, rewrite_rows


def make_row(question: Question, run: Run, truth: Chart | None) -> Row:
    """`truth` is the data set's own chart, which may not be the one that the model was given."""
    chart = truth or run.chart
    return {
        "key": question.key,
        "question_id": question.question_id,
        "model": run.model_name,
        "strategy": run.strategy,
        "question": question.question,
        "response": run.answer,
        **_scores(question, run, chart),
        "outcome": run.outcome,
        "error": run.notes[-1] if run.outcome in UNANSWERED else None,
        **vars(run.usage),
        "cost": run.cost,
        "seconds": round(run.seconds, 4),
        "steps": len(run.steps),
        "requests": len(run.replies),
        "calls": sum(len(step.calls) for step in run.steps),
        "nodes": len(chart.nodes) if chart else None,
        "chart_in_view": run.chart_in_view,
    }


def _scores(question: Question, run: Run, chart: Chart | None) -> Row:
    labels = {node.id: node.label for node in chart.nodes.values()} if chart else {}
    correct = run.answer is not None and rules.match(
        run.answer, question.answer, question.question, labels
    )
    return {
        "answer": question.answer,
        "type": question.type,
        "kind": question.kind,
        "correct": correct,
        "cause": causes.cause(run, question.answer) if correct is False else None,
    }


def asked_digest(question: Question, source: str) -> str:
    """What the model saw, then what it was scored against. `source` is the chart's digest."""
    return f"{digest(question.question, source)}-{_gold_digest(question)}"


def _gold_digest(question: Question) -> str:
    return digest(question.answer, question.type, question.kind)[:8]


def rescore(folder: str | Path, dataset: str | Path | Dataset | None = None) -> None:
    """Score a study's runs again, with no model: by `dataset`'s gold answers, or by its own."""
    store = Store(folder)
    known = load_dataset(dataset).questions if dataset is not None else []
    golds = {(question.key, question.question_id): question for question in known}

    def rescored(row: Row) -> Row:
        fields = ("key", "question_id", "question", "answer", "type", "kind")
        run, stored = store.run(row), Question(*(row[name] for name in fields))
        question = golds.get((stored.key, stored.question_id), stored)
        if question.question != stored.question:
            raise TextflowError(f"Question {stored.question_id} about {stored.key} has changed.")
        row = row | _scores(question, run, run.chart)
        if run.chart and not store.settings["textualizer"]:
            row["disputed"] = audit.disputed(question, run.chart)
        return row | {"digest": f"{row['digest'].partition('-')[0]}-{_gold_digest(question)}"}

    with claimed(store.folder):
        rewrite_rows(store, map(rescored, store.rows()))
