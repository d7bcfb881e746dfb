"""The one place where a user's bytes become text."""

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
