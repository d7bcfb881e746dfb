"""A study's folder. docs/studies.md describes its files."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.loop import Run
from textflow_kit.study.journal import Journal, Row, encode, locked, read_lines, replace_file

FORMAT_VERSION = 1
SETTINGS, RUNS, READINGS = "study.json", "runs.jsonl", "readings.jsonl"
TRANSCRIPTS, CHARTS = "transcripts.jsonl", "charts.jsonl"

IDENTITY = ("key", "question_id", "model", "strategy")
TEXT_FIELDS = ("question", "answer", "response", "error")  # null in a study of scores only
LOST = "error"  # the outcome of a question that the next run asks again

# Stands for the chart's text in a transcript. It is valid JSON that `encode` never writes.
_CHART_MARK = r"\/chart\/"
_PICTURE = re.compile(r'"data:image/\w+;base64,[^"\\]*"')

identity = itemgetter(*IDENTITY)


class Store:
    """Reads a study's folder, even while a run writes to it."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        file = self.folder / SETTINGS
        if not file.is_file():
            raise TextflowError(f"{folder} holds no study: it has no {SETTINGS}.")
        try:
            self.settings: dict[str, Any] = json.loads(file.read_bytes())
            newer = self.settings["format"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise TextflowError(f"{file} does not hold a study's settings ({error!r}).") from error
        if newer:
            raise TextflowError(f"{folder} was made by a newer textflow-kit. Upgrade to open it.")

    def lines(self) -> Iterator[Row]:
        """The rows as written, one at a time. Until a run ends, a retry follows its lost row."""
        for row in read_lines(self.folder / RUNS):
            if not all(name in row for name in IDENTITY):
                raise TextflowError(f"{self.folder / RUNS} has a line that is no result: {row}")
            yield row

    def rows(self) -> list[Row]:
        """One row for each question, model and strategy."""
        return list({identity(row): row for row in self.lines()}.values())

    def readings(self) -> list[Row]:
        """For each chart that was read from its picture, what that cost and how right it was."""
        return list({row["key"]: row for row in read_lines(self.folder / READINGS)}.values())

    def chart(self, key: str) -> Chart | None:
        """The chart that the models were given, if it parsed and was kept."""
        saved = self._charts.get(key)
        return Chart.from_dict(saved) if saved else None

    def run(self, row: Mapping[str, Any] | Any) -> Run:
        """The whole run behind a row, which may be a DataFrame's."""
        if self.settings["scores_only"]:
            raise TextflowError("This study keeps scores and usage only, so its runs do not open.")
        wanted = _opening(row).encode()
        if wanted not in self._offsets:
            del self._offsets  # the study may have grown
            vars(self).pop("_charts", None)
        if wanted not in self._offsets:
            raise TextflowError(f"{self.folder / TRANSCRIPTS} has no run for {identity(row)}.")
        with (self.folder / TRANSCRIPTS).open("rb") as file:
            file.seek(self._offsets[wanted])
            line = file.readline().decode()
        chart = self.chart(row["key"])
        line = line.replace(_CHART_MARK, _as_written(chart))
        return replace(Run.from_dict(json.loads(line)["run"]), chart=chart)

    @cached_property
    def _charts(self) -> dict[str, Row]:
        return {saved["key"]: saved for saved in read_lines(self.folder / CHARTS)}

    @cached_property
    def _offsets(self) -> dict[bytes, int]:
        """Where each run's last transcript starts, by the line's opening."""
        offsets, offset = {}, 0
        with (self.folder / TRANSCRIPTS).open("rb") as file:
            for line in file:
                if line.endswith(b"\n"):
                    offsets[line[: line.find(b'],"run":') + 8]] = offset
                offset += len(line)
        return offsets


def _opening(row: Mapping[str, Any]) -> str:
    return f'{{"id":{encode(identity(row))},"run":'


def _as_written(chart: Chart | None) -> str:
    return encode(chart.text.strip())[1:-1] if chart else ""


def _without_text(row: Row) -> Row:
    return row | dict.fromkeys(TEXT_FIELDS)


class Writer:
    """Adds results to a study. `writing` makes one."""

    def __init__(self, store: Store, files: ExitStack) -> None:
        self.store = store
        self._scores_only = store.settings["scores_only"]
        self._runs = files.enter_context(Journal(store.folder / RUNS))
        if not self._scores_only:
            self._transcripts = files.enter_context(Journal(store.folder / TRANSCRIPTS))
            self._charts = files.enter_context(Journal(store.folder / CHARTS))
            self._kept = {saved["key"] for saved in read_lines(store.folder / CHARTS)}

    def add(self, row: Row, run: Run) -> None:
        """The row goes last, so a stored row always has its chart and its transcript."""
        if self._scores_only:
            self._runs.write(_without_text(row))
            return
        line = _PICTURE.sub('"data:,"', encode(replace(run, chart=None).to_dict()))
        if chart := run.chart:
            if row["key"] not in self._kept:
                source = {"key": row["key"], "text": chart.text, "notation": chart.notation}
                self._charts.write(source | chart.to_dict())
                self._kept.add(row["key"])
            if "\\n" in (text := _as_written(chart)):  # one line is not worth a mark
                line = line.replace(text, _CHART_MARK)
        self._transcripts.write(f"{_opening(row)}{line}}}")
        self._runs.write(row)


@contextmanager
def writing(folder: str | Path, settings: dict[str, Any]) -> Iterator[Writer]:
    """Start a study in `folder`, or go on with the one there if its settings agree."""
    folder = Path(folder)
    with locked(folder / RUNS):
        replace_file(folder / SETTINGS, [json.dumps(merged_settings(folder, settings), indent=1)])
        with ExitStack() as files:
            yield Writer(Store(folder), files)


def merged_settings(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The folder's settings with any new model or strategy. Raises if anything else differs."""
    settings = {"format": FORMAT_VERSION, **json.loads(encode(settings))}
    if not (folder / SETTINGS).exists():
        names = (RUNS, TRANSCRIPTS, CHARTS, READINGS)
        if taken := next((name for name in names if (folder / name).exists()), None):
            raise TextflowError(f"{folder} has a {taken} but no {SETTINGS}. Use another folder.")
        return settings
    store = Store(folder)
    if next(store.lines(), None) is None:
        return settings  # nothing was answered, so nothing can be mixed

    def check(what: str, old: Any, new: Any) -> None:
        if old != new:
            raise TextflowError(
                f"{what} has changed since the study in {folder} began: it was {encode(old)} and "
                f"is now {encode(new)}. Change it back, or use another folder."
            )

    groups = {"models": "The set-up of model", "strategies": "The fingerprint of strategy"}
    for name, value in settings.items():
        old = store.settings.get(name)
        if name in groups and old:
            for member in value.keys() & old.keys():
                check(f"{groups[name]} {member!r}", old[member], value[member])
            settings[name] = old | value
        else:
            check(f"The setting {name!r}", old, value)
    return store.settings | settings


def rewrite_rows(store: Store, rows: Iterable[Row]) -> None:
    """Replace all the rows. The caller holds the lock, and no `Writer` is open."""
    replace_file(store.folder / RUNS, map(encode, rows))


def drop_replaced(store: Store) -> None:
    """Remove each lost row that a retry follows. Readers skip them, so a failure is harmless."""
    lost: dict[tuple[str, ...], int] = {}
    replaced = set()
    with suppress(OSError, TextflowError), locked(store.folder / RUNS):
        for number, row in enumerate(store.lines()):
            if identity(row) in lost:
                replaced.add(lost.pop(identity(row)))
            if row["outcome"] == LOST:
                lost[identity(row)] = number
        if replaced:
            rewrite_rows(store, (row for n, row in enumerate(store.lines()) if n not in replaced))


def copy_scores(folder: str | Path, to: str | Path) -> None:
    """Copy a study without any text of its data set, for data that may not be passed on."""
    store, to = Store(folder), Path(to)
    if to.exists() and any(to.iterdir()):
        raise TextflowError(f"{to} is not empty. Copy the scores to a new folder.")
    to.mkdir(parents=True, exist_ok=True)
    replace_file(to / RUNS, (encode(_without_text(row)) for row in store.rows()))
    if readings := store.readings():
        replace_file(to / READINGS, map(encode, readings))
    replace_file(to / SETTINGS, [json.dumps(store.settings | {"scores_only": True}, indent=1)])
