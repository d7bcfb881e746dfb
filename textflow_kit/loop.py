"""The tool-calling loop: ask the model, run its calls, return the results, repeat."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from textflow_kit import transcript
from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError, refuse_newer
from textflow_kit.files import save_bytes
from textflow_kit.models.model import Model, Paid, Reply, ToolChoice, TooLongError, Usage
from textflow_kit.tools.calls import Message, ToolCall, ToolResult
from textflow_kit.tools.toolbox import Toolbox

FORMAT_VERSION = 1
MAX_STEPS = 8
MAX_QUESTION_CHARACTERS = 100_000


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


@dataclass(frozen=True)
class Plan:
    """What a strategy decides: how a run opens, and which tools the model is offered."""

    messages: list[Message]
    tools: Toolbox
    chart_in_view: bool = True  # do the messages hold the whole chart?
    notes: list[str] = field(default_factory=list)  # what the user should know about the run
    rounds: int | None = None  # after this many requests, no tools are offered
    must_call: bool = False  # the first reply has to be a call
    word_question: Callable[[str], str] = str  # makes the message of a follow-up question

    def offer(self, step_number: int) -> tuple[Toolbox, ToolChoice]:
        """The tools for a request. The first is number 0."""
        if self.rounds is not None and step_number >= self.rounds:
            return Toolbox(), "auto"
        return self.tools, "required" if self.must_call and not step_number else "auto"


@dataclass(repr=False)
class Run(Paid):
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
    model: Model | None = field(default=None, compare=False)
    plan: Plan | None = field(default=None, compare=False)
    # Where the chart must first be read from a picture: does that, and calls `begin`.
    prepare: Callable[[Run], None] | None = field(default=None, compare=False)

    def begin(self, plan: Plan) -> None:
        self.plan, self.chart_in_view = plan, plan.chart_in_view
        self.messages += plan.messages
        self.notes += plan.notes

    def step(self) -> Step | None:
        """Make one request and run its calls. Returns None if the request did not fit the model.

        A `ModelError` leaves the run as it was, so the step can be tried again.
        """
        if self.prepare and not self.plan:
            self.prepare(self)
        if self.outcome or not self.model or not self.plan:
            raise TextflowError("This run has ended or was loaded from a file. Start a new one.")
        tools, tool_choice = self.plan.offer(len(self.steps))
        try:
            reply = self.model.reply(self.messages, tools, tool_choice)
        except TooLongError as error:
            self.outcome = "too_long"
            self.notes.append(str(error))
            return None

        started = time.perf_counter()
        results = tools.run_all(reply.tool_calls)
        step = Step(reply, results, tools.names, sent=len(self.messages))
        self.steps.append(step)
        self.messages += [reply.message, *(result.message for result in results)]
        self.seconds += reply.seconds + time.perf_counter() - started
        self._note_what_was_shown(results)

        if reply.finish != "done":
            self.outcome = reply.finish
        elif not results:
            self.answer, self.outcome = (reply.text, "answered") if reply.text else (None, "empty")
        elif len(self.steps) >= self.max_steps:
            self.outcome = "max_steps"
        return step

    def __iter__(self) -> Iterator[Step]:
        """Go on to the end, yielding each new step."""
        while self.outcome is None:
            if step := self.step():
                yield step

    def finish(self) -> Run:
        """Go on to the end."""
        for _ in self:
            pass
        return self

    def ask(self, question: str) -> Run:
        """Ask a follow-up question. Returns a new Run that carries this one's conversation."""
        if not (self.model and self.plan and self.outcome == "answered"):
            raise TextflowError("A follow-up needs a run that was answered, and not a loaded one.")
        asked = {"role": "user", "content": self.plan.word_question(checked_question(question))}
        run = Run(question, self.strategy, self.model_name, [], self.settings, self.max_steps)
        run.chart, run.model = self.chart, self.model
        messages, in_view = [*self.messages, asked], self.chart_in_view
        run.begin(replace(self.plan, messages=messages, chart_in_view=in_view))
        return run.finish()

    def _note_what_was_shown(self, results: list[ToolResult]) -> None:
        size = len(self.chart.nodes) if self.chart else 0
        for shown in (result.shown for result in results if result.shown):
            if shown >= size:
                self.chart_in_view = True
            else:
                self.notes.append(f"The model read only {shown} of the chart's {size:,} nodes.")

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
    def from_dict(cls, saved: dict[str, Any]) -> Run:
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
        return transcript.lines_text(transcript.run_lines(self))

    def _repr_html_(self) -> str:
        return transcript.lines_html(transcript.run_lines(self))


_STEPS = TypeAdapter(list[Step])
_PLAIN_FIELDS = [
    *("question", "answer", "outcome", "strategy", "model_name", "settings", "max_steps"),
    *("notes", "chart_in_view", "seconds", "messages"),
]


def checked_question(question: str) -> str:
    if not isinstance(question, str) or not question.strip():
        raise TextflowError("The question is empty. Give it as text.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise TextflowError(f"A question may have at most {MAX_QUESTION_CHARACTERS:,} characters.")
    return question


def load_run(path: str | Path) -> Run:
    """Open a run that `Run.save` wrote."""
    try:
        return Run.from_dict(json.loads(Path(path).read_bytes()))
    except (ValueError, KeyError, TypeError) as error:
        raise TextflowError(f"{path} is not a saved run ({error!r}).") from error
