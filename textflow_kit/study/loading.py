"""From one or several folders to one table of runs, each with all that it cost."""

from collections.abc import Iterable, Iterator
from itertools import combinations, count, islice
from pathlib import Path

import pandas as pd

from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row
from textflow_kit.questions.datasets import Source
from textflow_kit.study.fingerprints import first_change
from textflow_kit.study.ledger import bills
from textflow_kit.study.report.summaries import runs_table
from textflow_kit.study.store import RUNS, SETTINGS, Store, identity, lines
from textflow_kit.study.textflow_files import ResultsFile

Results = Store | ResultsFile

# The settings that shape an answer, as against those that choose the questions.
_SHAPING = ("max_steps", "tools", "scorer", "textualizer", "input_type", "strategies")
_BILLED = ("cost", "unmetered")
_ROWS_AT_ONCE = 2_000  # as dicts, rows take several times the memory that they do in a table


def open_results(paths: Iterable[str | Path], dataset: Source) -> dict[str, Results]:
    """Each goes by as much of its path as tells it from the others."""
    opened = [_open(Path(path).expanduser(), dataset) for path in paths]
    if not (by_path := {each.path.resolve(): each for each in opened}):
        raise TextflowError("Name one or more studies to open.")
    namings = ({"/".join(path.parts[-n:]): by_path[path] for path in by_path} for n in count(1))
    return next(named for named in namings if len(named) == len(by_path))


def _open(path: Path, dataset: Source) -> Results:
    if not path.exists():
        raise TextflowError(f"There is no {path}. `textflow run --out {path}` makes a study there.")
    if path.is_file() and path.name not in (RUNS, SETTINGS):
        return ResultsFile(path, dataset)
    return Store(path if path.is_dir() else path.parent)


def read_runs(results: dict[str, Results]) -> tuple[pd.DataFrame, list[Row]]:
    """The runs, and the bills of questions that were paid for but have no run."""
    tables, unfinished = {name: _table(each) for name, each in results.items()}, []
    for name, each in results.items():
        unfinished += _charge(tables[name], each.charges())
    if len(results) == 1:
        return runs_table(*tables.values()), unfinished

    rivals: set[str] = set()  # models whose runs in two folders cannot be pooled
    for a, b in combinations(results, 2):
        twice = {*tables[a].index}.intersection(tables[b].index)
        rivals.update(model for _, _, model, *_ in twice)
        rivals.update(_asked_differently(results[a].settings, results[b].settings))
    for name, table in tables.items():
        table["folder"] = name
        table["model"] = table["model"].replace({model: f"{model} ({name})" for model in rivals})
    runs = runs_table(pd.concat(tables.values()))
    folders = [runs[runs["folder"] == name] for name in results]
    return pd.concat(folders, ignore_index=True), unfinished


def _table(results: Results) -> pd.DataFrame:
    """The rows as they are stored, indexed by their identity."""
    is_folder = isinstance(results, Store)
    rows = _sharing_texts(lines(results.path) if is_folder else results.rows())
    parts = [pd.DataFrame(columns=["model", *_BILLED], dtype=object)]
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        index = pd.Index(list(map(identity, some)), tupleize_cols=False)
        parts.append(pd.DataFrame(some, index, dtype=object))
    table = pd.concat(parts)
    return table[~table.index.duplicated(keep="last")] if is_folder else table  # a retry wins


def _sharing_texts(rows: Iterable[Row]) -> Iterator[Row]:
    """Names, questions and answers recur, and one copy of each is enough."""
    shared = dict[str, str]().setdefault
    for row in rows:
        yield {
            name: shared(cell, cell) if type(cell) is str else cell for name, cell in row.items()
        }


def _charge(table: pd.DataFrame, charges: Iterable[Row]) -> list[Row]:
    """Put into each row what all its attempts cost. Returns the bills that have no row."""
    runs = {run: run for run in table.index}  # as keys, these take no further memory
    billed = bills(charges, lambda charge: runs.get(run := identity(charge), run))
    paid = [billed.pop(run, {}) for run in table.index]
    for name in _BILLED:
        amounts = [bill.get(name, own) for bill, own in zip(paid, table[name], strict=True)]
        table[name] = pd.Series(amounts, table.index, object)
    return [{"model": model, **bill} for (_, _, model, *_), bill in billed.items()]


def _asked_differently(one: Row, other: Row) -> Iterator[str]:
    shaping = {name: other.get(name) for name in _SHAPING}
    for model in one.get("models", {}).keys() & other.get("models", {}):
        settings = shaping | {"models": {model: other["models"][model]}}
        if first_change(one, settings, answered=lambda **_: True):
            yield model
