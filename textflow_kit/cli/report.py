"""`textflow report`: a study's accuracy and cost."""

from pathlib import Path
from typing import Any

import click

from textflow_kit.cli.options import endpoint_options
from textflow_kit.cli.studying import resumable, scorer_option

FORMATS = ["text", "json", "csv", "markdown", "latex", "html"]


@click.command("report")
@click.argument("results", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--format", type=click.Choice(FORMATS, case_sensitive=False), default="text")
@click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
@click.option("--table", type=click.Choice(["grid", "calls"]), help="Print this table alone.")
@click.option("--label", help="That table's label in LaTeX.")
@click.option("--by", multiple=True, help="Break accuracy down by type, kind, chart_size, ...")
@click.option("--type", "types", multiple=True, help="Report on questions of this type only.")
@click.option("--baseline", help="The strategy, model or folder to compare with. Default: plain.")
@click.option("--price-as", metavar="MODEL", help="Estimate the cost at this model's prices.")
@click.option(
    "--figures", type=click.Path(file_okay=False, path_type=Path), help="Save plots here."
)
@click.option("--dataset", help="The questions behind a file of TextFlow's, or behind --rescore.")
@click.option("--rescore", is_flag=True, help="Score the stored responses again first.")
@scorer_option
@click.option("--judge", metavar="MODEL", help="Have this model score the free-text answers.")
@click.option("--judge-all", is_flag=True, help="Have the judge score every answer.")
@click.option(
    "--votes", type=int, default=3, show_default=True, help="A majority of these decides."
)
@endpoint_options
@click.option("--concurrency", type=int, default=8, show_default=True, help="Of the judge.")
@click.option("--max-cost", type=float, help="The judge's budget, in US dollars.")
def command(
    results: tuple[Path, ...],
    format: str,
    as_json: bool,
    table: str | None,
    label: str | None,
    by: tuple[str, ...],
    types: tuple[str, ...],
    baseline: str | None,
    price_as: str | None,
    figures: Path | None,
    dataset: str | None,
    rescore: bool,
    scorer: Any,
    judge: str | None,
    judge_all: bool,
    votes: int,
    base_url: str | None,
    api: str | None,
    concurrency: int,
    max_cost: float | None,
) -> None:
    """Report on RESULTS: studies' folders, or results files of TextFlow's."""
    from textflow_kit.models.connect import connect
    from textflow_kit.study.report.plots import save_all
    from textflow_kit.study.study import load_study

    if judge_all and not judge:
        raise click.UsageError("--judge-all needs --judge MODEL.")
    study = load_study(results, dataset)
    if rescore or scorer:
        study.rescore(dataset, scorer)
    if judge:
        model = connect(judge, base_url=base_url, api=api)
        chosen = study.select(type=types) if types else study
        with resumable():
            study = chosen.judge(
                model, votes, judge_all, concurrency=concurrency, max_cost=max_cost
            )
    if types:
        study = study.select(type=types)
    if price_as:
        study = study.repriced(price_as)
    click.echo(study.report("json" if as_json else format, by or None, baseline, table, label))
    if figures:
        files = save_all(study.runs, study.priced_as, figures)
        click.echo(f"Wrote to {figures}: {', '.join(file.name for file in files)}.", err=True)
