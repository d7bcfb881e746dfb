"""`textflow run`: a study, from our flags or from those of TextFlow's reasoner.py and vqa.py."""

from __future__ import annotations

import math
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from textflow_kit.cli.options import MODEL_HELP
from textflow_kit.cli.studying import (
    DATASET_HELP,
    NOTATION,
    as_in_textflow,
    open_dataset,
    resumable,
    scorer_option,
    study_options,
)

if TYPE_CHECKING:
    from textflow_kit.study.runner import Design

_DESIGN_OPTIONS = ("types", "limit", "seed", "repeats", "max_steps", "scorer", "scores_only")
STRATEGY_HELP = "plain, textflow, tools, lean or image. Repeatable. Default: plain and lean."


@click.command("run")
@click.option("--dataset", help=f"{DATASET_HELP} Default: bundled.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="The study's folder.")
@click.option("--strategy", "strategies", multiple=True, help=STRATEGY_HELP)
@click.option("--model", "models", multiple=True, help=f"{MODEL_HELP} Repeatable. Default: local.")
@click.option("--label", "labels", multiple=True, help="Its name in results. One for each model.")
@study_options
@click.option("--repeats", type=click.IntRange(1), default=1, help="Ask each question this often.")
@scorer_option
@click.option("--max-steps", type=click.IntRange(1), default=8, help="Requests for one question.")
@click.option("--scores-only", is_flag=True, help="Keep no question, chart or reply.")
@click.option("--dry-run", is_flag=True, help="Estimate tokens and cost. Ask and write nothing.")
@click.option("--textualizer", help="Use the charts as this model read them, or as in this file.")
@click.option("--input_type", type=NOTATION, help="The notation of those. Default: mermaid.")
@click.option("--reasoner", help="As in TextFlow: this model, with the strategy plain.")
@click.option("--tool_use", is_flag=True, help="As in TextFlow: the strategy textflow.")
@click.option("--model_name", help="As in TextFlow: this model, with the strategy image.")
def command(
    dataset: str | None,
    out: Path | None,
    strategies: tuple[str, ...],
    models: tuple[str, ...],
    labels: tuple[str, ...],
    draw: bool,
    dry_run: bool,
    textualizer: str | None,
    input_type: str | None,
    reasoner: str | None,
    tool_use: bool,
    model_name: str | None,
    **options: Any,
) -> None:
    """Ask a data set's questions. The same command resumes or extends the study."""
    from textflow_kit.models.connect import connect
    from textflow_kit.study import runner, store, textflow_files

    as_textflow = bool(textualizer or input_type or reasoner or tool_use or model_name)
    as_textflow |= strategies == ("image",) and not out
    strategies += ("textflow",) if tool_use else ()
    if not strategies and (reasoner or model_name or (as_textflow and not out)):
        strategies = ("image" if model_name else "plain",)
    models = tuple(dict.fromkeys(filter(None, (*models, reasoner, model_name)))) or ("local",)
    if len(labels) not in (0, len(models)):
        raise click.UsageError("Give one --label for each model, in the same order.")
    if not (out or dry_run or (as_textflow and len(models) == len(strategies) == 1)):
        raise click.UsageError("Give a folder for the results with --out.")

    questions = open_dataset(dataset or ("flowvqa" if reasoner or model_name else None), draw)
    readings = textflow_files.find_readings(questions.name, input_type or "mermaid", textualizer)
    if input_type and not readings:
        questions = textflow_files.in_notation(questions, input_type)
    pace = options.pop("concurrency"), options.pop("max_cost")
    asked = {name: options.pop(name) for name in _DESIGN_OPTIONS}
    if as_textflow and asked["scores_only"]:
        raise click.UsageError("TextFlow's files hold the replies, so --scores-only cannot apply.")
    is_textflows = bool(reasoner or model_name or tool_use)
    connected = [
        connect(name, label=label, **(as_in_textflow(name, options) if is_textflows else options))
        for name, label in zip(models, labels or [None] * len(models), strict=True)
    ]
    design = runner.Design(
        questions, connected, strategies or runner.STRATEGIES, readings=readings, **asked
    )

    source = readings.stem if readings else textflow_files.GROUND_TRUTH, input_type or "mermaid"
    files = {
        pair: textflow_files.results_path(questions.name, *pair, *source)
        for pair in product(design.models, design.strategies)
        if as_textflow
    }
    out = out or next((file.with_suffix("") for file in files.values()), None)
    if dry_run or not out:
        return _print_estimate(design, out)
    with resumable():
        lost = design.run(out, *pace)
    for pair, file in files.items():
        rows = (row for row in store.lines(out) if (row["model"], row["strategy"]) == pair)
        if backup := textflow_files.write_results(file, rows, questions.questions):
            click.echo(f"{file} held other results. They are now in {backup}.", err=True)
        click.echo(f"Wrote {file}.", err=True)
    _print_summary(out)
    if lost:
        raise click.ClickException(
            f"{len(lost):,} of the questions got no reply, and count as wrong until the same "
            f"command asks them again. The first: {lost[0]}"
        )
    return None


def _print_summary(out: Path) -> None:
    """Counts alone, in one pass: `textflow report` has the statistics."""
    from collections import Counter, defaultdict

    from textflow_kit.study import marking, store
    from textflow_kit.transcript import printable

    tallies: dict[tuple[str, str], Counter] = defaultdict(Counter)
    unreadable = {}
    for row in store.lines(out):
        tallies[row["model"], row["strategy"]][row["correct"]] += 1
        if row["outcome"] == marking.BAD_CHART:
            unreadable[row["key"]] = (row["error"] or "").partition("\n")[0]
    for key, error in unreadable.items():
        click.echo(
            printable(f"Chart {key} cannot be read, so its questions failed. {error}"), err=True
        )
    for (model, strategy), tally in tallies.items():
        counts = f"{tally[True]:,} right, {tally[False]:,} wrong, {tally[None]:,} unscored"
        click.echo(printable(f"{model}, {strategy}: {counts}"))
    click.echo(f"For intervals, tokens and cost: textflow report {out}")


def _print_estimate(design: Design, out: Path | None) -> None:
    from textflow_kit.models.prices import cost_text
    from textflow_kit.study.estimate import ASSUMPTIONS, estimate

    rows = estimate(design, out=out).to_dict("records")
    for row in rows:
        cost = cost_text(None if math.isnan(row["cost"]) else row["cost"])
        click.echo(
            f"{row['model']}, {row['strategy']}: {row['questions']:,} questions, about "
            f"{row['input_tokens']:,} tokens in and {row['output_tokens']:,} out, {cost}"
        )
    click.echo(ASSUMPTIONS if rows else "Nothing is left to ask.")
