"""From a table of runs to tables of accuracy, cost, differences and failures."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row
from textflow_kit.models.model import Usage
from textflow_kit.models.prices import price
from textflow_kit.scoring.causes import CAUSES
from textflow_kit.study.statistics import accuracy_interval, difference_interval

By = str | Iterable[str] | None

ARM = ["model", "strategy"]
QUESTION = ["key", "question_id"]
MEANS = ["requests", "input_tokens", "cached_tokens", "output_tokens", "tokens", "seconds"]
_TEXTS = [*QUESTION, *ARM, "type", "kind", "question", "answer", "response", "outcome", "cause"]
_COUNTS = ["nodes", "steps", "requests", "input_tokens", "cached_tokens", "output_tokens"]
_FLAGS = ["correct", "disputed", "misread"]
_SIZE_BANDS = [0, 10, 20, 40, 100, 1000]
MAX_EXACT_SIZES = 8


def runs_table(rows: list[Row]) -> pd.DataFrame:
    """The rows in a fixed order, whatever order they finished in. What is unknown is missing."""
    runs = pd.DataFrame(rows, dtype=object)
    known = [*_TEXTS, *_FLAGS, *_COUNTS, "cost", "seconds"]
    runs = runs.reindex(columns=[*known, *(name for name in runs if name not in known)])
    types = dict.fromkeys(_FLAGS, "boolean") | dict.fromkeys(_COUNTS, "Int64")
    try:
        runs = runs.astype(types | {"cost": float, "seconds": float}).infer_objects()
    except (TypeError, ValueError) as error:
        raise TextflowError(f"A result has a value of the wrong type: {error}") from error
    runs["tokens"] = runs["input_tokens"] + runs["output_tokens"]
    runs["chart_size"] = _size_bands(runs["nodes"])
    return runs.sort_values([*ARM, *QUESTION], ignore_index=True)


def _size_bands(nodes: pd.Series) -> pd.Categorical:
    sizes = sorted(nodes.dropna().unique())
    exact = len(sizes) <= MAX_EXACT_SIZES
    edges = [-1, *sizes] if exact else [-1, *_SIZE_BANDS[1:], np.inf]
    bands = [f"{a + 1}-{b}" for a, b in zip(_SIZE_BANDS, _SIZE_BANDS[1:], strict=False)]
    names = [str(size) for size in sizes] if exact else [*bands, f"over {_SIZE_BANDS[-1]}"]
    codes = np.searchsorted(edges, nodes.fillna(-1).to_numpy(float)) - 1
    return pd.Categorical.from_codes(codes, names, ordered=True)


def grouping(runs: pd.DataFrame, by: By) -> list[str]:
    """The columns that `by` names, besides the model and the strategy."""
    names = [by] if isinstance(by, str) else list(by or ())
    names = ["chart_size" if name == "size" else name for name in names]
    if unknown := [name for name in names if name not in runs]:
        raise TextflowError(
            f"Runs have no {unknown[0]!r}. Group them by type, kind, chart_size or another column."
        )
    return [name for name in dict.fromkeys(names) if name not in ARM]


def _groups(table: pd.DataFrame, columns: list[str]) -> "pd.api.typing.DataFrameGroupBy":
    return table.groupby(columns, observed=True, dropna=False)


def _with_intervals(
    counts: pd.DataFrame, keys: pd.Series, groups: pd.Series, interval: Callable
) -> np.ndarray:
    """For each group, `interval` of the columns of `counts`, summed chart by chart."""
    per_chart = counts.groupby([groups, keys]).sum()
    starts = np.flatnonzero(np.diff(per_chart.index.get_level_values(0))) + 1
    parts = np.split(per_chart.to_numpy(), starts) if len(per_chart) else []
    return np.array([interval(*part.T) for part in parts]).reshape(-1, 2)


def summarise(runs: pd.DataFrame, by: By = None) -> pd.DataFrame:
    columns = [*ARM, *grouping(runs, by)]
    scored = runs["correct"].notna()
    counts = pd.DataFrame(
        {"correct": runs["correct"].fillna(False).astype(int), "scored": scored.astype(int)}
    )
    grouped = _groups(runs, columns)
    groups = grouped.ngroup()
    table = grouped.size().rename("questions").to_frame()

    def total(values: pd.Series) -> np.ndarray:
        """Unknown for a group in which any value is."""
        return np.bincount(groups, values.to_numpy(float, na_value=np.nan), len(table))

    table["scored"], table["correct"] = (
        total(scored).astype(int),
        total(counts["correct"]).astype(int),
    )
    table["accuracy"] = table["correct"] / table["scored"]
    table[["low", "high"]] = _with_intervals(counts, runs["key"], groups, accuracy_interval)
    table["unscored"] = table["questions"] - table["scored"]
    table["disputed"] = total(runs["disputed"].fillna(False)).astype(int)
    # A request that did not fit used no tokens, which is not the same as needing none.
    replied = pd.Series(total(runs["requests"].fillna(1) > 0), table.index)
    for name in MEANS:
        table[name] = total(runs[name]) / replied.where(replied > 0)
    table["cost"] = total(runs["cost"])
    right = table["correct"].where(table["correct"] > 0)
    table["cost_per_right"] = total(runs["cost"].where(scored, 0.0)) / right
    return table.rename_axis([f"{c}_group" if c in table else c for c in columns]).reset_index()


def paired(runs: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    """One row for each question that both strategies, or both models, have a score for."""
    for side, other in ARM, ARM[::-1]:
        if {a, b} <= set(runs[side].unique()):
            scored = runs[runs["correct"].notna()]
            shared = [other, *QUESTION]
            second = scored.loc[scored[side] == b, [*shared, "correct", "response", "tokens"]]
            return (
                scored[scored[side] == a]
                .drop(columns=side)
                .merge(second, on=shared, suffixes=("", "_b"))
            )
    raise TextflowError(
        f"Compare two of the strategies ({', '.join(runs['strategy'].unique())}) or two of the "
        f"models ({', '.join(runs['model'].unique())}), not {a!r} and {b!r}."
    )


def compare(runs: pd.DataFrame, a: str, b: str, by: By = None) -> pd.DataFrame:
    pairs = paired(runs, a, b)
    first, second = pairs["correct"].astype(int), pairs["correct_b"].astype(int)
    counts = pd.DataFrame({"wins": first > second, "losses": first < second, "pairs": 1}).astype(
        int
    )
    grouped = _groups(pairs, [*(name for name in ARM if name in pairs), *grouping(runs, by)])
    groups = grouped.ngroup()
    table = grouped.size().rename("pairs").to_frame()
    sums = counts.assign(a=first, b=second).groupby(groups).sum().set_axis(table.index)
    table["accuracy_a"], table["accuracy_b"] = sums["a"] / sums["pairs"], sums["b"] / sums["pairs"]
    table["difference"] = (sums["wins"] - sums["losses"]) / sums["pairs"]
    table[["low", "high"]] = _with_intervals(counts, pairs["key"], groups, difference_interval)
    table[["wins", "losses"]] = sums[["wins", "losses"]]
    table.insert(0, "a", a)
    table.insert(1, "b", b)
    return table.reset_index()


def failures(runs: pd.DataFrame, by: By = None) -> pd.DataFrame:
    """A misread picture or a disputed gold answer comes before any fault of the model's."""
    wrong = ~runs["correct"].fillna(True).astype(bool)
    cause = (
        runs["cause"].astype(object).where(runs["outcome"] == "answered", "error").fillna("unknown")
    )
    cause = cause.mask(runs["disputed"].fillna(False) & (cause != "error"), "disputed_gold")
    cause = cause.mask(
        runs["misread"].fillna(False) & (runs["outcome"] != "error"), "picture_misread"
    )
    names = [*CAUSES, *sorted(set(cause[wrong]) - set(CAUSES))]
    counts = pd.DataFrame({"wrong": wrong} | {name: wrong & (cause == name) for name in names})
    columns = [runs[name] for name in [*ARM, *grouping(runs, by)]]
    return counts.groupby(columns, observed=True, dropna=False).sum().reset_index()


def prices(runs: pd.DataFrame, model: str) -> pd.Series:
    """What each run's tokens would cost at `model`'s list prices, with no discount for caching."""
    if price(model, Usage()) is None:
        raise TextflowError(
            f"The price of {model!r} is unknown. Name a model of OpenAI, Anthropic or Google, or "
            "put its provider first, as in groq/llama-3.3-70b-versatile."
        )
    tokens_in, tokens_out = (runs[name].astype(float) for name in ("input_tokens", "output_tokens"))
    # Some rates rise with the length of a request, so they are looked up by the thousand tokens.
    length = (
        np.ceil((tokens_in / runs["requests"].astype(float).clip(lower=1) / 1000).clip(lower=1))
        * 1000
    )
    rate_in, rate_out = {}, {}
    for size in map(int, length.dropna().unique()):
        prompt, both = (price(model, Usage(size, output)) or 0.0 for output in (0, 1000))
        rate_in[size], rate_out[size] = prompt / size, (both - prompt) / 1000
    return tokens_in * length.map(rate_in) + tokens_out * length.map(rate_out)
