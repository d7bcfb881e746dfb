"""`textflow generate`: a data set whose answers are worked out from its charts."""

from pathlib import Path

import click


@click.command("generate")
@click.argument("charts", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new folder.")
@click.option("--size", "sizes", type=int, multiple=True, help="Nodes. Default: 10, 30 and 100.")
@click.option("--charts-per-size", type=click.IntRange(1), default=10, show_default=True)
@click.option(
    "--questions", type=click.IntRange(1), default=8, show_default=True, help="Per chart."
)
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    default=["topological"],
    show_default=True,
    help="A kind of question, or all of a type: topological or process.",
)
@click.option("--seed", type=int, default=0, show_default=True)
def command(
    charts: tuple[Path, ...],
    out: Path,
    sizes: tuple[int, ...],
    charts_per_size: int,
    questions: int,
    kinds: tuple[str, ...],
    seed: int,
) -> None:
    """Write structural questions about the files CHARTS, or about random flowcharts."""
    from textflow_kit.charts.parsing import load
    from textflow_kit.questions.datasets import Dataset
    from textflow_kit.questions.generator import SIZES, generate_dataset, generate_questions

    if charts and sizes:
        raise click.UsageError("--size is for random charts. Give it, or chart files.")
    if charts:
        distinct = len({file.stem for file in charts}) == len(charts)
        loaded = {file.stem if distinct else file.as_posix(): load(file) for file in charts}
        asked = [
            q
            for key, chart in loaded.items()
            for q in generate_questions(chart, questions, seed, kinds, key)
        ]
        dataset = Dataset.from_questions(out.name, asked, loaded)
    else:
        dataset = generate_dataset(sizes or SIZES, questions, seed, charts_per_size, kinds)
    dataset.save(out)
    click.echo(f"Wrote {len(dataset):,} questions. Ask them with: textflow run --dataset {out}")
