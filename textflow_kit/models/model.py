"""The Model interface: messages and tools go in, one reply comes out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, Literal

from pydantic import TypeAdapter

from textflow_kit.errors import TextflowError
from textflow_kit.tools.calls import Message, ToolCall

if TYPE_CHECKING:
    import openai

    from textflow_kit.tools.tool import Tool

# "unparsed_call": the model wrote a call as text, and the server did not recognise it.
Finish = Literal["done", "cut_off", "refused", "unparsed_call"]
ToolChoice = Literal["auto", "required", "none"]

# Opens the first real question after worked examples, so that no model takes them for facts.
END_OF_EXAMPLES = "The examples end here. What follows is about another chart."


class ModelError(TextflowError):
    """No request to this model can work: a bad key, no quota, an unknown name, no tool support."""


class TransportError(ModelError):
    """This request got no usable reply, even after retries. A later one may."""


class TooLongError(ModelError):
    """This request does not fit the model's context."""


@dataclass(frozen=True)
class Usage:
    """Token counts; None is unknown. The last three are parts of the first two."""

    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cached_tokens: int | None = 0
    cache_write_tokens: int | None = 0
    reasoning_tokens: int | None = 0

    def __add__(self, other: Usage) -> Usage:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Usage(*(None if a is None or b is None else a + b for a, b in pairs))

    @property
    def known(self) -> bool:
        return self.input_tokens is not None and self.output_tokens is not None


UNKNOWN_USAGE = Usage(None, None, None, None, None)


@dataclass(frozen=True)
class Request:
    """All that decides a model's reply."""

    messages: list[Message]
    tools: list[dict[str, Any]] = field(default_factory=list)  # each a `Tool.schema`
    # Advice for small models. Endpoints ignore or refuse it, so only the local model is told.
    tool_choice: ToolChoice = "auto"


@dataclass(frozen=True)
class Reply:
    """One reply. Append `message` to the conversation, then one result for each call."""

    message: Message
    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    finish: Finish = "done"
    usage: Usage = Usage()
    cost: float | None = None  # estimated US dollars
    seconds: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        return _REPLY.dump_python(self)

    @staticmethod
    def from_dict(saved: dict[str, Any]) -> Reply:
        return _REPLY.validate_python(saved)


_REPLY = TypeAdapter(Reply)


def add_cost(total: float | None, cost: float | None) -> float | None:
    return None if total is None or cost is None else total + cost


def total_cost(costs: Iterable[float | None]) -> float | None:
    """The sum, or None if any part is unknown."""
    nothing: float | None = 0.0
    return reduce(add_cost, costs, nothing)


class Paid:
    """The totals of anything that took `replies`."""

    @property
    def usage(self) -> Usage:
        return sum((reply.usage for reply in self.replies), Usage())

    @property
    def cost(self) -> float | None:
        """Estimated US dollars, or None when the price is unknown."""
        return total_cost(reply.cost for reply in self.replies)

    if TYPE_CHECKING:
        replies: Any  # a list of Reply, as a field or a property


@dataclass(frozen=True)
class Charge:
    """One attempt that a server may bill, whether or not it gave a reply."""

    usage: Usage
    cost: float | None  # None where the usage or the price is unknown
    replayed: bool = False  # it came from a recording, so nothing was paid this time


@dataclass(frozen=True)
class Wait:
    """A request starts to wait: for `seconds`, or for a time that nobody knows."""

    reason: str
    seconds: float | None = None

    def __str__(self) -> str:
        if self.seconds is None:
            return self.reason
        return f"{self.reason}, again in {max(1, round(self.seconds))} s"


Listener = Callable[[Charge | Wait], object]
_listener: ContextVar[Listener] = ContextVar("listener", default=lambda event: None)


def tell(event: Charge | Wait) -> None:
    """Pass `event` to those who are `listening` in this thread."""
    _listener.get()(event)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener` with each Charge and Wait of this thread's requests, when it happens.

    Listeners nest, and the outer hears first. An error that one raises ends the request.
    """
    outer = _listener.get()
    token = _listener.set(lambda event: (outer(event), listener(event)))
    try:
        yield
    finally:
        _listener.reset(token)


class Model(ABC):
    """Anything that replies. A new kind of model sets `name` and implements `send`."""

    name: str
    context_tokens: int | None = None  # None where the model does not say
    max_concurrency: int | None = None  # more requests than this at once would only queue
    _label: str | None = None

    @property
    def label(self) -> str:
        """What results call this model: its name, unless it was given a label. It is never sent."""
        return self._label or self.name

    @label.setter
    def label(self, label: str) -> None:
        self._label = label

    @property
    def settings(self) -> dict[str, Any]:
        """What shapes the replies besides the name, as JSON. Never holds a key."""
        return {}

    def reply(
        self,
        messages: Sequence[Message],
        tools: Iterable[Tool] = (),
        tool_choice: ToolChoice = "auto",
    ) -> Reply:
        """Send one request. Nothing is run: the calls in the reply are the caller's to answer."""
        return self.charged(Request(list(messages), [tool.schema for tool in tools], tool_choice))

    def charged(self, request: Request) -> Reply:
        """`send`, with a Charge for the reply unless the model told of its attempts itself."""
        outer, told = _listener.get(), False

        def relay(event: Charge | Wait) -> None:
            nonlocal told
            if isinstance(event, Charge):
                told = True
                if event.cost is None and event.usage.known:  # a wrapper may know the price
                    event = replace(event, cost=self.price(event.usage))
            outer(event)

        token = _listener.set(relay)
        try:
            reply = self.send(request)
            if not told:
                relay(Charge(reply.usage, reply.cost))
            return reply
        finally:
            _listener.reset(token)

    @abstractmethod
    def send(self, request: Request) -> Reply:
        """Get the reply to `request`, or raise a `ModelError`. Safe to call from many threads."""

    def client(self) -> openai.OpenAI:
        """An `openai` client whose `chat.completions.create` this model answers."""
        from textflow_kit.models.client import openai_client

        return openai_client(
            self.name, self.settings, lambda *fields: self.charged(Request(*fields)).to_dict()
        )

    def price(self, usage: Usage) -> float | None:
        """Estimated US dollars for one request's `usage`, or None when the price is unknown."""
        return None

    def interrupt(self) -> None:  # noqa: B027  (most models never wait)
        """Make the requests that are waiting to try again, in any thread, give up."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.label}>"
