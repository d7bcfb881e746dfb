"""The way to an endpoint: its address, the key that it may see, and one HTTP exchange."""

import ipaddress
import json
import os
import ssl
import weakref
from typing import Any

import httpx2
import openai

from textflow_kit.models.failures import Failure
from textflow_kit.models.model import ModelError
from textflow_kit.redacting import hide_secrets, secrets_in
from textflow_kit.tools.calls import decode

OPENAI_URL = "https://api.openai.com/v1"
CONNECT_SECONDS = 10
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_ABOUT_US = ["Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async"]


class Transport:
    """Sends JSON through the `openai` package, from any number of threads. It never retries."""

    def __init__(
        self,
        base_url: str | None,
        api_key: str | None,
        key_variable: str,
        client: openai.OpenAI | None,
        timeout: float,
    ) -> None:
        if client and (base_url or api_key):
            raise ModelError("Give either client=, or base_url= and api_key=, not both.")
        if base_url is None:  # an empty one is a mistake, and must not mean OpenAI
            base_url = (
                str(client.base_url) if client else os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
            )
        self._url = url = read_url(base_url)
        self._root = str(url.copy_with(query=None, fragment=None)).rstrip("/")
        self.host = url.host
        self.is_openai = is_openai(url)
        self.is_azure = url.host.endswith(_AZURE_HOSTS) or isinstance(client, openai.AzureOpenAI)
        self.is_loopback = _is_loopback(url.host)
        self.reached = False

        self.key_variable = "OPENAI_API_KEY" if self.is_openai else key_variable
        if api_key is None:
            api_key = client.api_key if client else os.environ.get(self.key_variable, "")
        self._key = api_key.strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError("The API key holds characters that no key has. Copy it again.")
        self.has_key = bool(self._key or client)

        self._query = dict(client.default_query if client else url.params)
        in_url = [url.username, url.password, *map(str, self._query.values())]
        self.secrets = [
            *(each for each in [self._key, *in_url] if len(each) > 7 or each == self._key),
            *secrets_in(client.default_headers if client else {}),
        ]
        self.address = hide_secrets(str(httpx2.URL(self._root).copy_with(userinfo=b"")))

        unsent = ["X-Stainless-Retry-Count", "X-Stainless-Read-Timeout"]
        unsent += [] if self._key else ["Authorization"]
        self._options: Any = {"headers": dict.fromkeys(unsent, openai.omit)}
        self._is_users_client = bool(client)
        limit = httpx2.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS))
        self._client = (client or self._new_client()).with_options(max_retries=0, timeout=limit)

    @property
    def has_responses(self) -> bool:
        """Is the Responses API known to be here? Azure's older addresses and versions lack it."""
        version = str(self._query.get("api-version", "v1"))
        is_recent = "/deployments/" not in self._root and version >= "2025-03"
        return self.is_openai or (self.is_azure and "/openai" in self._url.path and is_recent)

    def exchange(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """POST `body`, or GET without one. Returns the answer, or raises a `Failure`."""
        client, raw = self._client, httpx2.Response
        try:
            if body is None:
                response = client.get(path, cast_to=raw)
            elif self._is_users_client:  # it may route by path and body, as AzureOpenAI does
                response = client.post(path, cast_to=raw, body=body)
            else:  # a whole URL and ready bytes spare the package much of its work
                url, content = self._root + path, json.dumps(body).encode()
                response = client.post(url, cast_to=raw, content=content, options=self._options)
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            cause = error.__cause__
            sent = not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            self.reached |= sent
            raise Failure(f"{error.message} {cause or ''}", sent=sent) from None
        self.reached = True
        if isinstance(answer := decode(response.content), bytes):
            answer = response.text
        if not response.is_success or (isinstance(answer, dict) and answer.get("error")):
            raise Failure(answer, response.status_code, response.headers)
        if not isinstance(answer, dict):
            raise Failure(f"The answer is no JSON object: {response.text}")
        return answer

    def _new_client(self) -> openai.OpenAI:
        http = httpx2.Client(
            # Certificates are slow to load, and plain HTTP needs none.
            verify=self._url.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            # A redirect, or a proxy for this machine's own address, would take the chart elsewhere.
            follow_redirects=False,
            trust_env=not self.is_loopback,
        )
        http.headers.clear()  # the package sends all that is needed, and merging them is slow
        weakref.finalize(self, http.close)
        return openai.OpenAI(
            api_key=self._key or "none",
            admin_api_key="",
            base_url=self._root,
            default_query=self._query,
            default_headers=self._headers(),
            http_client=http,
        )

    def _headers(self) -> Any:
        dropped = [f"X-Stainless-{name}" for name in _ABOUT_US]
        if not self.is_openai:
            # The package adds these from OPENAI_* variables, whatever the address.
            custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            dropped += [line.partition(":")[0].strip() for line in custom if ":" in line]
            dropped += ["OpenAI-Organization", "OpenAI-Project"]
        headers: Any = {name: openai.omit for name in dropped if name.lower() != "authorization"}
        if self.is_azure and self._key:
            headers["api-key"] = self._key
        return headers | {"Authorization": f"Bearer {self._key}" if self._key else openai.omit}


def read_url(text: str) -> httpx2.URL:
    """A base URL, also from the address of an API or of an Azure resource."""
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ModelError("The base URL is no web address. Write it like http://localhost:11434/v1.")
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    return url.copy_with(path=path or ("/openai/v1" if url.host.endswith(_AZURE_HOSTS) else "/"))


def is_openai(url: httpx2.URL) -> bool:
    return url.scheme == "https" and f".{url.host}".endswith(".api.openai.com")


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified
