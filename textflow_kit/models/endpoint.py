"""A model behind an OpenAI-style endpoint."""

import logging
import random
import re
import threading
import time
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, get_args

import openai
from openai.types import ChatModel

from textflow_kit.models import chat_api, prices, responses_api
from textflow_kit.models.connection import Connection
from textflow_kit.models.failures import Failure
from textflow_kit.models.model import (
    UNKNOWN_USAGE,
    Charge,
    Model,
    ModelError,
    Reply,
    Request,
    TooLongError,
    TransportError,
    Usage,
    Wait,
    tell,
)
from textflow_kit.models.replies import Said, make_reply, read_usage

T = TypeVar("T")

FIRST_WAIT = 0.5  # seconds; doubles with each try
LONGEST_WAIT = 60
PATIENCE = 3600  # seconds that one request may spend on rate limits
MAX_REJECTIONS = 10  # this many in a row are no longer about one request

_APIS = {"chat": chat_api, "responses": responses_api}
_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# Settings are sent and recorded, so a mistyped key or address must not pass for one.
_NOT_A_SETTING = re.compile(
    r"model|messages|input|tools|tool_choice|stream|n|.*(headers|query|token|url|base|endpoint|host)"
    r"|(?!prompt_cache).*key",
    re.IGNORECASE,
)
# Rules that only a refusal reveals, each with the words of that refusal. `body` obeys them.
_QUIRKS = {
    "max_completion_tokens": r"max_tokens.*max_completion_tokens|unsupported_parameter max_tokens",
    "reasoning_content": r"reasoning_content.*(passed back|missing)|missing.*reasoning_content",
    "no_include": r"encrypted.content.*not supported",
}
_ELSEWHERE = (
    "For a model on another server, give its base URL (base_url= or --base-url). "
    "For the embedded model, which needs no key, use the name 'local'."
)


