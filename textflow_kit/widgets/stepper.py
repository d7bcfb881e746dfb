"""`Stepper`: forward and back through a run."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import ipywidgets as ui

from textflow_kit import transcript
from textflow_kit.errors import TextflowError
from textflow_kit.loop import Run
from textflow_kit.models.model import END_OF_EXAMPLES
from textflow_kit.tools.calls import Message
from textflow_kit.tools.view import counted
from textflow_kit.widgets import parts
from textflow_kit.widgets.parts import GREY, code, text

MAX_SHOWN_CHARACTERS = 20_000  # of one message


class Frame(NamedTuple):
    """One moment of a run: a request, a reply, a call's result, or the end."""

    title: str
    html: str
    nodes: tuple[str, ...] = ()
    path: tuple[str, ...] = ()


class Stepper(parts.Panel):
    """Shows each request as sent, each reply, and each result with its nodes lit on the chart.

    Set `position`, or call `forward()` and `back()`; `frame` is the one in view, of `frames`.
    """

    def __init__(self, run: Run, position: int = 0) -> None:
        self._slider = parts.field(ui.IntSlider, "", grow=1, readout=False)
        self._back = parts.button("Back", self.back, icon="chevron-left")
        self._next = parts.button("Next", self.forward, icon="chevron-right")
        self._about, self._title, self._story = ui.HTML(), ui.HTML(), ui.HTML()
        self._picture = parts.Picture()
        super().__init__(
            parts.row(self._back, self._next, self._slider, self._about),
            parts.columns(ui.VBox([self._title, self._story]), self._picture),
        )
        self.load(run)
        parts.on_change(self._redraw, self._slider)
        self.position = position

    def load(self, run: Run) -> None:
        """Show another run, or the same one after more steps."""
        if not isinstance(run, Run):
            raise TextflowError("A Stepper takes one Run, as tk.ask returns.")
        self.run, self.frames = run, list(_frames(run))
        self._slider.value, self._slider.max = 0, len(self.frames) - 1
        self._about.value = text(f"{run.strategy} · {parts.short(run.question, 70)}", GREY)
        self._redraw()

    @property
    def position(self) -> int:
        """An index into `frames`. A negative one counts from the end."""
        return int(self._slider.value)

    @position.setter
    def position(self, index: int) -> None:
        self._slider.value = index + len(self.frames) if index < 0 else index

    @property
    def frame(self) -> Frame:
        return self.frames[self.position]

    def forward(self) -> None:
        self._slider.value += 1

    def back(self) -> None:
        self._slider.value -= 1

    def _redraw(self) -> None:
        frame, place = self.frame, f"{self.position + 1} of {len(self.frames)}"
        self._back.disabled = self.position == 0
        self._next.disabled = frame is self.frames[-1]
        self._title.value = parts.heading(frame.title, text(place, GREY))
        self._story.value = f'<div class="tk-scroll">{frame.html}</div>'
        self._picture.draw(self.run.chart, frame.nodes, frame.path)

    def snapshot(self) -> str:
        return parts.table([], ([text(f.title, bold=True), f.html] for f in self.frames))

    def __repr__(self) -> str:
        return f"<Stepper: {self.position + 1} of {len(self.frames)}, {self.frame.title}>"


def _frames(run: Run) -> Iterator[Frame]:
    seen = 0
    for number, step in enumerate(run.steps, 1):
        offered = text(f"Tools offered: {', '.join(step.offered) or 'none'}", GREY)
        sent = _conversation(run.messages[: step.sent], seen)
        yield Frame(f"Request {number}: what the model is sent", sent + offered)
        seen = step.sent

        does = f"asks for {counted(len(step.calls), 'call')}" if step.calls else "writes text"
        yield Frame(f"Reply {number}: the model {does}", _message(step.reply.message))
        for result in step.results:
            yield Frame(
                f"{'Error' if result.failed else 'Result'}: your machine runs {result.call.name}",
                parts.result_html(result),
                tuple(result.nodes),
                tuple(result.path),
            )
    if run.outcome == "too_long" or not run.steps:
        yield Frame("A request with no reply", _conversation(run.messages, seen))
    lines = [("Question", run.question), *transcript.closing_lines(run)]
    yield Frame("The end" if run.outcome else "So far", transcript.lines_html(lines))


def _conversation(messages: list[Message], seen: int) -> str:
    label = f"{counted(seen, 'earlier message')}, sent again"
    if not seen:
        texts = (str(message.get("content")) for message in messages)
        seen = next((n for n, each in enumerate(texts) if each.startswith(END_OF_EXAMPLES)), 0)
        label = "The instructions and worked examples"
    summary = f"<summary>{label}</summary>"
    again = f"<details>{summary}{''.join(map(_message, messages[:seen]))}</details>" if seen else ""
    return again + "".join(map(_message, messages[seen:]))


def _message(message: Message) -> str:
    content = message.get("content") or []
    if isinstance(content, str):
        lines = [content]
    else:
        lines = [part.get("text", "[a picture]") for part in content]
    for call in message.get("tool_calls") or ():
        function = call["function"]
        lines.append(
            f'{{"name": {json.dumps(function["name"])}, "arguments": {function["arguments"]}}}'
        )
    shown = "\n".join(lines)
    if (hidden := len(shown) - MAX_SHOWN_CHARACTERS) > 0:
        shown = f"{shown[:MAX_SHOWN_CHARACTERS]}\n… and {hidden:,} more characters in run.messages"
    return text(message["role"], GREY) + code(shown)
