"""`QuestionLab`: your chart and your question, under several strategies side by side."""

import threading
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import ipywidgets as ui
from IPython import get_ipython

from textflow_kit import transcript
from textflow_kit.asking import as_chart, start
from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.loop import Run
from textflow_kit.models.connect import connect
from textflow_kit.models.local import EMBEDDED, LocalModel
from textflow_kit.models.model import Charge, Model, Wait, listening
from textflow_kit.models.recording import NotRecordedError, Replay
from textflow_kit.questions.datasets import Dataset, load_dataset
from textflow_kit.scoring.rules import match
from textflow_kit.strategies import Strategy
from textflow_kit.textualizer import DoubtfulPictureError, textualize
from textflow_kit.tools.view import counted
from textflow_kit.transcript import MAX_STEPS
from textflow_kit.widgets import parts
from textflow_kit.widgets.forms import ON_LEAVING, ChartEditor, Options, QuestionList
from textflow_kit.widgets.notepad import Notepad, Page
from textflow_kit.widgets.parts import AMBER, GREEN, GREY, RED, text
from textflow_kit.widgets.stepper import Stepper

DRAFTS = ".textflow-lab"
ENTER_DELAY = 0.2  # seconds; a browser reports the Enter key just before the text that it ends


class DownloadNeeded(TextflowError):
    """A local model is not on this machine, and the user has not agreed to fetch it."""


