"""The one place where a user's bytes become text."""

from os import PathLike
from pathlib import Path

from textflow_kit.errors import TextflowError

# A short file says too little to choose among all the code pages there are.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decode(data: bytes, name: str = "The input") -> str:
    """The text in `data`, without a byte order mark. Line endings stay as they are."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise TextflowError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        )
    return str(match)


def read_text(path: str | PathLike[str]) -> str:
    """The text of a file, as `decode` gives it."""
    return decode(Path(path).read_bytes(), str(path))
