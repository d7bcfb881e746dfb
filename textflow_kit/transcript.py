"""A run as people read it, in a terminal and in a notebook. It holds no times, so it is stable."""

from __future__ import annotations

import re
from html import escape
from typing import TYPE_CHECKING

from textflow_kit.models.prices import cost_text

if TYPE_CHECKING:
    from textflow_kit.loop import Run, Step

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


def step_lines(step: Step, answer: str | None = None) -> list[Line]:
    """What the model said, unless that is the `answer`, then each call with its result."""
    lines = [("Model", step.reply.text)] if step.reply.text not in ("", answer) else []
    for result in step.results:
        lines.append(("Call", str(result.call)))
        lines.append(("Error" if result.failed else "Result", result.text.removeprefix("Error: ")))
    return lines


def ending(run: Run) -> Line:
    if run.answer is not None:
        return "Answer", run.answer
    return "No answer", OUTCOMES.get(run.outcome, str(run.outcome))


def closing_lines(run: Run) -> list[Line]:
    return [*(("Note", note) for note in run.notes), ending(run), ("Usage", totals(run))]


def run_lines(run: Run) -> list[Line]:
    steps = [line for step in run.steps for line in step_lines(step, run.answer)]
    return [("Question", run.question), *steps, *closing_lines(run)]


def totals(run: Run) -> str:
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
