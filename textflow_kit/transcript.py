"""What happened in a run: as data, as a file, and as people read it."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from textflow_kit.charts.chart import Chart
from textflow_kit.errors import refuse_newer
from textflow_kit.files import save_bytes
from textflow_kit.models.model import Paid, Reply, Usage
from textflow_kit.models.prices import cost_text
from textflow_kit.tools.calls import Message, ToolCall, ToolResult

FORMAT_VERSION = 1
MAX_STEPS = 8

Line = tuple[str, str]  # who or what, and the text

OUTCOMES = {
    None: "the run has not ended",
    "max_steps": "the model was still calling tools at the step limit",
    "cut_off": "the reply reached the limit on output tokens",
    "refused": "the model refused",
    "too_long": "the request did not fit the model's context",
    "unparsed_call": "the model wrote a call as text, and its server did not recognise it",
    "empty": "the reply was empty",
}
_COLOURS = {"Call": "#2f7fd1", "Result": "#2e9460", "Error": "#d5503f", "No answer": "#d5503f"}


@dataclass(frozen=True)
class Step:
    """One request, its reply, and the results of the reply's calls."""

    reply: Reply
    results: list[ToolResult]
    offered: list[str]  # the tools' names
    sent: int  # the request held `run.messages[:sent]`

    @property
    def calls(self) -> list[ToolCall]:
        return self.reply.tool_calls

    @property
    def usage(self) -> Usage:
        return self.reply.usage


@dataclass(repr=False)
class Transcript(Paid):
    """A question and all that happened to it. `outcome` is None until the end, then one of:

    "answered", "max_steps", "cut_off", "refused", "too_long", "unparsed_call", "empty".
    """

    question: str
    strategy: str
    model_name: str
    messages: list[Message]
    settings: dict[str, Any] = field(default_factory=dict)
    max_steps: int = MAX_STEPS
    steps: list[Step] = field(default_factory=list)
    answer: str | None = None
    outcome: str | None = None
    notes: list[str] = field(default_factory=list)
    chart_in_view: bool = True
    seconds: float = 0.0
    # Requests that turned a picture into the chart. `usage` and `cost` include them.
    reading: list[Reply] = field(default_factory=list)
    chart: Chart | None = None  # None when the model was shown a picture alone

    @property
    def replies(self) -> list[Reply]:
        return [*self.reading, *(step.reply for step in self.steps)]

    def to_dict(self) -> dict[str, Any]:
        """All of the run as JSON data, with its chart but without the model."""
        chart = self.chart
        return {
            "format": FORMAT_VERSION,
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            "usage": vars(self.usage),
            "cost": self.cost,
            "steps": _STEPS.dump_python(self.steps, warnings=False),
            "reading": [reply.to_dict() for reply in self.reading],
            "chart": chart and {"text": chart.text, "notation": chart.notation, **chart.to_dict()},
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        refuse_newer("This run", saved["format"], FORMAT_VERSION)
        return cls(
            **{name: saved[name] for name in _PLAIN_FIELDS},
            steps=_STEPS.validate_python(saved["steps"]),
            reading=[Reply.from_dict(reply) for reply in saved["reading"]],
            chart=Chart.from_dict(saved["chart"]) if saved["chart"] else None,
        )

    def save(self, path: str | Path) -> None:
        """Write the run as JSON, for `load_run`. A different file of that name is set aside."""
        save_bytes(path, json.dumps(self.to_dict(), indent=1).encode())

    def __repr__(self) -> str:
        return f"<Run: {self.outcome or 'under way'}, {len(self.steps)} steps, {self.answer!r}>"

    def __str__(self) -> str:
        return lines_text(run_lines(self))

    def _repr_html_(self) -> str:
        return lines_html(run_lines(self))


_STEPS = TypeAdapter(list[Step])
_PLAIN_FIELDS = [
    *("question", "answer", "outcome", "strategy", "model_name", "settings", "max_steps"),
    *("notes", "chart_in_view", "seconds", "messages"),
]


def step_lines(step: Step, answer: str | None = None) -> list[Line]:
    """What the model said, unless that is the `answer`, then each call with its result."""
    lines = [("Model", step.reply.text)] if step.reply.text not in ("", answer) else []
    for result in step.results:
        lines.append(("Call", str(result.call)))
        lines.append(("Error" if result.failed else "Result", result.text.removeprefix("Error: ")))
    return lines


def ending(run: Transcript) -> Line:
    if run.answer is not None:
        return "Answer", run.answer
    return "No answer", OUTCOMES.get(run.outcome, str(run.outcome))


def closing_lines(run: Transcript) -> list[Line]:
    return [*(("Note", note) for note in run.notes), ending(run), ("Usage", totals(run))]


def run_lines(run: Transcript) -> list[Line]:
    steps = [line for step in run.steps for line in step_lines(step, run.answer)]
    return [("Question", run.question), *steps, *closing_lines(run)]


def totals(run: Transcript) -> str:
    """Who answered, and what it took."""
    usage, requests = run.usage, len(run.replies)
    tokens = "unknown tokens"
    if usage.input_tokens is not None and usage.output_tokens is not None:
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    cost = cost_text(run.cost, digits=5)
    count = f"{requests} request{'' if requests == 1 else 's'}"
    return " · ".join([run.model_name, run.strategy, count, tokens, cost])


def printable(text: str) -> str:
    """`text` without the control characters that would let a reply drive a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def lines_text(lines: list[Line]) -> str:
    rows = (f"{who:<10}{text}".replace("\n", "\n" + " " * 10) for who, text in lines)
    return printable("\n".join(rows))


def lines_html(lines: list[Line]) -> str:
    rows = []
    for who, text in lines:
        font = "font-family:monospace;" if who == "Call" else ""
        weight = "font-weight:600;" if who in ("Question", "Answer") else ""
        rows.append(
            f'<div style="color:{_COLOURS.get(who, "#888")};text-align:right">{escape(who)}</div>'
            f'<div style="white-space:pre-wrap;overflow-wrap:anywhere;{font}{weight}">'
            f"{escape(text)}</div>"
        )
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="display:grid;gap:.3em .8em;'
        f'grid-template-columns:max-content 1fr;line-height:1.4">{"".join(rows)}</div>'
    )
