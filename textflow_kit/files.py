"""The one place where a user's bytes become text."""

from os import PathLike
from pathlib import Path

from textflow_kit.errors import TextflowError

# A short file says too little to choose among all the code pages there are.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def decode(data: bytes, name: str = "The input") -> str:
    """The text in `data`, without a byte order mark. Line endings stay as they are."""
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)[
        "encoding"
    ]
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        advice = "is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        raise TextflowError(f"{name} {advice}") from None


def read_text(path: str | PathLike[str]) -> str:
    """The text of a file, as `decode` gives it."""
    return decode(Path(path).read_bytes(), str(path))
