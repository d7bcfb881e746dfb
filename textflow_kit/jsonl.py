"""JSON Lines files that survive a kill or a full disk, and the lock that gives them one writer."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from textflow_kit.errors import TextflowError

Row = dict[str, Any]

encode = json.JSONEncoder(separators=(",", ":")).encode  # ASCII, so any text can be written


def read_lines(path: Path) -> Iterator[Row]:
    """Each object in a JSON Lines file, if there is one. A torn last line was never written."""
    lines = scan(path)
    for number, (row, line) in enumerate(lines, 1):
        if row is not None:
            yield row
        elif line.strip() and any(rest.strip() for _, rest in lines):
            raise TextflowError(f"{path}, line {number}, is damaged. Delete that line.")


def scan(path: Path, offset: int = 0) -> Iterator[tuple[Row | None, bytes]]:
    """Each line from byte `offset` on: its object (None if it holds none), and its bytes."""
    if path.exists():
        with path.open("rb") as file:
            file.seek(offset)
            for line in file:
                yield _as_object(line), line


def _as_object(line: bytes) -> Row | None:
    try:
        row = json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


class Journal:
    """Appends to a JSON Lines file. A line is whole on the disk when `write` returns.

    In a `shared` file nothing is cut off, since a torn line may be one that another is writing.
    """

    def __init__(self, path: Path, *, shared: bool = False) -> None:
        self._path, self._shared = path, shared
        self._file = path.open("a+b", buffering=0)
        self._mend()

    def write(self, row: Row | str) -> None:
        """Add an object, or its JSON."""
        data = f"{row if isinstance(row, str) else encode(row)}\n".encode()
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            self._mend()
            raise OSError(error.errno, error.strerror, str(self._path)) from error

    def _mend(self) -> None:
        """Cut off a torn last line, or end a whole one, so that the next starts on its own."""
        size = start = self._file.seek(0, os.SEEK_END)
        tail = b""
        while start and b"\n" not in tail.rstrip():
            start = self._file.seek(max(0, start - 2 * len(tail) - 4096))
            tail = self._file.readall()
        last = tail[tail.rstrip().rfind(b"\n") + 1 :]
        if _as_object(last) is None and not self._shared:
            self._file.truncate(size - len(last))
        elif last and not last.endswith(b"\n"):
            self._file.write(b"\n")

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def replace_file(path: Path, lines: Iterable[str]) -> None:
    """Write `lines` to `path`, which holds all of its old content until it holds all the new."""
    draft = path.with_name(f"{path.name}.part")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of `path`. The system lifts the lock when its process dies."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise TextflowError(f"Another run is writing to {path}. Let it end first.") from None
    try:
        yield
    finally:
        lock.release()
