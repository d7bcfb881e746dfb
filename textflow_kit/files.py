"""The one place where a user's bytes become text."""

from os import PathLike
from pathlib import Path

from textflow_kit.errors import TextflowError

# A few accents fit many code pages about equally well, so the commonest gets a head start.
WESTERN_WEIGHT = 2.5


def decode(data: bytes, name: str = "The input") -> str:
    """The text in `data`, without a byte order mark. Line endings stay as they are."""
    import chardet

    # A chart's syntax and English words would outvote the few words that tell the encoding.
    is_wide = b"\0" in data
    telling = data if is_wide else b" ".join(word for word in data.split() if not word.isascii())
    guesses = chardet.detect_all(
        telling,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(telling) + 1,
        prefer_superset=True,
    )
    best = max(
        guesses,
        key=lambda g: g["confidence"] * (WESTERN_WEIGHT if g["encoding"] == "Windows-1252" else 1),
    )
    try:
        return data.decode(best["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise TextflowError(f"{name} is not text in a known encoding. Save it as UTF-8.") from None


def read_text(path: str | PathLike[str]) -> str:
    """The text of a file, as `decode` gives it."""
    return decode(Path(path).read_bytes(), str(path))
