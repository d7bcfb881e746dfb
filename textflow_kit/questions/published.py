"""The data sets of the TextFlow paper, downloaded once from a pinned commit."""

from pathlib import Path

from textflow_kit.errors import TextflowError
from textflow_kit.models.download import cache_folder

COMMIT = "6d0d18af0574c5778083f9ed6a9054b3744fe356"
SOURCE = f"https://raw.githubusercontent.com/JunyiYe/TextFlow/{COMMIT}/data"
CHECKSUMS = {
    "flowvqa": "1b3bac3c6a76860d8e4c9f82fd51f28e5b1fb70d59400d02588056e2b1143b31",
    "flowvqa_bottom_top": "001739e3a40174928a4498fa145e237d33719886302ac92e13ba1c0da8ac71ed",
    "flowlearn": "7ca661823e160e6641037b22692ded89eaff4a6b564c415c8d5b63da2cf94108",
}


def cache() -> Path:
    return cache_folder() / "datasets"


def questions_file(name: str) -> Path:
    return cache() / name / "test.json"


def picture_file(name: str, key: str) -> Path:
    return cache() / name / "images" / f"{key}.{'jpeg' if name == 'flowlearn' else 'png'}"


def fetched(file: Path) -> Path:
    """`file`, downloaded first if it is one of the above and is missing or damaged."""
    if not file.is_relative_to(cache()):
        return file
    place = file.relative_to(cache())
    checksum = CHECKSUMS[place.parts[0]] if file.name == "test.json" else None
    if file.exists() and not checksum:
        return file
    import pooch

    url = f"{SOURCE}/{place.as_posix()}"
    try:
        pooch.retrieve(url, checksum, file.name, file.parent)
    except (OSError, ValueError) as error:
        raise TextflowError(
            f"Could not download {url}. With a copy of TextFlow's data/{place.parts[0]} folder, "
            f"give its path as the data set. ({error})"
        ) from error
    return file
