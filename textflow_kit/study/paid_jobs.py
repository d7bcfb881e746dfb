"""The runner of all paid work: many jobs at once, with a ledger, a budget and a prompt stop."""

import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row
from textflow_kit.models.model import (
    Charge,
    Model,
    Reply,
    Request,
    TransportError,
    Usage,
    Wait,
    listening,
)
from textflow_kit.models.prices import cost_text
from textflow_kit.study.budget import Budget, Stopped, check_budget, prompt_tokens
from textflow_kit.study.ledger import Ledger

CONCURRENCY = 8
MAX_CONCURRENCY = 1024
LOST = "error"  # the outcome of a job that got no reply
SCORER = "(scorer)"  # in the ledger, the name of any model that a scorer asks
MAX_LOST_IN_A_ROW = 20  # more than this, and the server is down
GRACE = 10  # seconds that an error waits for the replies under way, since they are paid for
SHORT_REPLY = 256  # tokens that a budget assumes, where a reply does not say


@dataclass(frozen=True)
class Pace:
    concurrency: int = CONCURRENCY
    max_cost: float | None = None
    progress: bool = True

    def check(self, models: Iterable[Model]) -> None:
        if not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise TextflowError(f"The concurrency must be from 1 to {MAX_CONCURRENCY}.")
        check_budget(self.max_cost, models)


class Job(NamedTuple):
    names: Row  # what its charges are for
    work: Callable[[Model], Any]  # runs in a thread, and must ask the model that it is given


def work_through(
    batches: Iterable[tuple[Model, Iterable[Job]]],
    keep: Callable[[Any], Row],
    results: Path,
    pace: Pace,
    *,
    total: int,
    left: int,
    only: str | None = None,
) -> int:
    """Do the jobs, which are the `left` of `total`. Returns how many the budget left undone.

    `keep` runs in this thread. It stores what a job gave in `results`, which the caller has
    locked, and returns a row with the `outcome` and `error`. See `Ledger` for `only`.
    """
    if not left:
        return 0
    from tqdm.auto import tqdm

    watched = "ipykernel" in sys.modules or sys.stderr.isatty()  # in a log, a line a minute will do
    shown: Row = {
        "disable": not pace.progress,
        "mininterval": 0.2 if watched else 60,
        "miniters": 1,
    }
    lost_in_a_row = 0

    def charge_scorer(event: Charge | Wait) -> None:
        """A user's scorer may ask a model of its own."""
        if isinstance(event, Charge):
            ledger.add({"model": SCORER, **vars(event.usage), "cost": event.cost})

    def keep_and_count(result: Any) -> None:
        nonlocal left, lost_in_a_row
        with listening(charge_scorer):
            row, left = keep(result), left - 1
        if pace.progress:
            bar.set_postfix_str(cost_text(ledger.spent if ledger.dearest else None), False)
            bar.update()
        lost_in_a_row = lost_in_a_row + 1 if row["outcome"] == LOST else 0
        if lost_in_a_row >= MAX_LOST_IN_A_ROW:
            raise TransportError(f"Stopped after {lost_in_a_row} failures in a row. {row['error']}")

    with (
        closing(Ledger(results, only)) as ledger,
        tqdm(total=total, initial=total - left, **shown) as bar,
    ):
        budget = Budget(pace.max_cost, ledger)
        for model, jobs in batches:
            _Crew(model, budget, pace.concurrency).work(jobs, keep_and_count)
    if left:
        warnings.warn(
            f"Stopped at the budget, with ${ledger.spent:.4f} spent and {left:,} to go. "
            "Raise it to go on.",
            stacklevel=3,
        )
    return left


class _Crew:
    """The threads for one batch. They are daemons, so no hung request delays Ctrl-C."""

    def __init__(self, model: Model, budget: Budget, concurrency: int) -> None:
        self._model, self._budget = model, budget
        self._width = min(concurrency, model.max_concurrency or concurrency)
        self._is_free = model.price(Usage(1, 1)) == 0
        self._todo: SimpleQueue[Job | None] = SimpleQueue()
        self._done: SimpleQueue[Any] = SimpleQueue()
        self._threads = self._running = self._finished = 0

    def work(self, jobs: Iterable[Job], keep: Callable[[Any], None]) -> None:
        jobs = iter(jobs)
        try:
            while self._start(jobs):
                self._collect(keep)
        except BaseException as error:
            self._budget.stop()
            self._model.interrupt()
            deadline = time.monotonic() + (GRACE if isinstance(error, Exception) else 0)
            while self._running and (time.monotonic() < deadline or not self._done.empty()):
                with suppress(Exception):  # the first error is the one to tell
                    self._collect(keep)
            with suppress(OSError):
                self._start([])
            raise
        finally:
            for _ in range(self._threads):
                self._todo.put(None)

    def _start(self, jobs: Iterable[Job]) -> int:
        """Start as many as may run. Returns how many are running."""
        starting, jobs = list[Job](), iter(jobs)
        while (running := self._running + len(starting)) < self._width:
            if not (self._budget.has_room(running, self._finished) and (job := next(jobs, None))):
                break
            starting.append(job)
        if not self._is_free:
            self._budget.ledger.note_under_way(self._model.label, running)
        for job in starting:
            self._running += 1
            self._todo.put(job)
            if self._threads < self._running:
                self._threads += 1
                threading.Thread(target=self._serve, name="textflow-worker", daemon=True).start()
        return self._running

    def _collect(self, keep: Callable[[Any], None]) -> None:
        try:
            result = self._done.get(timeout=0.2)  # on Windows, Ctrl-C cannot end a plain wait
        except Empty:
            return
        self._running, self._finished = self._running - 1, self._finished + 1
        if not isinstance(result, BaseException):
            keep(result)
        elif not isinstance(result, Stopped):
            raise result

    def _serve(self) -> None:
        while job := self._todo.get():
            model = _Metered(self._model, self._budget, job.names)
            try:
                with listening(model.hear):
                    self._done.put(job.work(model))
            except BaseException as error:
                self._done.put(error)


class _Metered(Model):
    """A model as one job has it: each attempt waits for the budget, and goes into the ledger."""

    def __init__(self, model: Model, budget: Budget, names: Row) -> None:
        self.name, self.label, self.context_tokens = model.name, model.label, model.context_tokens
        self._model, self._budget, self._names = model, budget, names
        self._request = Request([])

    @property
    def settings(self) -> dict[str, Any]:
        return self._model.settings

    def send(self, request: Request) -> Reply:
        self._request = request
        try:
            self._budget.hold(self, self._model, request)
            reply = self._model.charged(request)
            if reply.cost is None and reply.finish != "refused":
                self._budget.unmetered_replies += 1
            return reply
        except TransportError:
            if self._budget.stopped:  # the stop cut its retries short
                raise Stopped from None
            raise
        finally:
            self._budget.release(self)
            self._request = Request([])

    def charged(self, request: Request) -> Reply:
        return self.send(request)  # the model within has told of its charges

    def hear(self, event: Charge | Wait) -> None:
        if isinstance(event, Charge):
            charge = {"model": self.label, **self._names, **vars(event.usage), "cost": event.cost}
            if event.replayed and not event.cost:  # a wrapper may put a price on a free recording
                charge["cost"] = self._model.price(event.usage) or event.cost
            if event.cost is None and not event.usage.known:
                guess = Usage(prompt_tokens(self._request), SHORT_REPLY)
                charge["assumed"] = self._model.price(guess)
            self._budget.ledger.add(charge)
        elif self._request.messages:  # another attempt is coming
            self._budget.hold(self, self._model, self._request)
