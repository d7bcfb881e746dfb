"""What a request could cost, and when a budget has room to send it."""

import math
import threading
from collections.abc import Iterable
from typing import Any

from textflow_kit.errors import TextflowError
from textflow_kit.jsonl import encode
from textflow_kit.models.model import Model, Request, Usage
from textflow_kit.study.ledger import Ledger

CHARACTERS_PER_TOKEN = 3.5
PICTURE_TOKENS = 1100
LONG_REPLY = 8192  # tokens, where the model's settings give no limit
MAX_UNMETERED = 3  # this many replies of unknown cost, with none known, leave a budget blind
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class Stopped(Exception):  # noqa: N818
    """A job may send no more. It leaves no result, so the next run asks it afresh."""


def prompt_tokens(request: Request) -> int:
    """A guess, from the request's length."""
    parts: list[Any] = [*request.tools]
    for message in request.messages:
        content = message.get("content") or ""
        parts += content if isinstance(content, list) else [content]
        parts += message.get("tool_calls") or []
    pictures = [part for part in parts if isinstance(part, dict) and "image_url" in part]
    texts = (
        part if isinstance(part, str) else encode(part) for part in parts if part not in pictures
    )
    length = sum(len(text.encode(errors="replace")) for text in texts)
    return round(length / CHARACTERS_PER_TOKEN) + PICTURE_TOKENS * len(pictures)


def check_budget(max_cost: float | None, models: Iterable[Model]) -> None:
    if max_cost is None:
        return
    if not max_cost >= 0:
        raise TextflowError("The budget must be 0 or more US dollars.")
    for model in models:
        if model.price(Usage(1, 1)) is None:
            raise TextflowError(
                f"The price of {model.label} is unknown, so no budget can be kept. Set a limit "
                "on the number of questions instead."
            )


class Budget:
    """Requests go together only while the worst that all of them could cost still fits.

    Otherwise they go one by one, and the job that crosses the limit is the only one to finish.
    The worst is a reply of `max_tokens`, or twice the dearest request so far.
    """

    def __init__(self, max_cost: float | None, ledger: Ledger) -> None:
        self.limit = math.inf if max_cost is None else max_cost
        self.ledger, self.stopped = ledger, False
        self.unmetered_replies = 0
        self._changed = threading.Condition()
        self._held: dict[object, float] = {}  # by job, the worst cost of its request
        self._last_job: object = None
        self._last_worst = 0.0

    def has_room(self, running: int, finished: int) -> bool:
        """Whether to start another job. Their number grows as their cost becomes known."""
        if self.limit == math.inf:
            return True
        if not running:
            return self.ledger.spent < self.limit
        return running <= finished and self._fits((running + 1) * self._last_worst)

    def hold(self, job: object, model: Model, request: Request) -> None:
        """Wait until `job` may send `request`, or raise `Stopped`."""
        if self.limit < math.inf:
            listed = model.price(_worst_usage(model, request)) or 0.0
            with self._changed:
                self.release(job)
                while self._held and not self.stopped:
                    if self._fits(sum(self._held.values()) + self._worst(model, listed)):
                        break
                    self._changed.wait()
                if self.ledger.spent >= self.limit and job is not self._last_job:
                    raise Stopped
                self._last_job, self._last_worst = job, self._worst(model, listed)
                if self._last_worst == math.inf and self.unmetered_replies >= MAX_UNMETERED:
                    raise TextflowError(
                        "Stopped: the replies' cost is unknown, so no budget can be kept."
                    )
                self._held[job] = self._last_worst
        if self.stopped:
            raise Stopped

    def release(self, job: object) -> None:
        if job in self._held:
            with self._changed:
                del self._held[job]
                self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self.stopped = True
            self._changed.notify_all()

    def _fits(self, amount: float) -> bool:
        return self.ledger.spent + amount <= self.limit

    def _worst(self, model: Model, listed: float) -> float:
        return max(listed, 2 * self.ledger.dearest.get(model.label, math.inf))


def _worst_usage(model: Model, request: Request) -> Usage:
    limits = [model.settings.get(name) or 0 for name in _REPLY_LIMITS]
    return Usage(2 * prompt_tokens(request), max(limits) or LONG_REPLY)