class QuestionLab(parts.Panel):
    """Edit a chart, ask about it, and compare the strategies' answers.

    `chart` is a Chart, chart text or a file. `model` may be several, to choose among. `dataset`
    gives the charts and questions to pick from, and the true answers. `reader` is a vision model
    for uploaded pictures. What is typed or uploaded is kept in the folder `drafts`, which in a
    notebook is .textflow-lab unless it is False. `runs` holds every run that has ended.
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
        reader: Model | str | None = None,
        drafts: str | Path | Literal[False] | None = None,
    ) -> None:
        if drafts is None and get_ipython():
            drafts = DRAFTS
        folder = Path(drafts).expanduser().resolve() if drafts else None
        self.notepad = Notepad(load_dataset(dataset), folder)
        self.runs: list[Run] = []
        self.stepper: Stepper | None = None
        self.max_steps, self.allow_download, self.reader = max_steps, allow_download, reader
        self._job: Job | None = None
        self._starting = threading.Lock()
        self._cards: list[Card] = []
        self._noted_gold = ""  # anything else in the field waits for its question

        typed = [page for page in self.notepad.restored if page.typed]
        page = typed[-1] if typed else next(iter(self.notepad.pages.values()))
        self._asked = page if chart is None else self.notepad.open(_source(chart))
        self.editor = ChartEditor(
            self.notepad, self._asked, self._chart_changed, self._read_picture
        )
        self.options = Options(model or "replay", strategies, tools)
        self.question = parts.field(ui.Text, "Question", 3, placeholder="Type one", **ON_LEAVING)
        self.gold = parts.field(
            ui.Text, "True answer", 1, placeholder="if you know it", **ON_LEAVING
        )
        self.examples = parts.field(ui.Dropdown, "Or pick one", 1)
        self.questions = QuestionList(self._answer_corrected, self._question_removed)
        self.folder = parts.field(ui.Text, "Folder", value="my-questions", **ON_LEAVING)
        self.ask_button = parts.button(
            "Ask", self._ask_clicked, icon="play", button_style="primary"
        )
        self.stop_button = parts.button("Stop", self.stop, icon="stop")
        self.download_button = parts.button("Download and ask", self._agreed, icon="download")
        self.save_button = parts.button("Save as a data set", self._save_clicked, icon="save")
        self._hint, self._status, self._saved, self._title = (ui.HTML() for _ in range(4))
        self._clock, self._answers, self._inspector = ui.Box(), parts.columns(), ui.VBox()
        self._saving = parts.row(self.folder, self.save_button, self._saved)
        super().__init__(
            self.editor,
            self.options,
            parts.row(self.question, self.gold, self.ask_button, self.stop_button),
            parts.row(self.examples),
            parts.row(self._clock, self._status, self.download_button, self._hint),
            *(self._title, self._answers, self._inspector, self.questions, self._saving),
        )
        self._show_job(None)
        self._chart_changed()
        parts.on_change(self._example_picked, self.examples)
        parts.on_change(self._question_typed, self.question)
        parts.on_change(self._gold_typed, self.gold)
        self.question.on_msg(lambda *_: threading.Timer(ENTER_DELAY, self.ask_button.click).start())

    @property
    def chart(self) -> Chart | None:
        """The chart in the editor; None while its text has an error. Set it to show another."""
        return self.editor.chart

    @chart.setter
    def chart(self, chart: Any) -> None:
        self.editor.show(self.notepad.open(_source(chart)))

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
        self._deal_cards()
        job = self._begin(partial(self._answer, self._cards))
        try:
            job.wait()
        except KeyboardInterrupt:
            self.stop()
            raise
        if isinstance(job.error, DownloadNeeded):
            raise DownloadNeeded(f"{job.error} To agree, set lab.allow_download = True.")
        if error := job.error or next((card.error for card in self._cards if card.error), None):
            raise error
        return [card.run for card in self._cards]

    def wait(self, timeout: float | None = None) -> None:
        """Wait for what the Ask button or an upload started."""
        if self._job:
            self._job.wait(timeout)

    def stop(self) -> None:
        """Stop waiting, and send nothing more. A paid reply on its way is kept when it comes."""
        if self._job and self.busy:
            self._job.stop()
            for card in self._cards:
                card.redraw("stopped")
            self._show_job(None)

    def save(self, folder: str | Path) -> Path:
        """Add the questions tried to the data set in `folder`. Warns of any with no true answer."""
        if left_out := self._save(folder):
            warnings.warn(left_out, stacklevel=2)
        return Path(folder).expanduser()

    def step_through(self, run: Run) -> None:
        """Open a run in `stepper`, under the answers."""
        if self.stepper:
            self.stepper.load(run)
        else:
            self.stepper = Stepper(run).add_class("tk-card")
        self._inspector.children = [self.stepper]

    # Asking

    def _ask_clicked(self) -> None:
        with self._starting, parts.reporting(self._status):  # Enter twice must not pay twice
            if not self.busy:
                self._deal_cards()
                self._begin(partial(self._answer, self._cards))

    def _agreed(self) -> None:
        if not self.busy:
            self.allow_download = True
            self._begin(partial(self._answer, self._cards))

    def _deal_cards(self) -> None:
        if self.editor.error:
            raise TextflowError(f"Mend the chart first: {self.editor.error}")
        page, question, gold = self._in_view()
        model = self.options.connect()
        given: dict[str, Any] = {"tools": self.options.own_tools(), "max_steps": self.max_steps}
        self._cards = [
            Card(start(self.chart, question, model, strategy=each, **given), self.step_through)
            for each in self.options.chosen_strategies()
        ]
        self._asked = page
        self._answers.children, self._inspector.children = self._cards, []
        self.notepad.note(page, question, gold)
        self._redraw()

    def _answer(self, cards: list["Card"], job: "Job") -> None:
        """Asks the cards' runs in turn. After `DownloadNeeded`, a second call goes on."""
        for card in cards:
            while not (card.run.outcome or card.error or job.stopped):
                card.step(job, self.allow_download)
                if card.run.outcome:
                    self.runs.append(card.run)
            card.redraw("stopped")

    def _read_picture(self, name: str, picture: bytes) -> None:
        def read(job: Job) -> None:
            reader = connect(self.reader or "local")
            job.starts("reading the picture", reader)
            try:
                reading = textualize(picture, reader)
                source, doubts = reading.text, reading.warnings
                advice = f"This was read from {name}. Check it against the picture."
            except DoubtfulPictureError as error:
                source, doubts = error.text, error.doubts
                advice = f"This is only a draft of {name}. Correct it where it is in doubt:"
            page = self.notepad.add(source, name)
            if not job.stopped:
                self.editor.show(page, advice, *doubts)

        if self.busy:
            raise TextflowError("The lab is busy. Wait or press Stop, and upload it again.")
        self._begin(read)

    def _begin(self, work: Callable[["Job"], None]) -> "Job":
        self._job = job = Job(work, ended=lambda job: self._show_job(None, job.error))
        self._show_job(job)
        job.start()
        return job

    def _show_job(self, job: "Job | None", error: Exception | None = None) -> None:
        needed = isinstance(error, DownloadNeeded)
        self._clock.children = [job.clock] if job else []
        self._status.value = text(parts.explain(error), AMBER if needed else RED) if error else ""
        parts.show(self.download_button, needed)
        self.ask_button.disabled, self.stop_button.disabled = bool(job), not job

    # Questions and their true answers

    def _chart_changed(self) -> None:
        known = self.notepad.examples(self.editor.page)
        self.examples.options = [
            (f"{counted(len(known), 'question')} about this chart", ""),
            *((parts.short(question, 120), question) for question in known),
        ]
        self.examples.index = 0
        parts.show(self.examples, known)
        self._redraw()

    def _example_picked(self) -> None:
        if self.examples.value:
            self.question.value, self.examples.index = self.examples.value, 0

    def _in_view(self) -> tuple[Page, str, str]:
        return self.editor.page, self.question.value.strip(), self.gold.value.strip()

    def _question_typed(self) -> None:
        page, question, gold = self._in_view()
        waiting = gold if gold != self._noted_gold else ""
        if question and not self.notepad.answer(page, question):
            self.notepad.note(page, question, waiting)
        if question or not waiting:
            self._redraw()

    def _gold_typed(self) -> None:
        """One that is typed beside an answered question may be meant for the next question."""
        page, question, gold = self._in_view()
        self._hint.value = ""
        if gold and gold != self._noted_gold:
            if question and not self.notepad.answer(page, question):
                self._answer_corrected(question, gold)
            else:
                hint = "This true answer goes with the next question that you type or ask."
                self._hint.value = text(f"{hint} To correct one, use the list below.", GREY)

    def _answer_corrected(self, question: str, answer: str) -> None:
        self.notepad.note(self.editor.page, question, answer.strip())
        self._redraw()

    def _question_removed(self, question: str) -> None:
        self.notepad.remove(self.editor.page, question)
        self._redraw()

    def _redraw(self) -> None:
        """Show what the notepad holds: in the field, in the list and on the cards."""
        notepad, page = self.notepad, self.editor.page
        self._noted_gold = notepad.answer(page, self.question.value.strip())
        self.gold.value = self._noted_gold
        self._hint.value, self._saved.value = text(notepad.problem, RED), ""
        self.questions.show({question: notepad.answer(page, question) for question in page.answers})
        parts.show(self._saving, any(each.answers for each in notepad.pages.values()))
        if self._cards:
            if in_view := self._asked.text == page.text:
                self._asked = page
            question = self._cards[0].run.question
            gold = notepad.answer(self._asked, question)
            name = self._asked.name + ("" if in_view else ", which is no longer the chart above")
            lines = [("Chart", name), ("Question", question), ("True answer", gold)]
            self._title.value = transcript.lines_html(lines if gold else lines[:2])
            for card in self._cards:
                card.gold = gold
                card.redraw()

    def _save_clicked(self) -> None:
        with parts.reporting(self._saved):
            self._save(self.folder.value.strip())

    def _save(self, folder: str | Path) -> str:
        if folder == "":
            raise TextflowError("Name a folder to save the data set in.")
        total, left_out = self.notepad.save(Path(folder).expanduser())
        note = f"Left out, for want of a true answer: {'; '.join(left_out)}" if left_out else ""
        saved = f"Saved {counted(total, 'question')} in {folder}."
        self._saved.value = text(saved, GREEN) + text(note, AMBER)
        return note

    def snapshot(self) -> str:
        if not self._cards:
            return parts.code(self.editor.page.text)
        heads = [card.run.strategy for card in self._cards]
        stories = [card.verdict() + card.story() for card in self._cards]
        return self._title.value + parts.table(heads, [stories])

    def __repr__(self) -> str:
        return f"<QuestionLab: {counted(len(self.runs), 'run')}>"


