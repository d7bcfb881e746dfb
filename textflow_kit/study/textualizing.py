"""Have a vision model read all the pictures of a data set, once."""

from collections.abc import Iterable
from pathlib import Path
from threading import Event

from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Journal, Row, encode, locked
from textflow_kit.models.connect import connect
from textflow_kit.models.model import (
    Model,
    ModelError,
    Reply,
    TooLongError,
    TransportError,
    Usage,
    total_cost,
)
from textflow_kit.questions.datasets import Dataset, load_dataset
from textflow_kit.study import textflow_files
from textflow_kit.study.sources import Sources
from textflow_kit.study.store import BAD_CHART, LOST, UNANSWERED
from textflow_kit.study.workers import CONCURRENCY, Meter, check_limits, work_through
from textflow_kit.textualizer import ReadingError, textualize


def textualize_dataset(
    dataset: str | Path | Dataset,
    model: Model | str,
    notation: str = "mermaid",
    out: str | Path | None = None,
    *,
    limit: int | None = None,
    types: str | Iterable[str] = (),
    seed: int = 0,
    concurrency: int = CONCURRENCY,
    max_cost: float | None = None,
    progress: bool = True,
) -> Path:
    """Write `{key: chart text}` to `out`, by default where TextFlow would, and return that path.

    Charts that the file has are not read again. `limit`, `types` and `seed` choose the charts that
    `run_study` needs under the same values. A reading that never parses is kept as it is.
    """
    dataset, model = load_dataset(dataset).select(types, limit, seed), connect(model)
    if notation not in textflow_files.NOTATIONS:
        raise TextflowError(f"The notation must be one of {', '.join(textflow_files.NOTATIONS)}.")
    check_limits([model], concurrency, max_cost)
    file = Path(out or textflow_files.readings_path(dataset.name, notation, model.name))
    sources = Sources(dataset)
    lost: list[str] = []

    def conditions(key: str) -> str:
        return encode([model.name, model.settings, notation, sources.digest(key, True)])

    def read(key: str, _: Event) -> Row:
        return _read(key, dataset.picture(key), model, notation)

    def keep(entry: Row) -> Row:
        journal.write(entry | {"conditions": conditions(entry["key"])})
        if entry["outcome"] == LOST:
            lost.append(entry["error"])
        else:
            texts[entry["key"]] = entry["text"]
        return entry

    with locked(file):
        log = textflow_files.read_log(file)
        paid = {key: entry for key, entry in log.items() if entry["outcome"] not in UNANSWERED}
        texts = {key: entry["text"] for key, entry in paid.items()}
        texts |= textflow_files.read_texts(file) if file.exists() else {}
        todo = [key for key in dataset.keys if key not in texts or key in log.keys() - paid.keys()]
        for key in dataset.keys:
            if key in paid and paid[key]["conditions"] != conditions(key):
                raise TextflowError(
                    f"The picture of {key}, the model or its settings changed since {file} was "
                    "begun. Change that back, or write to another file."
                )
        for key in todo:
            dataset.picture(key)  # a missing one fails before any request

        spent = sum(entry["cost"] or 0.0 for entry in log.values())
        total = len(dataset.keys)
        meter = Meter(total, total - len(todo), spent, max_cost, progress)
        try:
            with meter, Journal(textflow_files.log_path(file)) as journal:
                work_through(todo, read, keep, model, concurrency, meter)
        finally:
            if texts:
                textflow_files.write_json(file, dict(sorted(texts.items())))
    if lost:
        raise TransportError(f"{len(lost):,} pictures got no reply. Run this again. {lost[0]}")
    return file


def _read(key: str, picture: Path, model: Model, notation: str) -> Row:
    text, outcome, error = "", "read", None
    replies: list[Reply] = []
    try:
        reading = textualize(picture, model, notation)
        text, replies = reading.text, reading.replies
    except ReadingError as failure:
        text, replies, outcome, error = failure.text, failure.replies, "unparsed", str(failure)
    except TransportError as failure:
        outcome, error = LOST, str(failure)
    except TextflowError as failure:
        if isinstance(failure, ModelError) and not isinstance(failure, TooLongError):
            raise
        outcome, error = BAD_CHART, str(failure)
    return {
        "key": key,
        "model": model.name,
        "outcome": outcome,
        "error": error,
        "requests": len(replies),
        **vars(sum((reply.usage for reply in replies), Usage())),
        "cost": total_cost(reply.cost for reply in replies),
        "seconds": round(sum(reply.seconds for reply in replies), 4),
        "text": text,
    }
