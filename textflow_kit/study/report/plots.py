"""Figures for a paper. A strategy keeps its colour and its marker in all of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from textflow_kit.errors import TextflowError
from textflow_kit.study.report.summaries import (
    ARM,
    USUAL_STRATEGIES,
    grouping,
    in_usual_order,
    summarise,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers do it in grey.
_COLOURS = ["#666666", "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000"]
_MARKERS = "os^DvPX*<>h"
_STYLE: dict[str, Any] = {"markersize": 5, "linewidth": 1.2, "elinewidth": 1.0, "clip_on": False}
_CREATOR = "textflow-kit"  # in a file's metadata, so that the kit replaces no other file
_ACCURACY = "Accuracy (%), with 95% interval"
WIDTH, PAGE_HEIGHT = 5.5, 9.0  # inches


def accuracy(runs: pd.DataFrame, by: str | None = None, ax: Axes | None = None) -> Axes:
    column = next(iter(grouping(runs, by)), None)
    summary = summarise(runs, column).query("scored > 0")
    column = column and summary.columns[len(ARM)]
    arms = list(_arms(summary))
    groups = list(summary.groupby(column, observed=True).size().index) if column else []
    rows = len(groups) * (0.14 * len(arms) + 0.2) if column else 0.36 * len(arms)
    ax = ax or _new_axes(min(PAGE_HEIGHT, 0.9 + rows + 0.3 * bool(column)))[0]
    for at, (name, style, part) in enumerate(arms):
        if column:
            part = part[part[column].notna()]
            places = [
                groups.index(g) + (at - (len(arms) - 1) / 2) * 0.7 / len(arms) for g in part[column]
            ]
        else:
            places = [at]
            ax.annotate(
                f"{part['accuracy'].iloc[0]:.1%}",
                (100 * part["accuracy"].iloc[0], at),
                (0, 6),
                textcoords="offset points",
                ha="center",
                size="small",
            )
        bounds = 100 * part[["at_worst", "at_best"]].where(part["unscored"] > 0, axis=0)
        if part["unscored"].any():
            ax.hlines(places, *bounds.to_numpy().T, color=style["color"], linewidth=5, alpha=0.25)
        ax.errorbar(
            100 * part["accuracy"], places, xerr=_errors(part), linestyle="", label=name, **style
        )
    names = (
        [_text(str(group).replace("_", " ")) for group in groups]
        if column
        else [arm[0] for arm in arms]
    )
    ax.set_yticks(range(len(names)), names)
    bands = "\nPale band: with unscored answers all wrong, to all right" * bool(
        summary["unscored"].any()
    )
    ax.set(xlim=(0, 100), ylim=(len(names) - 0.5, -0.65), xlabel=_ACCURACY + bands)
    _tidy(ax, grid="x")
    ax.tick_params(axis="y", length=0, pad=7)
    if column:
        ax.set_ylabel("Nodes in the chart" if column == "chart_size" else "")
        _legend(ax, len(arms))
    return ax


def grid(runs: pd.DataFrame, ax: Axes | None = None) -> Axes:
    summary = _known(summarise(runs), "accuracy", "accuracy")
    models, strategies = sorted(summary["model"].unique()), in_usual_order(summary["strategy"])
    shares = summary.pivot(index="model", columns="strategy", values="accuracy")
    ax = ax or _new_axes(0.8 + 0.65 * len(models), width=max(WIDTH, 2 + 1.1 * len(strategies)))[0]
    ax.imshow(shares.loc[models, strategies], cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for cell in summary.itertuples():
        place = strategies.index(cell.strategy), models.index(cell.model)
        style: dict[str, Any] = {
            "color": "white" if cell.accuracy > 0.6 else "black",
            "ha": "center",
        }
        ranges = f"{100 * cell.low:.1f} to {100 * cell.high:.1f}"
        if cell.unscored:
            ranges += f"\n[{100 * cell.at_worst:.1f} to {100 * cell.at_best:.1f}]"
        ax.text(*place, f"{100 * cell.accuracy:.1f}", va="bottom", **style)
        ax.annotate(
            ranges, place, (0, -1), textcoords="offset points", va="top", size="x-small", **style
        )
    ax.set_xticks(range(len(strategies)), list(map(_text, strategies)))
    ax.set_yticks(range(len(models)), list(map(_text, models)))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    brackets = "\n[with unscored answers all wrong, to all right]" * bool(summary["unscored"].any())
    ax.set_xlabel(_ACCURACY + brackets)
    return ax


def cost(runs: pd.DataFrame, priced_as: str | None, ax: Axes | None = None) -> Axes:
    summary = summarise(runs).query("scored > 0")
    if (summary["cost"] > 0).all():
        summary = summary.assign(spent=1000 * summary["cost"] / summary["runs"])
        prices = f"\nat the prices of {_text(priced_as)}" if priced_as else ""
        label = f"Estimated US dollars per 1,000 questions{prices}"
    else:
        summary, label = summary.assign(spent=summary["tokens"]), "Tokens per question"
    arms = list(_arms(_known(summary, "spent", "tokens")))
    ax = ax or _new_axes(min(PAGE_HEIGHT, 3.2 + 0.2 * len(arms)))[0]  # the legend takes room
    for name, style, part in arms:
        ax.errorbar(
            part["spent"], 100 * part["accuracy"], _errors(part), linestyle="", label=name, **style
        )
    ax.set(xlabel=label, ylabel=_ACCURACY, ylim=(0, 100))
    _scale(ax, "x", summary["spent"])
    _tidy(ax)
    _legend(ax, len(arms))
    return ax


def size(runs: pd.DataFrame, axes: Sequence[Axes] | None = None) -> Sequence[Axes]:
    summary = _known(summarise(runs, "chart_size"), "chart_size", "chart sizes")
    typical = runs.groupby("chart_size", observed=True)["nodes"].median().astype(float)
    arms = list(_arms(summary))
    left, right = _new_axes(3.3, columns=2, width=7) if axes is None else axes
    for at, (name, style, part) in enumerate(arms):
        nodes = typical[part["chart_size"]].to_numpy().clip(1)
        # Side by side, so that the intervals do not hide each other.
        apart = (nodes.max() / nodes.min()) ** (0.014 * (at - (len(arms) - 1) / 2))
        left.errorbar(nodes * apart, 100 * part["accuracy"], _errors(part), label=name, **style)
        right.errorbar(nodes, part["tokens"], label=name, **style)
    left.set(ylabel=_ACCURACY, ylim=(0, 100))
    right.set_ylabel("Tokens per question")
    _scale(right, "y", summary["tokens"])
    for ax in left, right:
        ax.set(xscale="log", xlabel="Nodes in the chart")
        ax.set_xticks(typical.clip(lower=1), typical.index, size="small")
        ax.set_xticks([], minor=True)
        _tidy(ax)
    if axes is None:
        left.figure.legend(
            *left.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
        )
    else:
        _legend(left, len(arms))
    return left, right


def save_all(runs: pd.DataFrame, priced_as: str | None, folder: Path) -> list[Path]:
    """Each figure that the study has the data for, as PDF and as PNG."""
    import matplotlib.pyplot as plt

    scored = runs[runs["correct"].notna()]
    plots: dict[str, Callable[[], Axes]] = {"accuracy": partial(accuracy, runs)}
    for name in "type", "kind":
        if scored[name].nunique() > 1:
            plots[f"accuracy-by-{name}"] = partial(accuracy, runs, name)
    if scored["model"].nunique() > 1:
        plots["grid"] = partial(grid, runs)
    if summarise(runs)["tokens"].notna().any():
        plots["cost"] = partial(cost, runs, priced_as)
    if scored["chart_size"].nunique() > 1:
        plots["size"] = lambda: size(runs)[0]
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    with plt.rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
        for name, plot in plots.items():
            figure: Any = plot().figure
            for suffix in "pdf", "png":
                names = (folder / f"{name}{f'-{n}' if n > 1 else ''}.{suffix}" for n in count(1))
                files.append(next(filter(_is_ours_or_free, names)))
                figure.savefig(files[-1], dpi=200, metadata={"Creator": _CREATOR})
            plt.close(figure)
    return files


def _is_ours_or_free(file: Path) -> bool:
    return not file.exists() or _CREATOR.encode() in file.read_bytes()


def _known(summary: pd.DataFrame, column: str, what: str) -> pd.DataFrame:
    if summary[column].isna().all():
        raise TextflowError(f"This study has no scored runs with known {what} to plot.")
    return summary[summary[column].notna()]


def _arms(summary: pd.DataFrame) -> Iterator[tuple[str, dict[str, Any], pd.DataFrame]]:
    """The name, style and rows of each model and strategy."""
    if summary.empty:
        raise TextflowError("This study has no scored answer to plot.")
    strategies = in_usual_order([*USUAL_STRATEGIES, *summary["strategy"]])
    colours = dict(zip(strategies, cycle(_COLOURS), strict=False))
    models = sorted(summary["model"].unique())
    parts = dict(iter(summary.groupby(ARM)))
    for model, strategy in sorted(parts, key=lambda arm: (arm[0], strategies.index(arm[1]))):
        marker = models.index(model) if len(models) > 1 else strategies.index(strategy)
        style = _STYLE | {"color": colours[strategy], "marker": _MARKERS[marker % len(_MARKERS)]}
        name = f"{model}, {strategy}" if len(models) > 1 else strategy
        yield _text(name), style, parts[model, strategy]


def _text(text: str) -> str:
    """Matplotlib takes `$x$` for a formula, and leaves `_x` out of a legend."""
    return text.replace("$", r"\$").lstrip("_")


def _errors(part: pd.DataFrame) -> np.ndarray:
    return 100 * np.abs(part[["low", "high"]].to_numpy().T - part["accuracy"].to_numpy())


def _new_axes(height: float, columns: int = 1, width: float = WIDTH) -> Sequence[Axes]:
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained").subplots(
        1, columns, squeeze=False
    )[0]


def _scale(ax: Axes, axis: str, values: pd.Series) -> None:
    """From zero, unless the values span so much that they need a logarithmic scale."""
    from matplotlib.ticker import LogLocator, NullLocator

    values, line = values[values > 0], getattr(ax, f"{axis}axis")
    span = values.max() / values.min()
    if span > 20:
        ax.set(**{f"{axis}scale": "log"})
        line.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 300 else (1,)))
        line.set_minor_locator(NullLocator())
    elif len(values):
        ax.set(**{f"{axis}lim": (0, 1.1 * values.max())})
    line.set_major_formatter("{x:,.8g}")


def _tidy(ax: Axes, grid: Any = "y") -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)


def _legend(ax: Axes, entries: int) -> None:
    longest = max(map(len, ax.get_legend_handles_labels()[1]))
    columns = max(1, min(entries, 56 // (longest + 6)))
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1.01),
        ncols=columns,
        frameon=False,
        handletextpad=0.3,
        columnspacing=1.0,
    )
