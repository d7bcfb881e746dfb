"""What is filled in in the lab: the chart, the model and its tools, and the true answers."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, wraps
from os import PathLike
from typing import Any

import ipywidgets as ui

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.parsing import embeds_chart, list_charts, load_bytes, parse, source_text
from textflow_kit.errors import ParseError, TextflowError
from textflow_kit.loop import Plan
from textflow_kit.models.connect import connect
from textflow_kit.models.images import is_image
from textflow_kit.models.model import Model
from textflow_kit.models.recording import Replay
from textflow_kit.redacting import HIDDEN, hide_secrets
from textflow_kit.strategies import (
    STRATEGIES,
    TEXTFLOW_TOOLS,
    USUAL_TOOLS,
    Strategy,
    Task,
    find_strategy,
    wants_picture,
)
from textflow_kit.tools.graph import graph_tools
from textflow_kit.tools.toolbox import Toolbox
from textflow_kit.widgets import parts
from textflow_kit.widgets.notepad import OWN, Notepad, Page, tidy
from textflow_kit.widgets.parts import AMBER, GREY, RED, text

OTHER_MODEL = "another model…"
MAX_SHOWN_REPAIRS = 5
# Sent once, on leaving the field, so that a click on Ask cannot overtake the last letters.
ON_LEAVING: dict[str, Any] = {"continuous_update": False}


class ChartEditor(ui.VBox):
    """`source`, `picker` and `upload` are the controls. While `error` is set, `chart` is None."""

    def __init__(
        self,
        notepad: Notepad,
        page: Page,
        changed: Callable[[], None],
        read_picture: Callable[[str, bytes], None],
    ) -> None:
        self.page = page
        self.chart: Chart | None = None
        self.error: TextflowError | None = None
        self._notes: Sequence[str] = ()
        self._notepad, self._changed, self._read_picture = notepad, changed, read_picture
        self.picker = parts.field(ui.Dropdown, "Chart")
        self.upload = ui.FileUpload(description="Upload", layout={"width": "auto"})
        hint = "Paste a flowchart in Mermaid, Graphviz DOT or PlantUML."
        self.source = ui.Textarea(page.text, placeholder=hint).add_class("tk-editor")
        self._size, self._messages, self._picture = ui.HTML(), ui.HTML(), parts.Picture()
        top = parts.row(self.picker, self.upload, self._size)
        preview = ui.VBox([self._messages, self._picture]).add_class("tk-preview")
        super().__init__([top, parts.columns(self.source, preview)])
        self.picker.observe(self._picked, "value")
        parts.on_change(self._edited, self.source)
        parts.on_change(self._uploaded, self.upload)
        names = parts.short(" · ".join(each.name for each in notepad.restored[::-1]))
        self._read([f"Your earlier work is back, in the Chart list: {names}"] if names else [])

    @property
    def name(self) -> str:
        return self.page.name

    def show(self, page: Page, *notes: str) -> None:
        self.page, self.source.value = page, page.text
        self._read(notes)
        self._changed()

    def _picked(self, _: object) -> None:
        self.show(self._notepad.pages[self.picker.value])

    def _edited(self) -> None:
        if tidy(self.source.value) != self.page.text:
            old, self.page = self.page, self._notepad.edit(self.page, self.source.value)
            self._read(self._notes if self.name == old.name else ())  # doubts are mended in turn
            self._changed()
            if self.error:  # a pasted document may hold several charts
                data = self.page.text.encode(errors="replace")
                with suppress(ParseError):
                    if len(list_charts(data)) > 1:
                        self._open(data, "pasted.md")

    def _uploaded(self) -> None:
        for file in self.upload.value:
            name, data = file["name"], bytes(file["content"])
            with parts.reporting(self._messages):
                if is_image(data) and not embeds_chart(data):
                    self._read_picture(name, data)
                else:
                    self._open(data, name)
        self.upload.value = ()

    def _open(self, data: bytes, name: str) -> None:
        """Add the charts in a file to the list, and show the first."""
        total = len(list_charts(data, name))
        notes = [f"{name} holds {total} charts. Choose one in the Chart list."] if total > 1 else []
        pages = []
        for number in range(1, total + 1):
            title = f"{name}, chart {number}" if total > 1 else name
            try:
                chart = load_bytes(data, name, pick=number)
                pages.append(self._notepad.add(chart.text, title))
                # Those of a drawing are not found again in its text.
                drawn = [repair for repair in chart.warnings if not repair.line]
                notes += [f"{title}: {repair}" for repair in drawn]
            except ParseError as error:
                notes.append(f"{title} cannot be read: {error}")
        # What cannot be read goes to the editor whole, to be mended.
        self.show(pages[0] if pages else self._notepad.add(source_text(data, name), name), *notes)

    def _read(self, notes: Sequence[str]) -> None:
        self._notes = notes
        pages = sorted(self._notepad.pages.values(), key=self._notepad.is_given)
        self.picker.unobserve(self._picked, "value")  # new options would pick the first
        with self.picker.hold_sync():
            self.picker.options = [p.name for p in pages if p.text or p.name in (OWN, self.name)]
            self.picker.value = self.name
        self.picker.observe(self._picked, "value")
        try:
            chart = parse(self.source.value)
            self._picture.draw(chart)
        except TextflowError as error:
            self.chart, self.error, self._size.value = None, error, ""
            self._messages.value = parts.code(str(error), RED)
        else:
            self.chart, self.error = chart, None
            self._size.value = text(f"{chart.notation} · {chart.summary}", GREY)
            repairs = [f"Repaired {repair}" for repair in chart.warnings[:MAX_SHOWN_REPAIRS]]
            if more := chart.warnings[MAX_SHOWN_REPAIRS:]:
                repairs.append(f"… and {len(more)} more in lab.chart.warnings")
            self._messages.value = text("\n".join([*notes, *repairs]), AMBER)
        parts.set_class(self._picture, "tk-stale", self.error)


class Options(ui.VBox):
    """`model` is a list; `strategies` and `tools` hold a checkbox for each name."""

    def __init__(
        self,
        model: Model | str | Iterable[Model | str],
        strategies: str | Strategy | Iterable[str | Strategy],
        tools: Iterable[Any],
    ) -> None:
        models = [model] if isinstance(model, Model | str | PathLike) else list(model)
        offered = [
            (_caption(each), each) for each in dict.fromkeys([*models, "local", OTHER_MODEL])
        ]
        self.model = parts.field(ui.Dropdown, "Model", options=offered)
        self.name = parts.field(ui.Text, "Name", 1, placeholder="a model, or a .gguf file")
        self.base_url = parts.field(
            ui.Text, "Base URL", 1, placeholder="empty for OpenAI", **ON_LEAVING
        )
        self._address = ""  # as it was typed
        elsewhere = parts.row(self.name, self.base_url)
        parts.show(elsewhere, False)
        parts.on_change(lambda: parts.show(elsewhere, self.model.value == OTHER_MODEL), self.model)
        parts.on_change(self._hide_credentials, self.base_url)

        given = [strategies] if isinstance(strategies, str) or callable(strategies) else strategies
        chosen = {each.__name__: each for each in map(find_strategy, given)}
        if any(map(wants_picture, chosen.values())):
            raise TextflowError("The lab works on chart text. To show a picture, use tk.ask.")
        self._functions = chosen | {
            name: each for name, each in (STRATEGIES | chosen).items() if not wants_picture(each)
        }
        self.strategies = {
            name: _checkbox(name, name in chosen, function.__doc__)
            for name, function in self._functions.items()
        }
        self._own = Toolbox(tools)
        graph = graph_tools(Chart({}, []))
        if all(each in STRATEGIES.values() for each in chosen.values()):  # a user's may offer any
            graph = graph.only(*USUAL_TOOLS, *TEXTFLOW_TOOLS)
        every = graph + self._own
        self.tools = {each.name: _checkbox(each.name, True, each.description) for each in every}
        layout = {"grid_template_columns": "repeat(auto-fill, minmax(200px, 1fr))"}
        grid = ui.GridBox(list(self.tools.values()), layout=layout)
        parts.show(grid, False)
        self._fold = ui.ToggleButton(icon="wrench", layout={"width": "auto"})
        parts.on_change(lambda: parts.show(grid, self._fold.value), self._fold)
        parts.on_change(self._count_tools, *self.tools.values())
        self._count_tools()
        top = parts.row(self.model, ui.Label("Strategies"), *self.strategies.values(), self._fold)
        super().__init__([top, elsewhere, grid])

    def connect(self) -> Model:
        if self.model.value != OTHER_MODEL:
            return connect(self.model.value)
        if not self.name.value.strip():
            raise TextflowError("Type the model's name.")
        if HIDDEN in self._address:
            raise TextflowError("Type the hidden part of the base URL again, as it has changed.")
        return connect(self.name.value, base_url=self._address or None)

    def chosen_strategies(self) -> list[Strategy]:
        chosen = [self._functions[name] for name, box in self.strategies.items() if box.value]
        if not chosen:
            raise TextflowError("Choose at least one strategy.")
        unwanted = [name for name, box in self.tools.items() if not box.value]
        return [_without(each, unwanted) for each in chosen]

    def own_tools(self) -> Toolbox:
        return Toolbox(each for each in self._own if self.tools[each.name].value)

    def _hide_credentials(self) -> None:
        """A notebook can be saved with its widgets' state, so no field may hold a key."""

        def masked(address: str) -> str:
            return re.sub(
                r"(?:(?<=://)|^(?!.*://)).*(?=@)|(?<==)[^&]+", HIDDEN, hide_secrets(address)
            )

        if (typed := self.base_url.value.strip()) != masked(self._address):
            self._address = typed
        self.base_url.value = masked(typed)

    def _count_tools(self) -> None:
        ticked = sum(box.value for box in self.tools.values())
        self._fold.description = f"Tools: {ticked} of {len(self.tools)}"


