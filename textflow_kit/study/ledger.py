"""The record of every request that a server may bill. Budgets and reports read nothing else."""

import threading
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any

from textflow_kit.jsonl import Journal, Row, encode, read_lines, replace_file
from textflow_kit.models.model import add_cost

AMOUNTS = ("input_tokens", "output_tokens", "cached_tokens", "cost")
_PAID_FOR = ("model", "strategy", "key", "question_id", "case")


def ledger_file(results: Path) -> Path:
    """Each file of results has its ledger beside it: runs.jsonl has runs.charges.jsonl."""
    return results.with_suffix(".charges.jsonl")


def read_charges(results: Path) -> Iterator[Row]:
    """What was paid for the results in a file, and for work that never got there."""
    if not ledger_file(results).exists():  # version 1 kept the results' own usage alone
        for line in read_lines(results):
            if line.get("requests"):
                yield {name: line.get(name) for name in (*_PAID_FOR, "requests", *AMOUNTS)}
        return
    last_counts = {}
    for line in read_lines(ledger_file(results)):
        if "under_way" in line:
            last_counts[line["run"]] = line
        else:
            yield line
    for line in last_counts.values():  # a run that was killed never saw these replies
        if line["under_way"]:
            yield {"model": line["model"], "requests": line["under_way"], **dict.fromkeys(AMOUNTS)}


def bills(charges: Iterable[Row], key: Callable[[Row], Hashable]) -> dict[Any, Row]:
    """The totals for each `key`.

    `unmetered` counts the requests whose usage is unknown; the amounts of the others stand.
    """
    totals: dict[Any, Row] = defaultdict(
        lambda: dict.fromkeys(("requests", "unmetered", *AMOUNTS), 0)
    )
    for charge in charges:
        bill, requests = totals[key(charge)], charge.get("requests", 1)
        bill["requests"] += requests
        if _is_unmetered(charge):
            bill["unmetered"] += requests
        else:
            bill |= {name: add_cost(bill[name], charge[name]) for name in AMOUNTS}
    for bill in totals.values():
        if bill["unmetered"] == bill["requests"]:
            bill |= dict.fromkeys(AMOUNTS)
    return dict(totals)


def _is_unmetered(charge: Row) -> bool:
    return charge["cost"] is None and None in (charge["input_tokens"], charge["output_tokens"])


class Ledger:
    """Adds charges from any thread. With `only`, what other models cost is not counted."""

    def __init__(self, results: Path, only: str | None = None) -> None:
        file = ledger_file(results)
        if not file.exists():
            replace_file(file, map(encode, read_charges(results)))
        self.dearest: dict[str, float] = {}  # request, for each model with a known cost
        self._known = 0.0
        self._unmetered: Counter[str] = Counter()
        self._assumed: dict[str, float] = defaultdict(float)
        for charge in read_charges(results):
            if only in (None, charge["model"]):
                self._count(charge)
        self._journal, self._lock = Journal(file), threading.Lock()
        self._run, self._under_way = uuid.uuid4().hex[:8], 0

    @property
    def spent(self) -> float:
        """US dollars. A request of unknown usage counts as its model's dearest, or as assumed."""
        with self._lock:
            return self._known + sum(
                max(requests * self.dearest.get(model, 0), self._assumed[model])
                for model, requests in self._unmetered.items()
            )

    def add(self, charge: Row) -> None:
        with self._lock:
            self._count(charge)
            self._journal.write(charge)

    def note_under_way(self, model: str, requests: int) -> None:
        """Written ahead, so that a kill leaves a trace of the requests that it cut off."""
        if requests != self._under_way:
            with self._lock:
                self._journal.write({"under_way": requests, "model": model, "run": self._run})
            self._under_way = requests

    def close(self) -> None:
        with self._lock:
            self._journal.close()

    def _count(self, charge: Row) -> None:
        model, cost, requests = charge["model"], charge["cost"], charge.get("requests", 1)
        if cost is not None:
            self._known += cost
            self.dearest[model] = max(cost / requests, self.dearest.get(model, 0))
        elif _is_unmetered(charge):
            self._unmetered[model] += requests
            self._assumed[model] += charge.get("assumed") or 0
