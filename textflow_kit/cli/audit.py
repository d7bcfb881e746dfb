"""`textflow audit`: the gold answers that disagree with their chart."""

import click


@click.command("audit")
@click.argument("dataset", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the disputed answers as JSON.")
def command(dataset: str | None, as_json: bool) -> None:
    """List the gold answers of DATASET, a name or a path, that disagree with their chart."""
    from textflow_kit.questions.audit import audit
    from textflow_kit.study.report import formats

    found = audit(dataset)
    if as_json:
        click.echo(found.to_json(orient="records", indent=2))
        return
    total = f"Disagree with their chart: {len(found):,} of the {found.attrs['checked']:,} checked."
    table = found.drop(columns="question").rename(columns={"answer": "gold"})
    sections = [formats.Section("Disputed answers", table)] if len(found) else []
    click.echo(formats.text(sections, [total]))
