"""From a table of runs to tables of accuracy, cost, differences and failures."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row
from textflow_kit.models.model import Usage
from textflow_kit.models.prices import price
from textflow_kit.scoring.causes import CAUSES
from textflow_kit.study.report.intervals import accuracy_interval, difference_interval

By = str | Iterable[str] | None

ARM = ["model", "strategy"]
QUESTION = ["key", "question_id"]
MEANS = ["requests", "input_tokens", "cached_tokens", "output_tokens", "tokens", "seconds"]
USUAL_STRATEGIES = ["plain", "textflow", "tools", "lean", "image"]
_TEXTS = [*QUESTION, *ARM, "type", "kind", "question", "answer", "response", "outcome", "cause"]
_COUNTS = ["repeat", "nodes", "steps", "requests", "unmetered"]
_TOKENS = ["input_tokens", "cached_tokens", "output_tokens"]
_FLAGS = ["correct", "call_correct", "disputed", "misread"]
_SIZE_BANDS = [0, 10, 20, 40, 100, 1000]
MAX_EXACT_SIZES = 8


def runs_table(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows in a fixed order, whatever order they finished in. What is unknown is missing."""
    runs = rows.drop(columns="columns", errors="ignore").reset_index(drop=True)
    known = [*_TEXTS, *_FLAGS, *_COUNTS, *_TOKENS, "cost", "seconds"]
    runs = runs.reindex(columns=[*known, *(name for name in runs if name not in known)])
    types = dict.fromkeys(_FLAGS, "boolean") | dict.fromkeys(_COUNTS + _TOKENS, "Int64")
    try:
        runs = runs.astype(types | {"cost": float, "seconds": float}).infer_objects()
    except (TypeError, ValueError) as error:
        raise TextflowError(f"A result has a value of the wrong type: {error}") from error
    runs = runs.fillna({"repeat": 1, "unmetered": 0})
    runs["tokens"] = runs["input_tokens"] + runs["output_tokens"]
    runs["chart_size"] = _size_bands(runs["nodes"])
    carried = pd.DataFrame([c if isinstance(c, dict) else {} for c in rows.get("columns", ())])
    taken = {*runs.columns, "judge", "votes", "folder"}
    runs = runs.join(carried.rename(columns={name: f"dataset_{name}" for name in taken}))
    return runs.sort_values([*ARM, *QUESTION, "repeat"], ignore_index=True)


def _size_bands(nodes: pd.Series) -> pd.Categorical:
    sizes = sorted(nodes.dropna().unique())
    exact = len(sizes) <= MAX_EXACT_SIZES
    edges = [-1, *sizes] if exact else [-1, *_SIZE_BANDS[1:], np.inf]
    bands = [f"{a + 1}-{b}" for a, b in zip(_SIZE_BANDS, _SIZE_BANDS[1:], strict=False)]
    names = [str(size) for size in sizes] if exact else [*bands, f"over {_SIZE_BANDS[-1]}"]
    codes = np.searchsorted(edges, nodes.fillna(-1).to_numpy(float)) - 1
    return pd.Categorical.from_codes(codes, names, ordered=True)


def in_usual_order(strategies: Iterable[str]) -> list[str]:
    present = set(strategies)
    return [s for s in USUAL_STRATEGIES if s in present] + sorted(present - {*USUAL_STRATEGIES})


def grouping(runs: pd.DataFrame, by: By) -> list[str]:
    """The columns that `by` names, besides the model and the strategy."""
    names = [by] if isinstance(by, str) else list(by or ())
    names = ["chart_size" if name == "size" and name not in runs else name for name in names]
    if unknown := [name for name in names if name not in runs]:
        raise TextflowError(
            f"Runs have no {unknown[0]!r}. Group them by type, kind, chart_size or another column."
        )
    return [name for name in dict.fromkeys(names) if name not in ARM]


