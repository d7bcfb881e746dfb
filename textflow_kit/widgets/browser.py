"""`ResultsBrowser`: find the rows of a study that matter, and see what happened in them."""

from collections.abc import Iterator
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as ui
import pandas as pd

from textflow_kit.errors import TextflowError
from textflow_kit.study.study import Study, load_study
from textflow_kit.transcript import lines_html
from textflow_kit.widgets import parts
from textflow_kit.widgets.parts import GREY, text
from textflow_kit.widgets.stepper import Stepper

PAGE = 8
ALL = "all"
_HEADS = ("Verdict", "Strategy", "Chart", "Question", "Response", "True answer")


class ResultsBrowser(parts.Panel):
    """Filter a study's runs, and open any of them in a `Stepper`.

    `rows` is a DataFrame of those that pass. `filters` holds the controls, which keywords here
    and in `filter` set: `strategy`, `versus` (a second strategy: keep the questions that just one
    of the two got right), `type`, `verdict` ("right", "wrong", "unscored"), `model` and `search`.
    """

    def __init__(self, study: Study | str | Path, **filters: str) -> None:
        self.study = study if isinstance(study, Study) else load_study(study)
        self.stepper: Stepper | None = None
        runs = self.study.runs
        self.rows = self._all = runs = runs.sort_values(_asking(runs), kind="stable")
        self._several_models = runs["model"].nunique() > 1
        self._first, self._opened = 0, None

        def choice(caption: str, values: Any, every: str = ALL) -> ui.Dropdown:
            options = [(every, ALL), *((each, each) for each in dict.fromkeys(values))]
            return parts.field(ui.Dropdown, caption, options=options)

        self.filters = {
            "model": choice("Model", runs["model"]),
            "strategy": choice("Strategy", runs["strategy"]),
            "versus": choice("disagreeing with", runs["strategy"], "—"),
            "type": choice("Type", runs["type"].dropna()),
            "verdict": choice("Verdict", ["right", "wrong", "unscored"]),
            "search": parts.field(ui.Text, "", 1, placeholder="Search"),
        }
        parts.show(self.filters["model"], self._several_models)
        self._table = ui.HTML(layout={"flex": "1"})
        self._buttons = [parts.button("Open", partial(self._click, line)) for line in range(PAGE)]
        self._earlier = parts.button(
            "Previous page", partial(self._turn, -PAGE), icon="chevron-left"
        )
        self._later = parts.button("Next page", partial(self._turn, PAGE), icon="chevron-right")
        self._count, self._about, self._problem = ui.HTML(), ui.HTML(), ui.HTML()
        self._inspector = ui.VBox()
        super().__init__(
            parts.row(*self.filters.values()),
            ui.HBox([self._table, ui.VBox(self._buttons)]).add_class("tk-results"),
            parts.row(self._earlier, self._later, self._count),
            self._inspector,
        )
        parts.on_change(self._select, *self.filters.values())
        self._select()
        self.filter(**filters)

    def filter(self, **filters: str) -> pd.DataFrame:
        """Set some of the filters, and return `rows`. "all" clears one."""
        for name, value in filters.items():
            if name not in self.filters:
                raise TextflowError(f"No filter {name!r}. Use: {', '.join(self.filters)}.")
            allowed = [each for _, each in getattr(self.filters[name], "options", ())]
            if allowed and value not in allowed:
                raise TextflowError(f"No {name} {value!r}. Use one of: {', '.join(allowed)}.")
            self.filters[name].value = value
        return self.rows

    def open_row(self, position: int) -> Stepper:
        """Open `rows.iloc[position]` in `stepper`."""
        row = self.rows.iloc[position]
        self._opened = row.name
        self._redraw()
        self._problem.value = ""
        fields = {"Question": "question", "True answer": "answer", "Response": "response"}
        fields |= {"Cause": "cause", "Error": "error"}
        lines = [(who, str(row[name])) for who, name in fields.items() if pd.notna(row.get(name))]
        title = " · ".join(str(row[name]) for name in ("strategy", "model", "key", "question_id"))
        self._about.value = parts.heading(title, _verdict(row)) + lines_html(lines)
        self._inspector.add_class("tk-card").children = [self._about, self._problem]
        run = self.study.run(row)
        if self.stepper:
            self.stepper.load(run)
        else:
            self.stepper = Stepper(run)
        self._inspector.children = [self._about, self.stepper]
        return self.stepper

    def _click(self, line: int) -> None:
        with parts.reporting(self._problem):
            self.open_row(self._first + line)

    def _select(self) -> None:
        chosen = {name: control.value for name, control in self.filters.items()}
        rows = self._all
        for column in ("model", "type"):
            if chosen[column] != ALL:
                rows = rows[rows[column] == chosen[column]]
        if chosen["versus"] != ALL:
            rows = _disagreeing(rows, chosen["strategy"], chosen["versus"])
            if chosen["verdict"] != ALL:  # the verdict is on `strategy`, not on its rival
                rows = rows[rows["strategy"] != chosen["versus"]]
        elif chosen["strategy"] != ALL:
            rows = rows[rows["strategy"] == chosen["strategy"]]
        if chosen["verdict"] != ALL:
            wanted = rows["correct"].eq(chosen["verdict"] == "right").fillna(False)
            rows = rows[rows["correct"].isna() if chosen["verdict"] == "unscored" else wanted]
        if words := chosen["search"].strip():
            columns = rows[["key", "question", "response"]].astype("string")
            found = [columns[name].str.contains(words, case=False, regex=False) for name in columns]
            rows = rows[pd.concat(found, axis=1).any(axis=1)]
        self.rows, self._first = rows, 0
        self._redraw()

    def _turn(self, by: int) -> None:
        if 0 <= self._first + by < len(self.rows):
            self._first += by
            self._redraw()

    def _page(self) -> list[pd.Series]:
        page = self.rows.iloc[self._first : self._first + PAGE]
        if self._several_models:
            page = page.assign(
                strategy=page["strategy"].astype(str) + " · " + page["model"].astype(str)
            )
        return [row for _, row in page.iterrows()]

    def _redraw(self) -> None:
        page = self._page()
        self._table.value = parts.table(_HEADS, map(_columns, page))
        for line, button in enumerate(self._buttons):
            parts.show(button, line < len(page))
            is_open = line < len(page) and page[line].name == self._opened
            button.button_style = "primary" if is_open else ""
        self._earlier.disabled = self._first == 0
        self._later.disabled = self._first + PAGE >= len(self.rows)
        total = len(self.rows)
        shown = f"Runs {self._first + 1:,} to {min(self._first + PAGE, total):,} of {total:,}"
        self._count.value = text(shown if total else "No run passes these filters.", GREY)

    def snapshot(self) -> str:
        return self._table.value + self._count.value + self._about.value

    def __repr__(self) -> str:
        return f"<ResultsBrowser: {len(self.rows):,} of {len(self._all):,} runs>"


def _asking(rows: pd.DataFrame) -> list[str]:
    """The columns in which the strategies' runs of one question are alike."""
    return [name for name in ("key", "question_id", "model", "repeat") if name in rows]


def _disagreeing(rows: pd.DataFrame, strategy: str, versus: str) -> pd.DataFrame:
    """The rows of the questions on which `versus` and `strategy` (or any other) differ."""
    rows = rows[rows["correct"].notna()]
    if strategy != ALL:
        rows = rows[rows["strategy"].isin([strategy, versus])]
    questions = rows.assign(rival=rows["strategy"] == versus).groupby(_asking(rows), sort=False)
    split = questions["correct"].transform("nunique").eq(2) & questions["rival"].transform("any")
    return rows[split]


def _verdict(row: pd.Series) -> str:
    return parts.verdict(None if pd.isna(row["correct"]) else bool(row["correct"]))


def _columns(row: pd.Series) -> Iterator[str]:
    yield f'<div style="min-width:4.5em">{_verdict(row)}</div>'
    for name in ("strategy", "key", "question", "response", "answer"):
        content = escape("—" if pd.isna(row[name]) else parts.short(str(row[name]), 200))
        yield f'<div title="{content}">{content}</div>'
