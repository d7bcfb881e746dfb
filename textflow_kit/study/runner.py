"""Models × strategies × questions, into a folder that any later run can extend."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from textflow_kit.asking import start
from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row, locked
from textflow_kit.loop import Run
from textflow_kit.models.connect import connect
from textflow_kit.models.model import Model, TransportError
from textflow_kit.questions.datasets import Question, Source, load_dataset
from textflow_kit.strategies import Strategy, find_strategy, wants_picture
from textflow_kit.study import fingerprints, marking, store
from textflow_kit.study.paid_jobs import CONCURRENCY, LOST, Job, Pace, work_through
from textflow_kit.study.sources import Readings, Sources
from textflow_kit.tools.toolbox import Toolbox
from textflow_kit.transcript import MAX_STEPS

if TYPE_CHECKING:
    from textflow_kit.study.study import Study

Models = Model | str | Iterable[Model | str]
Strategies = str | Strategy | Iterable[str | Strategy]

STRATEGIES = ("plain", "lean")
_NEW, _RETRY, _DONE = range(3)


def run_study(
    dataset: Source = None,
    model: Models = "local",
    strategies: Strategies = STRATEGIES,
    out: str | Path | None = None,
    *,
    concurrency: int = CONCURRENCY,
    max_cost: float | None = None,
    progress: bool = True,
    **design: Any,
) -> "Study":
    """Ask each model each question under each strategy, and keep the results in the folder `out`.

    The same call goes on with an interrupted study. Without `out`, the folder is a temporary one.
    `max_cost` is in US dollars, for the whole folder. See `Design` for the other options.
    """
    from textflow_kit.study.study import load_study  # pandas is slow to import

    planned = Design(dataset, model, strategies, **design)
    folder = Path(out or tempfile.mkdtemp(prefix="textflow-study-")).expanduser()
    way_on = f"What was answered is kept. To go on with it, give out={str(folder)!r}."
    try:
        lost = planned.run(folder, concurrency, max_cost, progress)
    except BaseException as error:
        if not out and (folder / store.RUNS).exists():
            if isinstance(error, TextflowError):
                error.args = (f"{error} {way_on}",)
            else:
                error.add_note(way_on)
        raise
    study = load_study(folder)
    if not out and (lost or len(study.runs) < len(planned)):
        warnings.warn(f"The study is incomplete. {way_on}", stacklevel=2)
    return study


class Batch(NamedTuple):
    model: Model
    strategy: Strategy
    repeat: int
    questions: list[Question]
    is_retry: bool


class Design:
    """What a study asks, and of whom.

    `types` and `limit` choose questions, as in `Dataset.select`, and each is asked `repeats` times.
    `tools` are added to the graph tools. `scorer(response, question)` replaces the kit's rules.
    `readings` is a file from `textualize_dataset`, whose texts replace the data set's own.
    `scores_only` keeps no text of questions, charts or replies.
    """

    def __init__(
        self,
        dataset: Source = None,
        model: Models = "local",
        strategies: Strategies = STRATEGIES,
        *,
        limit: int | None = None,
        types: str | Iterable[str] = (),
        seed: int = 0,
        repeats: int = 1,
        max_steps: int = MAX_STEPS,
        tools: Iterable[Any] = (),
        scorer: marking.Scorer | None = None,
        readings: str | Path | None = None,
        scores_only: bool = False,
    ) -> None:
        if min(max_steps, repeats) < 1:
            raise TextflowError("max_steps and repeats must be at least 1.")
        self.strategies = _by_name("strategies", map(find_strategy, _several(strategies)))
        self.dataset = load_dataset(dataset)
        self.chosen = self.dataset.select(types, limit, seed)
        read = Readings(readings) if readings else None
        self.sources = Sources(self.dataset, read)
        self.models = _by_name("models", map(connect, _several(model)))
        self.repeats, self.max_steps = repeats, max_steps
        self.tools, self.scorer = Toolbox(tools), scorer
        self.settings = {
            "dataset": self.dataset.name,
            "seed": seed,
            "max_steps": max_steps,
            "tools": {tool.name: fingerprints.tool_fingerprint(tool) for tool in self.tools},
            "scorer": marking.scorer_fingerprint(scorer),
            "scores_only": scores_only,
            "textualizer": read and read.textualizer,
            "input_type": read and read.notation,
            "models": {n: fingerprints.model_settings(m) for n, m in self.models.items()},
            "strategies": {
                n: fingerprints.strategy_fingerprint(s) for n, s in self.strategies.items()
            },
        }

    def __len__(self) -> int:
        return len(self.models) * len(self.strategies) * len(self.chosen) * self.repeats

    def run(
        self,
        out: Path,
        concurrency: int = CONCURRENCY,
        max_cost: float | None = None,
        progress: bool = True,
    ) -> list[str]:
        """Ask what `out` lacks. Returns the error of each question that was lost on the way."""
        pace, lost = Pace(concurrency, max_cost, progress), list[str]()
        pace.check(self.models.values())

        def keep(result: tuple[Batch, Question, Run]) -> Row:
            batch, question, run = result
            key, as_picture, correct = question.key, wants_picture(batch.strategy), None
            truth = self.sources.truth(key)
            try:
                correct = marking.score(run.answer, question, truth or run.chart, self.scorer)
            finally:  # the reply is paid for, whatever a user's scorer does
                row = marking.make_row(
                    question,
                    run,
                    correct,
                    repeat=batch.repeat,
                    truth=truth,
                    source=self.sources.digest(key, as_picture),
                    misread=None if as_picture else self.sources.misread(key),
                    disputed=self.sources.disputed(question),
                )
                writer.add(row, run)
            if row["outcome"] == LOST:
                lost.append(row["error"])
            return row

        with locked(out / store.RUNS):
            if not (batches := self.remaining(out)):
                return lost
            has_retries, left = batches[-1].is_retry, sum(len(each.questions) for each in batches)
            with closing(store.Writer(out, self.settings, has_retries)) as writer:
                if self.sources.readings and not all(map(wants_picture, self.strategies.values())):
                    writer.add_readings(map(self.sources.reading, self.chosen.keys))
                jobs = ((batch.model, self._jobs(batch)) for batch in batches)
                work_through(jobs, keep, out / store.RUNS, pace, total=len(self), left=left)
        return lost

    def remaining(self, out: Path | None) -> list[Batch]:
        """What `out` lacks. Raises if it was made with other settings, questions or charts."""
        for as_picture, key in product(
            {*map(wants_picture, self.strategies.values())}, self.chosen.keys
        ):
            self.sources.digest(key, as_picture)  # a missing source fails before any request
        questions = self.dataset.questions
        places = {(each.key, each.question_id): place for place, each in enumerate(questions)}
        passes = product(self.models, range(1, self.repeats + 1), self.strategies)
        states = {each: bytearray(len(questions)) for each in passes}
        if out:
            store.merged_settings(out, self.settings)
        for row in store.lines(out) if out else ():
            place = places.get((row["key"], row["question_id"]))
            answered = row["outcome"] not in marking.UNANSWERED
            if place is None or (answered and self._has_changed(questions[place], row)):
                change = "is no longer in the data set" if place is None else "has changed"
                raise TextflowError(
                    f"Question {row['question_id']} about {row['key']}, or its chart, {change} "
                    f"since the study in {out} began. Change it back, or use another folder. "
                    "After mending a gold answer, rescore the study with the data set."
                )
            if state := states.get((row["model"], row.get("repeat", 1), row["strategy"])):
                state[place] = _DONE if answered else _RETRY

        # Chart by chart, for servers that cache a prompt's start. Retries go last, so that
        # questions which always fail cannot hold up the others.
        order = sorted(self.chosen.questions, key=lambda question: question.key)
        return [
            Batch(self.models[model], self.strategies[strategy], repeat, left, wanted == _RETRY)
            for wanted, ((model, repeat, strategy), state) in product(
                (_NEW, _RETRY), states.items()
            )
            if (left := [q for q in order if state[places[q.key, q.question_id]] == wanted])
        ]

    def begin(
        self,
        question: Question,
        given: Chart | Path | TextflowError,
        strategy: Strategy,
        model: Model,
    ) -> Run:
        """The question's run. If its chart or picture cannot be read, it has ended already."""
        if not isinstance(given, TextflowError):
            options: dict[str, Any] = {"tools": self.tools, "max_steps": self.max_steps}
            try:
                return start(given, question.question, model, strategy=strategy, **options)
            except TextflowError as error:
                given = error
        names = question.question, strategy.__name__, model.label
        return Run(*names, [], outcome=marking.BAD_CHART, notes=[str(given)], chart_in_view=False)

    def _jobs(self, batch: Batch) -> Iterator[Job]:
        def ask(question: Question, given: Any, model: Model) -> tuple[Batch, Question, Run]:
            run = self.begin(question, given, batch.strategy, model)
            try:
                run.finish()
            except TransportError as error:
                run.outcome, run.notes = LOST, [*run.notes, str(error)]
            return batch, question, run

        names = {"strategy": batch.strategy.__name__, "repeat": batch.repeat}
        for each in batch.questions:
            given = self.sources.given(each.key, wants_picture(batch.strategy))
            yield Job(
                {"key": each.key, "question_id": each.question_id, **names},
                partial(ask, each, given),
            )

    def _has_changed(self, question: Question, row: Row) -> bool:
        """The row may be of a strategy that this run does not have, so either source will do."""
        for as_picture in False, True:
            with suppress(TextflowError):
                source = self.sources.digest(question.key, as_picture)
                if row["digest"] == marking.asked_digest(question, source):
                    return False
        return True


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _by_name(what: str, members: Iterable[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for member in members:
        name, field = (
            (member.label, "label") if isinstance(member, Model) else (member.__name__, "__name__")
        )
        if named.setdefault(name, member) is not member:
            raise TextflowError(f"Two {what} are named {name!r}. Give each a {field} of its own.")
    if not named:
        raise TextflowError(f"A study needs one or more {what}.")
    return named
