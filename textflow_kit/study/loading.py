"""From one or several folders to one table of runs, each with all that it cost."""

from collections.abc import Iterable, Iterator
from itertools import combinations, count
from pathlib import Path

import pandas as pd

from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row
from textflow_kit.questions.datasets import Source
from textflow_kit.study.fingerprints import first_change
from textflow_kit.study.ledger import bills
from textflow_kit.study.report.summaries import runs_table
from textflow_kit.study.store import RUNS, SETTINGS, Store, identity
from textflow_kit.study.textflow_files import ResultsFile

Results = Store | ResultsFile

# The settings that shape an answer, as against those that choose the questions.
_SHAPING = ("max_steps", "tools", "scorer", "textualizer", "input_type", "strategies")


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
    rows, unfinished = {name: each.rows() for name, each in results.items()}, []
    for name, each in results.items():
        billed = bills(each.charges(), identity)
        for row in rows[name]:
            if bill := billed.pop(identity(row), None):
                row |= {"cost": bill["cost"], "unmetered": bill["unmetered"]}
        unfinished += [{"model": model, **bill} for (_, _, model, *_), bill in billed.items()]
    if len(results) == 1:
        return runs_table(*rows.values()), unfinished

    rivals: set[str] = set()  # models whose runs in two folders cannot be pooled
    for a, b in combinations(results, 2):
        twice = {*map(identity, rows[a])}.intersection(map(identity, rows[b]))
        rivals.update(model for _, _, model, *_ in twice)
        rivals.update(_asked_differently(results[a].settings, results[b].settings))
    for name in results:
        for row in rows[name]:
            row["folder"] = name
            row["model"] += f" ({name})" if row["model"] in rivals else ""
    runs = runs_table([row for name in results for row in rows[name]])
    folders = [runs[runs["folder"] == name] for name in results]
    return pd.concat(folders, ignore_index=True), unfinished


def _asked_differently(one: Row, other: Row) -> Iterator[str]:
    shaping = {name: other.get(name) for name in _SHAPING}
    for model in one.get("models", {}).keys() & other.get("models", {}):
        settings = shaping | {"models": {model: other["models"][model]}}
        if first_change(one, settings, answered=lambda **_: True):
            yield model
