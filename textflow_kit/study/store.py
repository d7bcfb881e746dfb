"""A study's folder. docs/reference.md describes its files."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError, refuse_newer
from textflow_kit.jsonl import Journal, Row, encode, locked, read_lines, replace_file
from textflow_kit.loop import Run
from textflow_kit.questions.datasets import Dataset, Source, load_dataset
from textflow_kit.redacting import without_secrets
from textflow_kit.study import marking
from textflow_kit.study.fingerprints import first_change
from textflow_kit.study.ledger import ledger_file, read_charges
from textflow_kit.study.sources import Sources
from textflow_kit.study.votes import Verdicts

FORMAT_VERSION = 2
SETTINGS, RUNS, READINGS = "study.json", "runs.jsonl", "readings.jsonl"
TRANSCRIPTS, CHARTS, VERDICTS = "transcripts.jsonl", "charts.jsonl", "verdicts.jsonl"

_NEEDED = {"key", "question_id", "model", "strategy", "outcome"}
# The fields that may hold a data set's text. A study of scores only has them null.
_TEXTS = {"question", "answer", "response", "error", "expected_arguments", "columns"}

# Stands for the chart's text in a transcript. It is valid JSON that `encode` never writes.
_CHART_MARK = r"\/chart\/"
_PICTURE = re.compile(r'"data:image/\w+;base64,[^"\\]*"')


def identity(row: Mapping[str, Any]) -> tuple[Any, ...]:
    """Which run a row, or a charge, belongs to."""
    names = row.get("key"), row.get("question_id"), row["model"], row.get("strategy")
    return names if row.get("repeat", 1) == 1 else (*names, int(row["repeat"]))


class Store:
    """A study's folder. It can be read while a run writes to it."""

    def __init__(self, folder: str | Path) -> None:
        self.path = Path(folder)
        self.verdicts_file, file = self.path / VERDICTS, self.path / SETTINGS
        if not file.is_file():
            raise TextflowError(f"{folder} holds no study: it has no {SETTINGS}.")
        try:
            self.settings: dict[str, Any] = json.loads(file.read_bytes())
            version = int(self.settings["format"])
        except (ValueError, KeyError, TypeError) as error:
            raise TextflowError(f"{file} does not hold a study's settings ({error!r}).") from error
        refuse_newer(folder, version, FORMAT_VERSION)
        self._last_opened: tuple[Row | None, Chart | None] = None, None

    def rows(self) -> list[Row]:
        """One row for each question, model, strategy and repeat."""
        return list({identity(row): row for row in lines(self.path)}.values())

    def charges(self) -> Iterator[Row]:
        return read_charges(self.path / RUNS)

    def readings(self) -> list[Row]:
        """For each chart that was read from its picture, what that cost and how right it was."""
        return list({row["key"]: row for row in read_lines(self.path / READINGS)}.values())

    def run(self, row: Mapping[str, Any]) -> Run:
        """The whole run behind a row."""
        if self.settings["scores_only"]:
            raise TextflowError("This study keeps scores and usage only, so its runs do not open.")
        wanted = _opening(row).encode()
        if wanted not in self._offsets:
            del self._offsets  # the study may have grown
            vars(self).pop("_charts", None)
        if wanted not in self._offsets:
            raise TextflowError(f"{self.path / TRANSCRIPTS} has no run for {identity(row)}.")
        with (self.path / TRANSCRIPTS).open("rb") as file:
            file.seek(self._offsets[wanted])
            line = file.readline().decode()
        chart = self._chart(row["key"])
        if _CHART_MARK in line:
            line = line.replace(_CHART_MARK, _as_written(chart))
        return replace(Run.from_dict(json.loads(line)["run"]), chart=chart)

    def rescore(self, dataset: Source = None, scorer: marking.Scorer | None = None) -> None:
        """Mark the runs again, with no model: by `dataset`'s gold answers, or by their own."""
        if (earlier := self.settings.get("scorer")) and not scorer:
            name = earlier.partition("-")[0]
            raise TextflowError(f"This study was scored by {name}. Give the scorer to use now.")
        scored_by = {"scorer": marking.scorer_fingerprint(scorer)}
        given = Dataset("", []) if dataset is None else load_dataset(dataset)
        golds, sources = {(q.key, q.question_id): q for q in given.questions}, Sources(given)

        def rescored(row: Row) -> Row:
            run = self.run(row)
            question = golds.get((row["key"], row["question_id"])) or marking.question_of(row)
            truth = sources.truth(row["key"]) if self.settings["textualizer"] else run.chart
            return marking.rescored(row, run, question, truth, scorer)

        with locked(self.path / RUNS):
            rows = self.rows()
            if golds and golds.keys().isdisjoint((r["key"], r["question_id"]) for r in rows):
                raise TextflowError(f"{given.name} has none of the questions in {self.path}.")
            self.rewrite(map(rescored, rows))
            if scorer:
                self.settings = Store(self.path).settings | scored_by
                _write_settings(self.path, self.settings)

    def decide(self, verdicts: Verdicts) -> None:
        """Put a judge's decisions into the rows."""

        def decided(row: Row) -> Row:
            if not row["response"] or (correct := verdicts.decision(row)) is None:
                return row
            return marking.judged(row, self.run(row), correct, verdicts.judge.label, verdicts.votes)

        with locked(self.path / RUNS):
            self.rewrite(map(decided, self.rows()))

    def rewrite(self, rows: Iterable[Row]) -> None:
        """Replace all the rows. The caller holds the lock."""
        replace_file(self.path / RUNS, map(encode, rows))

    def _chart(self, key: str) -> Chart | None:
        """Rows come chart by chart, so keeping the last one spares building it for each."""
        saved, (last_saved, chart) = self._charts.get(key), self._last_opened
        if saved is not last_saved:
            chart = Chart.from_dict(saved) if saved else None
            self._last_opened = saved, chart
        return chart

    @cached_property
    def _charts(self) -> dict[str, Row]:
        return {saved["key"]: saved for saved in read_lines(self.path / CHARTS)}

    @cached_property
    def _offsets(self) -> dict[bytes, int]:
        """Where each run's last transcript starts, by the line's opening."""
        offsets, offset = {}, 0
        with (self.path / TRANSCRIPTS).open("rb") as file:
            for line in file:
                if line.endswith(b"\n"):
                    offsets[line[: line.find(b'],"run":') + 8]] = offset
                offset += len(line)
        return offsets


