"""What a report on a study says. `formats` decides how that looks."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import pandas as pd

from textflow_kit.errors import TextflowError
from textflow_kit.study import formats
from textflow_kit.study.formats import Section
from textflow_kit.study.store import LOST
from textflow_kit.study.summaries import ARM, MEANS, By, grouping

if TYPE_CHECKING:
    from textflow_kit.study.study import Study

FORMAT_VERSION = 1
BREAKDOWNS = {
    "type": "question type",
    "kind": "kind of question",
    "chart_size": "nodes in the chart",
}
READING_SCORES = ["parsed", "node_precision", "node_recall", "edge_precision", "edge_recall"]


def render(study: Study, format: str, by: By = None, baseline: str | None = None) -> str:
    if format not in ("json", "csv", *formats.WRITERS):
        raise TextflowError(
            f"Choose a format from: {', '.join(['json', 'csv', *formats.WRITERS])}."
        )
    if study.runs.empty:
        raise TextflowError(f"{study.path} has no results yet.")
    varied = [name for name in BREAKDOWNS if study.runs[name].nunique() > 1]
    if format != "json":
        varied = [name for name in varied if name != "kind"]
    columns = varied if by is None else grouping(study.runs, by)
    if format == "csv":
        return formats.csv(_flat(study, by))
    tables = {
        "summary": study.summary(),
        **{f"by_{name}": study.summary(name) for name in columns},
        "differences": _differences(study, baseline),
        "failures": study.failures(),
        "overheads": study.overheads(),
        "readings": _reading_scores(study),
    }
    if format == "json":
        head = {"format": FORMAT_VERSION, "dataset": study.settings.get("dataset")}
        head |= {"priced_as": study.priced_as, "notes": notes(study)}
        body = {
            name: json.loads(table.to_json(orient="records", double_precision=15))
            for name, table in tables.items()
        }
        return json.dumps(head | body, indent=2)
    return formats.WRITERS[format](_sections(study, tables, columns), notes(study))


def overview(study: Study) -> str:
    """The summary as HTML. It holds no times, so it is stable."""
    summary = study.summary()
    table = _accuracy(summary, []).join(_usage(summary)[["input tokens", "output tokens", "cost"]])
    return formats.html([Section(_title(study), table)], notes(study))


def notes(study: Study) -> list[str]:
    runs = study.runs
    charts = runs["key"].nunique()
    found = [
        f"Intervals allow for clustering in {charts:,} charts."
        if charts > 1
        else "With one chart, the intervals say nothing about other charts."
    ]
    if unscored := runs["correct"].isna().sum():
        found.append(
            f"Free-text answers left unscored: {unscored:,}. A judge (--judge) scores them."
        )
    if "judge" in runs:
        found += [
            f"Scored by a judge ({name}): {n:,}."
            for name, n in runs["judge"].value_counts().items()
        ]
    if disputed := len(
        runs.loc[runs["disputed"].fillna(False), ["key", "question_id"]].drop_duplicates()
    ):
        found.append(
            f"Gold answers that disagree with their chart: {disputed:,}. They are scored as "
            "published; `textflow audit` lists them."
        )
    if lost := (runs["outcome"] == LOST).sum():
        found.append(f"Lost to transport errors, and wrong until the study is run again: {lost:,}.")
    if runs.groupby(ARM).size().nunique() > 1:
        found.append("The rows cover different questions. Only paired differences compare them.")
    if study.priced_as:
        found.append(
            f"Costs are an estimate: these tokens at the list prices of {study.priced_as}, "
            "with no discount for caching."
        )
    elif (runs["cost"] > 0).any():
        found.append("Costs are estimates from list prices.")
    return found


def _flat(study: Study, by: By) -> pd.DataFrame:
    summary = study.summary(by)
    return summary.assign(estimated_at_prices_of=study.priced_as) if study.priced_as else summary


def _differences(study: Study, baseline: str | None) -> pd.DataFrame:
    """Each strategy against the baseline; with one strategy, each model."""
    models = sorted(study.runs["model"].unique())
    names = models if baseline in models or len(study.strategies) == 1 else study.strategies
    baseline = baseline or ("plain" if "plain" in names else names[0])
    tables = [study.compare(name, baseline) for name in names if name != baseline]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _reading_scores(study: Study) -> pd.DataFrame:
    if study.readings.empty:
        return pd.DataFrame()
    means = study.readings[READING_SCORES].astype(float).mean()
    return pd.DataFrame([{"charts": len(study.readings), **means}])


def _title(study: Study) -> str:
    name = study.settings.get("dataset")
    return f"Accuracy on {name}" if name else "Accuracy"


def _sections(study: Study, tables: dict[str, pd.DataFrame], columns: list[str]) -> list[Section]:
    summary, failures = tables["summary"], tables["failures"]
    sections = [Section(_title(study), _accuracy(summary, []))]
    for name in columns:
        table = tables[f"by_{name}"].sort_values(name, kind="stable")
        sections.append(Section(f"By {BREAKDOWNS.get(name, name)}", _accuracy(table, [name])))
    if len(differences := tables["differences"]):
        sections.append(Section("Paired differences, in points", _points(differences)))
    if summary[[*MEANS, "cost"]].notna().any(axis=None):
        estimate = f", estimated at the prices of {study.priced_as}" if study.priced_as else ""
        sections.append(Section(f"Usage per question, and cost in all{estimate}", _usage(summary)))
    if study.runs["cause"].notna().any():
        counts = failures.drop(columns=ARM).map("{:,}".format)
        sections.append(Section("Failures by cause", failures[ARM].join(counts)))
    if len(readings := tables["readings"]):
        shares = readings[READING_SCORES].map(_percent)
        sections.append(
            Section(
                "Reading the pictures, means per chart",
                readings[["charts"]].astype(str).join(shares),
            )
        )
    if len(overheads := tables["overheads"]):
        amounts = overheads[["requests", "input_tokens", "output_tokens"]].map(_number)
        table = (
            overheads[["job", "model"]].join(amounts).assign(cost=overheads["cost"].map(_dollars))
        )
        sections.append(Section("Costs apart from the runs", table))
    # One model's name is said once, above.
    repeated = ["model"] if summary["model"].nunique() == 1 else []
    return sections[:1] + [
        Section(title, table if "job" in table else table.drop(columns=repeated, errors="ignore"))
        for title, table in sections[1:]
    ]


def _accuracy(summary: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    table = summary[[*columns, *ARM]].astype(object).fillna("unknown").astype(str)
    table["right"] = [
        f"{a:,} of {b:,}" for a, b in zip(summary["correct"], summary["scored"], strict=True)
    ]
    table["accuracy"] = summary["accuracy"].map(_percent)
    table["95% interval"] = _intervals(summary, "{:.1f}")
    if summary["unscored"].any():
        table["unscored"] = summary["unscored"].map("{:,}".format)
    return table


def _points(differences: pd.DataFrame) -> pd.DataFrame:
    table = differences[[name for name in ARM if name in differences]].copy()
    table["comparison"] = differences["a"] + " against " + differences["b"]
    table["difference"] = (100 * differences["difference"]).map("{:+.1f}".format)
    table["95% interval"] = _intervals(differences, "{:+.1f}")
    return table.join(differences[["pairs", "wins", "losses"]].map("{:,}".format))


def _usage(summary: pd.DataFrame) -> pd.DataFrame:
    table = summary[ARM].copy()
    table["requests"] = summary["requests"].map(lambda mean: _number(mean, 1))
    for name in "input", "cached", "output":
        table[f"{name} tokens"] = summary[f"{name}_tokens"].map(_number)
    table["seconds"] = summary["seconds"].map(lambda mean: _number(mean, 2))
    table["cost"] = summary["cost"].map(_dollars)
    table["per right answer"] = (
        summary["cost_per_right"].map(_dollars).where(summary["correct"] > 0, "-")
    )
    return table


def _intervals(table: pd.DataFrame, form: str) -> list[str]:
    return [
        "-" if pd.isna(low) else f"{form.format(100 * low)} to {form.format(100 * high)}"
        for low, high in zip(table["low"], table["high"], strict=True)
    ]


def _percent(share: float) -> str:
    return "-" if pd.isna(share) else f"{share:.1%}"


def _number(value: float, decimals: int = 0) -> str:
    return "unknown" if pd.isna(value) else f"{value:,.{decimals}f}"


def _dollars(cost: float) -> str:
    if pd.isna(cost) or not cost:
        return "$0" if cost == 0 else "unknown"
    zeros = -int(f"{cost:e}".partition("e")[2])
    return f"${cost:,.{max(2, zeros + 2)}f}"
