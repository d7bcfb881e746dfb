"""A model on this machine: one of the embedded ones, or any GGUF file."""

import hashlib
import json
import re
import time
from pathlib import Path
from typing import Any

from textflow_kit.models import server, steering
from textflow_kit.models.download import Weights, fetch
from textflow_kit.models.model import (
    Finish,
    Model,
    ModelError,
    Reply,
    Request,
    TooLongError,
    Usage,
    Wait,
    tell,
)
from textflow_kit.models.replies import Said, make_reply

_CHECKPOINT = ("config.json", "tokenizer.json")
_SHARDS = ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors")
EMBEDDED = {
    "smollm3": Weights(
        "HuggingFaceTB/SmolLM3-3B",
        (*_CHECKPOINT, *_SHARDS),
        "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
        "Q4_0",
        download_bytes=6.17e9,
        kept_bytes=1.87e9,
    ),
    "granite": Weights(
        "ibm-granite/granite-3.3-2b-instruct",
        (*_CHECKPOINT, *_SHARDS),
        "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
        "Q4_0",
        download_bytes=5.07e9,
        kept_bytes=1.48e9,
    ),
    "smollm2": Weights(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        (*_CHECKPOINT, "model.safetensors"),
        "31b70e2e869a7173562077fd711b654946d38674",
        "Q8_0",
        download_bytes=3.43e9,
        kept_bytes=1.83e9,
    ),
}
DEFAULT = "smollm3"

# Their own templates add today's date, or instructions of their own.
_CHATML = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + "
    "(THOUGHT if m.role == 'assistant' else '') + m.content + '<|im_end|>\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' + THOUGHT }}{% endif %}"
)
_TEMPLATES = {
    EMBEDDED["smollm2"]: _CHATML.replace("THOUGHT", "''"),
    EMBEDDED["smollm3"]: _CHATML.replace("THOUGHT", "'<think>\n\n</think>\n'"),
    EMBEDDED["granite"]: (
        "{% for m in messages %}{{ '<|start_of_role|>' + m.role + '<|end_of_role|>' + m.content + "
        "'<|end_of_text|>\n' }}{% endfor %}"
        "{% if add_generation_prompt %}<|start_of_role|>assistant<|end_of_role|>{% endif %}"
    ),
}

LONG_OPENING = 1_500  # characters; a shorter one is read sooner than it is loaded
CANNOT_SEE = (
    "cannot see pictures. Let the picture be traced, with a strategy such as `lean`, or name a "
    "vision model: at OpenAI (--model NAME) or on your own server (--model NAME --base-url URL)."
)


class LocalModel(Model):
    """A GGUF file, or weights on the hub. It is fetched and loaded on first use."""

    max_concurrency = 1

    def __init__(self, name: str = "local", *, context_tokens: int = 8192, **settings: Any) -> None:
        self.source = source = _find(name)
        self.context_tokens: int = context_tokens
        self._template = _TEMPLATES.get(source, "") if isinstance(source, Weights) else ""
        self._weights: dict[str, Any]
        if isinstance(source, Path):
            self.name, self._weights = source.name, {"bytes": source.stat().st_size}
        elif source.quantization:
            self.name = source.repository.partition("/")[2]
            self._weights = {"quantization": source.quantization}
        else:
            self.name, self._weights = source.path.name, {"repository": source.repository}
        # A file may hold a model that thinks aloud whatever it is told; ours only ramble on.
        self._settings = {
            "temperature": 0,
            "max_tokens": 256 if self._template else 2048,
            **settings,
        }
        self._serving: server.Server | None = None

    @property
    def settings(self) -> dict[str, Any]:
        wording = hashlib.sha256((self._template + steering.sample()).encode()).hexdigest()[:8]
        fixed = {"context": self.context_tokens, "template": wording}
        return {**self._settings, **self._weights, **fixed}

    @property
    def download(self) -> str | None:
        """What the first request would download, as a sentence; None if it is here already."""
        if isinstance(self.source, Path) or self.source.path.exists():
            return None
        return f"This downloads {self.source}."

    def price(self, usage: Usage) -> float:
        return 0.0

    def interrupt(self) -> None:
        if self._serving:
            self._serving.interrupt()

    def send(self, request: Request) -> Reply:
        if any(map(_holds_image, request.messages)):
            raise ModelError(f"{self.name} {CANNOT_SEE}")
        if self.download:
            tell(Wait("downloading the model"))
        path = self.source if isinstance(self.source, Path) else fetch(self.source)
        running = server.serve(path, self.context_tokens, self._template)
        with running.turn:  # a wait in line is not this request's time
            self._serving, started = running, time.perf_counter()
            try:
                said = self._complete(running, request)
            except TooLongError as error:
                raise TooLongError(
                    f"The request does not fit the {self.context_tokens:,} tokens of {self.name}. "
                    "The strategy `lean` works on charts of any size."
                ) from error
            finally:
                self._serving = None
        return make_reply(said, request, self.name, cost=0.0, seconds=time.perf_counter() - started)

    def _complete(self, running: server.Server, request: Request) -> Said:
        turns, read_first = steering.turns(request), 0
        if request.tools and len(turns[0]["content"]) > LONG_OPENING:
            read_first = running.load_opening(turns[0])
        body = {"prompt": running.prompt(turns), "grammar": steering.grammar(request)}
        answer = running.post("/completion", **self._settings | body)
        cached = max(0, answer["timings"]["cache_n"] - read_first)
        usage = Usage(answer["tokens_evaluated"], answer["tokens_predicted"], cached)
        finish: Finish = "cut_off" if answer["stop_type"] == "limit" else "done"
        text = answer["content"]
        text, calls = steering.read(text, request) if finish == "done" else (text, [])
        return Said(text, [(None, name, json.dumps(given)) for name, given in calls], finish, usage)


def _find(name: str) -> Weights | Path:
    prefix, _, rest = name.partition(":")
    if prefix == "local":
        if weights := EMBEDDED.get(rest.lower() or DEFAULT):
            return weights
        choices = ", ".join(f"local:{each}" for each in EMBEDDED)
        raise ModelError(f"There is no embedded model {name!r}. Use one of: {choices}.")
    if prefix == "hf":
        if found := re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w .+-]*/)*\w[\w .+-]*)", rest):
            return Weights(found[1], (found[2],))
        raise ModelError(f"{name!r} names no file on the hub. Write hf:OWNER/REPO/FILE.gguf.")
    if not (path := Path(name).expanduser()).is_file():
        raise ModelError(f"There is no model file at {path}.")
    return path


def _holds_image(message: dict[str, Any]) -> bool:
    parts = message.get("content")
    return isinstance(parts, list) and any(part.get("type") == "image_url" for part in parts)
