"""llama.cpp's own server, in this process, on loopback and behind a random key."""

import atexit
import hashlib
import json
import os
import secrets
import socket
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from textflow_kit.models.download import cache_folder
from textflow_kit.models.model import ModelError, TooLongError, TransportError, Wait, tell

KEPT_OPENINGS = 4  # files of 100 to 400 MB each

_running: dict[tuple[Path, int], "Server"] = {}
_starting = threading.Lock()


class Server:
    """Serves one GGUF file, one request at a time. Get it with `serve`, so that it loads once."""

    def __init__(self, path: Path, context_tokens: int, template: str) -> None:
        import xllamacpp

        self.key = secrets.token_urlsafe(32)
        self.turn = threading.Lock()
        self._connection: HTTPConnection | None = None
        self._known_openings: set[str] = set()
        self._openings = cache_folder() / "openings"
        stat = path.stat()
        self._identity = [path.name, stat.st_size, stat.st_mtime, xllamacpp.__version__]
        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [self.key]
        params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
        params.n_ctx, params.n_parallel = context_tokens, 1
        params.n_batch = 256  # tokens between two chances to notice an interruption
        params.cache_ram_mib = 2048  # prompts kept for reuse; llama.cpp's default is 8 GB
        params.slot_save_path = f"{self._openings}{os.sep}"
        params.use_jinja, params.chat_template = True, template
        params.verbosity = 0
        # On a CPU, flash attention is a third slower for the few tokens that each request adds.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
        try:
            self._server = xllamacpp.Server(params)
        except RuntimeError as error:
            raise ModelError(
                f"llama.cpp cannot load {path}: it is damaged, not a GGUF file, or too large for "
                "this machine's memory. Delete it and download it again."
            ) from error
        self._address = self._server.listening_address.removeprefix("http://")

    def post(self, path: str, **body: Any) -> dict[str, Any]:
        with closing(HTTPConnection(self._address)) as self._connection:
            try:
                headers = {"Authorization": f"Bearer {self.key}"}
                self._connection.request("POST", path, json.dumps(body), headers)
                answer = json.loads(self._connection.getresponse().read().decode(errors="replace"))
            except (OSError, HTTPException) as error:
                raise TransportError("The local model was interrupted.") from error
        if "error" in answer:
            too_long = answer["error"].get("type") == "exceed_context_size_error"
            raise (TooLongError if too_long else ModelError)(answer["error"]["message"])
        return answer

    def prompt(self, turns: list[dict[str, Any]]) -> str:
        """`turns` in the model's chat template, with no thinking aloud."""
        options = {"enable_thinking": False}
        return self.post("/apply-template", messages=turns, chat_template_kwargs=options)["prompt"]

    def load_opening(self, system: dict[str, Any]) -> int:
        """Have a long system turn read already: from a file, if any process has read it before.

        Returns the number of tokens that had to be read now.
        """
        prompt = self.prompt([system, {"role": "user", "content": "?"}])
        name = hashlib.sha256(repr([prompt, self._identity]).encode()).hexdigest()[:24]
        if name in self._known_openings:
            return 0
        read = 0
        try:
            self.post("/slots/0?action=restore", filename=name)
            (self._openings / name).touch()
        except TransportError:
            raise
        except ModelError:  # not saved yet, or damaged
            tell(Wait("reading the instructions, which takes about a minute the first time"))
            read = self.post("/completion", prompt=prompt, n_predict=1)["timings"]["prompt_n"]
            with suppress(OSError, ModelError):  # without the file, the next start is only slower
                self._save_opening(name)
        self._known_openings.add(name)
        return read

    def _save_opening(self, name: str) -> None:
        self._openings.mkdir(parents=True, exist_ok=True)
        partial = self._openings / secrets.token_hex(8)
        self.post("/slots/0?action=save", filename=partial.name)
        partial.replace(self._openings / name)
        for old in sorted(self._openings.iterdir(), key=os.path.getmtime)[:-KEPT_OPENINGS]:
            old.unlink()

    def interrupt(self) -> None:
        """End the request under way: llama.cpp drops one whose client has gone."""
        with suppress(OSError):
            if open_socket := self._connection and self._connection.sock:
                open_socket.shutdown(socket.SHUT_RDWR)

    def stop(self) -> None:
        del self._server


def _threads() -> int:
    """One for each physical core that this process may use: more would only wait for each other."""
    import psutil

    cores = psutil.cpu_count(logical=False) or 2
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores
    return int(os.environ.get("TEXTFLOW_THREADS") or min(cores, allowed))


def serve(path: Path, context_tokens: int, template: str = "") -> Server:
    """The server of a GGUF file. Without a `template`, the file's own is used."""
    with _starting:
        key = path.resolve(), context_tokens
        if key not in _running:
            _running[key] = Server(path, context_tokens, template)
        return _running[key]


@atexit.register
def stop_all() -> None:
    """Free the memory, threads and port of every local model. The next request starts it again."""
    while _running:
        _running.popitem()[1].stop()
