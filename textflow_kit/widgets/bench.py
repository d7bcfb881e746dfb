"""`ToolBench`: call a tool by hand, with no model."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import ipywidgets as ui

from textflow_kit.asking import as_chart
from textflow_kit.bundled import example
from textflow_kit.charts.names import finder_for
from textflow_kit.tools.calls import ToolCall, ToolResult
from textflow_kit.tools.graph import graph_tools
from textflow_kit.widgets import parts
from textflow_kit.widgets.parts import GREY, text

NODE_ARGUMENTS = ("node", "source", "target", "around")
LEFT_OUT = ""


class ToolBench(parts.Panel):
    """Choose a tool, fill in its arguments, and see its schema and its result.

    `tool` and `fields` are the controls, `result` is the last ToolResult, and `call` works them
    from code. A graph tool runs at every change; one of your `tools` only when you press Run.
    """

    def __init__(self, chart: Any = None, tools: Iterable[Any] = ()) -> None:
        self.chart = example() if chart is None else as_chart(chart)
        self.tools = (graph_tools(self.chart) + tools).with_chart(self.chart)
        self.result: ToolResult | None = None
        self.fields: dict[str, Any] = {}
        self.tool = parts.field(ui.Dropdown, "Tool", options=self.tools.names, value="get_path")
        self._run = parts.button("Run", self.run, icon="play", button_style="primary")
        self._controls, self._story, self._picture = parts.row(), ui.HTML(), parts.Picture()
        self._filling = False
        finder = finder_for(self.chart)
        # Each node's label, as a model would give it, or its id where that would be ambiguous.
        self._ids = {
            label if label and finder.exact(label) == [id] else id: id
            for id, label in finder.labels.items()
        }
        super().__init__(self._controls, parts.columns(self._story, self._picture))
        parts.on_change(self._choose, self.tool)
        self._choose()

    def call(self, name: str, /, **arguments: Any) -> ToolResult:
        """Choose the tool, fill in `arguments`, and run it."""
        self._filling = True
        try:
            self.tool.value = self.tools[name].name
            for key, control in self.fields.items():
                _put(control, arguments.get(key, LEFT_OUT))
        finally:
            self._filling = False
        return self._call(arguments)

    def run(self) -> ToolResult:
        """Run the chosen tool on what the fields hold. An empty field is left out of the call."""
        schemas = self.tools[self.tool.value].args
        given = {key: each.value for key, each in self.fields.items() if each.value != LEFT_OUT}
        return self._call({key: _typed(value, schemas[key]) for key, value in given.items()})

    def _call(self, arguments: dict[str, Any]) -> ToolResult:
        self.result = self.tools.result(ToolCall("bench", self.tool.value, arguments))
        self._redraw()
        return self.result

    def _choose(self) -> None:
        tool = self.tools[self.tool.value]
        for control in self.fields.values():
            control.close()
        required = tool.parameters.get("required", ())
        self.fields = {
            key: self._field(key, schema, key in required) for key, schema in tool.args.items()
        }
        if tool.builtin and "condition" in self.fields:
            self._link_branches(self.fields["node"], self.fields["condition"])
        parts.on_change(self._changed, *self.fields.values())
        parts.show(self._run, not tool.builtin)
        self._controls.children = [self.tool, *self.fields.values(), self._run]
        self._changed()

    def _field(self, key: str, schema: dict[str, Any], required: bool) -> ui.Widget:
        choices = schema.get("enum", [True, False] if schema.get("type") == "boolean" else [])
        builtin = self.tools[self.tool.value].builtin
        if choices := choices or (self._choices(key) if builtin else []):
            options = _options(choices if required else [LEFT_OUT, *choices])
            index = len(options) - 1 if key == "target" and required else 0
            return parts.field(ui.Dropdown, key, grow=1, options=options, index=index)
        hints = list(self._ids) if schema.get("type", "string") == "string" else []
        about = schema.get("description") or str(schema.get("type", ""))
        return parts.field(ui.Combobox, key, grow=1, options=hints, placeholder=about)

    def _choices(self, key: str) -> list[str]:
        """What the chart offers for an argument of a graph tool."""
        chart, values = self.chart, list[str]()
        if key in NODE_ARGUMENTS:
            values = list(self._ids)
        elif key in ("label", "condition"):
            values = [edge.label for edge in chart.visible_edges if edge.label] or ["Yes"]
        elif key == "kind":
            values = ["decision", "start", "end", *(group.title for group in chart.subgraphs)]
            values += [node.shape for node in chart.nodes.values()]
        return list(dict.fromkeys(filter(None, values)))

    def _link_branches(self, node: ui.Dropdown, condition: ui.Dropdown) -> None:
        """Offer the branches of the chosen node, starting at the first node that has any."""
        graph: Any = self.chart.graph
        branches = {
            name: [label for *_, label in graph.out_edges(id, data="label") if label]
            for name, id in self._ids.items()
        }

        def offer() -> None:
            condition.options = _options(dict.fromkeys(branches.get(node.value) or ["Yes"]))
            condition.index = 0

        node.value = next((name for name in branches if branches[name]), node.value)
        parts.on_change(offer, node)
        offer()

    def _changed(self) -> None:
        if self._filling:
            return
        tool = self.tools[self.tool.value]
        required = [self.fields[key].value for key in tool.parameters.get("required", ())]
        if tool.builtin and LEFT_OUT not in required:
            self.run()
        else:
            self.result = None
            self._redraw()

    def _redraw(self) -> None:
        self._story.value = f'<div class="tk-scroll">{self.snapshot()}</div>'
        lit = (self.result.nodes, self.result.path) if self.result else ()
        self._picture.draw(self.chart, *lit)

    def snapshot(self) -> str:
        schema = json.dumps(self.tools[self.tool.value].schema, indent=2, ensure_ascii=False)
        builtin = self.tools[self.tool.value].builtin
        result = text(f"Fill in the arguments{'' if builtin else ', then press Run'}.", GREY)
        if self.result:
            result = parts.result_html(self.result)
        return f"{result}<br>{text('All that a model sees of this tool', GREY)}{parts.code(schema)}"

    def __repr__(self) -> str:
        return f"<ToolBench: {self.result.call if self.result else self.tool.value}>"


def _options(values: Iterable[Any]) -> list[tuple[str, Any]]:
    return [(parts.short(str(value), 50) or "(left out)", value) for value in values]


def _put(control: ui.Widget, value: Any) -> None:
    if not isinstance(control, ui.Dropdown):
        control.value = value if isinstance(value, str) else json.dumps(value, default=str)
        return
    if value not in [each for _, each in control.options]:
        control.options = [*control.options, *_options([value])]
    control.value = value


def _typed(value: Any, schema: dict[str, Any]) -> Any:
    """What was typed, read as JSON unless the argument takes text."""
    kinds = [each.get("type") for each in schema.get("anyOf", [schema])]
    if isinstance(value, str) and "string" not in kinds:
        with suppress(ValueError):
            return json.loads(value)
    return value