def _groups(table: pd.DataFrame, keys: list) -> "pd.api.typing.DataFrameGroupBy":
    return table.groupby(keys, observed=True, dropna=False)


def _with_names(table: pd.DataFrame) -> pd.DataFrame:
    """The groups' names as columns. One that the table also uses gets `_group` after it."""
    return table.rename_axis(
        [f"{c}_group" if c in table else c for c in table.index.names]
    ).reset_index()


def _intervals(
    counts: pd.DataFrame, runs: pd.DataFrame, keys: list[pd.Series], interval: Callable
) -> np.ndarray:
    """For each group, `interval` of the columns of `counts`, summed chart by chart.

    The last column counts the runs. A question's repeats weigh as one run in all.
    """
    levels = [_groups(counts, keys).ngroup(), runs["key"], runs["question_id"]]
    per_question = counts.astype(float).groupby(levels).sum()
    sizes = per_question.iloc[:, -1]
    repeats = ((sizes**2).groupby(level=0).sum() / sizes.groupby(level=0).sum()).fillna(1)
    per_chart = per_question.groupby(level=[0, 1]).sum().div(repeats, axis=0, level=0)
    found = [interval(*part.to_numpy().T) for _, part in per_chart.groupby(level=0)]
    return np.array(found).reshape(-1, 2)


def total_cost(bills: pd.DataFrame, keys: list[pd.Series]) -> pd.Series:
    """An unknown price makes a group's cost unknown. Missing usage leaves the rest standing."""
    unknown = bills["cost"].isna()
    unpriced = unknown & (bills["unmetered"].fillna(0) == 0)
    priced = ~unknown & (bills["requests"].fillna(1) > 0)
    parts = pd.DataFrame(
        {"cost": bills["cost"], "unknown": unknown, "unpriced": unpriced, "priced": priced}
    )
    sums = _groups(parts.astype(float), keys).sum()
    return sums["cost"].mask(
        (sums["unpriced"] > 0) | ((sums["unknown"] > 0) & (sums["priced"] == 0))
    )


def summarise(runs: pd.DataFrame, by: By = None) -> pd.DataFrame:
    columns = [*ARM, *grouping(runs, by)]
    keys, scored = [runs[name] for name in columns], runs["correct"].notna()
    counts = pd.DataFrame(
        {
            "questions": ~runs.duplicated([*dict.fromkeys(columns + QUESTION)]),
            "runs": 1,
            "scored": scored,
            "correct": runs["correct"].fillna(False),
            "unscored": ~scored,
            "disputed": runs["disputed"].fillna(False),
            "unmetered": runs["unmetered"],
        }
    ).astype(int)
    table = _groups(counts, keys).sum()
    table.insert(4, "accuracy", table["correct"] / table["scored"])
    low, high = _intervals(counts[["correct", "scored"]], runs, keys, accuracy_interval).T
    table.insert(5, "low", low)
    table.insert(6, "high", high)
    table["at_worst"] = table["correct"] / table["runs"]
    table["at_best"] = (table["correct"] + table["unscored"]) / table["runs"]
    if runs["call_correct"].notna().any():
        table["call_accuracy"] = _groups(runs["call_correct"].astype(float), keys).mean()
    # A request that did not fit used no tokens, which is not the same as needing none.
    replied = runs[MEANS].astype(float).where(runs["requests"].fillna(1) > 0, axis=0)
    table[MEANS] = _groups(replied, keys).mean()
    table["cost"] = total_cost(runs, keys)
    of_scored = total_cost(runs.assign(cost=runs["cost"].where(scored, 0.0)), keys)
    table["cost_per_right"] = of_scored / table["correct"].where(table["correct"] > 0)
    return _with_names(table)


