"""The tool-calling loop: ask the model, run its calls, return the results, repeat."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from textflow_kit.errors import TextflowError
from textflow_kit.models.model import Model, ToolChoice, TooLongError
from textflow_kit.tools.calls import Message, ToolResult
from textflow_kit.tools.toolbox import Toolbox
from textflow_kit.transcript import Step, Transcript

MAX_QUESTION_CHARACTERS = 100_000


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
class Run(Transcript):
    """A question on its way to an answer. `Transcript` holds all that has happened so far."""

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
