"""`textflow ask`: one question about one chart."""

import json

import click

from textflow_kit.cli.options import connect_with_reader, model_options


@click.command("ask")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.argument("question")
@click.option("--strategy", default="lean", help="lean (default), plain, textflow, tools or image.")
@model_options
@click.option("--reader", help="A vision model, or 'local' to trace. Default: --model.")
@click.option("--reader-base-url", help="The reader's endpoint. Default: --base-url.")
@click.option("--pick", type=int, metavar="N", help="Read the Nth of several charts or pages.")
@click.option("--max-steps", type=click.IntRange(1), default=8, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print the whole run as JSON.")
def command(
    file: str,
    question: str,
    strategy: str,
    model: str,
    base_url: str | None,
    api: str | None,
    reader: str | None,
    reader_base_url: str | None,
    pick: int | None,
    max_steps: int,
    as_json: bool,
) -> None:
    """Ask a model a QUESTION about the chart or picture in FILE."""
    from textflow_kit import transcript
    from textflow_kit.asking import start
    from textflow_kit.charts.parsing import embeds_chart
    from textflow_kit.cli.parse import read_chart
    from textflow_kit.models.images import is_image
    from textflow_kit.strategies import find_strategy, wants_picture

    is_picture = is_image(file) and (
        wants_picture(find_strategy(strategy)) or not embeds_chart(file)
    )
    chart = file if is_picture else read_chart(file, pick=pick)
    answering, seeing = connect_with_reader(model, reader, base_url, reader_base_url, api)
    run = start(chart, question, answering, strategy=strategy, max_steps=max_steps, reader=seeing)

    if as_json:
        click.echo(json.dumps(run.finish().to_dict(), indent=2, ensure_ascii=False))
    else:
        click.echo(transcript.lines_text([("Question", question)]))
        for step in run:
            if lines := transcript.step_lines(step, run.answer):
                click.echo(transcript.lines_text(lines))
        click.echo(transcript.lines_text(transcript.closing_lines(run)))
    if run.answer is None:
        raise click.ClickException(f"No answer: {transcript.ending(run)[1]}.")
