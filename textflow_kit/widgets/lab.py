"""`QuestionLab`: your chart and your question, under several strategies side by side."""

import threading
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import ipywidgets as ui

from textflow_kit.asking import as_chart, start
from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.loop import MAX_STEPS, Run
from textflow_kit.models.model import Model
from textflow_kit.questions.datasets import Dataset, load_dataset
from textflow_kit.strategies import Strategy
from textflow_kit.tools.view import counted
from textflow_kit.transcript import lines_html
from textflow_kit.widgets import parts
from textflow_kit.widgets.editor import ChartEditor
from textflow_kit.widgets.notepad import Asked, Notepad, identify
from textflow_kit.widgets.options import Options
from textflow_kit.widgets.parts import AMBER, GREEN, RED, text
from textflow_kit.widgets.stepper import Stepper
from textflow_kit.widgets.trial import Card, DownloadNeeded, Trial, explain

ENTER_DELAY = 0.2  # seconds; a browser reports the Enter key just before the text that it ends


class QuestionLab(parts.Panel):
    """Edit a chart, ask about it, and compare the strategies' answers.

    `chart` is a Chart, chart text or a file. `model` may be several, to choose among. `dataset`
    gives the charts and questions to pick from, and the true answers. `runs` holds every run
    that has ended, oldest first.
    """

    def __init__(
        self,
        chart: Any = None,
        model: Model | str | Iterable[Model | str] = "replay",
        *,
        strategies: str | Strategy | Iterable[str | Strategy] = ("plain", "lean"),
        tools: Iterable[Any] = (),
        dataset: str | Path | Dataset | None = None,
        max_steps: int = MAX_STEPS,
        allow_download: bool = False,
    ) -> None:
        known = load_dataset(dataset)
        self.runs: list[Run] = []
        self.stepper: Stepper | None = None
        self.max_steps, self.allow_download = max_steps, allow_download
        self._notepad = Notepad(known)
        self._trial = Trial([], self.runs.append)
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()
        self._asked: Asked | None = None  # what the cards are about
        self._gold_is_for: Asked | None = None

        source = next(iter(known.charts.values()), "") if chart is None else _source(chart)
        self.editor = ChartEditor(known.charts, source, self._chart_changed)
        self.options = Options(model or "replay", strategies, tools)
        # Sent once, on leaving the field, so that a click on Ask cannot overtake the last letters.
        typed = {"continuous_update": False}
        self.question = parts.field(ui.Text, "Question", 1, placeholder="Type one", **typed)
        self.examples = parts.field(ui.Dropdown, "Or pick one", 3)
        self.gold = parts.field(ui.Text, "True answer", 1, placeholder="if you know it", **typed)
        self.folder = parts.field(ui.Text, "Folder", value="my-questions", **typed)
        self.ask_button = parts.button("Ask", self._clicked, icon="play", button_style="primary")
        self.stop_button = parts.button("Stop", self.stop, icon="stop", disabled=True)
        self.download_button = parts.button("Download and ask", self._agreed, icon="download")
        self.save_button = parts.button("Save as a data set", self._save_clicked, icon="save")
        self._status, self._saved, self._title = ui.HTML(), ui.HTML(), ui.HTML()
        self._cards, self._inspector = parts.columns(), ui.VBox()
        self._saving = parts.row(self.folder, self.save_button, self._saved)
        super().__init__(
            self.editor,
            self.options,
            parts.row(self.question, self.ask_button, self.stop_button),
            parts.row(self.examples, self.gold),
            parts.row(self._status, self.download_button),
            *(self._title, self._cards, self._inspector, self._saving),
        )
        parts.show(self._saving, False)
        self._set_state(busy=False)
        self._chart_changed()
        parts.on_change(self._example_picked, self.examples)
        parts.on_change(self._look_up_gold, self.question)
        parts.on_change(self._gold_changed, self.gold)
        self.question.on_msg(lambda *_: threading.Timer(ENTER_DELAY, self.ask_button.click).start())

    @property
    def chart(self) -> Chart | None:
        """The chart in the editor; None while its text has an error. Set it to show another."""
        return self.editor.chart

    @chart.setter
    def chart(self, chart: Any) -> None:
        self.editor.source.value = _source(chart)

    @property
    def busy(self) -> bool:
        return bool(self.ask_button.disabled)

    def ask(self, question: str | None = None, answer: str | None = None) -> list[Run]:
        """Ask as the button does, but wait, and raise any failure. Returns a run per strategy.

        `answer` is the true one, for a question that the data set lacks.
        """
        if self.busy:
            raise TextflowError("The lab is still asking. Call lab.wait() or lab.stop() first.")
        if question is not None:
            self.question.value = question
        if answer is not None:
            self.gold.value = str(answer)
        trial = self._prepare()
        try:
            needed = self._work(trial)
        except KeyboardInterrupt:
            self.stop()
            raise
        if needed:
            raise DownloadNeeded(f"{needed} To agree, set lab.allow_download = True.")
        if errors := [card.error for card in trial.cards if card.error]:
            raise errors[0]
        return [card.run for card in trial.cards]

    def wait(self, timeout: float | None = None) -> None:
        """Wait for the question that the Ask button started."""
        if self._thread:
            self._thread.join(timeout)

    def stop(self) -> None:
        """Send no more requests for this question."""
        self._trial.stop()
        self._set_state(busy=False)

    def save(self, folder: str | Path) -> Path:
        """Write the questions tried as a data set. Warns of any that lack a true answer."""
        if left_out := self._save(Path(folder).expanduser()):
            warnings.warn(left_out, stacklevel=2)
        return Path(folder).expanduser()

    def step_through(self, run: Run) -> None:
        """Open a run in `stepper`, under the answers."""
        if self.stepper:
            self.stepper.load(run)
        else:
            self.stepper = Stepper(run).add_class("tk-card")
        self._inspector.children = [self.stepper]

    def _clicked(self) -> None:
        with self._starting:  # Enter pressed twice must not pay twice
            if not self.busy:
                _reporting(self._status, lambda: self._work_in_background(self._prepare()))

    def _agreed(self) -> None:
        if self.busy:
            return
        self.allow_download = True
        self._set_state(busy=True)
        self._work_in_background(self._trial)

    def _prepare(self) -> Trial:
        if self.editor.error:
            raise TextflowError(f"Mend the chart first: {self.editor.error}")
        question, model = self.question.value.strip(), self.options.connect()
        given: dict[str, Any] = {"tools": self.options.own_tools(), "max_steps": self.max_steps}
        runs = [
            start(self.chart, question, model, strategy=strategy, **given)
            for strategy in self.options.chosen_strategies()
        ]
        self._trial = Trial([Card(run, self.step_through) for run in runs], self.runs.append)
        self._asked = self._gold_is_for = self._in_view()
        self._gold_changed()
        self._cards.children, self._inspector.children = self._trial.cards, []
        self._saved.value = ""
        parts.show(self._saving, True)
        self._list_questions()
        self._set_state(busy=True)
        return self._trial

    def _work_in_background(self, trial: Trial) -> None:
        self._thread = threading.Thread(target=self._work, args=[trial], daemon=True)
        self._thread.start()

    def _work(self, trial: Trial) -> str:
        """Returns what the user has to agree to before the trial can go on, if anything."""
        needed = ""
        try:
            trial.work(self.allow_download)
        except DownloadNeeded as error:
            needed = str(error)
        if not trial.stopped:  # or else the controls may be another question's by now
            self._set_state(busy=False, needed=needed)
        return needed

    def _set_state(self, busy: bool, needed: str = "") -> None:
        self._status.value = text(needed, AMBER)
        parts.show(self.download_button, needed)
        self.ask_button.disabled, self.stop_button.disabled = busy, not busy

    def _in_view(self) -> Asked:
        return identify(self.editor.source.value, self.question.value)

    def _chart_changed(self) -> None:
        self._list_questions()
        self._look_up_gold()

    def _list_questions(self) -> None:
        known = [each.question for each in self._notepad.about(self.editor.source.value)]
        self.examples.options = [
            (f"{counted(len(known), 'question')} about this chart", ""),
            *((parts.short(q, 120), q) for q in known),
        ]
        self.examples.index = 0
        parts.show(self.examples, known)

    def _example_picked(self) -> None:
        if self.examples.value:
            self.question.value, self.examples.index = self.examples.value, 0

    def _look_up_gold(self) -> None:
        """Show the known answer, and clear one that was for another chart or question."""
        known = self._notepad.find(self._in_view())
        if known or self._gold_is_for:
            self._gold_is_for = self._in_view() if known else None
            self.gold.value = known.answer if known else ""

    def _gold_changed(self) -> None:
        asked, gold = self._in_view(), self.gold.value.strip()
        if asked == self._asked or asked in self._notepad.tried:
            self._notepad.add(self.editor.source.value, self.question.value.strip(), gold)
        if asked == self._asked:
            lines = [("Question", self._trial.cards[0].run.question), ("True answer", gold)]
            self._title.value = lines_html(lines if gold else lines[:1])
            for card in self._trial.cards:
                card.gold = gold
                card.redraw()

    def _save_clicked(self) -> None:
        _reporting(self._saved, lambda: self._save(Path(self.folder.value.strip()).expanduser()))

    def _save(self, folder: Path) -> str:
        dataset, left_out = self._notepad.dataset(folder.name)
        dataset.save(folder)
        note = f"Left out, for want of a true answer: {'; '.join(left_out)}" if left_out else ""
        saved = f"Saved {counted(len(dataset), 'question')} in {folder}."
        self._saved.value = text(saved, GREEN) + text(note, AMBER)
        return note

    def snapshot(self) -> str:
        cards = self._trial.cards
        if not cards:
            return parts.code(self.editor.source.value.strip())
        stories = [card.verdict() + card.story() for card in cards]
        return self._title.value + parts.table([card.run.strategy for card in cards], [stories])

    def __repr__(self) -> str:
        return f"<QuestionLab: {counted(len(self.runs), 'run')}>"


def _source(chart: Any) -> str:
    """Text goes to the editor as it is, even broken: the editor is the place to mend it."""
    return chart if isinstance(chart, str) and "\n" in chart else as_chart(chart).text


def _reporting(place: ui.HTML, action: Callable[[], object]) -> None:
    """Jupyter hides what a click raises in its log, so a failure is shown in `place`."""
    try:
        action()
    except Exception as error:
        place.value = text(explain(error), RED)
