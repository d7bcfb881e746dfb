"""What a report on a study says. `formats` decides how that looks."""

import json
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from textflow_kit.study.paid_jobs import LOST
from textflow_kit.study.report import formats, summaries
from textflow_kit.study.report.formats import Section
from textflow_kit.study.report.summaries import ARM, MEANS, QUESTION, By

FORMAT_VERSION = 1
FORMATS = ["json", "csv", *formats.WRITERS]
BREAKDOWNS = {
    "type": "question type",
    "kind": "kind of question",
    "chart_size": "nodes in the chart",
}
READING_SCORES = ["parsed", "node_precision", "node_recall", "edge_precision", "edge_recall"]


@dataclass
class Report:
    runs: pd.DataFrame
    dataset: str | None
    priced_as: str | None

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summaries.summarise(self.runs)

    @property
    def title(self) -> str:
        return f"Accuracy (data set: {self.dataset})" if self.dataset else "Accuracy"

    def whole(
        self,
        format: str,
        by: By,
        baseline: str | None,
        overheads: pd.DataFrame,
        readings: pd.DataFrame,
    ) -> str:
        if format == "csv":
            summary = summaries.summarise(self.runs, by)
            prices = {"estimated_at_prices_of": self.priced_as} if self.priced_as else {}
            return formats.csv(summary.assign(**prices))
        usual = [name for name in BREAKDOWNS if name != "kind" or format == "json"]
        varied = [name for name in usual if self.runs[name].nunique() > 1]
        columns = varied if by is None else summaries.grouping(self.runs, by)
        tables = {
            "summary": self.summary,
            **{f"by_{name}": summaries.summarise(self.runs, name) for name in columns},
            "differences": self._differences(baseline),
            "failures": summaries.failures(self.runs),
            "overheads": overheads,
            "readings": _reading_scores(readings),
        }
        if format != "json":
            return formats.WRITERS[format](self._sections(tables, columns), self.notes())
        head = {"format": FORMAT_VERSION, "dataset": self.dataset, "priced_as": self.priced_as}
        body = {name: _records(table) for name, table in tables.items()}
        return json.dumps(head | {"notes": self.notes()} | body, indent=2)

    def overview(self) -> str:
        """The summary as HTML. It holds no times, so it is stable."""
        usage = _usage(self.summary)[["input tokens", "output tokens", "cost"]]
        return formats.html(
            [Section(self.title, _accuracy(self.summary).join(usage))], self.notes()
        )

    def grid(self, format: str) -> Section:
        summary = self.summary
        if format in ("json", "csv"):  # programs want numbers, with a row for each cell
            figures = ["accuracy", "low", "high", "at_worst", "at_best"]
            return Section(self.title, summary[[*ARM, *figures]])
        cells = summary["accuracy"].map(lambda share: _number(100 * share, 1))
        cells += "\n(" + _ranges(summary["low"], summary["high"]) + ")"
        cells = cells.where(summary["scored"] > 0, "-")
        cells += _where_unscored(
            summary, "\n[" + _ranges(summary["at_worst"], summary["at_best"]) + "]", ""
        )
        table = summary.assign(cell=cells).pivot(index="model", columns="strategy", values="cell")
        table = table[summaries.in_usual_order(table.columns)].rename_axis(columns=None).fillna("-")
        title = f"{self.title} in percent, with 95% intervals"
        if summary["unscored"].any():
            title += ". In square brackets: with every unscored answer wrong, and with all right"
        return Section(title, table.reset_index(allow_duplicates=True), "tab:grid")

    def notes(self) -> list[str]:
        runs, found = self.runs, []
        if (charts := runs["key"].nunique()) > 1:
            found.append(f"Intervals allow for clustering in {charts:,} charts.")
        else:
            found.append("With one chart, the intervals say nothing about other charts.")
        if runs["repeat"].nunique() > 1:
            found.append("Counts are of runs. In an interval, a question's repeats weigh as one.")
        if unscored := runs["correct"].isna().sum():
            found.append(
                f"Answers left unscored: {unscored:,}. Accuracy leaves them out; the range with "
                "unscored counts all as wrong, then all as right. A judge settles them, and "
                "--judge local is free."
            )
        judges = runs["judge"].value_counts() if "judge" in runs else {}
        found += [f"Scored by a judge ({name}): {count:,}." for name, count in judges.items()]
        if disputed := len(runs.loc[runs["disputed"].fillna(False), QUESTION].drop_duplicates()):
            found.append(
                f"Gold answers that disagree with their chart: {disputed:,}. They are scored as "
                "published; `textflow audit` lists them."
            )
        if lost := (runs["outcome"] == LOST).sum():
            found.append(
                f"Lost to transport errors, and wrong until the study is run again: {lost:,}."
            )
        if runs.groupby(ARM).size().nunique() > 1:
            found.append(
                "The rows cover different questions. Only paired differences compare them."
            )
        if "folder" in runs and (
            changed := runs.groupby(QUESTION)[["question", "answer"]]
            .nunique()
            .gt(1)
            .any(axis=1)
            .sum()
        ):
            found.append(
                f"Questions that differ between the folders, and are not paired: {changed:,}."
            )
        if self.priced_as:
            found.append(
                f"Costs are an estimate: these tokens at the list prices of {self.priced_as}, "
                "with no discount for caching."
            )
        elif (runs["cost"] > 0).any():
            found.append("Costs are estimates from list prices.")
        if unmetered := runs["unmetered"].sum():
            found.append(f"Requests that may be billed, but gave no usage: {unmetered:,}.")
        return found

    def _differences(self, baseline: str | None) -> pd.DataFrame:
        """Each strategy against the baseline, and each folder against the first.

        With one strategy in one folder, or with a model as the baseline, each model.
        """
        runs = self.runs
        models, strategies = sorted(runs["model"].unique()), sorted(runs["strategy"].unique())
        folders = list(runs["folder"].unique()) if "folder" in runs else []
        rivals = [strategies, folders] if len(strategies) > 1 or folders else [models]
        if baseline:
            rivals = [next((each for each in (models, folders) if baseline in each), rivals[0])]
        tables = []
        for names in filter(None, rivals):
            base = baseline or ("plain" if "plain" in names else names[0])
            tables += [summaries.compare(runs, name, base) for name in names if name != base]
        tables = [table for table in tables if len(table)]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def _sections(self, tables: dict[str, pd.DataFrame], columns: list[str]) -> list[Section]:
        summary, shown = self.summary, {}
        for name in columns:
            table = tables[f"by_{name}"]
            table = table.sort_values(
                group := table.columns[len(ARM)], kind="stable", key=_sortable
            )
            shown[f"by-{name}"] = f"By {BREAKDOWNS.get(name, name)}", _accuracy(table, group)
        if len(differences := tables["differences"]):
            shown["differences"] = "Paired differences, in points", _points(differences)
        if summary[[*MEANS, "cost"]].notna().any(axis=None):
            estimate = f", estimated at the prices of {self.priced_as}" if self.priced_as else ""
            shown["usage"] = f"Usage per question, and cost in all{estimate}", _usage(summary)
        if self.runs["cause"].notna().any():
            failures = tables["failures"]
            counts = failures.drop(columns=ARM).map(_number)
            shown["failures"] = "Failures by cause", _spaced(failures[ARM].join(counts))
        if len(readings := tables["readings"]):
            shares = readings[["charts"]].join(readings[READING_SCORES].map(_percent))
            shown["readings"] = "Reading the pictures, means per chart", _spaced(shares)
        # One model's name is said once, at the top.
        said = ["model"] if summary["model"].nunique() == 1 else []
        sections = [Section(self.title, _accuracy(summary), "tab:accuracy")]
        sections += [self.grid("text")] if min(summary[ARM].nunique()) > 1 else []
        sections += [
            Section(title, table.drop(columns=said, errors="ignore"), f"tab:{name}")
            for name, (title, table) in shown.items()
        ]
        if len(overheads := tables["overheads"]):
            amounts = overheads[["requests", "input_tokens", "output_tokens"]].map(_number)
            table = overheads[["job", "model"]].join(amounts).assign(cost=_costs(overheads))
            sections.append(Section("Costs apart from the runs", _spaced(table), "tab:overheads"))
        return sections


