"""llama.cpp's own server, in this process, on loopback and behind a random key."""

import atexit
import os
import secrets
import threading
from importlib.resources import files
from pathlib import Path
from typing import Any

from textflow_kit.models.model import ModelError

CHATML = (files(__package__) / "chatml.jinja").read_text(encoding="utf-8")

_running: dict[tuple[Path, int], "Server"] = {}
_starting = threading.Lock()


class Server:
    """Serves one GGUF file. Get it with `serve`, so that a file is loaded once."""

    def __init__(self, path: Path, context_tokens: int, template: str | None) -> None:
        import xllamacpp

        self.key = secrets.token_urlsafe(32)
        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [self.key]
        params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
        params.n_ctx, params.n_parallel = context_tokens, 1
        params.cache_ram_mib = 2048  # prompts kept for reuse; llama.cpp's default is 8 GB
        params.use_jinja, params.chat_template = True, template or ""
        params.verbosity = 0
        # Calls mostly repeat the prompt's words, so guess ahead from it. The replies stay the same.
        params.speculative.types = [
            xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE
        ]
        params.speculative.ngram_simple.size_n, params.speculative.ngram_simple.size_m = 3, 5
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
        try:
            self._server = xllamacpp.Server(params)
        except RuntimeError as error:
            raise ModelError(
                f"llama.cpp cannot load {path}: it is damaged, not a GGUF file, or too large for "
                "this machine's memory. Delete it and download it again."
            ) from error
        self.address = self._server.listening_address
        self.uses_chatml = self.supports_tools = template is not None

    def properties(self) -> dict[str, Any]:
        import httpx2

        headers = {"Authorization": f"Bearer {self.key}"}
        return httpx2.get(f"{self.address}/props", headers=headers, trust_env=False).json()

    def stop(self) -> None:
        del self._server


def _threads() -> int:
    """One for each physical core that this process may use: more would only wait for each other."""
    import psutil

    cores = psutil.cpu_count(logical=False) or 2
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores
    return int(os.environ.get("TEXTFLOW_THREADS") or min(cores, allowed))


def serve(path: Path, context_tokens: int, embedded: bool) -> Server:
    with _starting:
        key = path.resolve(), context_tokens
        if key not in _running:
            _running[key] = _start(path, context_tokens, embedded)
        return _running[key]


def _start(path: Path, context_tokens: int, embedded: bool) -> Server:
    if not embedded:
        server = Server(path, context_tokens, None)
        properties = server.properties()
        server.supports_tools = properties["chat_template_caps"]["supports_tools"]
        if server.supports_tools or "<|im_start|>" not in properties["chat_template"]:
            return server
        server.stop()  # its own ChatML template would drop the tools
    return Server(path, context_tokens, CHATML)


@atexit.register
def stop_all() -> None:
    """Free the memory, threads and port of every local model. The next request starts it again."""
    while _running:
        _running.popitem()[1].stop()
