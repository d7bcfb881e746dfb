"""Read all the pictures of a data set, once."""

import json
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from textflow_kit.charts.parsing import embeds_chart
from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Journal, Row, encode, locked
from textflow_kit.models.connect import connect
from textflow_kit.models.images import open_picture
from textflow_kit.models.model import Model, ModelError, TooLongError, TransportError
from textflow_kit.questions.datasets import Source, load_dataset
from textflow_kit.study import textflow_files
from textflow_kit.study.fingerprints import same_model
from textflow_kit.study.marking import BAD_CHART, UNANSWERED
from textflow_kit.study.paid_jobs import CONCURRENCY, LOST, Job, Pace, work_through
from textflow_kit.study.sources import NOTATIONS, Sources, log_path, read_log, read_texts
from textflow_kit.textualizer import DoubtfulPictureError, ReadingError, textualize, vision_model


def textualize_dataset(
    dataset: Source,
    model: Model | str | None = None,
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
    With no vision model the pictures are traced, and one that is refused gets an empty text.
    """
    chosen, seeing = load_dataset(dataset).select(types, limit, seed), vision_model(model)
    model, traced = seeing or connect("local", label="traced"), seeing is None
    if notation not in NOTATIONS:
        raise TextflowError(f"The notation must be one of {', '.join(NOTATIONS)}.")
    pace, sources, lost = Pace(concurrency, max_cost, progress), Sources(chosen), list[str]()
    pace.check([model])
    file = Path(out or textflow_files.readings_path(chosen.name, notation, model.label))

    settings, keys = json.loads(encode(model.settings)), set(chosen.keys)

    def has_changed(entry: Row) -> bool:
        name, old_settings, old_notation, picture = json.loads(entry["conditions"])
        return (
            (name, old_notation) != (model.name, notation)
            or not same_model(old_settings, settings)
            or (entry["key"] in keys and picture != sources.digest(entry["key"], True))
        )

    def keep(entry: Row) -> Row:
        conditions = [model.name, settings, notation, sources.digest(entry["key"], True)]
        journal.write(entry | {"conditions": encode(conditions)})
        if entry["outcome"] == LOST:
            lost.append(entry["error"])
        else:
            texts[entry["key"]] = entry["text"]
        return entry

    with locked(file):
        log = read_log(file)
        read = {key: entry for key, entry in log.items() if entry["outcome"] not in UNANSWERED}
        texts = {key: entry["text"] for key, entry in read.items()}
        texts |= read_texts(file) if file.exists() else {}
        # A picture that could not be read has an empty text, unless the user has written one.
        todo = [
            k
            for k in chosen.keys
            if k not in texts or (not texts[k] and k in log and k not in read)
        ]
        if changed := [key for key, entry in read.items() if has_changed(entry)]:
            raise TextflowError(
                f"The picture of {changed[0]}, the model or its settings changed since {file} was "
                "begun. Change that back, or write to another file."
            )
        # A missing picture fails here, before any request.
        jobs = [
            Job({"key": key}, partial(_read, key, chosen.picture(key), notation, traced))
            for key in todo
        ]
        try:
            with Journal(log_path(file)) as journal:
                sizes: Row = {"total": len(chosen.keys), "left": len(todo)}
                work_through([(model, jobs)], keep, log_path(file), pace, **sizes)
        finally:
            if texts:
                textflow_files.write_json(file, dict(sorted(texts.items())))
    if lost:
        raise TransportError(f"{len(lost):,} pictures got no reply. Run this again. {lost[0]}")
    return file


def _read(key: str, picture: Path, notation: str, traced: bool, model: Model) -> Row:
    text, outcome, error, started = "", "read", None, time.perf_counter()
    try:
        # A model is scored on this reading, so it gets no chart that the file holds.
        shown = open_picture(picture) if not traced and embeds_chart(picture) else picture
        text = textualize(shown, None if traced else model, notation).text
    except DoubtfulPictureError as failure:  # its draft parses, and would pass for the chart
        outcome, error = BAD_CHART, str(failure)
    except ReadingError as failure:
        text, outcome, error = failure.text, "unparsed", str(failure)
    except TransportError as failure:
        outcome, error = LOST, str(failure)
    except TextflowError as failure:
        if isinstance(failure, ModelError) and not isinstance(failure, TooLongError):
            raise
        outcome, error = BAD_CHART, str(failure)
    ending = {
        "outcome": outcome,
        "error": error,
        "seconds": round(time.perf_counter() - started, 4),
    }
    return {"key": key, "model": model.label, **ending, "text": text}
