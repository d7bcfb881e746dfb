"""The way to an endpoint: its address, the key that it may see, and one HTTP exchange."""

import ipaddress
import json
import os
import ssl
import weakref
from typing import Any

import httpx2
import openai
from pydantic_core import from_json

from textflow_kit.models.failures import Failure
from textflow_kit.models.model import ModelError

OPENAI_URL = "https://api.openai.com/v1"
CONNECT_SECONDS = 10
_ABOUT_THIS_MACHINE = [
    "Lang",
    "Package-Version",
    "OS",
    "Arch",
    "Runtime",
    "Runtime-Version",
    "Async",
]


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
        if base_url is None:  # an empty one is a mistake, and must not mean OpenAI
            base_url = (
                str(client.base_url) if client else os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
            )
        self._url = url = _read_url(base_url)
        self.host = url.host
        self._root = str(url.copy_with(query=None, fragment=None)).rstrip("/")
        self.address = str(httpx2.URL(self._root).copy_with(userinfo=b""))  # safe to show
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
        self._headers = self._own_headers()
        self._options: Any = {} if self._key else {"headers": {"Authorization": openai.omit}}
        # Certificates are slow to load, so all clients share them.
        secure = url.scheme == "https" and not client
        self._tls = (
            httpx2.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
        self._idle: list[openai.OpenAI] = []
        weakref.finalize(self, _close_all, self._idle)

    def exchange(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """POST `body`, or GET without one. Returns the answer, or raises a `Failure`."""
        client, raw = self._given or self._borrow(), httpx2.Response
        try:
            if body is None:
                response = client.get(path, cast_to=raw)
            elif self._given:  # it may route by path and body, as AzureOpenAI does
                response = client.post(path, cast_to=raw, body=body)
            else:  # a whole URL and ready bytes spare the package much of its work
                url, content = self._root + path, json.dumps(body).encode()
                response = client.post(url, cast_to=raw, content=content, options=self._options)
        except openai.APIStatusError as error:
            self.reached = True
            raise Failure(error.body, error.status_code, error.response.headers) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__
            sent = not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            self.reached |= sent
            raise Failure(f"{error.message} {cause or ''}", sent=sent) from None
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
        # A redirect, or a proxy for this machine's own address, would take the chart elsewhere.
        http = httpx2.Client(
            verify=self._tls, trust_env=not self.is_loopback, follow_redirects=False
        )
        return openai.OpenAI(
            api_key=self._key or "none",
            admin_api_key="",
            base_url=self._root,
            default_query=dict(self._url.params),
            default_headers=self._headers,
            max_retries=0,
            timeout=self._timeout,
            http_client=http,
        )

    def _own_headers(self) -> Any:
        dropped = [f"X-Stainless-{name}" for name in _ABOUT_THIS_MACHINE]
        if not self.is_openai:
            # The package adds these from OPENAI_* variables, whatever the address.
            custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            dropped += [line.partition(":")[0].strip() for line in custom if ":" in line]
            dropped += ["OpenAI-Organization", "OpenAI-Project"]
        headers = {name: openai.omit for name in dropped if name.lower() != "authorization"}
        return headers | {"Authorization": f"Bearer {self._key}" if self._key else openai.omit}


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
