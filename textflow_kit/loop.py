"""The tool-calling loop: ask the model, run its calls, return the results, repeat."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textflow_kit import transcript
from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.models.model import Model, Paid, Reply, ToolChoice, TooLongError, Usage
from textflow_kit.tools.calls import Message, ToolCall, ToolResult

if TYPE_CHECKING:
    from textflow_kit.tools.toolbox import Toolbox

FORMAT_VERSION = 1
MAX_STEPS = 8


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

    def to_dict(self) -> dict[str, Any]:
        results = [{**vars(each), "call": dict(vars(each.call))} for each in self.results]
        return {**vars(self), "reply": self.reply.to_dict(), "results": results}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Step:
        results = [
            ToolResult(**{**result, "call": ToolCall(**result["call"])})
            for result in saved["results"]
        ]
        return cls(Reply.from_dict(saved["reply"]), results, saved["offered"], saved["sent"])


@dataclass(frozen=True)
class Task:
    """What a strategy is given. It returns a Plan."""

    question: str
    chart: Chart
    tools: Toolbox  # the user's own
    context_tokens: int | None = None  # the model's


@dataclass
class Plan:
    """A strategy's part in one run. As it stands, it offers every tool at every step."""

    messages: list[Message]  # the opening ones
    tools: Toolbox
    chart_in_view: bool = True  # has the model been shown the chart?
    notes: list[str] = field(default_factory=list)  # what the user should know about the run

    def offer(self, steps: list[Step]) -> tuple[Toolbox, ToolChoice]:
        """The tools to offer in the request that follows `steps`."""
        return self.tools, "auto"

    def run_calls(self, calls: list[ToolCall]) -> list[ToolResult]:
        return self.tools.run_all(calls)

    def early_answer(self, step: Step) -> str | None:
        """The answer, where the step's results are enough and no further request is needed."""
        return None

    def report(self, step: Step) -> list[Message]:
        """The messages that give the step's results back to the model."""
        return [result.message for result in step.results]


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

    def step(self) -> Step | None:
        """Make one request and run its calls. Returns None if the request did not fit the model.

        A `ModelError` leaves the run as it was, so the step can be tried again.
        """
        if self.outcome or not self.model or not self.plan:
            raise TextflowError("This run has ended or was loaded from a file. Start a new one.")
        tools, tool_choice = self.plan.offer(self.steps)
        try:
            reply = self.model.reply(self.messages, tools, tool_choice)
        except TooLongError as error:
            self.outcome = "too_long"
            self.notes.append(str(error))
            return None

        started = time.perf_counter()
        results = self.plan.run_calls(reply.tool_calls)
        step = Step(reply, results, [tool.name for tool in tools], sent=len(self.messages))
        self.steps.append(step)
        self.messages += [reply.message, *self.plan.report(step)]
        self.chart_in_view = self.plan.chart_in_view
        self.seconds += reply.seconds + time.perf_counter() - started

        if reply.finish != "done":
            self.outcome = reply.finish
        elif not results:
            self.answer, self.outcome = (reply.text, "answered") if reply.text else (None, "empty")
        elif answer := self.plan.early_answer(step):
            self.answer, self.outcome = answer, "answered"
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

    @property
    def replies(self) -> list[Reply]:
        return [*self.reading, *(step.reply for step in self.steps)]

    def to_dict(self) -> dict[str, Any]:
        """All of the run as JSON data, with its chart but without the model."""
        saved = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        chart = self.chart
        return {
            "format": FORMAT_VERSION,
            **saved,
            "usage": vars(self.usage),
            "cost": self.cost,
            "steps": [step.to_dict() for step in self.steps],
            "reading": [reply.to_dict() for reply in self.reading],
            "chart": chart and {"text": chart.text, "notation": chart.notation, **chart.to_dict()},
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Run:
        if saved["format"] > FORMAT_VERSION:
            raise TextflowError("This run was saved by a newer textflow-kit. Upgrade to open it.")
        return cls(
            **{name: saved[name] for name in _PLAIN_FIELDS},
            steps=[Step.from_dict(step) for step in saved["steps"]],
            reading=[Reply.from_dict(reply) for reply in saved["reading"]],
            chart=Chart.from_dict(saved["chart"]) if saved["chart"] else None,
        )

    def save(self, path: str | Path) -> None:
        """Write the run as JSON, for `load_run`."""
        Path(path).write_text(json.dumps(self.to_dict(), indent=1), encoding="utf-8")

    def __repr__(self) -> str:
        return f"<Run: {self.outcome or 'under way'}, {len(self.steps)} steps, {self.answer!r}>"

    def __str__(self) -> str:
        return transcript.lines_text(transcript.run_lines(self))

    def _repr_html_(self) -> str:
        return transcript.lines_html(transcript.run_lines(self))


_PLAIN_FIELDS = [
    *("question", "answer", "outcome", "strategy", "model_name", "settings", "max_steps"),
    *("notes", "chart_in_view", "seconds", "messages"),
]


def load_run(path: str | Path) -> Run:
    """Open a run that `Run.save` wrote."""
    try:
        return Run.from_dict(json.loads(Path(path).read_bytes()))
    except (ValueError, KeyError, TypeError) as error:
        raise TextflowError(f"{path} is not a saved run ({error!r}).") from error
