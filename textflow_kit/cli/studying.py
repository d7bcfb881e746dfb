"""What `textflow run`, `report` and `textualize` share."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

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


def scorer_option(command: Command) -> Command:
    """Adds `scorer`: the user's function, or None."""

    def load(_: object, __: object, name: str | None) -> Any:
        if not name:
            return None
        file, _, function = name.rpartition(":")
        sys.path.insert(0, str(Path(file).resolve().parent))
        try:
            return getattr(import_module(Path(file).name.removesuffix(".py")), function)
        except (ImportError, AttributeError, ValueError) as error:
            raise click.BadParameter(f"Give it as FILE.py:FUNCTION ({error}).") from error

    says = "Score with this function of the response and the question."
    return click.option("--scorer", metavar="FILE.py:FUNCTION", callback=load, help=says)(command)


def as_in_textflow(model: str, options: dict[str, Any]) -> dict[str, Any]:
    """`options`, with TextFlow's settings for those not given. A recording keeps its own."""
    usual = {} if model == "replay" else {"temperature": 0, "max_tokens": 4096}
    return usual | {name: value for name, value in options.items() if value is not None}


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