class Endpoint(Model):
    """The model `name` at `base_url`, or at OpenAI.

    `api` is "responses" at OpenAI and "chat" elsewhere. `timeout` is in seconds for each attempt,
    and `retries` counts further attempts after a fault; rate limits are waited out besides.
    `settings`, such as `temperature`, `max_tokens` and `reasoning_effort`, go into each request.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        api: str | None = None,
        client: openai.OpenAI | None = None,
        timeout: float = 300,
        retries: int = 3,
        **settings: Any,
    ) -> None:
        self.name, self.retries = name, retries
        self._connection = Connection(base_url, api_key, client, timeout)
        self.base_url = self._connection.address
        self.api = api or ("responses" if self._connection.is_openai else "chat")
        if self.api not in _APIS:
            raise ModelError(f"There is no API named {api!r}. Use 'chat' or 'responses'.")
        if unfit := next(filter(_NOT_A_SETTING.fullmatch, settings), None):
            raise ModelError(f"{unfit} is no setting. Did you mean base_url=, api_key= or client=?")
        settings |= settings.pop("extra_body", None) or {}  # as the `openai` package takes it
        self._settings = {key: value for key, value in settings.items() if value is not None}
        self._source = f"{name} at {self._connection.host} ({self.api})"
        self._quirks = {"max_completion_tokens"} if self._connection.is_openai else set()
        self._rejections = self._interrupts = 0
        self._thread = threading.local()
        if self._connection.is_openai:
            self._check_openai()

    @property
    def settings(self) -> dict[str, Any]:
        return {"base_url": self.base_url, "api": self.api, **self._settings}

    def price(self, usage: Usage) -> float | None:
        if self._connection.is_loopback:
            return None
        return prices.price(self.name, usage, self.base_url)

    def body(self, request: Request) -> dict[str, Any]:
        """The JSON to post for `request`."""
        body = {"model": self.name, **_APIS[self.api].write(request, self._settings, self._source)}
        if not request.tools:
            body.pop("parallel_tool_calls", None)
        if self._connection.is_openai:
            body.setdefault("store", False)
        if "max_completion_tokens" in self._quirks and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if "no_include" in self._quirks:
            body.pop("include", None)
        if "reasoning_content" in self._quirks and "messages" in body:
            # DeepSeek wants it even on example turns, which no model made.
            body["messages"] = [
                {"reasoning_content": "", **message} if message["role"] == "assistant" else message
                for message in body["messages"]
            ]
        return body

    def send(self, request: Request) -> Reply:
        said, seconds = self._persist(lambda: self._attempt(request))
        caps = [self._settings[name] for name in _CAPS if self._settings.get(name, 0) > 0]
        if said.calls and caps and (said.usage.output_tokens or 0) >= min(caps):
            said.finish = "cut_off"  # vLLM does not say so
        return make_reply(said, request, self._source, cost=self.price(said.usage), seconds=seconds)

    def interrupt(self) -> None:
        self._interrupts += 1

    def _attempt(self, request: Request) -> tuple[Said, float]:
        api, quirks, started = _APIS[self.api], set(self._quirks), time.perf_counter()
        try:
            answer = self._connection.exchange(api.PATH, self.body(request))
        except Failure as failure:
            kind = failure.kind
            if kind == "refused" or kind == "unparsed_call":  # noqa: SIM109  (mypy follows this)
                self._charge(None)
                said = Said(self._connection.hide_keys(failure.text), [], kind, UNKNOWN_USAGE)
                return said, time.perf_counter() - started
            if failure.billable:
                self._charge(failure.usage)
            shown = {quirk for quirk, words in _QUIRKS.items() if re.search(words, failure.words)}
            if kind in ("fatal", "rejected") and shown - quirks:
                self._quirks = self._quirks | shown
                return self._attempt(request)
            raise
        self._charge(answer.get("usage"))
        try:
            said = api.read(answer)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise Failure(f"The answer holds no reply: {answer}") from None
        self._rejections = 0
        self._check_nothing_dropped(request, said, answer.get("system_fingerprint") == "fp_ollama")
        return said, time.perf_counter() - started

    def _charge(self, reported: Any) -> None:
        names = (
            ("prompt_tokens", "completion_tokens")
            if self.api == "chat"
            else ("input_tokens", "output_tokens")
        )
        usage = read_usage(reported, *names)
        tell(Charge(usage, self.price(usage) if usage.known else None))

    def _persist(self, attempt: Callable[[], T]) -> T:
        """Call `attempt` until it works, or trying again is of no use."""
        interrupts, faults, waited, backoff = self._interrupts, 0, 0.0, FIRST_WAIT
        while True:
            try:
                return attempt()
            except Failure as caught:
                failure = caught  # so that no traceback shows the server's words unfiltered
            kind = failure.kind
            wait = max(failure.retry_after or backoff, FIRST_WAIT / 10) * random.uniform(1, 1.25)
            faults, waited = faults + (kind == "fault"), waited + wait
            hopeless = failure.final or faults > self.retries or waited > PATIENCE
            if hopeless or kind not in ("fault", "rate_limit"):
                raise self._explain(failure)
            tell(Wait("rate limited" if kind == "rate_limit" else "no usable answer", wait))
            if wait > 10:
                logging.getLogger(__name__).warning("%s is busy: waiting %d s.", self.name, wait)
            until, backoff = time.monotonic() + wait, min(backoff * 2, LONGEST_WAIT)
            while self._interrupts == interrupts and (left := until - time.monotonic()) > 0:
                time.sleep(min(left, 0.1))
            if self._interrupts != interrupts:
                raise TransportError(f"Interrupted while waiting for {self.name}.")

    def _explain(self, failure: Failure) -> ModelError:
        connection, kind = self._connection, failure.kind
        status = f"answered {failure.status}" if failure.status else "gave no usable answer"
        text = (
            f"{self.name} at {self.base_url} {status}: {connection.hide_keys(failure.text)[:400]}"
        )
        if kind == "too_long":
            return TooLongError(text)
        if not connection.reached:
            return ModelError(f"{text} (Is the server running, and the address right?)")
        if kind == "rejected" and failure.param not in {"model", "tools", *self._settings, *_CAPS}:
            self._rejections += 1
            if self._rejections < MAX_REJECTIONS:
                return TransportError(text)
        if kind == "fault":
            return TransportError(text)
        if kind == "rate_limit":
            text += " (The rate limit lasts too long to wait out. Try again later.)"
        elif failure.status == 401:
            text += f" (The key for this address comes from api_key= or {connection.key_variable}.)"
        elif failure.status == 404:
            text += " (Check the model's name, the API, and the base URL: most end in /v1.)"
        elif self.api == "chat" and "responses" in failure.words:
            text += " (Use api='responses', or --api responses.)"
        return ModelError(text)

    def _check_openai(self) -> None:
        """A local model's name, or a typing error, must not send a chart to OpenAI."""
        if not self._connection.has_key:
            raise ModelError(f"To use {self.name!r} at OpenAI, set OPENAI_API_KEY. {_ELSEWHERE}")
        if self.name not in get_args(ChatModel):
            listed = self._persist(lambda: self._connection.exchange("/models")).get("data") or []
            if self.name not in [model.get("id") for model in listed]:
                raise ModelError(f"OpenAI has no model named {self.name!r}. {_ELSEWHERE}")

    def _check_nothing_dropped(self, request: Request, said: Said, is_ollama: bool) -> None:
        """Ollama cuts a prompt that does not fit, and only its count of tokens shows it."""
        before, tokens_before = getattr(self._thread, "last", (request, None))
        tokens = said.usage.input_tokens
        self._thread.last = request, tokens
        if not tokens:
            return
        stopped_growing = (
            tokens_before
            and tokens <= tokens_before
            and len(request.messages) > len(before.messages)
            and request.messages[: len(before.messages)] == before.messages
            and (request.tools, request.tool_choice) == (before.tools, before.tool_choice)
        )
        advice = "For Ollama, set OLLAMA_CONTEXT_LENGTH higher and restart it."
        if is_ollama:
            texts = [m["content"] for m in request.messages if isinstance(m.get("content"), str)]
            # Nearly every word, number and run of punctuation takes a token of its own.
            least = sum(len(re.findall(r"[^\W\d_]+|\d+|(?<!\S)[^\w\s]+", text)) for text in texts)
            if stopped_growing or tokens < 0.8 * least:
                raise TooLongError(f"{self.name} read only {tokens} tokens of the prompt. {advice}")
        elif stopped_growing:
            message = f"{self.name} may be dropping messages: its prompt stopped growing. {advice}"
            warnings.warn(message, stacklevel=1)
