"""The tool-calling loop: ask the model, run its calls, return the results, repeat."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textflow_kit import transcript
from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.models.model import Model, Reply, ToolChoice, TooLongError, Usage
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

    def early_answer(self, steps: list[Step]) -> str | None:
        """The answer, where the last results are enough and no further request is needed."""
        return None


@dataclass(repr=False)
class Run:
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
        self.messages += [reply.message, *(result.message for result in results)]
        self.chart_in_view = self.plan.chart_in_view
        self.seconds += reply.seconds + time.perf_counter() - started

        if reply.finish != "done":
            self.outcome = reply.finish
        elif not results:
            self.answer, self.outcome = (reply.text, "answered") if reply.text else (None, "empty")
        elif answer := self.plan.early_answer(self.steps):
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

    @property
    def usage(self) -> Usage:
        return sum((reply.usage for reply in self.replies), Usage())

    @property
    def cost(self) -> float | None:
        """Estimated US dollars, or None when the price is unknown."""
        costs = [reply.cost for reply in self.replies]
        return None if None in costs else sum(cost or 0.0 for cost in costs)
