"""What the widgets share. Every text that becomes HTML is escaped here or in `transcript`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from importlib.resources import files
from typing import Any

import ipywidgets as ui
from IPython.display import display

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.drawing import Drawing
from textflow_kit.errors import TextflowError
from textflow_kit.models.model import Reply
from textflow_kit.redacting import hide_secrets
from textflow_kit.tools.calls import ToolResult
from textflow_kit.transcript import Step, lines_html, step_lines

GREY, RED, GREEN, AMBER = "#888", "#d5503f", "#2e9460", "#c47a00"
LEGIBLE = 800 + 1000j  # the width and height of a drawing that can be read when shrunk to fit
WINDOW = 300 + 360j  # nodes this far apart fit in a magnified picture together
_WRAP = "white-space:pre-wrap;overflow-wrap:anywhere;word-break:normal"
_STYLE = (files(__package__) / "style.css").read_text(encoding="utf-8")


class Panel(ui.VBox):
    """A widget that also has a static form, which GitHub shows and nbval compares."""

    def __init__(self, *children: ui.Widget) -> None:
        style = ui.HTML(f"<style>{_STYLE}</style>")
        show(style, False)
        super().__init__([style, *children])
        self.add_class("tk-panel")

    def snapshot(self) -> str:
        """The present state as HTML, with no time, id or drawing: the same on every machine."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        static = f'<div class="tex2jax_ignore mathjax_ignore">{self.snapshot()}</div>'
        return super()._repr_mimebundle_(**options) | {"text/html": static}

    def _ipython_display_(self) -> None:
        # After a restart, JupyterLab shows an error in place of the first output. So the advice is
        # an output of its own, which the style sheet hides while the widget is alive.
        advice = f"{type(self).__name__}: if you see no controls, run this cell in Jupyter."
        display(self._repr_mimebundle_(), raw=True)
        display({"text/html": f'<div class="tk-advice">{text(advice, GREY)}</div>'}, raw=True)


class Picture(ui.Box):
    """A chart, shrunk to fit. A large one with lit nodes is magnified, and scrolled to them."""

    def __init__(self) -> None:
        self._svg = ui.HTML().add_class("tk-chart")
        self._zoom = ui.ToggleButton(icon="search-plus", tooltip="Full size").add_class("tk-zoom")
        on_change(lambda: set_class(self, "tk-zoomed", self._zoom.value), self._zoom)
        super().__init__([self._svg, self._zoom])
        self.add_class("tk-picture")

    def draw(
        self, chart: Chart | None, nodes: Iterable[str] = (), path: Iterable[str] = ()
    ) -> None:
        """Lights those of the nodes that the chart has: a user's tool may name any."""
        show(self, chart)
        if chart:
            lit, stops = ([id for id in ids if id in chart.nodes] for ids in (nodes, path))
            drawing = chart.draw(highlight=lit, path=stops)
            if drawing.spots and (drawing.width > LEGIBLE.real or drawing.height > LEGIBLE.imag):
                self._zoom.value = True
            self._svg.value = f'<div class="tk-canvas">{drawing.svg}{_focus(drawing)}</div>'


def _focus(drawing: Drawing) -> str:
    """What the style sheet scrolls to: the first lit node, and as many more as fit beside it."""
    xs: list[float] = []
    ys: list[float] = []
    for spot in drawing.spots:
        wider, higher = [*xs, spot.real], [*ys, spot.imag]
        if max(wider) - min(wider) <= WINDOW.real and max(higher) - min(higher) <= WINDOW.imag:
            xs, ys = [min(wider), max(wider)], [min(higher), max(higher)]
    place = f"left:{sum(xs) / 2:.0f}px;top:{sum(ys) / 2:.0f}px"
    return f'<div class="tk-focus" style="{place}"></div>' if xs else ""


def explain(error: Exception) -> str:
    expected = isinstance(error, TextflowError | OSError)
    return hide_secrets(str(error) if expected else f"{type(error).__name__}: {error}")


@contextmanager
def reporting(place: ui.HTML) -> Iterator[None]:
    """Jupyter hides what a click raises in its log, so a failure is shown in `place`."""
    try:
        yield
    except Exception as error:
        place.value = text(explain(error), RED)


def verdict(correct: bool | None) -> str:
    words = {True: ("✓ right", GREEN), False: ("✗ wrong", RED), None: ("? unscored", GREY)}
    return text(*words[correct], bold=True)


def text(content: str, colour: str = "inherit", bold: bool = False) -> str:
    style = f"color:{colour};{_WRAP}"
    return f'<div style="{style}{";font-weight:600" * bold}">{escape(content)}</div>'


def code(content: str, colour: str = "inherit") -> str:
    style = f"color:{colour};{_WRAP};margin:2px 0 8px"
    return f'<pre class="tk-code" style="{style}">{escape(content)}</pre>'


def table(heads: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """`rows` hold HTML. The styles are inline, since a static copy has no style sheet."""
    style = 'style="text-align:left;vertical-align:top"'
    lines = ["".join(f"<th {style}>{escape(head)}</th>" for head in heads)] if heads else []
    lines += ["".join(f"<td {style}>{cell}</td>" for cell in row) for row in rows]
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def short(content: str, width: int = 80) -> str:
    line = " ".join(content.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def show(widget: ui.Widget, visible: object) -> None:
    widget.layout.display = None if visible else "none"


def set_class(widget: ui.Widget, name: str, wanted: object) -> None:
    (widget.add_class if wanted else widget.remove_class)(name)


def row(*children: ui.Widget) -> ui.HBox:
    return ui.HBox(children).add_class("tk-row")


def columns(*children: ui.Widget) -> ui.HBox:
    """Side by side, or one under another where there is no room."""
    return ui.HBox(children).add_class("tk-columns")


def button(caption: str, action: Callable[[], object], **options: Any) -> ui.Button:
    made = ui.Button(description=caption, layout={"width": "auto", "flex": "none"}, **options)
    made.on_click(lambda _: action())
    return made


def field(kind: type[ui.Widget], caption: str, grow: int = 0, **options: Any) -> Any:
    """A control with a caption. Those that `grow` share the spare width of their row."""
    layout = {"width": "auto", "flex": f"{grow} 1 180px" if grow else "0 1 auto"}
    return kind(description=caption, layout=layout, style={"description_width": "auto"}, **options)


def on_change(action: Callable[[], object], *controls: ui.Widget) -> None:
    for control in controls:
        control.observe(lambda _: action(), "value")


def heading(title: str, aside: str) -> str:
    """A title, with the HTML `aside` at the right of it."""
    return f'<div class="tk-heading">{text(title, bold=True)}{aside}</div>'


def result_html(result: ToolResult) -> str:
    return lines_html(step_lines(Step(Reply({}), [result], [], 0)))
