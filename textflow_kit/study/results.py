"""The two places that results are kept in: a study's folder, and a results file of TextFlow's."""

from functools import cache
from pathlib import Path
from typing import Any

from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row
from textflow_kit.loop import Run
from textflow_kit.questions import audit
from textflow_kit.questions.datasets import Dataset, load_dataset
from textflow_kit.questions.sheets import read_json
from textflow_kit.scoring import causes
from textflow_kit.scoring.rules import match
from textflow_kit.study import store, textflow_files
from textflow_kit.study.judge import Verdicts
from textflow_kit.study.rows import rescore
from textflow_kit.study.sources import Sources

Source = str | Path | Dataset | None
EARLIER_JUDGE = "the file's own"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self._store = path, store.Store(path)
        self.settings = self._store.settings
        self.verdicts_file = path / "verdicts.jsonl"
        self.rows, self.readings, self.run = self._store.rows, self._store.readings, self._store.run

    def rescore(self, dataset: Source) -> None:
        judged = {(row["judge"], row["votes"]): None for row in self.rows() if row.get("judge")}
        rescore(self.path, dataset)
        for judge, votes in judged:
            self.apply(Verdicts(self.verdicts_file), judge, votes, only_its_own=True)

    def apply(self, verdicts: Verdicts, judge: str, votes: int, only_its_own: bool = False) -> None:
        """Put the judge's decisions into the rows."""

        def judged(row: Row) -> Row:
            correct = verdicts.decision(row, judge, votes) if row["response"] else None
            if correct is None or (only_its_own and row.get("judge") != judge):
                return row
            cause = None if correct else causes.cause(self.run(row), row["answer"])
            return row | {"correct": correct, "cause": cause, "judge": judge, "votes": votes}

        with store.claimed(self.path):
            store.rewrite_rows(self._store, map(judged, self.rows()))


class TextflowFile:
    """Its rows know no types, sizes or disputes unless the `dataset` is given."""

    def __init__(self, path: Path, dataset: Source) -> None:
        self.path = path
        self.settings: dict[str, Any] = {}
        self.verdicts_file = path.with_suffix(".verdicts.jsonl")
        self._dataset = None if dataset is None else load_dataset(dataset)

    def rows(self) -> list[Row]:
        rows = textflow_files.read_results(self.path)
        dataset = self._dataset or Dataset("", [])
        questions = {(each.key, each.question_id): each for each in dataset.questions}
        truth = cache(Sources(dataset).truth)
        for row in rows:
            chart: Chart | None = truth(row["key"])
            question = questions.get((row["key"], row["question_id"]))
            if question and question.question.split() == row["question"].split():
                row |= {"type": question.type, "kind": question.kind}
                row |= {"nodes": chart and len(chart.nodes)}
                row |= {"disputed": bool(chart and audit.disputed(question, chart))}
            elif self._dataset:
                raise TextflowError(
                    f"{dataset.name} lacks question {row['question_id']} about {row['key']} as "
                    f"{self.path} has it. Name the data set that was asked."
                )
            if row["correct"] is None:
                # With any labels at all, the gold answer alone decides what is left unscored.
                labels = {n.id: n.label for n in chart.nodes.values()} if chart else {"": ""}
                row["correct"] = match(row["response"], row["answer"], row["question"], labels)
            elif "judge" not in row:
                row["judge"] = EARLIER_JUDGE
        return rows

    def readings(self) -> list[Row]:
        return []

    def run(self, row: Any) -> Run:
        raise TextflowError("TextFlow's files keep no conversations, so their runs do not open.")

    def rescore(self, dataset: Source) -> None:
        """The file holds no scores but its judge's. The others are worked out when it is read."""
        self._dataset = self._dataset if dataset is None else load_dataset(dataset)

    def apply(self, verdicts: Verdicts, judge: str, votes: int) -> None:
        """Add the decisions as TextFlow does. A vote that was not needed is null."""
        words = {True: "Correct", False: "Incorrect", None: None}
        entries = read_json(self.path)
        for entry, row in zip(entries.values(), self.rows(), strict=True):
            decision = verdicts.decision(row, judge, votes)
            if decision is None and (row["correct"] is None or entry.get("final_decision")):
                continue
            cast: list[bool | None] = [*verdicts.votes(row, judge), *[None] * votes]
            entry |= {f"decision{n + 1}": words[cast[n]] for n in range(votes)}
            entry["final_decision"] = words[row["correct"] if decision is None else decision]
            entry["judge"] = None if decision is None else judge
        textflow_files.write_json(self.path, entries)


def open_results(path: str | Path, dataset: Source = None) -> Folder | TextflowFile:
    path = Path(path).expanduser()
    if not path.exists():
        raise TextflowError(f"There is no {path}. `textflow run --out {path}` makes a study there.")
    if path.is_file() and path.name not in (store.RUNS, store.SETTINGS):
        return TextflowFile(path, dataset)
    return Folder(path if path.is_dir() else path.parent)
