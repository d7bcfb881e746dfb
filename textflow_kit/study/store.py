"""A study's folder. docs/studies.md describes its files."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Journal, Row, encode, locked, read_lines, replace_file
from textflow_kit.loop import Run

FORMAT_VERSION = 1
SETTINGS, RUNS, READINGS = "study.json", "runs.jsonl", "readings.jsonl"
TRANSCRIPTS, CHARTS, VERDICTS = "transcripts.jsonl", "charts.jsonl", "verdicts.jsonl"

IDENTITY = ("key", "question_id", "model", "strategy")
TEXT_FIELDS = ("question", "answer", "response", "error")  # null in a study of scores only
# Outcomes of the runner's own: a transport error, and a chart that did not parse. Both count as
# wrong, and the next run tries them again.
UNANSWERED = LOST, BAD_CHART = "error", "bad_chart"
_NEEDED = {*IDENTITY, "outcome"}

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
        return lines(self.folder)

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


def lines(folder: Path) -> Iterator[Row]:
    """The rows as written, one at a time. Until a run ends, a retry follows the row it replaces."""
    for row in read_lines(folder / RUNS):
        if not row.keys() >= _NEEDED:
            raise TextflowError(f"{folder / RUNS} has a line that is no result: {encode(row)[:80]}")
        yield row


def claimed(folder: Path) -> AbstractContextManager[None]:
    """Be the only writer of a study."""
    return locked(folder / RUNS)


class Writer:
    """Adds results to the study in a folder that the caller has `claimed`, or starts one there."""

    def __init__(self, folder: Path, settings: dict[str, Any], has_retries: bool) -> None:
        replace_file(folder / SETTINGS, [json.dumps(merged_settings(folder, settings), indent=1)])
        self.store, self._has_retries = Store(folder), has_retries
        self._kept = {saved["key"]: saved["text"] for saved in read_lines(folder / CHARTS)}
        names = [RUNS] if settings["scores_only"] else [RUNS, TRANSCRIPTS, CHARTS]
        self._files = {name: Journal(folder / name) for name in names}

    def add(self, row: Row, run: Run) -> None:
        """The row goes last, so a stored row always has its chart and its transcript."""
        if TRANSCRIPTS not in self._files:
            self._files[RUNS].write(_without_text(row))
            return
        line = _PICTURE.sub('"data:,"', encode(replace(run, chart=None).to_dict()))
        if chart := run.chart:
            if self._kept.get(row["key"]) != chart.text:
                source = {"key": row["key"], "text": chart.text, "notation": chart.notation}
                self._files[CHARTS].write(source | chart.to_dict())
                self._kept[row["key"]] = chart.text
            if "\\n" in (text := _as_written(chart)):  # one line is not worth a mark
                line = line.replace(text, _CHART_MARK)
        self._files[TRANSCRIPTS].write(f"{_opening(row)}{line}}}")
        self._files[RUNS].write(row)

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, *_: object) -> None:
        for journal in self._files.values():
            journal.close()
        if self._has_retries:
            with suppress(OSError):  # readers skip replaced rows, and the next run tries again
                self._drop_replaced()

    def _drop_replaced(self) -> None:
        waiting: dict[tuple[str, ...], int] = {}
        replaced = set()
        for number, row in enumerate(self.store.lines()):
            replaced.add(waiting.pop(identity(row), None))
            if row["outcome"] in UNANSWERED:
                waiting[identity(row)] = number
        kept = (row for number, row in enumerate(self.store.lines()) if number not in replaced)
        rewrite_rows(self.store, kept)


def merged_settings(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The folder's settings with those given. Raises if a change would mix unlike answers."""
    settings = {"format": FORMAT_VERSION, **json.loads(encode(settings))}
    if not (folder / SETTINGS).exists():
        names = (RUNS, TRANSCRIPTS, CHARTS, READINGS)
        if taken := next((name for name in names if (folder / name).exists()), None):
            raise TextflowError(f"{folder} has a {taken} but no {SETTINGS}. Use another folder.")
        return settings
    stored = Store(folder).settings

    def check(what: str, old: Any, new: Any, **concerned: str) -> None:
        answered = (row for row in lines(folder) if row["outcome"] not in UNANSWERED)
        if old != new and any(concerned.items() <= row.items() for row in answered):
            raise TextflowError(
                f"{what} changed since the study in {folder} began: from {encode(old)} to "
                f"{encode(new)}. Change that back, or use another folder."
            )

    for name, value in settings.items():
        if name not in ("models", "strategies"):
            check(f"The setting {name!r} has", stored.get(name), value)
    for name, value in settings["models"].items():
        check(f"The settings of {name} have", stored["models"].get(name, value), value, model=name)
    for name, value in settings["strategies"].items():
        old = stored["strategies"].get(name, value)
        check(f"The prompts or tools of strategy {name!r} have", old, value, strategy=name)
    return settings | {name: stored[name] | settings[name] for name in ("models", "strategies")}


def rewrite_rows(store: Store, rows: Iterable[Row]) -> None:
    """Replace all the rows of a study that the caller has `claimed`."""
    replace_file(store.folder / RUNS, map(encode, rows))


def copy_scores(folder: str | Path, to: str | Path) -> None:
    """Copy a study without any text of its data set, for data that may not be passed on."""
    store, to = Store(folder), Path(to)
    if to.exists() and any(to.iterdir()):
        raise TextflowError(f"{to} is not empty. Copy the scores to a new folder.")
    to.mkdir(parents=True, exist_ok=True)
    replace_file(to / RUNS, (encode(_without_text(row)) for row in store.rows()))
    for name in (READINGS, VERDICTS):  # neither holds any text
        if kept := list(read_lines(store.folder / name)):
            replace_file(to / name, map(encode, kept))
    replace_file(to / SETTINGS, [json.dumps(store.settings | {"scores_only": True}, indent=1)])
