"""Models × strategies × questions, concurrently, into a folder that any later run can extend."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, product
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, NamedTuple

from textflow_kit.asking import start
from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row, encode, replace_file
from textflow_kit.loop import MAX_STEPS, Run
from textflow_kit.models.connect import connect
from textflow_kit.models.model import Model, ModelError, TransportError
from textflow_kit.questions.datasets import Dataset, Question, digest, load_dataset
from textflow_kit.strategies import Strategy, find_strategy, fingerprint, image
from textflow_kit.study import store
from textflow_kit.study.rows import asked_digest, make_row
from textflow_kit.study.sources import Sources
from textflow_kit.study.textflow_files import Readings
from textflow_kit.study.workers import CONCURRENCY, Meter, check_limits, work_through
from textflow_kit.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from textflow_kit.study.study import Study

STRATEGIES = ("plain", "lean")
_NEW, _RETRY, _DONE = range(3)


def run_study(
    dataset: str | Path | Dataset | None = None,
    model: Model | str | Iterable[Model | str] = "local",
    strategies: str | Strategy | Iterable[str | Strategy] = STRATEGIES,
    out: str | Path | None = None,
    *,
    concurrency: int = CONCURRENCY,
    max_cost: float | None = None,
    progress: bool = True,
    **design: Any,
) -> Study:
    """Ask each model each question under each strategy, and keep the results in the folder `out`.

    The same call goes on with an interrupted study. Without `out`, the folder is a temporary one.
    `max_cost` is in US dollars, for the whole folder. See `Design` for `limit`, `types`, `seed`,
    `max_steps`, `tools`, `readings` and `scores_only`.
    """
    from textflow_kit.study.study import load_study

    planned = Design(dataset, model, strategies, **design)
    out = Path(out or tempfile.mkdtemp(prefix="textflow-study-")).expanduser()
    planned.run(out, concurrency, max_cost, progress)
    return load_study(out)


class Job(NamedTuple):
    model: Model
    strategy: Strategy
    question: Question
    given: Chart | Path | TextflowError
    truth: Chart | None


class Batch(NamedTuple):
    model: Model
    strategy: Strategy
    questions: list[Question]


@dataclass
class Remaining:
    """What a folder lacks, in the order to ask it, and what it has cost so far."""

    batches: list[Batch] = field(default_factory=list)
    spent: float = 0.0
    retries: int = 0

    def __len__(self) -> int:
        return sum(len(batch.questions) for batch in self.batches)


class Design:
    """What a study asks, and of whom.

    `types` and `limit` choose questions, as in `Dataset.select`. `tools` are added to the graph
    tools. `readings` is a file from `textualize_dataset`, whose texts replace the data set's own.
    `scores_only` keeps no text of questions, charts or replies.
    """

    def __init__(
        self,
        dataset: str | Path | Dataset | None = None,
        model: Model | str | Iterable[Model | str] = "local",
        strategies: str | Strategy | Iterable[str | Strategy] = STRATEGIES,
        *,
        limit: int | None = None,
        types: str | Iterable[str] = (),
        seed: int = 0,
        max_steps: int = MAX_STEPS,
        tools: Iterable[Any] = (),
        readings: str | Path | None = None,
        scores_only: bool = False,
    ) -> None:
        if max_steps < 1:
            raise TextflowError("max_steps must be at least 1.")
        self.strategies = _by_name("strategies", map(find_strategy, _several(strategies)))
        self.dataset = load_dataset(dataset)
        self.chosen = self.dataset.select(types, limit, seed)
        self.sources = Sources(self.dataset, Readings(readings) if readings else None)
        self.models = _by_name("models", map(connect, _several(model)))
        self.max_steps, self.tools = max_steps, Toolbox(tools)
        read = self.sources.readings
        self.settings = {
            "dataset": self.dataset.name,
            "seed": seed,
            "max_steps": max_steps,
            "tools": {tool.name: digest(encode(tool.schema)) for tool in self.tools},
            "scores_only": scores_only,
            "textualizer": read and read.textualizer,
            "input_type": read and read.notation,
            "models": {name: model.settings for name, model in self.models.items()},
            "strategies": {name: fingerprint(each) for name, each in self.strategies.items()},
        }

    def __len__(self) -> int:
        return len(self.models) * len(self.strategies) * len(self.chosen)

    def run(
        self,
        out: Path,
        concurrency: int = CONCURRENCY,
        max_cost: float | None = None,
        progress: bool = True,
    ) -> list[str]:
        """Ask what `out` lacks. Returns the error of each question that was lost on the way."""
        check_limits(self.models.values(), concurrency, max_cost)
        lost: list[str] = []

        def keep(result: tuple[Job, Row, Run]) -> Row:
            job, row, run = result
            row["disputed"] = self.sources.disputed(job.question)
            row["misread"] = None if job.strategy is image else self.sources.misread(row["key"])
            row["digest"] = self._digest(job.question, job.strategy is image)
            writer.add(row, run)
            if row["outcome"] == store.LOST:
                lost.append(row["error"])
            return row

        with store.claimed(out):
            remaining = self.remaining(out)
            meter = Meter(
                len(self), len(self) - len(remaining), remaining.spent, max_cost, progress
            )
            with meter, store.Writer(out, self.settings, remaining.retries > 0) as writer:
                self._keep_readings(writer.store)
                for model, batches in groupby(remaining.batches, lambda batch: batch.model):
                    jobs = self.jobs(list(batches))
                    work_through(jobs, self._ask, keep, model, concurrency, meter)
        return lost

    def remaining(self, out: Path | None) -> Remaining:
        """Raises if the study in `out` was made with other settings, questions or charts."""
        for as_picture in {strategy is image for strategy in self.strategies.values()}:
            for key in self.chosen.keys:
                self.sources.digest(key, as_picture)  # a missing source fails before any request
        questions = self.dataset.questions
        places = {(each.key, each.question_id): place for place, each in enumerate(questions)}
        states = {pair: bytearray(len(questions)) for pair in product(self.models, self.strategies)}
        remaining = Remaining()
        if out:
            store.merged_settings(out, self.settings)
        for row in store.lines(out) if out else ():
            place = places.get((row["key"], row["question_id"]))
            answered = row["outcome"] not in store.UNANSWERED
            if place is None or (answered and self._has_changed(questions[place], row)):
                change = "is no longer in the data set" if place is None else "has changed"
                raise TextflowError(
                    f"Question {row['question_id']} about {row['key']}, or its chart, {change} "
                    f"since the study in {out} began. Change it back, or use another folder."
                )
            remaining.spent += row["cost"] or 0.0
            remaining.retries += not answered
            if state := states.get((row["model"], row["strategy"])):
                state[place] = _DONE if answered else _RETRY

        # Chart by chart, for servers that cache a prompt's start. Retries go last, so that
        # questions which always fail cannot hold up the others.
        order = sorted(self.chosen.questions, key=lambda question: question.key)
        for wanted, ((model, strategy), state) in product((_NEW, _RETRY), states.items()):
            if left := [q for q in order if state[places[q.key, q.question_id]] == wanted]:
                remaining.batches.append(Batch(self.models[model], self.strategies[strategy], left))
        return remaining

    def jobs(self, batches: Iterable[Batch]) -> Iterator[Job]:
        for model, strategy, questions in batches:
            for question in questions:
                given = self.sources.given(question.key, strategy)
                yield Job(model, strategy, question, given, self.sources.truth(question.key))

    def start(self, job: Job) -> Run:
        """The job's run. If its chart or picture cannot be read, it has ended already."""
        problem, question = job.given, job.question.question
        if not isinstance(problem, TextflowError):
            options: dict[str, Any] = {"tools": self.tools, "max_steps": self.max_steps}
            try:
                return start(job.given, question, job.model, strategy=job.strategy, **options)
            except TextflowError as error:
                problem = error
        names = question, job.strategy.__name__, job.model.name
        return Run(*names, [], outcome=store.BAD_CHART, notes=[str(problem)], chart_in_view=False)

    def _ask(self, job: Job, stopped: Event) -> tuple[Job, Row, Run]:
        run = self.start(job)
        try:
            while not run.outcome:
                if stopped.is_set():
                    raise ModelError("The study has stopped.")
                run.step()
        except TransportError as error:
            run.outcome, run.notes = store.LOST, [*run.notes, str(error)]
        return job, make_row(job.question, run, job.truth), run

    def _digest(self, question: Question, as_picture: bool) -> str:
        return asked_digest(question, self.sources.digest(question.key, as_picture))

    def _has_changed(self, question: Question, row: Row) -> bool:
        return row["digest"] != self._digest(question, row["strategy"] == image.__name__)

    def _keep_readings(self, kept: store.Store) -> None:
        if self.sources.readings and any(each is not image for each in self.strategies.values()):
            readings = {reading["key"]: reading for reading in kept.readings()}
            readings |= {key: self.sources.reading(key) for key in self.chosen.keys}
            replace_file(kept.folder / store.READINGS, map(encode, readings.values()))


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _by_name(what: str, members: Iterable[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for member in members:
        name = member.name if isinstance(member, Model) else member.__name__
        if named.setdefault(name, member) is not member:
            raise TextflowError(f"Two {what} are named {name!r}. Give each a name of its own.")
    if not named:
        raise TextflowError(f"A study needs one or more {what}.")
    return named
