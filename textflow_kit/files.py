"""A user's files: the one place where their bytes become text, and how they are kept."""

from itertools import count
from os import PathLike
from pathlib import Path

from textflow_kit.errors import TextflowError


def decode(data: bytes, name: str = "The input") -> str:
    """The text in `data`, without a byte order mark. Line endings stay as they are."""
    from chardet import EncodingEra, detect

    guess = detect(
        data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, prefer_superset=True
    )
    try:
        return data.decode(guess["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise TextflowError(f"{name} is not text in a known encoding. Save it as UTF-8.") from None


def read_text(path: str | PathLike[str]) -> str:
    """The text of a file, as `decode` gives it."""
    return decode(Path(path).read_bytes(), str(path))


def set_aside(file: Path) -> Path:
    """Rename a file to the first free NAME.1.bak, NAME.2.bak, ..."""
    names = (file.with_name(f"{file.name}.{number}.bak") for number in count(1))
    return file.rename(next(name for name in names if not name.exists()))


def save_bytes(path: str | PathLike[str], data: bytes) -> None:
    """Write a file. One of that name with other content is set aside first."""
    file = Path(path).expanduser()
    if file.is_file() and file.read_bytes() not in (data, b""):
        set_aside(file)
    file.write_bytes(data)