def _caption(model: Model | str) -> str:
    if isinstance(model, Model):
        return f"{model.label}, recorded" if isinstance(model, Replay) else model.label
    return {"replay": "recorded, else embedded", "local": "embedded, live"}.get(model, str(model))


def _checkbox(name: str, ticked: bool, about: str | None) -> ui.Checkbox:
    return parts.field(ui.Checkbox, name, value=ticked, indent=False, tooltip=about)


def _without(strategy: Strategy, unwanted: list[str]) -> Strategy:
    """`strategy`, neither offering nor running the unwanted tools."""

    @wraps(strategy)
    def restricted(task: Task) -> Plan:
        plan = strategy(task)
        withheld = [name for name in unwanted if name in plan.tools]
        kept = Toolbox(each for each in plan.tools if each.name not in withheld)
        notes = [f"Withheld: {', '.join(withheld)}."] if withheld else []
        return replace(plan, tools=kept, notes=plan.notes + notes)

    return restricted


class QuestionList(ui.VBox):
    """`rows` has, for each question about the chart, its true answer's field and its button."""

    def __init__(self, correct: Callable[[str, str], None], remove: Callable[[str], None]) -> None:
        super().__init__()
        self.rows: dict[str, tuple[ui.Text, ui.Button]] = {}
        self._correct, self._remove = correct, remove

    def show(self, answers: dict[str, str]) -> None:
        if answers == {question: field.value for question, (field, _) in self.rows.items()}:
            return  # so that a field keeps the cursor
        self.rows, lines = {}, []
        for question, answer in answers.items():
            field = parts.field(
                ui.Text, "", 1, value=answer, placeholder="true answer", **ON_LEAVING
            )
            field.observe(lambda change, asked=question: self._correct(asked, change.new), "value")
            button = parts.button("Remove", partial(self._remove, question), icon="trash")
            self.rows[question] = field, button
            label = ui.HTML(text(parts.short(question, 200)), layout={"flex": "3 1 180px"})
            lines.append(parts.row(label, field, button))
        title = ui.HTML(text("Your questions about this chart, and their true answers", GREY))
        self.children = [title, *lines] if lines else []
