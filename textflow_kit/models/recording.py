"""Record a real model's replies to a file, and replay them with no model and no key."""

import hashlib
import json
import os
import threading
from pathlib import Path
from typing import Any

from textflow_kit import bundled, jsonl
from textflow_kit.errors import refuse_newer
from textflow_kit.models import images
from textflow_kit.models.model import (
    Charge,
    Model,
    ModelError,
    Reply,
    Request,
    TooLongError,
    Usage,
    tell,
)
from textflow_kit.redacting import without_secrets

FORMAT, VERSION = "textflow-recording", 1
_OPENING = f'{{"format":"{FORMAT}"'.encode()


class NotRecordedError(ModelError):
    """The recording has no reply to exactly this request."""


def record(model: Model, path: str | os.PathLike[str]) -> Model:
    """`model`, with each new reply added to the file at `path`. Recorded requests are replayed."""
    return Recorder(model, Path(path).expanduser())


def replay(path: str | os.PathLike[str] | None = None) -> Model:
    """The model recorded at `path`, or in the bundled recording.

    With no path and TEXTFLOW_RECORD set, the embedded model runs and is recorded in that file.
    """
    if path is None and (target := os.environ.get("TEXTFLOW_RECORD")):
        from textflow_kit.models.local import LocalModel

        return record(LocalModel(), target)
    return Replay(bundled.DATA / "recording.jsonl" if path is None else Path(path).expanduser())


class Replay(Model):
    """Stands in for the recorded model, under its name and with its usage, cost and seconds."""

    def __init__(self, path: Path) -> None:
        self._tape = _Tape(path)
        if not self._tape.header:
            raise ModelError(f"There is no recording at {path}. Make one with tk.record.")
        self.name = self._tape.header["model"]
        self.context_tokens = self._tape.header["context_tokens"]

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._tape.header["settings"])

    def send(self, request: Request) -> Reply:
        if reply := self._tape.play(_key(request)):
            return reply
        raise NotRecordedError(
            f"This request ({_hint(request)!r}) is not in {self._tape.path.name}, which holds only "
            f"what {self.name} was really asked. To ask anything, go live: use tk.connect() in "
            "place of tk.replay(), or --model local."
        )


class Recorder(Model):
    def __init__(self, model: Model, path: Path) -> None:
        self.model, self.name, self.max_concurrency = model, model.name, model.max_concurrency
        self.label = model.label
        self._tape = _Tape(path)
        self._tape.check_is_of(model)
        # Find out that the file cannot be written before a reply is paid for.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()

    @property
    def context_tokens(self) -> int | None:  # type: ignore[override]
        return self.model.context_tokens

    @property
    def settings(self) -> dict[str, Any]:
        return self.model.settings

    def price(self, usage: Usage) -> float | None:
        return self.model.price(usage)

    def interrupt(self) -> None:
        self.model.interrupt()

    def send(self, request: Request) -> Reply:
        key = _key(request)
        if reply := self._tape.play(key):
            return reply
        outcome: jsonl.Row
        try:
            outcome = {"reply": self.model.charged(request).to_dict()}
        except TooLongError as error:
            outcome = {"too_long": str(error)}
        return self._tape.add(self.model, {"request": key, "hint": _hint(request), **outcome})


class _Tape:
    """The file. It only grows, and the first reply to a request is the one that counts."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.header: dict[str, Any] = {}
        self._lines: dict[str, bytes] = {}
        self._offset = 0
        self._lock = threading.Lock()
        self._read_on()

    def play(self, key: str) -> Reply | None:
        if key not in self._lines:
            with self._lock:
                self._read_on()  # another recorder may have added it
        if key not in self._lines:
            return None
        reply = self._reply(key)
        tell(Charge(reply.usage, reply.cost, replayed=True))
        return reply

    def add(self, model: Model, entry: jsonl.Row) -> Reply:
        """Returns the reply that counts, which may be one that another recorder added first."""
        with self._lock:
            self._read_on()
            self.check_is_of(model)
            with jsonl.Journal(self.path, shared=True) as journal:
                if not self.header:
                    about = {"model": model.name, "settings": without_secrets(model.settings)}
                    header = {"format": FORMAT, "version": VERSION, **about}
                    journal.write(header | {"context_tokens": model.context_tokens})
                journal.write(entry)
            self._read_on()
            if entry["request"] not in self._lines:
                raise ModelError(f"{self.path} does not keep what is written to it.")
        return self._reply(entry["request"])

    def check_is_of(self, model: Model) -> None:
        if not self.header:
            return
        recorded = self.header["model"], without_secrets(self.header["settings"])
        given = model.name, without_secrets(json.loads(jsonl.encode(model.settings)))
        if recorded != given:
            told = "{} is a recording of {} with {}, not of {} with {}. Use another file."
            raise ModelError(told.format(self.path, *recorded, *given))

    def _reply(self, key: str) -> Reply:
        entry = json.loads(self._lines[key])
        if "too_long" in entry:
            raise TooLongError(entry["too_long"])
        return Reply.from_dict(entry["reply"])

    def _read_on(self) -> None:
        for entry, line in jsonl.scan(self.path, self._offset):
            self._take(entry, line)
            self._offset += len(line) if line.endswith(b"\n") else 0

    def _take(self, entry: jsonl.Row | None, line: bytes) -> None:
        if entry is None and (self.header or _OPENING.startswith(line.strip()[: len(_OPENING)])):
            return  # blank, or torn by a crash
        if entry is None or not (self.header or entry.get("format") == FORMAT):
            raise ModelError(f"{self.path} is not a recording.")
        if "request" in entry:
            self._lines.setdefault(entry["request"], line)
        else:
            refuse_newer(self.path, entry.get("version", VERSION), VERSION, ModelError)
            self.header = self.header or entry


def _key(request: Request) -> str:
    """A hash of the whole request. Changing it makes a new version of the format."""
    messages = [
        message | {"content": [images.fingerprint(part) for part in message["content"]]}
        if isinstance(message.get("content"), list)
        else message
        for message in request.messages
    ]
    whole = json.dumps(
        [messages, request.tools, request.tool_choice], separators=(",", ":"), sort_keys=True
    )
    return hashlib.sha256(whole.encode()).hexdigest()[:32]


def _hint(request: Request) -> str:
    """The end of the last message, for people who read the file or an error."""
    content = (request.messages[-1].get("content") if request.messages else "") or ""
    if isinstance(content, list):
        content = " ".join(part.get("text", "") for part in content)
    return content.strip()[-80:]
