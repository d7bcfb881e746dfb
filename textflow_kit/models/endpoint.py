"""A model behind an OpenAI-style endpoint."""

import logging
import random
import re
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, get_args

import openai
from openai.types import ChatModel

from textflow_kit.models import chat_api, prices, quirks, responses_api, truncation
from textflow_kit.models.failures import Failure
from textflow_kit.models.model import (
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
from textflow_kit.models.replies import Said, make_reply, read_usage, without_echo
from textflow_kit.models.transport import Transport
from textflow_kit.redacting import hide_secrets, secrets_in, without_secrets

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
_ELSEWHERE = (
    "For a model on another server, give its base URL (base_url= or --base-url). "
    "For the embedded model, which needs no key, use the name 'local'."
)


class Endpoint(Model):
    """The model `name` at `base_url`, or at OpenAI.

    `api` is "responses" at OpenAI and Azure, and "chat" elsewhere. `key_variable` holds the key
    for any host but OpenAI's. `timeout` is in seconds for each attempt, and `retries` counts
    further attempts after a fault; rate limits are waited out besides. `settings`, such as
    `temperature`, `max_tokens` and `reasoning_effort`, go into each request.

    To change what is sent, override `body`.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        key_variable: str = "TEXTFLOW_API_KEY",
        api: str | None = None,
        client: openai.OpenAI | None = None,
        timeout: float = 300,
        retries: int = 3,
        **settings: Any,
    ) -> None:
        self.name, self.retries = name, retries
        self._transport = transport = Transport(base_url, api_key, key_variable, client, timeout)
        self.base_url = transport.address
        self.api = api or ("responses" if transport.has_responses else "chat")
        if self.api not in _APIS:
            raise ModelError(f"There is no API named {api!r}. Use 'chat' or 'responses'.")
        if unfit := next(filter(_NOT_A_SETTING.fullmatch, settings), None):
            raise ModelError(f"{unfit} is no setting. Did you mean base_url=, api_key= or client=?")
        settings |= settings.pop("extra_body", None) or {}  # as the `openai` package takes it
        self._settings = {key: value for key, value in settings.items() if value is not None}
        self._secrets = [*transport.secrets, *secrets_in(self._settings)]
        self._source = f"{name} at {transport.host} ({self.api})"
        self._quirks = {"max_completion_tokens"} if transport.is_openai else set()
        self._rejections = self._interrupts = 0
        self._thread = threading.local()
        if transport.is_openai:
            self._check_openai()

    @property
    def settings(self) -> dict[str, Any]:
        shown = without_secrets(self._settings, self._transport.secrets)
        return {"base_url": self.base_url, "api": self.api, **shown}

    def price(self, usage: Usage) -> float | None:
        return self._list_price(self.name, usage, self._settings.get("service_tier"))

    def body(self, request: Request) -> dict[str, Any]:
        """The JSON to post for `request`."""
        request = quirks.fit_request(request, self._quirks)
        body = {"model": self.name, **_APIS[self.api].write(request, self._settings, self._source)}
        if not request.tools:
            body.pop("parallel_tool_calls", None)
        if self._transport.is_openai or self._transport.is_azure:
            body.setdefault("store", False)
        return quirks.fit_body(body, self._quirks)

    def send(self, request: Request) -> Reply:
        return self._persist(lambda: self._attempt(request))

    def interrupt(self) -> None:
        self._interrupts += 1

    def _attempt(self, request: Request) -> Reply:
        known, started = self._quirks, time.perf_counter()
        try:
            answer = self._transport.exchange(_APIS[self.api].PATH, self.body(request))
            said = self._read(answer)
        except Failure as failure:
            if failure.kind != "refused" and failure.kind != "unparsed_call":
                return self._attempt(self._mend(request, failure, known))
            answer = failure.answer
            said = Said(hide_secrets(failure.text, self._secrets), [], failure.kind)
        seconds, self._rejections = time.perf_counter() - started, 0

        charge = self._charge(answer)
        said.usage = charge.usage
        self._check_nothing_cut(request, charge.usage.input_tokens, answer)
        caps = [self._settings[name] for name in _CAPS if self._settings.get(name, 0) > 0]
        if said.calls and caps and (said.usage.output_tokens or 0) >= min(caps):
            said.finish = "cut_off"  # vLLM does not say so
        return make_reply(said, request, self._source, cost=charge.cost, seconds=seconds)

    def _read(self, answer: dict[str, Any]) -> Said:
        try:
            return _APIS[self.api].read(answer)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise Failure(answer | {"error": f"The answer holds no reply: {answer}"}) from None

    def _mend(self, request: Request, failure: Failure, known: set[str]) -> Request:
        """The request to try at once, where `failure` shows what the server wants. Else raise."""
        if failure.billable:
            self._charge(failure.answer)
        if failure.status and (revealed := quirks.revealed_by(failure.words) - known):
            self._quirks = self._quirks | revealed
            return request
        bare = list(map(without_echo, request.messages))
        if re.search(quirks.BOUND_THINKING, failure.words) and bare != request.messages:
            return replace(request, messages=bare)
        raise failure

    def _charge(self, answer: dict[str, Any]) -> Charge:
        usage, tier = read_usage(answer.get("usage")), answer.get("service_tier")
        cost = prices.stated_cost(answer.get("usage"))
        if cost is None and usage.known:
            # A request may be served at another tier than it asked for.
            asked = self._settings.get("service_tier")
            moved = tier and tier != asked and (tier in prices.TIERS or asked in prices.TIERS)
            cost = self._list_price(self.name, usage, tier) if moved else self.price(usage)
            if cost is None and self._transport.is_azure:  # where a name is a deployment's
                cost = self._list_price(str(answer.get("model")), usage, tier)
        tell(charge := Charge(usage, cost))
        return charge

    def _list_price(self, name: str, usage: Usage, tier: str | None) -> float | None:
        if self._transport.is_loopback:
            return None
        return prices.price(name, usage, self.base_url, tier)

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
        status = f"answered {failure.status}" if failure.status else "gave no usable answer"
        told = hide_secrets(failure.text, self._secrets)[:400]
        text = f"{self.name} at {self.base_url} {status}: {told}"
        if advice := self._advice(failure):
            text += f" ({advice})"
        if failure.kind == "too_long":
            return TooLongError(text)
        is_in_every_request = failure.param in ("model", "tools", *self._settings, *_CAPS)
        if failure.kind == "rejected" and not is_in_every_request:
            self._rejections += 1
            if self._rejections < MAX_REJECTIONS:
                return TransportError(text)
        if failure.kind == "fault" and self._transport.reached:
            return TransportError(text)
        return ModelError(text)

    def _advice(self, failure: Failure) -> str:
        if not self._transport.reached:
            return "Is the server running, and the address right?"
        if failure.kind == "rate_limit":
            return "The rate limit lasts too long to wait out. Try again later."
        if self.api == "chat" and "responses" in failure.words:
            return "Use api='responses', or --api responses."
        if self.api == "responses" and re.search("operation|api.version", failure.words):  # Azure
            return "Use api='chat', or --api chat."
        if str(failure.param) in self._settings:
            return f"Change the setting {failure.param}, or leave it out."
        return failure.advice.format(key_variable=self._transport.key_variable)

    def _check_openai(self) -> None:
        """A local model's name, or a typing error, must not send a chart to OpenAI."""
        if not self._transport.has_key:
            raise ModelError(f"To use {self.name!r} at OpenAI, set OPENAI_API_KEY. {_ELSEWHERE}")
        if self.name not in get_args(ChatModel):
            listed = self._persist(lambda: self._transport.exchange("/models")).get("data") or []
            if self.name not in [model.get("id") for model in listed]:
                raise ModelError(f"OpenAI has no model named {self.name!r}. {_ELSEWHERE}")

    def _check_nothing_cut(
        self, request: Request, tokens: int | None, answer: dict[str, Any]
    ) -> None:
        if not tokens:
            return
        if answer.get("system_fingerprint") == "fp_ollama":
            if truncation.ollama_cut(request, tokens, self._count_tokens):
                cut = f"{self.name} read only {tokens} tokens of the prompt."
                raise TooLongError(f"{cut} {truncation.ADVICE}")
            return
        last = getattr(self._thread, "last", None)
        self._thread.last = request, tokens
        if last and truncation.stopped_growing(last[0], last[1], request, tokens):
            cut = f"{self.name} may be dropping messages: its prompt stopped growing."
            warnings.warn(f"{cut} {truncation.ADVICE}", stacklevel=1)

    def _count_tokens(self, request: Request) -> int | None:
        try:
            answer = self._transport.exchange(chat_api.PATH, self.body(request) | {"max_tokens": 1})
        except Failure:
            return None
        return self._charge(answer).usage.input_tokens