def _source(chart: Any) -> str:
    """Text goes to the editor as it is, even broken: the editor is the place to mend it."""
    return chart if isinstance(chart, str) and "\n" in chart else as_chart(chart).text


class Card(ui.VBox):
    """One strategy's run, redrawn at each step."""

    def __init__(self, run: Run, step_through: Callable[[Run], None]) -> None:
        self.run, self.gold, self.state = run, "", "waiting"
        self.error: Exception | None = None
        self._body = ui.HTML(layout={"flex": "1 1 auto"})
        self._button = parts.button("Step through", lambda: step_through(self.run), icon="list-ol")
        super().__init__([self._body, parts.row(self._button)])
        self.add_class("tk-card")

    def step(self, job: "Job", may_download: bool) -> None:
        """Make one request. A failure stays on the card."""
        model = self.run.model
        inner = getattr(model, "model", model)  # it may be in a Recorder
        if isinstance(inner, LocalModel) and inner.download and not may_download:
            self.redraw("waiting")
            raise DownloadNeeded(f"This question needs a model that is not here. {inner.download}")
        self.redraw("under way")
        try:
            job.starts(f"{self.run.strategy}: asking the model", model)
            self.run.step()
        except Exception as error:
            # Only these go live, since any other model could cost money.
            free = {each.name: each for each in (LocalModel(f"local:{name}") for name in EMBEDDED)}
            if isinstance(error, NotRecordedError) and model and model.name in free:
                self.run = replace(self.run, model=free[model.name])
            elif not job.stopped:
                self.error = error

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
        return parts.verdict(match(run.answer, self.gold, run.question, run.chart or ()))

    def story(self, timed: bool = False) -> str:
        run = self.run
        lines = [line for step in run.steps for line in transcript.step_lines(step, run.answer)]
        if self.error:
            lines.append(("Error", parts.explain(self.error)))
        if run.outcome:
            lines += transcript.closing_lines(run)
        if run.outcome and timed:
            source = "when recorded" if isinstance(run.model, Replay) else "live"
            lines.append(("Time", f"{run.seconds:.1f} s, {source}"))
        return transcript.lines_html(lines)


