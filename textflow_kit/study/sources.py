"""What a study shows of each chart: its text, a reading of its picture, or the picture."""

import hashlib
from functools import cache, lru_cache
from pathlib import Path

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.parsing import parse
from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row, read_lines
from textflow_kit.questions import audit
from textflow_kit.questions.datasets import Dataset, Question, digest
from textflow_kit.questions.sheets import read_json
from textflow_kit.study.ledger import AMOUNTS, bills, read_charges

NOTATIONS = ("mermaid", "graphviz", "plantuml")
SCORES = ("node_precision", "node_recall", "edge_precision", "edge_recall")
CHARTS_IN_MEMORY = 256  # work goes chart by chart, so more would buy little


def log_path(readings: Path) -> Path:
    """Beside `{key: text}` stands how each reading went, which TextFlow does not record."""
    return readings.with_suffix(".log.jsonl")


def read_log(readings: Path) -> dict[str, Row]:
    return {entry["key"]: entry for entry in read_lines(log_path(readings))}


def read_texts(file: Path) -> dict[str, str]:
    texts = read_json(file)
    if not isinstance(texts, dict) or not all(isinstance(t, str | None) for t in texts.values()):
        raise TextflowError(f"{file} does not hold {{key: chart text}}.")
    return {key: text or "" for key, text in texts.items()}


class Readings:
    """A `{key: chart text}` file: the charts as a vision model read them."""

    def __init__(self, file: str | Path) -> None:
        self.file = Path(file)
        if not self.file.is_file():
            raise TextflowError(f"There is no {file}. `textflow textualize --dataset` makes it.")
        self.texts, self._log = read_texts(self.file), read_log(self.file)
        self._bills = bills(read_charges(log_path(self.file)), lambda charge: charge.get("key"))
        self.textualizer = self.file.stem
        self.notation = self.file.parent.name if self.file.parent.name in NOTATIONS else None

    def text(self, key: str) -> str:
        if key not in self.texts:
            raise TextflowError(
                f"{self.file} has no text for chart {key}. `textflow textualize --dataset` adds it."
            )
        return self.texts[key]

    def usage(self, key: str) -> Row:
        """Of all attempts at this picture. It is unknown for a text that came from elsewhere."""
        entry = self._log.get(key, {"model": self.textualizer})
        unbilled = dict.fromkeys(("requests", *AMOUNTS), 0 if key in self._log else None)
        bill = self._bills.get(key, unbilled)
        return {"model": entry["model"], **bill, "seconds": entry.get("seconds")}


class Sources:
    """Parses each chart once, and only when it is needed."""

    def __init__(self, dataset: Dataset, readings: Readings | None = None) -> None:
        self.dataset, self.readings = dataset, readings
        self._parse = lru_cache(CHARTS_IN_MEMORY)(parse_or_error)
        self.digest = cache(self._digest)
        self.misread = cache(self._misread)
        self.disputed = cache(self._disputed)

    def text(self, key: str) -> str:
        if self.readings:
            return self.readings.text(key)
        if key not in self.dataset.charts:
            raise TextflowError(
                f"Chart {key} of {self.dataset.name} has a picture but no text. Use the strategy "
                "`image`, or have the pictures read first (textflow textualize)."
            )
        return self.dataset.charts[key]

    def given(self, key: str, as_picture: bool) -> Chart | Path | TextflowError:
        """What a run starts from, or why the chart does not parse."""
        if as_picture:
            return self.dataset.picture(key)
        return self._parse(self.text(key))

    def truth(self, key: str) -> Chart | None:
        """The data set's own chart, if it has one that parses."""
        chart = key in self.dataset.charts and self._parse(self.dataset.charts[key])
        return chart if isinstance(chart, Chart) else None

    def reading(self, key: str) -> Row:
        """What it took to read a chart's picture, and how well it was read."""
        from textflow_kit.charts.comparing import compare_charts

        assert self.readings
        chart, truth = self._parse(self.text(key)), self.truth(key)
        scores = dict.fromkeys(SCORES, 0.0 if truth else None)
        if truth and isinstance(chart, Chart):
            comparison = compare_charts(chart, truth)
            scores = {name: getattr(comparison, name) for name in SCORES}
        return {
            "key": key,
            **self.readings.usage(key),
            "parsed": isinstance(chart, Chart),
            **scores,
        }

    def _misread(self, key: str) -> bool | None:
        if not self.readings:
            return None
        reading = self.reading(key)
        scores = [reading[name] for name in SCORES]
        if not reading["parsed"]:
            return True
        return None if None in scores else min(scores) < 1

    def _disputed(self, question: Question) -> bool:
        truth = self.truth(question.key)
        return bool(truth and audit.disputed(question, truth))

    def _digest(self, key: str, as_picture: bool) -> str:
        if as_picture:
            return hashlib.sha256(self.dataset.picture(key).read_bytes()).hexdigest()
        return digest(*self.text(key).strip().splitlines())


def parse_or_error(text: str) -> Chart | TextflowError:
    try:
        return parse(text)
    except TextflowError as error:
        return error