def one_table(section: Section, format: str) -> str:
    if format == "json":
        return json.dumps(_records(section.table), indent=2)
    return formats.csv(section.table) if format == "csv" else formats.WRITERS[format]([section], [])


def calls(table: pd.DataFrame, format: str) -> Section:
    """Data keeps each result whole; a page has no room for it."""
    if format != "json":
        table = table.assign(
            arguments=[json.dumps(each, ensure_ascii=False) for each in table["arguments"]]
        )
    shown = (
        table
        if format in ("json", "csv")
        else _spaced(table.drop(columns="result").astype(object).fillna("-"))
    )
    return Section("Tool calls", shown, "tab:calls")


def _records(table: pd.DataFrame) -> list:
    return json.loads(table.to_json(orient="records", double_precision=15))


def _reading_scores(readings: pd.DataFrame) -> pd.DataFrame:
    if readings.empty:
        return pd.DataFrame()
    return pd.DataFrame(
        [{"charts": len(readings), **readings[READING_SCORES].astype(float).mean()}]
    )


def _sortable(column: pd.Series) -> pd.Series:
    return column.astype(str) if column.dtype == object else column  # a user's may be mixed


def _spaced(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: name.replace("_", " "))


def _accuracy(summary: pd.DataFrame, *columns: str) -> pd.DataFrame:
    table = _spaced(summary[[*columns, *ARM]].astype(object).fillna("unknown"))
    table["right"] = summary["correct"].map(_number) + " of " + summary["scored"].map(_number)
    table["accuracy"] = summary["accuracy"].map(_percent)
    table["95% interval"] = _ranges(summary["low"], summary["high"])
    if summary["unscored"].any():
        table["unscored"] = summary["unscored"].map(_number)
        table["with unscored"] = _where_unscored(
            summary, _ranges(summary["at_worst"], summary["at_best"])
        )
    if "call_accuracy" in summary:
        table["right call"] = summary["call_accuracy"].map(_percent)
    return table


