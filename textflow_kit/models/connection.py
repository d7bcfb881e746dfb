"""The way to an endpoint: its address, the key that it may see, and one HTTP exchange."""

import ipaddress
import os
import weakref
from typing import Any

import httpx2
import openai
from pydantic_core import from_json

from textflow_kit.models.failures import Failure
from textflow_kit.models.model import ModelError

OPENAI_URL = "https://api.openai.com/v1"
CONNECT_SECONDS = 10


class Connection:
    """Sends JSON through the `openai` package, from any number of threads. It never retries."""

    def __init__(
        self,
        base_url: str | None,
        api_key: str | None,
        client: openai.OpenAI | None,
        timeout: float,
    ) -> None:
        if client and (base_url or api_key):
            raise ModelError("Give either client=, or base_url= and api_key=, not both.")
        given = client.base_url if client else base_url or os.environ.get("OPENAI_BASE_URL")
        self._url = url = _read_url(str(given or OPENAI_URL))
        self.host = url.host
        self.address = str(url.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")
        self.is_openai = url.scheme == "https" and f".{url.host}".endswith(".api.openai.com")
        self.is_loopback = _is_loopback(url.host)
        self.key_variable = "OPENAI_API_KEY" if self.is_openai else "TEXTFLOW_API_KEY"
        if api_key is None:
            api_key = client.api_key if client else os.environ.get(self.key_variable, "")
        self._key = api_key.strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError("The API key holds characters that no key has. Copy it again.")
        self.has_key = bool(self._key or client)
        self.reached = False

        self._timeout = httpx2.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS))
        self._given = client and client.with_options(max_retries=0, timeout=self._timeout)
        self._idle: list[openai.OpenAI] = []
        weakref.finalize(self, _close_all, self._idle)

    def exchange(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """POST `body`, or GET without one. Returns the answer, or raises a `Failure`."""
        client = self._given or self._borrow()
        options: Any = (
            {} if self._key or self._given else {"headers": {"Authorization": openai.omit}}
        )
        try:
            if body is None:
                response = client.get(path, cast_to=httpx2.Response, options=options)
            else:
                response = client.post(path, cast_to=httpx2.Response, body=body, options=options)
        except openai.APIStatusError as error:
            self.reached = True
            raise Failure(error.body, error.status_code, error.response.headers) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__
            self.reached |= not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise Failure(f"{error.message} {cause or ''}") from None
        finally:
            if not self._given:
                self._idle.append(client)
        self.reached = True
        try:
            answer = from_json(response.content, allow_inf_nan=False)
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise Failure(f"The answer is no JSON object: {response.text}")
        if answer.get("error"):
            raise Failure(answer, 200, response.headers)
        return answer

    def hide_keys(self, text: str) -> str:
        """Servers quote the key that they refuse."""
        secrets = [self._url.password, *self._url.params.values()]
        for secret in [self._key, *(each for each in secrets if len(each) > 7)]:
            text = text.replace(secret, "[hidden]") if len(secret) > 3 else text
        return text

    def _borrow(self) -> openai.OpenAI:
        """A client for each request in flight: a shared pool checks all its sockets each time."""
        try:
            return self._idle.pop()
        except IndexError:
            return self._new_client()

    def _new_client(self) -> openai.OpenAI:
        dropped: list[str] = []
        if not self.is_openai:
            # The package adds these from OPENAI_* variables, whatever the address.
            custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            dropped += [line.partition(":")[0].strip() for line in custom if ":" in line]
            dropped += ["OpenAI-Organization", "OpenAI-Project"]
        headers: Any = dict.fromkeys(dropped, openai.omit)
        headers = {name: omit for name, omit in headers.items() if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.omit
        return openai.OpenAI(
            api_key=self._key or "none",
            admin_api_key="",
            base_url=self._url.copy_with(query=None),
            default_query=dict(self._url.params),
            default_headers=headers,
            max_retries=0,
            timeout=self._timeout,
            # A redirect, or a proxy for this machine's own address, would take the chart elsewhere.
            http_client=httpx2.Client(trust_env=not self.is_loopback, follow_redirects=False),
        )


def _read_url(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ModelError("The base URL is no web address. Write it like http://localhost:11434/v1.")
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") or "/")


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _close_all(clients: list[openai.OpenAI]) -> None:
    for client in clients:
        client.close()
