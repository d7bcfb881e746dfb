"""`ask` and `start`: a chart or a picture, a question, a strategy and a model, put together."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.parsing import embeds_chart, load, load_bytes, parse, recognise
from textflow_kit.errors import ParseError, TextflowError
from textflow_kit.loop import Run, checked_question
from textflow_kit.models.connect import connect
from textflow_kit.models.images import is_image
from textflow_kit.models.model import Model
from textflow_kit.strategies import Strategy, Task, find_strategy, wants_picture
from textflow_kit.tools.toolbox import Toolbox
from textflow_kit.transcript import MAX_STEPS

_FILE_NAME = re.compile(r"[^\n>]{1,300}\.[A-Za-z]{1,8}")  # one line, with a suffix and no arrow


def ask(chart: Any, question: str, model: Model | str = "local", **options: Any) -> Run:
    """Ask `model` a question about `chart`, and return the finished Run. See `start`."""
    return start(chart, question, model, **options).finish()


def start(
    chart: Any,
    question: str,
    model: Model | str = "local",
    *,
    strategy: str | Strategy = "lean",
    tools: Iterable[Any] = (),
    max_steps: int = MAX_STEPS,
    reader: Model | str | None = None,
) -> Run:
    """A Run that has not asked its question yet. Drive it with `run.step()`, or iterate over it.

    `chart` is a Chart, chart text, a chart's file or a picture. At the first step, `reader` (by
    default `model`) turns a picture into text; with "local", it is traced. `tools` are added to
    the graph tools.
    """
    if max_steps < 1:
        raise TextflowError("max_steps must be at least 1.")
    function, model = find_strategy(strategy), connect(model or "local")
    run = Run(checked_question(question), function.__name__, model.label, [], model.settings)
    run.model, run.max_steps = model, max_steps
    task = Task(question, Chart({}, []), Toolbox(tools), model.context_tokens)

    def plan_for(run: Run, read: Chart) -> None:
        run.chart = read
        if read is not chart:  # or else the caller has seen them
            run.notes += map(str, read.warnings)
        run.begin(function(replace(task, chart=read, tools=task.tools.with_chart(read))))

    def read_picture(run: Run) -> None:
        from textflow_kit.textualizer import textualize

        read = textualize(chart, model=connect(reader or model))
        run.reading, run.seconds = read.replies, sum(reply.seconds for reply in read.replies)
        plan_for(run, read.chart)

    is_picture = not isinstance(chart, Chart) and is_image(chart)
    if wants_picture(function):
        if not is_picture:
            raise TextflowError(f"The strategy `{run.strategy}` needs a picture, such as a PNG.")
        run.begin(function(replace(task, picture=chart)))
    elif is_picture and not embeds_chart(chart):
        run.prepare = read_picture
    else:
        plan_for(run, as_chart(chart))
    return run


def as_chart(chart: Any) -> Chart:
    if isinstance(chart, Chart):
        return chart
    if isinstance(chart, PathLike) or (
        isinstance(chart, str) and os.path.isfile(os.path.expanduser(chart))  # noqa: PTH111, PTH113
    ):
        return load(chart)
    if isinstance(chart, str) and _FILE_NAME.fullmatch(chart) and not recognise(chart):
        raise ParseError(f"There is no file {chart!r}. The working folder is {Path.cwd()}.")
    return load_bytes(chart) if isinstance(chart, bytes) else parse(chart)