def _points(differences: pd.DataFrame) -> pd.DataFrame:
    table = differences[[name for name in ARM if name in differences]].fillna("-")
    table["comparison"] = differences["a"] + " against " + differences["b"]
    table["difference"] = [
        f"{100 * d:+.1f}" if pd.notna(d) else "-" for d in differences["difference"]
    ]
    table["95% interval"] = _ranges(differences["low"], differences["high"], "+")
    if differences["unscored"].any():
        bounds = _ranges(differences["at_worst"], differences["at_best"], "+")
        table["with unscored"] = _where_unscored(differences, bounds)
    return table.join(differences[["pairs", "wins", "losses"]].map(_number))


def _usage(summary: pd.DataFrame) -> pd.DataFrame:
    table = summary[ARM].copy()
    table["requests"] = summary["requests"].map(lambda mean: _number(mean, 1))
    for name in "input", "cached", "output":
        table[f"{name} tokens"] = summary[f"{name}_tokens"].map(_number)
    table["seconds"] = summary["seconds"].map(lambda mean: _number(mean, 2))
    table["cost"] = _costs(summary)
    table["per right answer"] = _costs(summary, "cost_per_right").where(summary["correct"] > 0, "-")
    return table


def _where_unscored(table: pd.DataFrame, cells: pd.Series, otherwise: str = "-") -> pd.Series:
    return cells.where(table["unscored"] > 0, otherwise)


def _ranges(lows: pd.Series, highs: pd.Series, sign: str = "") -> pd.Series:
    ends = zip(100 * lows, 100 * highs, strict=True)
    cells = ["-" if pd.isna(low) else f"{low:{sign}.1f} to {high:{sign}.1f}" for low, high in ends]
    return pd.Series(cells, lows.index)


def _costs(table: pd.DataFrame, column: str = "cost") -> pd.Series:
    dollars = table[column].map(_dollars)
    return dollars.mask((table["unmetered"] > 0) & table[column].notna(), "at least " + dollars)


def _percent(share: float) -> str:
    return "-" if pd.isna(share) else f"{share:.1%}"


def _number(value: float, decimals: int = 0) -> str:
    return "unknown" if pd.isna(value) else f"{value:,.{decimals}f}"


def _dollars(cost: float) -> str:
    if pd.isna(cost) or not cost:
        return "$0" if cost == 0 else "unknown"
    zeros = -int(f"{cost:e}".partition("e")[2])
    return f"${cost:,.{max(2, zeros + 2)}f}"