def lines(folder: Path) -> Iterator[Row]:
    """The rows as written, one at a time. Until a run ends, a retry follows the row it replaces."""
    for row in read_lines(folder / RUNS):
        if not row.keys() >= _NEEDED:
            raise TextflowError(f"{folder / RUNS} has a line that is no result: {encode(row)[:80]}")
        yield row


class Writer:
    """Adds results to the study in a folder, or starts one there. The caller holds the lock."""

    def __init__(self, folder: Path, settings: dict[str, Any], has_retries: bool) -> None:
        _write_settings(folder, merged_settings(folder, settings))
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

    def add_readings(self, readings: Iterable[Row]) -> None:
        by_key = {reading["key"]: reading for reading in [*self.store.readings(), *readings]}
        replace_file(self.store.path / READINGS, map(encode, by_key.values()))

    def close(self) -> None:
        for journal in self._files.values():
            journal.close()
        if self._has_retries:
            with suppress(OSError):  # readers skip replaced rows, and the next run tries again
                last = {identity(row): at for at, row in enumerate(lines(self.store.path))}
                rows = enumerate(lines(self.store.path))
                self.store.rewrite(row for at, row in rows if last[identity(row)] == at)


def merged_settings(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The folder's settings with those given. Raises if a change would mix unlike answers."""
    settings = json.loads(encode(settings))
    today = {"version": version("textflow-kit"), "date": str(datetime.now(UTC).date())}
    if not (folder / SETTINGS).exists():
        names = (RUNS, TRANSCRIPTS, CHARTS, READINGS, VERDICTS)
        if taken := next((name for name in names if (folder / name).exists()), None):
            raise TextflowError(f"{folder} has a {taken} but no {SETTINGS}. Use another folder.")
        return {"format": FORMAT_VERSION, **today, **settings}

    def answered(**fields: Any) -> bool:
        rows = (row for row in lines(folder) if row["outcome"] not in marking.UNANSWERED)
        return any(fields.items() <= row.items() for row in rows)

    stored = Store(folder).settings
    if change := first_change(stored, settings, answered):
        raise TextflowError(
            f"{change} The study in {folder} goes on only as it began: change that back, or use "
            "another folder."
        )
    settings |= {name: stored[name] | settings[name] for name in ("models", "strategies")}
    if today not in [{name: stored.get(name) for name in today}, *stored.get("extended", [])]:
        settings["extended"] = [*stored.get("extended", []), today]
    return stored | settings | {"format": FORMAT_VERSION}


def copy_scores(folder: str | Path, to: str | Path) -> None:
    """Copy a study without any text of its data set, for data that may not be passed on.

    The copy reports and resumes, but cannot be judged or rescored.
    """
    store, to = Store(folder), Path(to)
    if to.exists() and any(to.iterdir()):
        raise TextflowError(f"{to} is not empty. Copy the scores to a new folder.")
    to.mkdir(parents=True, exist_ok=True)
    results = [store.path / name for name in (RUNS, VERDICTS, READINGS)]
    for file in filter(Path.exists, [*results, *map(ledger_file, results)]):
        replace_file(to / file.name, (encode(_without_text(line)) for line in read_lines(file)))
    _write_settings(to, store.settings | {"scores_only": True})


def _write_settings(folder: Path, settings: dict[str, Any]) -> None:
    models = {name: without_secrets(each) for name, each in settings["models"].items()}
    replace_file(folder / SETTINGS, [json.dumps(settings | {"models": models}, indent=1)])


def _opening(row: Mapping[str, Any]) -> str:
    return f'{{"id":{encode(identity(row))},"run":'


def _as_written(chart: Chart | None) -> str:
    return encode(chart.text.strip())[1:-1] if chart else ""


def _without_text(line: Row) -> Row:
    return line | dict.fromkeys(line.keys() & _TEXTS)
