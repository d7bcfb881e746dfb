"""The files of github.com/JunyiYe/TextFlow: where they go, and what is in them."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any

from textflow_kit.charts.parsing import parse, recognise
from textflow_kit.errors import ParseError, TextflowError
from textflow_kit.files import set_aside
from textflow_kit.jsonl import Row, replace_file
from textflow_kit.loop import Run
from textflow_kit.questions.datasets import UNTYPED, Dataset, Question, Source, load_dataset
from textflow_kit.questions.sheets import as_text, read_json
from textflow_kit.scoring.rules import match
from textflow_kit.study.marking import Scorer, question_of, score
from textflow_kit.study.sources import Sources
from textflow_kit.study.votes import Verdicts

OUTPUT = Path("output")
GROUND_TRUTH = "Ground-Truth"
EARLIER_JUDGE = "the file's own"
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


class ResultsFile:
    """A results file of TextFlow's, as a study. `dataset` adds types, sizes and disputes."""

    def __init__(self, path: Path, dataset: Source = None) -> None:
        self.path, self.verdicts_file = path, path.with_suffix(".verdicts.jsonl")
        self.settings: dict[str, Any] = {}
        self._dataset: Dataset | None = None
        self.rescore(dataset)

    def rows(self) -> list[Row]:
        rows, dataset = read_results(self.path), self._dataset or Dataset("", [])
        questions = {(each.key, each.question_id): each for each in dataset.questions}
        sources = Sources(dataset)
        for row in rows:
            chart, question = (
                sources.truth(row["key"]),
                questions.get((row["key"], row["question_id"])),
            )
            if question and question.question.split() == row["question"].split():
                row |= {"type": question.type, "kind": question.kind, "columns": question.columns}
                row |= {"nodes": chart and len(chart.nodes), "disputed": sources.disputed(question)}
            elif self._dataset:
                raise TextflowError(
                    f"{dataset.name} lacks question {row['question_id']} about {row['key']} as "
                    f"{self.path} has it. Name the data set that was asked."
                )
            if row["correct"] is None and (chart or self._scorer):
                row["correct"] = score(row["response"], question_of(row), chart, self._scorer)
            elif row["correct"] is None:
                # With any labels at all, the gold answer alone decides what is left unscored.
                row["correct"] = match(row["response"], row["answer"], row["question"], {"": ""})
        return rows

    def charges(self) -> list[Row]:
        return []

    def readings(self) -> list[Row]:
        return []

    def run(self, row: Any) -> Run:
        raise TextflowError("TextFlow's files keep no conversations, so their runs do not open.")

    def rescore(self, dataset: Source = None, scorer: Scorer | None = None) -> None:
        """The file holds no scores but its judges'. The others are worked out when it is read."""
        self._dataset = self._dataset if dataset is None else load_dataset(dataset)
        self._scorer = scorer

    def decide(self, verdicts: Verdicts) -> None:
        """Add the decisions as TextFlow does; where a judge has decided before, beside its own."""
        words = {True: "Correct", False: "Incorrect", None: None}
        entries = read_json(self.path)
        for entry, row in zip(entries.values(), self.rows(), strict=True):
            decision = verdicts.decision(row)
            if decision is None and (row["correct"] is None or entry.get("final_decision")):
                continue
            cast: list[bool | None] = [*verdicts.cast(row), *[None] * verdicts.votes]
            decided = {f"decision{n + 1}": words[cast[n]] for n in range(verdicts.votes)}
            decided["final_decision"] = words[row["correct"] if decision is None else decision]
            decided["judge"] = None if decision is None else verdicts.judge.label
            if not row["judge"]:
                entry |= decided
            elif not decided.items() <= entry.get("judged_again", [entry])[-1].items():
                entry.setdefault("judged_again", []).append(decided)
        write_json(self.path, entries)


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
        latest = (row.pop("judged_again", None) or [entry])[-1]
        decision = as_text(latest.get("final_decision")).casefold()
        row |= {
            "type": entry.get("type") or UNTYPED,
            "kind": "",
            "model": model,
            "strategy": strategy,
            "correct": decision == "correct" if decision else None,
            "judge": latest.get("judge", EARLIER_JUDGE) if decision else None,
            "outcome": "answered" if row["response"] else "empty",
        }
        rows.append(row)
    return rows


def write_results(file: Path, rows: Iterable[Row], questions: Iterable[Question]) -> Path | None:
    """Write one model's and strategy's rows as TextFlow does, in the order of `questions`.

    Decisions on the same responses stay. A file with other responses is moved to the path returned.
    """
    found = {(row["key"], row["question_id"]): row for row in rows if row.get("repeat", 1) == 1}
    ordered = filter(None, (found.get((each.key, each.question_id)) for each in questions))
    results = [tuple(row[name] or "" for name in _RESULT_FIELDS) for row in ordered]
    earlier, backup = {}, None
    if file.exists():
        with suppress(TextflowError, AttributeError, KeyError, TypeError):
            earlier = {_result(entry): entry for entry in read_json(file).values()}
        answered = {result for result, entry in earlier.items() if entry["response"]}
        if not earlier or not answered <= set(results):
            backup = set_aside(file)
    entries = (
        earlier.get(each) or dict(zip(_RESULT_FIELDS, each, strict=True)) for each in results
    )
    write_json(file, {str(number): entry for number, entry in enumerate(entries)})
    return backup


def write_json(file: Path, content: Row) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    replace_file(file, [json.dumps(content, indent=4)])
