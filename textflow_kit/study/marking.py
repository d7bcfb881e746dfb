"""A finished run becomes a row here, and a row gets its marks nowhere else."""

from collections.abc import Callable
from typing import Any

from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row, encode
from textflow_kit.loop import Run
from textflow_kit.questions import audit
from textflow_kit.questions.datasets import Question, digest
from textflow_kit.scoring import causes, rules
from textflow_kit.study.fingerprints import with_code
from textflow_kit.study.paid_jobs import LOST

Scorer = Callable[[str, Question], bool | None]

BAD_CHART = "bad_chart"  # the outcome where a chart did not parse
# These count as wrong, but are no fault of the model's, so the next run asks them again.
UNANSWERED = LOST, BAD_CHART, "too_long"
_QUESTION = ("key", "question_id", "question", "answer", "type", "kind")
_OPTIONAL = ("expected_tool", "expected_arguments", "columns")
_MARKS = (*_OPTIONAL, "call_correct", "judge", "votes")


def make_row(
    question: Question,
    run: Run,
    correct: bool | None,
    *,
    repeat: int,
    truth: Chart | None,
    source: str,
    misread: bool | None,
    disputed: bool,
) -> Row:
    """`truth` is the data set's own chart, and `source` the digest of what the model was given."""
    chart = truth or run.chart
    return {
        "key": question.key,
        "question_id": question.question_id,
        "model": run.model_name,
        "strategy": run.strategy,
        "repeat": repeat,
        "question": question.question,
        "response": run.answer,
        **_marks(question, run, correct),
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
        "disputed": disputed,
        "misread": misread,
        "digest": asked_digest(question, source),
    }


def rescored(
    row: Row, run: Run, question: Question, truth: Chart | None, scorer: Scorer | None
) -> Row:
    """The row with new marks. A judge's decision stands while its gold answer does."""
    if question.question != row["question"]:
        raise TextflowError(f"Question {row['question_id']} about {row['key']} has changed.")
    new = {name: value for name, value in row.items() if name not in _MARKS}
    if row.get("judge") and question.answer == row["answer"]:
        new |= _marks(question, run, row["correct"]) | {
            name: row[name] for name in ("judge", "votes")
        }
    else:
        new |= _marks(question, run, score(run.answer, question, truth or run.chart, scorer))
    if truth:
        new["disputed"] = audit.disputed(question, truth)
    return new | {"digest": f"{row['digest'].partition('-')[0]}-{_gold_digest(question)}"}


def judged(row: Row, run: Run, correct: bool, judge: str, votes: int) -> Row:
    return row | _marks(question_of(row), run, correct) | {"judge": judge, "votes": votes}


def score(
    response: str | None, question: Question, chart: Chart | None, scorer: Scorer | None = None
) -> bool | None:
    """Whether the response is right, by the user's `scorer` or by the kit's rules."""
    if response is None:
        return False
    if not (scorer or question.answer):
        return None
    if not scorer:
        return rules.match(response, question.answer, question.question, chart or ())
    try:
        verdict: Any = scorer(response, question)
        if verdict is None or verdict in (True, False):
            return None if verdict is None else bool(verdict)
        raise TypeError(f"it gave {verdict!r}, not True, False or None")
    except Exception as error:
        raise TextflowError(
            f"The scorer failed on question {question.question_id} about {question.key}: "
            f"{error!r}. The replies are kept: mend it, and rescore the study."
        ) from error


def scorer_fingerprint(scorer: Scorer | None) -> str | None:
    if scorer is not None and not callable(scorer):
        raise TextflowError("A scorer is a function of the response and the question.")
    return None if scorer is None else with_code(getattr(scorer, "__name__", "scorer"), scorer)


def question_of(row: Row) -> Question:
    return Question(**{name: row[name] for name in (*_QUESTION, *_OPTIONAL) if name in row})


def asked_digest(question: Question, source: str) -> str:
    """What the model saw, then what it was scored against."""
    return f"{digest(question.question, source)}-{_gold_digest(question)}"


def _gold_digest(question: Question) -> str:
    gold = digest(question.answer, question.type, question.kind)[:8]
    return f"{gold}-{digest(encode(call))[:8]}" if (call := question.expected_call) else gold


def _marks(question: Question, run: Run, correct: bool | None) -> Row:
    call = question.expected_call
    marks: Row = {
        "answer": question.answer,
        "type": question.type,
        "kind": question.kind,
        "correct": correct,
        "cause": causes.cause(run, question.answer, **call) if correct is False else None,
    }
    if call:
        marks |= call | {"call_correct": causes.call_correct(run, *call.values())}
    return marks | {"columns": question.columns} if question.columns else marks
