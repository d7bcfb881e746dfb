"""Questions about charts, with gold answers: bundled, published, or from a user's files."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from textflow_kit.bundled import DATA
from textflow_kit.errors import TextflowError
from textflow_kit.files import read_text
from textflow_kit.questions import published
from textflow_kit.study.journal import replace_file
from textflow_kit.study.tables import as_text, read_json, read_table

BUNDLED = "bundled"
UNTYPED = "other"
PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")
_USUAL_FILES = ("questions.jsonl", "questions.csv", "questions.tsv", "test.json")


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
        texts = {
            key: chart if isinstance(chart, str) else chart.text or chart.to_mermaid()
            for key, chart in charts.items()
        }
        return cls(name, list(questions), texts)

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
        """This data set with a picture of each chart, drawn into `folder`."""
        from textflow_kit.charts.reading import parse

        Path(folder).mkdir(parents=True, exist_ok=True)
        images = {key: Path(folder, f"{stem}.png") for key, stem in self._stems().items()}
        for key, file in images.items():
            if key not in self.charts:
                raise TextflowError(f"Chart {key} of {self.name} has no text to draw it from.")
            drawing = parse(self.charts[key]).draw(theme="light")
            if not drawing.complete:
                raise TextflowError(f"Chart {key} is too large for one picture.")
            drawing.save(file)
        return replace(self, images=images)

    def save(self, folder: str | Path) -> Path:
        """Write `questions.jsonl`, charts and pictures to a folder that `load_dataset` opens."""
        folder = Path(folder)
        if taken := [name for name in ("questions.jsonl", "charts") if (folder / name).exists()]:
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
            | {"type": q.type, "kind": q.kind}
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


def load_dataset(source: str | Path | Dataset | None = None) -> Dataset:
    """Open the bundled questions, a published data set by its name, or a file or folder.

    A file is CSV, TSV or JSON Lines with `chart`, `question` and `answer`, or FlowVQA's JSON.
    """
    if isinstance(source, Dataset):
        return source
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
    rows = []
    paths: dict[str, Path] = {}  # by the name as written
    for place, row in read_table(file):
        for written in filter(None, (row["chart"], row.get("image"))):
            if written not in paths:
                paths[written] = file.parent / PureWindowsPath(written).as_posix()
                if not paths[written].is_file():
                    raise TextflowError(
                        f"{file}, {place}: there is no file {written!r}. "
                        "Give its path from the folder that the questions are in."
                    )
        rows.append(row)

    chart_files = {paths[row["chart"]] for row in rows}
    uses = Counter(path.stem for path in chart_files)
    questions, charts, images = [], {}, {}
    asked: Counter[str] = Counter()
    for row in rows:
        path = paths[row["chart"]]
        key = path.stem if uses[path.stem] == 1 else PureWindowsPath(row["chart"]).as_posix()
        if path.suffix.lower() in PICTURES:
            images[key] = path
        elif key not in charts:
            charts[key] = read_text(path)
        if row.get("image"):
            images[key] = paths[row["image"]]
        asked[key] += 1
        labels = row.get("type") or UNTYPED, row.get("kind", "")
        number = row.get("id") or str(asked[key])
        questions.append(Question(key, number, row["question"], row["answer"], *labels))
    return Dataset(name, questions, charts, images)
