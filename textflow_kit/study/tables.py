"""Rows of questions from CSV, TSV or JSON Lines, as people and spreadsheets save them."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from textflow_kit.errors import TextflowError
from textflow_kit.files import read_text

REQUIRED = ("chart", "question", "answer")
COLUMNS = (*REQUIRED, "id", "type", "kind", "image")
MAX_TITLE_ROWS = 50

Cells = Iterator[tuple[str, dict[str, Any]]]  # where a row is, and its values by column


def read_json(file: Path) -> Any:
    return _parse_json(read_text(file), file)


def _parse_json(text: str, file: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, parse_float=str)  # an answer of 1.10 stays as it was written
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise TextflowError(f"{file}, line {line}, is not valid JSON: {error.msg}.") from error
    except (RecursionError, ValueError) as error:
        raise TextflowError(f"{file} is not JSON that can be read: {error}.") from error


def as_text(value: Any) -> str:
    """A cell's value as the text of a question or an answer."""
    if isinstance(value, list):
        return "; ".join(map(as_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).strip()


def read_table(file: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row with its place in the file. Every one has a chart, a question and an answer."""
    text = re.sub(r"\r\n?", "\n", read_text(file))
    is_json = file.suffix.lower() in (".json", ".jsonl", ".ndjson") or text.lstrip()[:1] == "{"
    place = None
    spellings: dict[str, str] = {}
    for place, cells in (_json_rows if is_json else _csv_rows)(text, file):
        row = {name: as_text(value).replace("\xa0", " ") for name, value in cells.items()}
        if missing := [name for name in REQUIRED if not row.get(name)]:
            raise TextflowError(f"{file}, {place}, has no {' and no '.join(missing)}.")
        for name in row.keys() & {"type", "kind"}:  # "Flow" and "flow" are one group
            row[name] = spellings.setdefault(row[name].casefold(), row[name])
        yield place, row
    if place is None:
        raise TextflowError(f"{file} holds no questions.")


def _column(heading: str) -> str:
    name = re.sub(r"[\s_-]+", "_", heading.strip().casefold())
    return "id" if name == "question_id" else name


def _json_rows(text: str, file: Path) -> Cells:
    if text.lstrip().startswith("["):
        rows = ((f"item {n}", row) for n, row in enumerate(_parse_json(text, file), 1))
    else:
        lines = enumerate(text.split("\n"), 1)
        rows = ((f"line {n}", _parse_json(line, file, n)) for n, line in lines if line.strip())
    for place, row in rows:
        if not isinstance(row, dict):
            raise TextflowError(f"{file}, {place}, is not an object with {', '.join(REQUIRED)}.")
        yield place, {name if name in COLUMNS else _column(name): row[name] for name in row}


def _csv_rows(text: str, file: Path) -> Cells:
    """The header is the first row that names the required columns, under any usual separator."""
    for separator in ",\t;|":
        lines = io.StringIO(text, newline="")
        for number, line in enumerate(islice(lines, MAX_TITLE_ROWS), 1):
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            header = [_column(cell) for cell in cells]
            if set(REQUIRED) <= set(header):
                return _csv_body(lines, separator, header, number, file)
    raise TextflowError(
        f"{file} has no header row that names the columns chart, question and answer."
    )


def _csv_body(lines: io.StringIO, separator: str, header: list[str], top: int, file: Path) -> Cells:
    if twice := [name for name in COLUMNS if header.count(name) > 1]:
        raise TextflowError(f"{file} has two columns named {twice[0]!r}.")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start = top + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error(f"it has more cells than the header: quote any with {separator!r}")
            if any(cell.strip() for cell in cells) and list(map(_column, cells)) != header:
                yield f"line {start}", dict(zip(header, cells, strict=False))
            start = top + reader.line_num + 1
    except csv.Error as error:
        raise TextflowError(f"{file}, line {start}, cannot be read: {error}.") from error
