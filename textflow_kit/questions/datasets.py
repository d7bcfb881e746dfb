"""Questions about charts, with gold answers: bundled, published, or from a user's files."""

from __future__ import annotations

import ast
import hashlib
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, TypeAlias

from textflow_kit.bundled import DATA
from textflow_kit.charts.chart import Chart
from textflow_kit.charts.parsing import embeds_chart, parse, recognise, source_text
from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import replace_file
from textflow_kit.questions import published, sheets
from textflow_kit.questions.sheets import as_text, read_json

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | Path | Dataset | pd.DataFrame | None"

BUNDLED = "bundled"
UNTYPED = "other"
PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")
_USUAL_FILES = ("questions.jsonl", "questions.csv", "questions.tsv", "questions.xlsx", "test.json")


@dataclass(frozen=True, slots=True)
class Question:
    key: str  # the chart's
    question_id: str
    question: str
    answer: str
    type: str = UNTYPED
    kind: str = ""
    expected_tool: str = ""  # the tool that settles the question, where the data set names one
    expected_arguments: dict[str, Any] | None = field(default=None, hash=False)  # None: any
    columns: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)  # the others

    def __post_init__(self) -> None:
        for name in "key", "question_id", "question", "answer", "type", "kind", "expected_tool":
            if type(value := getattr(self, name)) is not str:
                object.__setattr__(self, name, as_text(value))
        for name in "expected_arguments", "columns":  # a study stores them as JSON
            if value := getattr(self, name):
                object.__setattr__(self, name, json.loads(json.dumps(value, default=_storable)))

    @property
    def expected_call(self) -> dict[str, Any]:
        """The two columns that describe it, or nothing where no call is expected."""
        call = {"expected_tool": self.expected_tool, "expected_arguments": self.expected_arguments}
        return call if self.expected_tool else {}


@dataclass(repr=False)
class Dataset:
    """Questions, and by key each chart's text, its picture, or both."""

    name: str
    questions: list[Question]
    charts: dict[str, str] = field(default_factory=dict)
    images: dict[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        seen = set()
        for each in self.questions:
            if (each.key, each.question_id) in seen:
                raise TextflowError(
                    f"Two questions about chart {each.key!r} have the id {each.question_id!r}."
                )
            seen.add((each.key, each.question_id))

    @classmethod
    def from_questions(
        cls, name: str, questions: Iterable[Question], charts: Mapping[str, Any]
    ) -> Dataset:
        """A data set from questions and `{key: a Chart or its text}`."""
        return cls(name, list(questions), {as_text(k): _chart_text(c) for k, c in charts.items()})

    @property
    def keys(self) -> list[str]:
        """The charts that have questions."""
        return list(dict.fromkeys(question.key for question in self.questions))

    def picture(self, key: str) -> Path:
        """A chart's picture. A published data set's is downloaded when it is first needed."""
        if key not in self.images:
            raise TextflowError(
                f"Chart {key} of {self.name} has no picture. To draw one of each chart, use "
                "Dataset.with_drawings, or textflow textualize --draw."
            )
        return published.fetched(self.images[key])

    def select(
        self, types: str | Iterable[str] = (), limit: int | None = None, seed: int = 0
    ) -> Dataset:
        """The questions of these types or kinds, or a seeded sample of `limit` of them.

        A larger sample holds every smaller one.
        """
        questions = self.questions
        if wanted := {name.casefold() for name in ([types] if isinstance(types, str) else types)}:
            known = {name.casefold() for each in questions for name in (each.type, each.kind)}
            if unknown := wanted - known:
                raise TextflowError(
                    f"{self.name} has no question of type {min(unknown)!r}. "
                    f"Choose from: {', '.join(sorted(known - {''}))}."
                )
            questions = [q for q in questions if wanted & {q.type.casefold(), q.kind.casefold()}]
        if limit is not None:
            if limit < 1:
                raise TextflowError("The limit must be 1 or more.")
            drawn = sorted(questions, key=lambda q: digest(str(seed), q.key, q.question_id))
            chosen = set(drawn[:limit])
            questions = [question for question in questions if question in chosen]
        return replace(self, questions=questions)

    def with_drawings(self, folder: str | Path) -> Dataset:
        """This data set with a picture of each chart, drawn into `folder` beside what is there."""
        (folder := Path(folder).expanduser()).mkdir(parents=True, exist_ok=True)
        images = {key: Path(folder, f"{stem}.png") for key, stem in self._stems().items()}
        for key, file in images.items():
            if key not in self.charts:
                raise TextflowError(f"Chart {key} of {self.name} has no text to draw it from.")
            drawing = parse(self.charts[key]).draw(theme="light")
            if not drawing.complete:
                raise TextflowError(f"Chart {key} is too large for one picture.")
            if file.exists() and file.read_bytes() != drawing.png:
                images[key] = file = file.with_stem(f"{file.stem}-{digest(drawing.png.hex())}")
            file.write_bytes(drawing.png)
        return replace(self, images=images)

    def save(self, folder: str | Path) -> Path:
        """Write `questions.jsonl`, charts and pictures to a folder that `load_dataset` opens."""
        folder = Path(folder).expanduser()
        if taken := [name for name in (*_USUAL_FILES, "charts") if (folder / name).exists()]:
            raise TextflowError(f"{folder / taken[0]} exists. Save to a new folder.")
        (folder / "charts").mkdir(parents=True)
        files: dict[str, dict[str, str]] = {}
        for key, stem in self._stems().items():
            files[key] = {}
            if key in self.charts:
                files[key]["chart"] = name = f"charts/{stem}.txt"
                (folder / name).write_text(self.charts[key], encoding="utf-8", newline="")
            if key in self.images:
                name = f"charts/{stem}{self.images[key].suffix}"
                files[key]["image" if key in self.charts else "chart"] = name
                shutil.copyfile(self.picture(key), folder / name)
        rows = (
            {"id": q.question_id, **files[q.key], "question": q.question, "answer": q.answer}
            | {"type": q.type, "kind": q.kind, **q.expected_call, **q.columns}
            for q in self.questions
        )
        replace_file(folder / "questions.jsonl", (json.dumps(row) for row in rows))
        return folder

    def _stems(self) -> dict[str, str]:
        """For each key, a file name that is safe and is its own on any system."""
        stems = {key: re.sub(r"[^\w-]", "_", key)[:100] for key in self.keys}
        uses = Counter(stem.casefold() for stem in stems.values())
        return {
            key: stem if uses[stem.casefold()] == 1 else f"{stem}-{digest(key)}"
            for key, stem in stems.items()
        }

    def __len__(self) -> int:
        return len(self.questions)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self):,} questions about {len(self.keys):,} charts>"


