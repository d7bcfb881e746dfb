"""Rows of questions from CSV, TSV, JSON Lines, Excel or a DataFrame, as people save them."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from textflow_kit.errors import TextflowError
from textflow_kit.files import read_text

REQUIRED = ("chart", "question", "answer")
GROUPS = ("type", "kind")
COLUMNS = (*REQUIRED, *GROUPS, "id", "image", "expected_tool", "expected_arguments")
MAX_TITLE_ROWS = 50
_NO_HEADER = "has no header row that names the columns chart, question and answer."

Cells = Iterator[tuple[str, dict[str, Any]]]  # where a row is, and its values by column


class _AsWritten(float):
    """A number in JSON. As an answer, 1.10 stays 1.10."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def read_json(file: Path) -> Any:
    return _parse_json(read_text(file), file)


def _parse_json(text: str, file: Path, first_line: int = 1) -> Any:
    def without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise TextflowError(f"{file} has the key {twice!r} twice in one object. Rename one.")
        return found

    try:
        return json.loads(text, parse_float=_AsWritten, object_pairs_hook=without_twins)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise TextflowError(f"{file}, line {line}, is not valid JSON: {error.msg}.") from error
    except (RecursionError, ValueError) as error:
        raise TextflowError(f"{file} is not JSON that can be read: {error}.") from error


def as_text(value: Any) -> str:
    """A cell's value as the text of a question or an answer."""
    if isinstance(value, list | tuple):
        return "; ".join(map(as_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not isinstance(value, _AsWritten):
        return f"{value:.15g}"  # pandas and Excel turn 3 into 3.0
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value).replace("\xa0", " ").strip()


def file_rows(file: Path) -> Cells:
    """The rows of a file, each with the `COLUMNS` under their usual names."""
    suffix = file.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise TextflowError(f"{file} cannot be read. Save it as .xlsx or CSV.")
    if suffix in (".xlsx", ".xlsm"):
        return _workbook_rows(file)
    text = re.sub(r"\r\n?", "\n", read_text(file))
    is_json = suffix in (".json", ".jsonl", ".ndjson") or text.lstrip()[:1] == "{"
    return _json_rows(text, file) if is_json else _csv_rows(text, file)


def frame_rows(frame: Any) -> Cells:
    """As `file_rows`, for a DataFrame."""
    frame = frame.reset_index() if set(frame.index.names) - {None, *frame.columns} else frame
    if not (header := _header(frame.columns, "The DataFrame")):
        raise TextflowError(f"The DataFrame {_NO_HEADER}")
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    for label, row in zip(frame.index, rows, strict=True):
        cells = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in row]
        yield from _row(f"row {label}", header, cells)


def _column(heading: Any) -> str:
    name = re.sub(r"[\s_-]+", "_", as_text(heading).casefold())
    return "id" if name == "question_id" else name if name in COLUMNS else as_text(heading)


def _header(cells: Iterable[Any], source: Path | str) -> list[str] | None:
    """The columns' names, if this row has the required ones."""
    header = list(map(_column, cells))
    if not set(REQUIRED) <= set(header):
        return None
    if twice := [name for name, uses in Counter(header).items() if name and uses > 1]:
        raise TextflowError(f"{source} has two columns named {twice[0]!r}.")
    return header


def _row(place: str, header: list[str], cells: list[Any]) -> Cells:
    """The row, unless it is empty or repeats the header."""
    if any(map(as_text, cells)) and list(map(_column, cells)) != header:
        yield place, {name: cell for name, cell in zip(header, cells, strict=False) if name}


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


def _workbook_rows(file: Path) -> Cells:
    """The rows of each sheet that has the header."""
    import openpyxl

    def shown(cell: Any) -> Any:
        is_share = isinstance(cell.value, int | float) and cell.number_format.endswith("%")
        return f"{100 * cell.value:.12g}%" if is_share else cell.value

    try:
        book = openpyxl.load_workbook(io.BytesIO(file.read_bytes()), read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            sheets[sheet.title] = [list(map(shown, cells)) for cells in sheet.iter_rows()]
    except Exception as error:  # a damaged workbook fails in many ways
        raise TextflowError(f"{file} is no workbook that can be read ({error}).") from error
    found = False
    for title, rows in sheets.items():
        header = None
        for number, cells in enumerate(rows, 1):
            if header:
                yield from _row(f"sheet {title!r}, row {number}", header, cells)
            elif header := _header(cells, file):
                found = True
    if not found:
        raise TextflowError(f"{file} {_NO_HEADER}")


def _csv_rows(text: str, file: Path) -> Cells:
    """The header is the first row that names the required columns, under any usual separator."""
    for separator in ",\t;|":
        lines = enumerate(io.StringIO(text, newline=""), 1)
        for _, line in islice(lines, MAX_TITLE_ROWS):
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            if header := _header(cells, file):
                records = list(_records(lines, separator, file))
                _check_separators(records, header, separator, file)
                for number, _, cells in records:
                    yield from _row(f"line {number}", header, cells)
                return
    raise TextflowError(f"{file} {_NO_HEADER}")


def _records(
    lines: Iterator[tuple[int, str]], separator: str, file: Path
) -> Iterator[tuple[int, str, list[str]]]:
    """The number and text of each record's first line, and its cells."""
    for number, line in lines:
        onward = (text for part in ([(number, line)], lines) for _, text in part)
        try:
            cells = next(
                csv.reader(onward, delimiter=separator, skipinitialspace=True, strict=True)
            )
        except csv.Error as error:
            # Written without quoting, where a cell opens with a quoted label: "Boil" leads where?
            cells = line.rstrip("\n").split(separator)
            if any(cell.count('"') % 2 for cell in cells) or '"' not in line:
                raise TextflowError(f"{file}, line {number}, cannot be read: {error}.") from error
        if any(map(str.strip, cells)):
            yield number, line, cells


def _check_separators(
    records: list[tuple[int, str, list[str]]], header: list[str], separator: str, file: Path
) -> None:
    """A separator in a cell without quotes shifts the row's other cells to the right."""
    last = len(header) - 1
    usual_width = max(len(header), min((len(cells) for *_, cells in records), default=0))
    uses = Counter(cells[last].strip().casefold() for *_, cells in records if cells[last:])
    for number, line, cells in records:
        pieces = re.sub(r'"[^"]*"', "_", line).split(separator)[1:]
        spaced = [piece[0] == " " for piece in pieces if piece.strip()]
        # In prose a space follows a comma. Where it follows just some, those are in a cell.
        is_prose = separator != "\t" and any(spaced) and not all(spaced)
        spilled = cells[last].strip() if cells[last:] else ""
        is_new_group = header[last] in GROUPS and uses[spilled.casefold()] == 1
        if (
            any(map(str.strip, cells[len(header) :]))
            or (spilled and len(cells) > usual_width)
            or (spilled and is_prose and (is_new_group or len(cells) > len(header)))
        ):
            raise TextflowError(
                f"{file}, line {number}, cannot be read: it seems to have more cells than were "
                f"meant. Quote any cell that holds {separator!r}, and start none with a space."
            )
