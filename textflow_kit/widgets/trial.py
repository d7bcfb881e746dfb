"""One question in the lab: a run for each strategy, each on a card that follows its steps."""

from collections.abc import Callable

import ipywidgets as ui

from textflow_kit import transcript
from textflow_kit.errors import TextflowError
from textflow_kit.loop import Run
from textflow_kit.models.local import LocalModel
from textflow_kit.models.recording import NotRecordedError, Replay
from textflow_kit.scoring.rules import match
from textflow_kit.widgets import parts
from textflow_kit.widgets.parts import GREY, RED, text


class DownloadNeeded(TextflowError):
    """The embedded model is not on this machine, and the user has not agreed to fetch it."""


class Card(ui.VBox):
    def __init__(self, run: Run, step_through: Callable[[Run], None]) -> None:
        self.run, self.gold, self.state = run, "", "waiting"
        self.error: Exception | None = None
        self._body = ui.HTML(layout={"flex": "1 1 auto"})
        self._button = parts.button("Step through", lambda: step_through(run), icon="list-ol")
        super().__init__([self._body, parts.row(self._button)])
        self.add_class("tk-card")

    def redraw(self, state: str | None = None) -> None:
        self.state = state or self.state
        parts.show(self._button, self.run.steps or self.run.outcome)
        self._body.value = parts.heading(self.run.strategy, self.verdict()) + self.story(timed=True)

    def verdict(self) -> str:
        run = self.run
        if not run.outcome:
            return text("failed", RED) if self.error else text(self.state, GREY)
        if not self.gold:
            return ""
        labels = [node.label for node in run.chart.nodes.values()] if run.chart else []
        return text(*parts.VERDICTS[match(run.answer, self.gold, run.question, labels)], bold=True)

    def story(self, timed: bool = False) -> str:
        run = self.run
        lines = [line for step in run.steps for line in transcript.step_lines(step, run.answer)]
        if self.error:
            lines.append(("Error", explain(self.error)))
        if run.outcome:
            lines += transcript.closing_lines(run)
        if run.outcome and timed:
            source = "when recorded" if isinstance(run.model, Replay) else "live"
            lines.append(("Time", f"{run.seconds:.1f} s, {source}"))
        return transcript.lines_html(lines)


class Trial:
    """Asks the cards' runs in turn. It can be stopped from another thread."""

    def __init__(self, cards: list[Card], ended: Callable[[Run], None]) -> None:
        self.cards, self.stopped, self._ended = cards, False, ended

    def work(self, may_download: bool) -> None:
        """A failure stays on its card. After `DownloadNeeded`, a second call goes on."""
        for card in self.cards:
            try:
                while not (card.run.outcome or card.error or self.stopped):
                    self._step(card, may_download)
            except DownloadNeeded:
                card.redraw("waiting")
                raise
            except Exception as error:  # a thread has nobody to raise to
                card.error = None if self.stopped else error
            card.redraw("stopped")

    def stop(self) -> None:
        """Send nothing more. A reply on its way is paid for, so it is kept when it comes."""
        self.stopped = True
        for card in self.cards:
            if card.run.model and not card.run.outcome:
                card.run.model.interrupt()
                card.redraw("stopped")

    def _step(self, card: Card, may_download: bool) -> None:
        run = card.run
        fetching = _is_local(run) and LocalModel().download
        if fetching and not may_download:
            raise DownloadNeeded(f"This question needs the embedded model. {fetching}")
        card.redraw("downloading the model…" if fetching else "asking the model…")
        try:
            run.step()
        except NotRecordedError:
            if run.model_name != LocalModel().name:
                raise  # going live with any other model could cost money
            run.model = LocalModel()
        if run.outcome:
            self._ended(run)


def _is_local(run: Run) -> bool:
    return isinstance(getattr(run.model, "model", run.model), LocalModel)  # perhaps in a Recorder


def explain(error: Exception) -> str:
    expected = isinstance(error, TextflowError | OSError)
    return str(error) if expected else f"{type(error).__name__}: {error}"
