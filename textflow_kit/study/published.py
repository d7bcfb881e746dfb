"""The data sets of the TextFlow paper, downloaded once from a pinned commit."""

from pathlib import Path

from textflow_kit.errors import TextflowError

COMMIT = "6d0d18af0574c5778083f9ed6a9054b3744fe356"
SOURCE = f"https://raw.githubusercontent.com/JunyiYe/TextFlow/{COMMIT}/data"
CHECKSUMS = {
    "flowvqa": "1b3bac3c6a76860d8e4c9f82fd51f28e5b1fb70d59400d02588056e2b1143b31",
    "flowvqa_bottom_top": "001739e3a40174928a4498fa145e237d33719886302ac92e13ba1c0da8ac71ed",
    "flowlearn": "7ca661823e160e6641037b22692ded89eaff4a6b564c415c8d5b63da2cf94108",
}


def questions_file(name: str) -> Path:
    """A data set's `test.json`."""
    return _fetch(name, "test.json", CHECKSUMS[name])


def _fetch(name: str, file: str, checksum: str | None) -> Path:
    import pooch

    url = f"{SOURCE}/{name}/{file}"
    try:
        return Path(pooch.retrieve(url, checksum, file, pooch.os_cache("textflow-kit") / name))
    except (OSError, ValueError) as error:
        raise TextflowError(f"Could not download {url}: {error}") from error