def digest(*texts: str) -> str:
    """A short hash that is the same on every machine."""
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:12]


def load_dataset(source: Source = None) -> Dataset:
    """Open the bundled questions, a published data set by its name, a file, folder or DataFrame.

    A file is CSV, TSV, JSON Lines or .xlsx with `chart`, `question` and `answer`, or FlowVQA's.
    """
    if isinstance(source, Dataset):
        return source
    if not isinstance(source, str | os.PathLike | None):
        if not hasattr(source, "columns"):
            raise TextflowError("A data set is a name, a path, a DataFrame or a Dataset.")
        return _from_rows("dataframe", sheets.frame_rows(source), "The DataFrame", Path())
    if source is None or source == BUNDLED:
        return _from_table(BUNDLED, DATA / "questions.jsonl")
    if isinstance(source, str) and source.lower() in published.CHECKSUMS:
        name = source.lower()
        dataset = _from_flowvqa(name, published.fetched(published.questions_file(name)))
        return replace(dataset, images={k: published.picture_file(name, k) for k in dataset.keys})
    file = Path(source).expanduser()
    if file.is_dir():
        found = [file / name for name in _USUAL_FILES if (file / name).is_file()]
        if len(found) != 1:
            raise TextflowError(
                f"{source} must hold just one of {', '.join(_USUAL_FILES)}. Or name the file."
            )
        file = found[0]
    if not file.exists():
        names = ", ".join([BUNDLED, *published.CHECKSUMS])
        raise TextflowError(f"{source} is no file or folder, and none of the data sets {names}.")
    name = file.resolve().parent.name if file.name in _USUAL_FILES else file.stem
    return (_from_flowvqa if file.suffix.lower() == ".json" else _from_table)(name, file)