class Job:
    """Work in a thread, so that the kernel stays free. `clock` says what it is waiting for."""

    def __init__(self, work: Callable[["Job"], None], ended: Callable[["Job"], None]) -> None:
        self.clock = ui.HTML()
        self.stopped = False
        self.error: Exception | None = None
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[work, ended], daemon=True)
        self.starts("starting", None)

    def start(self) -> None:
        self._thread.start()
        threading.Thread(target=self._tick, daemon=True).start()

    def wait(self, timeout: float | None = None) -> None:
        self._thread.join(timeout)

    def stop(self) -> None:
        self.stopped = True
        self._over.set()
        if self._model:
            self._model.interrupt()

    def starts(self, activity: str, model: Model | None) -> None:
        """The work goes on to `activity`, for which it needs `model`."""
        self._activity, self._model, self._began = activity, model, time.monotonic()
        self._hear(Wait(""))

    def _hear(self, event: Charge | Wait) -> None:
        if isinstance(event, Wait):
            if self.stopped:
                raise TextflowError("Stopped.")
            self._latest = event, time.monotonic()
            self._redraw()

    def _run(self, work: Callable[["Job"], None], ended: Callable[["Job"], None]) -> None:
        try:
            with listening(self._hear):
                work(self)
        except Exception as error:  # a thread has nobody to raise to
            self.error = error
        self._over.set()
        if not self.stopped:  # or else the controls may be another job's by now
            ended(self)

    def _tick(self) -> None:
        while not self._over.wait(1):
            self._redraw()

    def _redraw(self) -> None:
        (wait, heard), now = self._latest, time.monotonic()
        if wait.seconds is not None:
            left = wait.seconds - (now - heard)
            wait = replace(wait, seconds=left) if left > 0 else Wait("")
        minutes, seconds = divmod(int(now - self._began), 60)
        said = [self._activity, str(wait), f"{minutes}:{seconds:02}"]
        self.clock.value = text(" · ".join(filter(None, said)), AMBER if wait.reason else GREY)
