"""`textflow parse`: show how a chart is read."""

import json
from collections.abc import Iterator
from pathlib import Path

import click

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.parsing import MAX_BYTES, NOTATIONS, load, load_bytes

# A label stays on its line, and sends no control codes to the terminal.
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")


@click.command("parse")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--json", "as_json", is_flag=True, help="Print the chart as JSON.")
@click.option(
    "--draw",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT",
    help="Save a picture, as .svg or .png. Another file of that name becomes OUT.1.bak.",
)
@click.option("--strict", is_flag=True, help="Make no repairs.")
@click.option(
    "--notation",
    type=click.Choice(sorted(NOTATIONS), case_sensitive=False),
    help="Default: recognised from the text.",
)
@click.option("--pick", type=int, metavar="N", help="Read the Nth of several charts or pages.")
def command(
    file: str,
    as_json: bool,
    draw: Path | None,
    strict: bool,
    notation: str | None,
    pick: int | None,
) -> None:
    """List the nodes and edges of a chart.

    FILE holds Mermaid, Graphviz DOT or PlantUML, bare or in a document, or is from draw.io;
    - is standard input. Repairs are reported on standard error.
    """
    chart = read_chart(file, notation, strict, pick)
    if draw:
        chart.draw().save(draw)
    if as_json:
        click.echo(json.dumps(chart.to_dict(), indent=2, ensure_ascii=False))
    else:
        click.echo("\n".join(line.translate(_CONTROLS) for line in _listing(chart)))


def read_chart(
    file: str, notation: str | None = None, strict: bool = False, pick: int | None = None
) -> Chart:
    """The chart in a file, or on standard input for "-". Repairs go to standard error."""
    if file == "-":
        with click.open_file("-", "rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        chart = load_bytes(data, notation=notation, strict=strict, pick=pick)
    else:
        chart = load(file, notation, strict=strict, pick=pick)
    for warning in chart.warnings:
        click.echo(f"Warning: {warning}", err=True)
    return chart


def _listing(chart: Chart) -> Iterator[str]:
    edges = chart.visible_edges
    width = min(max(map(len, chart.nodes), default=0), 24)
    yield f"Nodes: {len(chart.nodes)}"
    for node in chart.nodes.values():
        yield f"  {node.id:{width}}  {node.label} ({node.shape})"
    yield f"Edges: {len(edges)}"
    for edge in edges:
        arrow = "<->" if edge.two_way else "-->"
        yield f"  {edge.source} {arrow} {edge.target}  {edge.label}".rstrip()
    if chart.subgraphs:
        yield f"Subgraphs: {len(chart.subgraphs)}"
    for subgraph in chart.subgraphs:
        yield f"  {subgraph.id}  {subgraph.title}: {', '.join(subgraph.nodes)}"
