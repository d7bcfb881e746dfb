"""`textflow report`: a study's accuracy and cost."""

from pathlib import Path

import click

from textflow_kit.cli.options import endpoint_options

FORMATS = ["text", "json", "csv", "markdown", "latex", "html"]


@click.command("report")
@click.argument("results", type=click.Path(path_type=Path))
@click.option("--format", type=click.Choice(FORMATS, case_sensitive=False), default="text")
@click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
@click.option("--by", multiple=True, help="Break accuracy down by type, kind, chart_size, ...")
@click.option("--type", "types", multiple=True, help="Report on questions of this type only.")
@click.option(
    "--baseline", help="The strategy or model to compare the others with. Default: plain."
)
@click.option("--price-as", metavar="MODEL", help="Estimate the cost at this model's prices.")
@click.option(
    "--figures", type=click.Path(file_okay=False, path_type=Path), help="Save plots here."
)
@click.option("--dataset", help="The questions behind a file of TextFlow's, or behind --rescore.")
@click.option("--rescore", is_flag=True, help="Score the stored responses again first.")
@click.option("--judge", metavar="MODEL", help="Have this model score the free-text answers.")
@click.option("--judge-all", is_flag=True, help="Have the judge score every answer.")
@click.option(
    "--votes", type=int, default=3, show_default=True, help="A majority of these decides."
)
@endpoint_options
@click.option("--concurrency", type=int, default=8, show_default=True, help="Of the judge.")
@click.option("--max-cost", type=float, help="The judge's budget, in US dollars.")
def command(
    results: Path,
    format: str,
    as_json: bool,
    by: tuple[str, ...],
    types: tuple[str, ...],
    baseline: str | None,
    price_as: str | None,
    figures: Path | None,
    dataset: str | None,
    rescore: bool,
    judge: str | None,
    judge_all: bool,
    votes: int,
    base_url: str | None,
    api: str | None,
    concurrency: int,
    max_cost: float | None,
) -> None:
    """Report on RESULTS: a study's folder, or a results file of TextFlow's."""
    from textflow_kit.cli.studying import resumable
    from textflow_kit.models.connect import connect
    from textflow_kit.study.figures import save_all
    from textflow_kit.study.study import load_study

    if judge_all and not judge:
        raise click.UsageError("--judge-all needs --judge MODEL.")
    study = load_study(results, dataset)
    if rescore:
        study.rescore(dataset)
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
    click.echo(study.report("json" if as_json else format, by or None, baseline))
    if figures:
        click.echo(f"Wrote {len(save_all(study, figures))} files to {figures}.", err=True)
