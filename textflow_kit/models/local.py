"""A model on this machine: the embedded one, or any GGUF file."""

from __future__ import annotations

import hashlib
import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textflow_kit.models import download, server
from textflow_kit.models.model import Model, ModelError, Reply, Request, TooLongError, Usage

if TYPE_CHECKING:
    from textflow_kit.models.endpoint import Endpoint

EMBEDDED_NAME = "SmolLM2-1.7B-Instruct"
CANNOT_SEE = (
    "cannot see pictures. Name a vision model: at OpenAI (--model NAME, with OPENAI_API_KEY), or "
    "on a server of your own such as Ollama or llama.cpp (--model NAME --base-url URL). To let it "
    "read the picture and keep the local model for the question, give it as --reader or reader=."
)


class LocalModel(Model):
    """The GGUF file at `path`, or the embedded model. It is fetched and loaded on first use."""

    max_concurrency = 1

    def __init__(
        self, path: Path | None = None, *, context_tokens: int = 8192, **settings: Any
    ) -> None:
        self.path = path
        self.name = path.name if path else EMBEDDED_NAME
        self.context_tokens: int = context_tokens
        # A file may hold a model that thinks aloud first; the embedded one only rambles on.
        self._settings = {"temperature": 0, "max_tokens": 2048 if path else 256, **settings}
        self._connected: tuple[server.Server, Endpoint] | None = None
        self._one_at_a_time = threading.Lock()

    @property
    def settings(self) -> dict[str, Any]:
        template = hashlib.sha256(server.CHATML.encode()).hexdigest()[:8]
        weights = {"bytes": self.path.stat().st_size} if self.path else {"quantization": "Q8_0"}
        return {**self._settings, **weights, "context": self.context_tokens, "template": template}

    def price(self, usage: Usage) -> float:
        return 0.0

    def send(self, request: Request) -> Reply:
        if any(map(_holds_image, request.messages)):
            raise ModelError(f"{self.name} {CANNOT_SEE}")
        with self._one_at_a_time:  # the server has one slot, and a wait in line is not its time
            running, endpoint = self._connect()
            if request.tools and not running.supports_tools:
                raise ModelError(
                    f"{self.name} cannot use tools: its chat template has no place for them. "
                    "Use the strategy `plain`, or another model."
                )
            try:
                return replace(endpoint.send(request), cost=0.0)
            except TooLongError as error:
                raise TooLongError(
                    f"The request does not fit the {self.context_tokens:,} tokens of {self.name}. "
                    "The strategy `lean` works on charts of any size."
                ) from error

    def _connect(self) -> tuple[server.Server, Endpoint]:
        running = server.serve(self.path or download.fetch(), self.context_tokens, not self.path)
        if not self._connected or self._connected[0] is not running:
            from textflow_kit.models.endpoint import Endpoint
            from textflow_kit.models.llama_endpoint import SteeredEndpoint

            # A model whose own template knows tools can judge for itself when to call them.
            kind = SteeredEndpoint if running.uses_chatml else Endpoint
            options = {"timeout": 3600, "retries": 0, **self._settings}
            endpoint = kind(
                self.name, base_url=f"{running.address}/v1", api_key=running.key, **options
            )
            self._connected = running, endpoint
        return self._connected


def _holds_image(message: dict[str, Any]) -> bool:
    parts = message.get("content")
    return isinstance(parts, list) and any(part.get("type") == "image_url" for part in parts)
