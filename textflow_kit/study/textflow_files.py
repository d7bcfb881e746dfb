"""The files of github.com/JunyiYe/TextFlow: where they go, and what is in them."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from operator import itemgetter
from pathlib import Path

from textflow_kit.charts.reading import parse, recognise
from textflow_kit.errors import ParseError, TextflowError
from textflow_kit.jsonl import Row, read_lines, replace_file
from textflow_kit.questions.datasets import UNTYPED, Dataset, Question
from textflow_kit.questions.sheets import as_text, read_json

OUTPUT = Path("output")
GROUND_TRUTH = "Ground-Truth"
NOTATIONS = ("mermaid", "graphviz", "plantuml")
USAGE_FIELDS = ("requests", "input_tokens", "output_tokens", "cached_tokens", "cost", "seconds")
_RESULT_FIELDS = ("key", "question_id", "question", "response", "answer")
_result = itemgetter(*_RESULT_FIELDS)
_RESULTS_NAME = re.compile(r"\w+?_reasoner_(?P<tools>tool_use_)?(?P<model>.+)_textualizer_.+")


def file_name(name: str) -> str:
    """A model's name as part of a file's. Servers use names such as `Qwen/Qwen3:8b`."""
    return re.sub(r'[\x00-\x1f/\\:*?"<>|]', "-", name)


def readings_path(dataset: str, notation: str, textualizer: str) -> Path:
    return OUTPUT / file_name(dataset) / notation / f"{file_name(textualizer)}.json"


def drawings_path(dataset: str) -> Path:
    return OUTPUT / file_name(dataset) / "drawings"


def results_path(dataset: str, model: str, strategy: str, textualizer: str, notation: str) -> Path:
    folder = OUTPUT / file_name(dataset)
    if strategy == "image":
        return folder / "vqa" / f"{file_name(model)}.json"
    how = {"plain": "", "textflow": "tool_use_"}.get(strategy, f"{strategy}_")
    name = f"{notation}_reasoner_{how}{model}_textualizer_{textualizer}.json"
    return folder / "textflow" / file_name(name)


def log_path(readings: Path) -> Path:
    """Beside `{key: text}` stands what each reading cost, which TextFlow does not record."""
    return readings.with_suffix(".log.jsonl")


def read_log(readings: Path) -> dict[str, Row]:
    return {entry["key"]: entry for entry in read_lines(log_path(readings))}


def find_readings(dataset: str, notation: str, textualizer: str | None) -> Path | None:
    """The file that --textualizer stands for, or None for the data set's own text."""
    if not textualizer or textualizer.casefold() == GROUND_TRUTH.casefold():
        return None
    if textualizer.lower().endswith(".json"):
        return Path(textualizer)
    return readings_path(dataset, notation, textualizer)


def in_notation(dataset: Dataset, notation: str) -> Dataset:
    """The data set, with any chart in another notation rewritten in this one."""
    charts = dict(dataset.charts)
    for key, text in charts.items():
        if recognise(text) not in (notation, None):
            if notation == "plantuml":
                raise TextflowError(f"Chart {key} is not in PlantUML, and the kit writes none.")
            with suppress(ParseError):  # its questions will fail, and say why
                chart = parse(text)
                charts[key] = chart.to_dot() if notation == "graphviz" else chart.to_mermaid()
    return replace(dataset, charts=charts)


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
        self.texts = read_texts(self.file)
        self._log = read_log(self.file)
        self.textualizer = self.file.stem
        self.notation = self.file.parent.name if self.file.parent.name in NOTATIONS else None

    def text(self, key: str) -> str:
        if key not in self.texts:
            raise TextflowError(
                f"{self.file} has no text for chart {key}. `textflow textualize --dataset` adds it."
            )
        return self.texts[key]

    def usage(self, key: str) -> Row:
        entry = self._log.get(key, {"model": self.textualizer})
        return {name: entry.get(name) for name in ("model", *USAGE_FIELDS)}


def read_results(file: str | Path) -> list[Row]:
    """TextFlow's results as a study's rows. `correct` is its judge's decision, or None."""
    file = Path(file)
    entries = read_json(file)
    entries = list(entries.values()) if isinstance(entries, dict) else []
    if not entries or not all(
        isinstance(e, dict) and e.keys() >= {*_RESULT_FIELDS} for e in entries
    ):
        raise TextflowError(
            f"{file} is no results file of TextFlow's, whose entries each have "
            f"{', '.join(_RESULT_FIELDS)}."
        )
    if named := _RESULTS_NAME.fullmatch(file.stem):
        model, strategy = named["model"], "textflow" if named["tools"] else "plain"
    else:
        model, strategy = file.stem, "image" if file.parent.name == "vqa" else "unknown"
    rows = []
    for entry in entries:
        row = entry | {name: as_text(entry[name]) for name in _RESULT_FIELDS}
        decision = as_text(entry.get("final_decision")).casefold()
        row |= {
            "type": entry.get("type") or UNTYPED,
            "kind": "",
            "model": model,
            "strategy": strategy,
            "correct": decision == "correct" if decision else None,
            "outcome": "answered" if row["response"] else "empty",
        }
        rows.append(dict.fromkeys(USAGE_FIELDS) | row)
    return rows


def write_results(file: Path, rows: Iterable[Row], questions: Iterable[Question]) -> Path | None:
    """Write one model's and strategy's rows as TextFlow does, in the order of `questions`.

    Decisions on the same responses stay. A file with other responses is moved to the path returned.
    """
    found = {(row["key"], row["question_id"]): row for row in rows}
    ordered = filter(None, (found.get((each.key, each.question_id)) for each in questions))
    results = [tuple(row[name] or "" for name in _RESULT_FIELDS) for row in ordered]
    earlier, backup = {}, None
    if file.exists():
        with suppress(TextflowError, AttributeError, KeyError, TypeError):
            earlier = {_result(entry): entry for entry in read_json(file).values()}
        answered = {result for result, entry in earlier.items() if entry["response"]}
        if not earlier or not answered <= set(results):
            names = (file.with_name(f"{file.name}.{number}.bak") for number in count(1))
            backup = file.rename(next(name for name in names if not name.exists()))
    entries = (
        earlier.get(each) or dict(zip(_RESULT_FIELDS, each, strict=True)) for each in results
    )
    write_json(file, {str(number): entry for number, entry in enumerate(entries)})
    return backup


def write_json(file: Path, content: Row) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    replace_file(file, [json.dumps(content, indent=4)])
