"""Many jobs for one model at once, with a progress bar, a budget and a prompt stop."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import Row
from textflow_kit.models.model import Model, TransportError, Usage
from textflow_kit.study.store import LOST

CONCURRENCY = 8
MAX_CONCURRENCY = 1024
MAX_LOST_IN_A_ROW = 20  # more than this, and the server is down
MAX_UNPRICED = 3  # this many replies of unknown cost, with none known, leave a budget blind

Job = TypeVar("Job")


def check_limits(models: Iterable[Model], concurrency: int, max_cost: float | None) -> None:
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise TextflowError(f"The concurrency must be from 1 to {MAX_CONCURRENCY}.")
    if max_cost is None:
        return
    if not max_cost >= 0:
        raise TextflowError("The budget must be 0 or more US dollars.")
    for model in models:
        if model.price(Usage(1, 1)) is None:
            raise TextflowError(
                f"The price of {model.name} is unknown, so no budget can be kept. Set a limit "
                "on the number of questions instead."
            )


class Meter:
    """Shows progress and spend, and says when the budget allows no further job."""

    def __init__(
        self, total: int, done: int, spent: float | None, max_cost: float | None, shown: bool
    ) -> None:
        from tqdm.auto import tqdm

        self.spent, self.max_cost, self.left = spent or 0.0, max_cost, total - done
        self._unpriced = MAX_UNPRICED if spent is None else 0
        self._dearest: dict[str, float] = {}  # by model
        self._tokens = 0
        # In a log, a line a minute is enough.
        watched = "ipykernel" in sys.modules or sys.stderr.isatty()
        self._bar = tqdm(
            total=total,
            initial=done,
            disable=not (shown and self.left),
            mininterval=0.2 if watched else 60,
            miniters=1,
        )

    def allows(self, model: str, in_flight: int) -> bool:
        """Jobs in flight count as the dearest so far, so only the last one can overshoot."""
        if self.max_cost is None:
            return True
        if model not in self._dearest and (in_flight or self._unpriced >= MAX_UNPRICED):
            return False
        return self.spent + in_flight * self._dearest.get(model, 0) < self.max_cost

    def add(self, row: Row) -> None:
        self.left -= 1
        if row["cost"] is None:  # as when a filter refuses a prompt
            self._unpriced += 1
            self.spent += self._dearest.get(row["model"], 0)
        elif row["requests"]:
            self.spent += row["cost"]
            self._dearest[row["model"]] = max(row["cost"], self._dearest.get(row["model"], 0))
        self._tokens += (row["input_tokens"] or 0) + (row["output_tokens"] or 0)
        spend = "price unknown" if self._unpriced and not self.spent else f"${self.spent:.4f}"
        self._bar.set_postfix_str(f"{spend}, {self._tokens:,} tokens", refresh=False)
        self._bar.update()

    def __enter__(self) -> "Meter":
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        self._bar.close()
        if error or not self.left:
            return
        if self.max_cost is not None and self.spent < self.max_cost:
            raise TextflowError("Stopped: the replies' cost is unknown, so no budget can be kept.")
        warnings.warn(
            f"Stopped at the budget, with ${self.spent:.4f} spent and {self.left:,} to go. "
            "Raise it to go on.",
            stacklevel=3,
        )


def work_through(
    jobs: Iterable[Job],
    work: Callable[[Job, threading.Event], Any],
    keep: Callable[[Any], Row],
    model: Model,
    concurrency: int,
    meter: Meter,
) -> None:
    """Call `work(job, stopped)` in threads, and `keep` with each result in this one.

    An error or Ctrl-C ends it at once. The threads are daemons, so no hung request delays that.
    """
    width = min(concurrency, model.max_concurrency or concurrency)
    todo: SimpleQueue[Job | None] = SimpleQueue()
    finished: SimpleQueue[Any] = SimpleQueue()
    stopped = threading.Event()

    def worker() -> None:
        while (job := todo.get()) is not None and not stopped.is_set():
            try:
                finished.put(work(job, stopped))
            except BaseException as error:
                finished.put(error)

    jobs = iter(jobs)
    threads = in_flight = lost = 0
    try:
        while True:
            while in_flight < width and meter.allows(model.name, in_flight):
                if (job := next(jobs, None)) is None:
                    break
                todo.put(job)
                in_flight += 1
                if threads < in_flight:
                    threads += 1
                    threading.Thread(target=worker, name="textflow-worker", daemon=True).start()
            if not in_flight:
                return
            try:
                result = finished.get(timeout=0.2)  # on Windows, Ctrl-C cannot end a plain wait
            except Empty:
                continue
            in_flight -= 1
            if isinstance(result, BaseException):
                raise result
            meter.add(row := keep(result))
            lost = lost + 1 if row["outcome"] == LOST else 0
            if lost >= MAX_LOST_IN_A_ROW:
                raise TransportError(f"Stopped after {lost} failures in a row. {row['error']}")
    except (TextflowError, KeyboardInterrupt):
        while not finished.empty():  # these are paid for
            if not isinstance(result := finished.get(), BaseException):
                meter.add(keep(result))
        raise
    finally:
        stopped.set()
        for _ in range(threads):
            todo.put(None)
        if in_flight and model:
            model.interrupt()
