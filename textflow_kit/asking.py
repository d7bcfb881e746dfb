"""`ask` and `start`: a chart or a picture, a question, a strategy and a model, put together."""

import os
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from textflow_kit import strategies
from textflow_kit.charts.chart import Chart
from textflow_kit.charts.reading import load, parse
from textflow_kit.errors import TextflowError
from textflow_kit.loop import MAX_STEPS, Run, Task
from textflow_kit.models.connect import connect
from textflow_kit.models.images import is_image
from textflow_kit.models.model import Model, Reply
from textflow_kit.tools.toolbox import Toolbox

MAX_QUESTION_CHARACTERS = 100_000


def ask(chart: Any, question: str, model: Model | str = "local", **options: Any) -> Run:
    """Ask `model` a question about `chart`, and return the finished Run. See `start`."""
    return start(chart, question, model, **options).finish()


def start(
    chart: Any,
    question: str,
    model: Model | str = "local",
    *,
    strategy: str | strategies.Strategy = "lean",
    tools: Iterable[Any] = (),
    max_steps: int = MAX_STEPS,
    reader: Model | str | None = None,
) -> Run:
    """A Run that has not asked its question yet. Drive it with `run.step()`, or iterate over it.

    `chart` is a Chart, chart text, a chart's file or a picture. `reader` (by default `model`)
    turns a picture into text here and now. `tools` are added to the graph tools.
    """
    if not isinstance(question, str) or not question.strip():
        raise TextflowError("The question is empty. Give it as text.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise TextflowError(f"A question may have at most {MAX_QUESTION_CHARACTERS:,} characters.")
    if max_steps < 1:
        raise TextflowError("max_steps must be at least 1.")
    function, model = strategies.find_strategy(strategy), connect(model or "local")

    reading: list[Reply] = []
    if function is strategies.image:
        if not is_image(chart):
            raise TextflowError("The strategy `image` needs a picture, such as a PNG file.")
        plan, chart = function(chart, question), None
    else:
        if not isinstance(chart, Chart) and is_image(chart):
            from textflow_kit.textualizer import textualize

            read = textualize(chart, model=connect(reader or model))
            chart, reading = read.chart, read.replies
        chart = as_chart(chart)
        plan = function(
            Task(question, chart, Toolbox(tools).with_chart(chart), model.context_tokens)
        )
    return Run(
        question,
        function.__name__,
        model.name,
        list(plan.messages),
        model.settings,
        max_steps,
        notes=plan.notes,
        chart_in_view=plan.chart_in_view,
        seconds=sum(reply.seconds for reply in reading),
        reading=reading,
        chart=chart,
        model=model,
        plan=plan,
    )


def as_chart(chart: Any) -> Chart:
    if isinstance(chart, Chart):
        return chart
    if isinstance(chart, PathLike) or (isinstance(chart, str) and os.path.isfile(chart)):  # noqa: PTH113
        return load(Path(chart))
    return parse(chart)
