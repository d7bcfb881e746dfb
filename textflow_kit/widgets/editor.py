"""The lab's chart: picked, pasted or uploaded, and redrawn as it is edited."""

from collections.abc import Callable, Mapping
from pathlib import PurePath

import ipywidgets as ui

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.reading import parse
from textflow_kit.errors import TextflowError
from textflow_kit.files import decode
from textflow_kit.questions.datasets import PICTURES
from textflow_kit.tools.view import counted
from textflow_kit.widgets import parts
from textflow_kit.widgets.parts import AMBER, GREY, RED, text

OWN = "(your own)"
MAX_SHOWN_REPAIRS = 5


def tidy(source: str) -> str:
    """Chart text as a browser's text area gives it back."""
    return source.replace("\r\n", "\n").strip()


class ChartEditor(ui.VBox):
    """`source`, `picker` and `upload` are the controls. While `error` is set, `chart` is None."""

    def __init__(self, charts: Mapping[str, str], source: str, changed: Callable[[], None]) -> None:
        self.chart: Chart | None = None
        self.error: TextflowError | None = None
        self._texts = {OWN: "", **charts}
        self._names = {tidy(each): name for name, each in charts.items()}
        self._changed = changed
        self.picker = parts.field(ui.Dropdown, "Chart", options=list(self._texts))
        self.upload = ui.FileUpload(description="Upload", layout={"width": "auto"})
        hint = "Paste a flowchart in Mermaid, Graphviz DOT or PlantUML."
        self.source = ui.Textarea(source, placeholder=hint).add_class("tk-editor")
        self._size, self._problems, self._picture = ui.HTML(), ui.HTML(), parts.Picture()
        top = parts.row(self.picker, self.upload, self._size)
        super().__init__([top, parts.columns(self.source, self._picture), self._problems])
        self._read()
        parts.on_change(self._edited, self.source)
        parts.on_change(self._picked, self.picker)
        parts.on_change(self._uploaded, self.upload)

    @property
    def name(self) -> str | None:
        """The chart's name in the list, unless it was changed."""
        return self._names.get(tidy(self.source.value))

    def _picked(self) -> None:
        if self.picker.value != (self.name or OWN):
            self.source.value = self._texts[self.picker.value]

    def _uploaded(self) -> None:
        for file in self.upload.value:
            try:
                if PurePath(file["name"]).suffix.lower() in PICTURES:
                    raise TextflowError("This is a picture. Turn it into text with tk.textualize.")
                self.source.value = decode(bytes(file["content"]), file["name"])
            except TextflowError as error:
                self._problems.value = text(str(error), RED)
        self.upload.value = ()

    def _edited(self) -> None:
        self._read()
        self._changed()

    def _read(self) -> None:
        if self.name is None:
            self._texts[OWN] = self.source.value  # so that a look at another chart loses nothing
        self.picker.value = self.name or OWN
        try:
            chart = parse(self.source.value)
            self._picture.draw(chart)
        except TextflowError as error:
            self.chart, self.error, self._size.value = None, error, ""
            self._problems.value = parts.code(str(error), RED)
            self._picture.add_class("tk-stale")
            return
        self.chart, self.error = chart, None
        self._picture.remove_class("tk-stale")
        size = (
            counted(len(chart.nodes), "node"),
            counted(sum(e.visible for e in chart.edges), "edge"),
        )
        self._size.value = text(" · ".join([chart.notation, *size]), GREY)
        repairs = [f"Repaired {repair}" for repair in chart.warnings[:MAX_SHOWN_REPAIRS]]
        if more := chart.warnings[MAX_SHOWN_REPAIRS:]:
            repairs.append(f"… and {len(more)} more in lab.chart.warnings")
        self._problems.value = text("\n".join(repairs), AMBER)