def paired(runs: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    """One row for each question that both strategies, both models or both folders were asked."""
    sides = [name for name in ("strategy", "model", "folder") if name in runs]
    side = next((name for name in sides if {a, b} <= set(runs[name].unique())), None)
    if not side:
        known = " or ".join(
            f"the {name} names ({', '.join(runs[name].unique())})" for name in sides
        )
        raise TextflowError(f"Compare two of {known}, not {a!r} and {b!r}.")
    first, second = (runs[runs[side] == name] for name in (a, b))
    shared = [name for name in ARM if name != side]
    if side == "folder":
        first, second = (
            part.assign(model=part["model"].str.removesuffix(f" ({name})"))
            for part, name in ((first, a), (second, b))
        )
        # Folders of one model each pair up, whatever it is called. So do those of one strategy.
        shared = [name for name in ARM if max(first[name].nunique(), second[name].nunique()) > 1]
    on = [*shared, *QUESTION, "repeat"]
    pairs = first.drop(columns=[name for name in ARM if name not in shared]).merge(
        second[[*on, "question", "answer", "correct", "response"]], on=on, suffixes=("", "_b")
    )
    for name in "question", "answer":  # two folders may use one id for different questions
        both = pairs[[name, f"{name}_b"]].astype("string")
        pairs = pairs[(both[name] == both[f"{name}_b"]).fillna(True)]
    return pairs.reset_index(drop=True)


def compare(runs: pd.DataFrame, a: str, b: str, by: By = None) -> pd.DataFrame:
    pairs = paired(runs, a, b).assign(a=a, b=b)
    first, second = pairs["correct"].astype(float), pairs["correct_b"].astype(float)
    both = first.notna() & second.notna()
    counts = pd.DataFrame({"wins": first > second, "losses": first < second, "pairs": both}).astype(
        int
    )
    names = [*(name for name in ARM if name in pairs), *grouping(runs, by), "a", "b"]
    keys = [pairs[name] for name in names]
    scores = {
        "accuracy_a": first.where(both),
        "accuracy_b": second.where(both),
        "difference": first - second,
        "at_worst": first.fillna(0) - second.fillna(1),
        "at_best": first.fillna(1) - second.fillna(0),
    }
    sums = _groups(counts.assign(unscored=~both), keys).sum()
    table = pd.concat([sums["pairs"], _groups(pd.DataFrame(scores), keys).mean()], axis=1)
    low, high = _intervals(counts, pairs, keys, difference_interval).T
    table.insert(4, "low", low)
    table.insert(5, "high", high)
    return _with_names(table.assign(**sums[["wins", "losses", "unscored"]]))


def failures(runs: pd.DataFrame, by: By = None) -> pd.DataFrame:
    """A misread picture or a disputed gold answer comes before any fault of the model's."""
    wrong = ~runs["correct"].fillna(True).astype(bool)
    cause = runs["cause"].astype(object).where(runs["outcome"] == "answered", "error")
    cause = cause.fillna("unknown")
    cause = cause.mask(runs["disputed"].fillna(False) & (cause != "error"), "disputed_gold")
    misread = runs["misread"].fillna(False) & (runs["outcome"] != "error")
    cause = cause.mask(misread, "picture_misread")
    names = [*CAUSES, *sorted(set(cause[wrong]) - set(CAUSES))]
    counts = pd.DataFrame({"wrong": wrong} | {name: wrong & (cause == name) for name in names})
    return _with_names(_groups(counts, [runs[name] for name in [*ARM, *grouping(runs, by)]]).sum())


def overheads(bills: list[Row]) -> pd.DataFrame:
    """The total of the bills for each `job` and `model`."""
    amounts = ["requests", "unmetered", "input_tokens", "output_tokens"]
    table = pd.DataFrame(bills, columns=["job", "model", *amounts, "cost"])
    table = table.astype(dict.fromkeys([*amounts, "cost"], float))
    keys = [table["job"], table["model"]]
    sums = _groups(table[amounts], keys).sum(min_count=1)
    return sums.assign(cost=total_cost(table, keys)).reset_index()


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
