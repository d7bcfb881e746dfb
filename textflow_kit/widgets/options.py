"""The lab's choice of model, strategies and tools."""

from collections.abc import Iterable
from dataclasses import replace
from functools import wraps
from os import PathLike
from typing import Any

import ipywidgets as ui

from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.loop import Plan
from textflow_kit.models.connect import connect
from textflow_kit.models.model import Model
from textflow_kit.models.recording import Replay
from textflow_kit.strategies import STRATEGIES, Strategy, Task, find_strategy, image
from textflow_kit.tools.graph import graph_tools
from textflow_kit.tools.toolbox import Toolbox
from textflow_kit.widgets import parts

OTHER = "another model…"
_CAPTIONS = {"replay": "recorded, else embedded", "local": "embedded, live"}


class Options(ui.VBox):
    """`model` is a list; `strategies` and `tools` hold a checkbox for each name."""

    def __init__(
        self,
        model: Model | str | Iterable[Model | str],
        strategies: str | Strategy | Iterable[str | Strategy],
        tools: Iterable[Any],
    ) -> None:
        models = [model] if isinstance(model, Model | str | PathLike) else list(model)
        offered = [(_caption(each), each) for each in dict.fromkeys([*models, "local", OTHER])]
        self.model = parts.field(ui.Dropdown, "Model", options=offered)
        # There is no field for a key, because a notebook can be saved with its widgets' state.
        self.name = parts.field(ui.Text, "Name", 1, placeholder="a model, or a .gguf file")
        self.base_url = parts.field(ui.Text, "Base URL", 1, placeholder="empty for OpenAI")
        elsewhere = parts.row(self.name, self.base_url)
        parts.show(elsewhere, False)
        parts.on_change(lambda: parts.show(elsewhere, self.model.value == OTHER), self.model)

        given = [strategies] if isinstance(strategies, str) or callable(strategies) else strategies
        chosen = {each.__name__: each for each in map(find_strategy, given)}
        if image in chosen.values():
            raise TextflowError(
                "The lab works on chart text. For `image`, use tk.ask on a picture."
            )
        others = {name: each for name, each in STRATEGIES.items() if name not in chosen}
        self._functions = chosen | {name: f for name, f in others.items() if f is not image}
        self.strategies = {
            name: _checkbox(name, name in chosen, function.__doc__)
            for name, function in self._functions.items()
        }
        self._own = Toolbox(tools)
        every = graph_tools(Chart({}, [], text="graph TD")) + self._own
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
        if self.model.value != OTHER:
            return connect(self.model.value)
        if not self.name.value.strip():
            raise TextflowError("Type the model's name.")
        return connect(self.name.value, base_url=self.base_url.value.strip() or None)

    def chosen_strategies(self) -> list[Strategy]:
        chosen = [self._functions[name] for name, box in self.strategies.items() if box.value]
        if not chosen:
            raise TextflowError("Choose at least one strategy.")
        unwanted = [name for name, box in self.tools.items() if not box.value]
        return [_without(each, unwanted) for each in chosen] if unwanted else chosen

    def own_tools(self) -> Toolbox:
        return Toolbox(each for each in self._own if self.tools[each.name].value)

    def _count_tools(self) -> None:
        ticked = sum(box.value for box in self.tools.values())
        self._fold.description = f"Tools: {ticked} of {len(self.tools)}"


def _caption(model: Model | str) -> str:
    if not isinstance(model, Model):
        return _CAPTIONS.get(model, str(model))
    return f"{model.name}, recorded" if isinstance(model, Replay) else model.name


def _checkbox(name: str, ticked: bool, about: str | None) -> ui.Checkbox:
    return parts.field(ui.Checkbox, name, value=ticked, indent=False, tooltip=about)


def _without(strategy: Strategy, unwanted: list[str]) -> Strategy:
    """`strategy`, neither offering nor running the unwanted tools."""

    def kept(tools: Toolbox) -> Toolbox:
        return Toolbox(each for each in tools if each.name not in unwanted)

    @wraps(strategy)
    def restricted(task: Task) -> Plan:
        plan = strategy(task)
        withheld = [name for name in unwanted if name in plan.tools]
        notes = [f"Withheld: {', '.join(withheld)}."] if withheld else []
        return replace(plan, tools=kept(plan.tools), notes=plan.notes + notes)

    return restricted
