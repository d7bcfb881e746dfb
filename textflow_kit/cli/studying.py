"""What `textflow run` and `textflow textualize` share."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from textflow_kit.cli.options import Command, endpoint_options

if TYPE_CHECKING:
    from textflow_kit.questions.datasets import Dataset

NOTATION = click.Choice(["mermaid", "graphviz", "plantuml"], case_sensitive=False)
DATASET_HELP = "bundled, flowvqa, flowvqa_bottom_top, flowlearn, or a file or folder of questions."
_OPTIONS = [
    click.option("--type", "types", multiple=True, help="Only this type or kind. Repeatable."),
    click.option("--limit", type=click.IntRange(1), help="A seeded sample of this many questions."),
    click.option("--seed", default=0, help="The seed of that sample."),
    click.option("--draw", is_flag=True, help="Use the kit's drawings as the charts' pictures."),
    click.option("--concurrency", default=8, show_default=True, help="Requests at once."),
    click.option("--max-cost", type=float, help="Stop at this many US dollars, over all runs."),
    endpoint_options,
    click.option("--temperature", type=float, help="Sent with each request."),
    click.option("--max-tokens", type=click.IntRange(1), help="The limit on each reply."),
    click.option("--timeout", type=click.FloatRange(0, min_open=True), help="Seconds per attempt."),
    click.option("--retries", type=click.IntRange(0), help="Further attempts after a fault."),
]


def study_options(command: Command) -> Command:
    """Adds the choice of questions, the pace and the budget, then what goes to `connect`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def open_dataset(source: str | None, draw: bool) -> Dataset:
    from textflow_kit.questions import datasets, published
    from textflow_kit.study import textflow_files

    # A checkout of TextFlow holds the published data sets already.
    if source in published.CHECKSUMS and (copy := Path("data", source, "test.json")).is_file():
        click.echo(f"Using {copy}.", err=True)
        source = str(copy)
    dataset = datasets.load_dataset(source)
    return dataset.with_drawings(textflow_files.drawings_path(dataset.name)) if draw else dataset


@contextmanager
def resumable() -> Iterator[None]:
    """Prints warnings as plain lines, and says after Ctrl-C that nothing is lost."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: click.echo(message, err=True)
        try:
            yield
        except KeyboardInterrupt:
            click.echo("Interrupted. The same command goes on from here.", err=True)
            raise click.exceptions.Exit(130) from None