def _from_flowvqa(name: str, file: Path) -> Dataset:
    entries = read_json(file)
    if not isinstance(entries, dict):
        return _from_table(name, file)
    questions, charts = [], {}
    for key, entry in entries.items():
        try:
            for number, qa in entry["qa"].items():
                kind = as_text(qa.get("type")) or UNTYPED
                questions.append(Question(key, number, as_text(qa["Q"]), as_text(qa["A1"]), kind))
            if text := entry.get("mermaid"):
                charts[key] = text.strip()
        except (KeyError, TypeError, AttributeError) as error:
            raise TextflowError(
                f"{file}: entry {key!r} is not in FlowVQA's format, "
                '{"mermaid": text, "qa": {id: {"Q": question, "A1": answer}}}.'
            ) from error
    if not questions:
        raise TextflowError(f"{file} holds no questions.")
    pictures = sorted((file.parent / "images").glob("*"))
    images = {p.stem: p for p in pictures if p.stem in entries and p.suffix.lower() in PICTURES}
    return Dataset(name, questions, charts, images)


def _from_table(name: str, file: Path) -> Dataset:
    return _from_rows(name, sheets.file_rows(file), str(file), file.parent)


def _from_rows(name: str, cells: sheets.Cells, source: str, folder: Path) -> Dataset:
    """Files are named from `folder`. A `chart` may also be a Chart, or a chart's text."""
    rows = [(f"{source}, {place}", row) for place, row in cells]
    if not rows:
        raise TextflowError(f"{source} holds no questions.")
    found: dict[str, Path | str] = {}  # each file or text, by what its cell holds
    for place, row in rows:
        if missing := [column for column in sheets.REQUIRED if not as_text(row.get(column))]:
            raise TextflowError(f"{place}, has no {' and no '.join(missing)}.")
        row["chart"], row["image"] = _chart_text(row["chart"]).strip(), as_text(row.get("image"))
        for written in {row["chart"], row["image"]} - {""} - found.keys():
            path = folder / PureWindowsPath(as_text(written)).as_posix()
            if os.path.isfile(path):  # noqa: PTH113  (a chart's text is too long for Path)
                found[written] = path
            elif written != row["image"] and len(written.split()) > 2 and recognise(written):
                found[written] = written
            else:
                raise TextflowError(
                    f"{place}: there is no file {written!r}. Give its path from {folder.resolve()}."
                )

    stems = Counter(
        each.stem for each in {found[row["chart"]] for _, row in rows} if isinstance(each, Path)
    )
    questions, charts, images = [], {}, {}
    asked: Counter[str] = Counter()
    spellings: dict[str, str] = {}  # "Flow" and "flow" are one group
    for place, row in rows:
        chart = found[row["chart"]]
        if isinstance(chart, str):
            charts[key := f"chart-{digest(chart)}"] = chart
        else:
            key = chart.stem if stems[chart.stem] == 1 else PureWindowsPath(row["chart"]).as_posix()
            if chart.suffix.lower() in PICTURES:
                images[key] = chart
            if key not in charts and (chart.suffix.lower() not in PICTURES or embeds_chart(chart)):
                charts[key] = source_text(chart.read_bytes(), str(chart))
        if row["image"]:
            images[key] = Path(found[row["image"]])
        asked[key] += 1
        text = {column: as_text(row.get(column)) for column in sheets.COLUMNS}
        type, kind = (spellings.setdefault(text[c].casefold(), text[c]) for c in sheets.GROUPS)
        asking = key, text["id"] or str(asked[key]), text["question"], text["answer"]
        call = text["expected_tool"], _expected_arguments(row, place)
        others = {c: _plain(cell) for c, cell in row.items() if c not in sheets.COLUMNS}
        questions.append(Question(*asking, type or UNTYPED, kind, *call, others))
    return Dataset(name, questions, charts, images)


def _chart_text(chart: Any) -> str:
    return chart.text or chart.to_mermaid() if isinstance(chart, Chart) else str(chart)


def _plain(cell: Any) -> Any:
    """A value that JSON can hold and a table can be grouped by."""
    return cell if isinstance(cell, int | float) else as_text(cell) or None


def _storable(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else as_text(value)  # NumPy's, or a date


def _expected_arguments(row: dict[str, Any], place: str) -> dict[str, Any] | None:
    """From a dict, or its text as JSON or as pandas writes it."""
    if not as_text(arguments := row.get("expected_arguments")):
        return None
    for read in json.loads, ast.literal_eval:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            arguments = read(as_text(arguments)) if isinstance(arguments, str) else arguments
    if not isinstance(arguments, dict) or not as_text(row.get("expected_tool")):
        raise TextflowError(
            f'{place}: expected_arguments must be an object, such as {{"node": "Boil"}}, and '
            "needs an expected_tool."
        )
    return arguments
