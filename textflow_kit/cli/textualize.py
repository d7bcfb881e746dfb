"""`textflow textualize`: from one picture, or all of a data set's, to chart text."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from textflow_kit.cli.studying import (
    DATASET_HELP,
    NOTATION,
    as_in_textflow,
    open_dataset,
    resumable,
    study_options,
)

if TYPE_CHECKING:
    from textflow_kit.models.model import Model
    from textflow_kit.questions.datasets import Dataset


@click.command("textualize")
@click.argument("image", required=False)
@click.option("--dataset", help=DATASET_HELP)
@click.option("--model", default="local", help="A vision model's name. Default: trace the picture.")
@click.option("--textualizer", help="As in TextFlow: this model, with TextFlow's settings.")
@click.option("--notation", "--output_type", type=NOTATION, default="mermaid", show_default=True)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Default for a data set: output/DATASET/NOTATION/MODEL.json.",
)
@study_options
def command(
    image: str | None,
    dataset: str | None,
    model: str,
    textualizer: str | None,
    notation: str,
    out: Path | None,
    draw: bool,
    **options: Any,
) -> None:
    """Write the chart in IMAGE, or a data set's charts, as text."""
    from textflow_kit.models.connect import connect
    from textflow_kit.study.pictures_to_text import textualize_dataset

    if bool(image) == bool(dataset):
        raise click.UsageError("Give either an IMAGE or --dataset.")
    chosen = {n: options.pop(n) for n in ("types", "limit", "seed", "concurrency", "max_cost")}
    if textualizer:
        model, options = textualizer, as_in_textflow(textualizer, options)
    if image:
        if draw or chosen["types"] or chosen["limit"] or chosen["max_cost"] is not None:
            raise click.UsageError("--draw, --type, --limit and --max-cost go with --dataset.")
        _read_one(image, connect(model, **options), notation, out)
        return
    questions = open_dataset(dataset, draw)
    with resumable():
        file = textualize_dataset(questions, connect(model, **options), notation, out, **chosen)
    if file.exists():
        _print_summary(questions, file)


def _read_one(image: str, model: Model, notation: str, out: Path | None) -> None:
    from textflow_kit.textualizer import textualize
    from textflow_kit.transcript import printable

    if out and out.exists():
        raise click.ClickException(f"{out} exists. Remove it, or name another file.")
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
    reading = textualize(image, model, notation)
    text = reading.text
    for warning in reading.warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)
    if out:
        out.write_text(f"{text}\n", encoding="utf-8")
    else:
        click.echo(printable(text))


def _print_summary(dataset: Dataset, file: Path) -> None:
    from statistics import fmean

    from textflow_kit.models.prices import cost_text
    from textflow_kit.study.ledger import bills, read_charges
    from textflow_kit.study.sources import SCORES, Readings, Sources, log_path

    sources = Sources(dataset, readings := Readings(file))
    rows = [sources.reading(key) for key in dataset.keys if key in readings.texts]
    cost = bills(read_charges(log_path(file)), lambda _: "all").get("all", {}).get("cost")
    parsed = sum(row["parsed"] for row in rows)
    click.echo(f"{file}: {len(rows):,} charts, of which {parsed:,} parse; {cost_text(cost)}")
    if known := [row for row in rows if row[SCORES[0]] is not None]:
        means = (f"{name.replace('_', ' ')} {fmean(r[name] for r in known):.1%}" for name in SCORES)
        click.echo(f"Against the true charts, on average: {', '.join(means)}")
