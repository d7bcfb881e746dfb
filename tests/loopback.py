"""An OpenAI-style server on loopback, for both APIs, that refuses what real servers refuse.

    with Loopback(call("get_number_of_nodes"), "3") as server:    # or Loopback(function)
        model = tk.connect("any", base_url=server.url)
        server.requests, server.answered                          # lists of `Received`

A line of the script is a text, a `call`, a list of calls, a `Say`, or a fault: `error(429)`,
`Raw(...)`, `Hang(seconds)`, `DROP`, `TORN`, `GARBAGE`. A single function instead is given each
`Received` and returns the line; `faulty(function, rate, seed)` mixes faults into it.

`python tests/loopback.py [LATENCY]` prints its URL and serves `one_call_then_answer` until its
standard input closes, so that a benchmark does not count the server's CPU time.
"""

import base64
import itertools
import json
import random
import re
import socket
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

DIALECTS = ["generic", "openai", "gemini", "deepseek", "openrouter", "vllm", "ollama"]
DIALECTS += ["azure", "anthropic", "bedrock", "claude", "mistral", "lmstudio", "groq"]
MAX_IMAGES = {
    "vllm": (1, "At most 1 image(s) may be provided in one request."),
    "groq": (5, "Too many images provided. This model supports up to 5 images"),
    "mistral": (8, "Total number of images exceeds the maximum allowed of 8."),
}


def call(name, /, **arguments):
    return name, arguments


@dataclass
class Say:
    """A reply. Each call is (name, arguments) or (name, arguments, id); text goes unencoded."""

    text: Any = None
    calls: list = field(default_factory=list)
    finish: str | None = None  # as Chat names it
    refusal: str | None = None
    usage: tuple | None = None  # (input, output); by default, a token for every four bytes


@dataclass
class Raw:
    """An answer to send as it is."""

    body: Any
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Hang:
    """Silence, then a closed connection."""

    seconds: float = 3600


DROP = Hang(0)
TORN = Raw(b'{"choices": [{"mess', headers={"Content-Length": "900", "Connection": "close"})
GARBAGE = Raw(b"<html>Sign in to the network</html>", headers={"Content-Type": "text/html"})


def error(status, message="Something went wrong.", *, headers=None, **details):
    details = {"type": None, "param": None, "code": None, **details}
    return Raw({"error": {"message": message, **details}}, status, headers or {})


def faulty(script, rate=0.2, seed=0, hang=1.0):
    """`script`, with a share `rate` of its answers replaced by passing faults."""
    dice = random.Random(seed)
    soon = {"retry-after-ms": "10"}
    faults = [error(429, headers=soon), error(500, headers=soon), Hang(hang), DROP, TORN, GARBAGE]
    return lambda request: dice.choice(faults) if dice.random() < rate else script(request)


def one_call_then_answer(request):
    last = request.messages[-1]
    if last["role"] == "tool":
        return last["content"]
    return call("get_number_of_nodes") if request.tools else "3"


@dataclass
class Received:
    """A request. `messages` has the Chat form on both APIs; `usage` is set once it is answered."""

    path: str
    headers: dict  # with names in lower case
    body: dict
    size: int = 0
    usage: tuple | None = None

    @property
    def api(self):
        return "responses" if self.path.partition("?")[0].endswith("/responses") else "chat"

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def messages(self):
        return self.body["messages"] if self.api == "chat" else _as_chat(self.body["input"])

    @property
    def images(self):
        """The URL of each image."""
        lists = [m["content"] for m in self.messages if isinstance(m.get("content"), list)]
        urls = [part["image_url"] for parts in lists for part in parts if "image_url" in part]
        return [url if isinstance(url, str) else url["url"] for url in urls]


def _as_chat(items):
    messages = []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        kind = item.get("type", "message")
        if kind == "message":
            messages.append({"role": item["role"], "content": item["content"]})
        elif kind == "function_call_output":
            result = {"tool_call_id": item["call_id"], "content": item["output"]}
            messages.append({"role": "tool", **result})
        elif kind == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            function = {"name": item["name"], "arguments": item["arguments"]}
            written = {"id": item["call_id"], "type": "function", "function": function}
            messages[-1].setdefault("tool_calls", []).append(written)
    return messages


class Loopback:
    """`dialect` adds one kind of server's own rules and habits to those that all share.

    "claude" is Claude behind OpenRouter, and "ollama" and "vllm" serve Llama 3.1. With `context`,
    Ollama drops what does not fit in that many tokens, and LM Studio refuses it.
    """

    def __init__(
        self,
        *script,
        dialect="generic",
        latency=0.0,
        key=None,
        models=(),
        keep=True,
        context=None,
        image_tokens=768,
    ):
        assert dialect in DIALECTS
        self.script = script or (one_call_then_answer,)
        self.dialect, self.latency, self.key, self.models = dialect, latency, key, models
        self.context, self.image_tokens = context, image_tokens
        self.keep = keep  # False saves the memory of the next two
        self.requests, self.answered = [], []
        self.refusals = []  # what the server's rules objected to
        self.connections = 0
        self._lines, self._ids = itertools.count(), itertools.count(1)
        self._closed = threading.Event()
        self._sockets = set()

    def __enter__(self):
        _fields()  # now, so that the first request is not the slow one
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.loopback = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def intercept(self, monkeypatch):
        """Answer every request in place of the network, whatever host it names."""
        import httpx2

        def handle(_, request):
            raw = self.answer(str(request.url), request.headers, request.read())
            return httpx2.Response(raw.status, headers=raw.headers, content=_encode(raw.body))

        monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", handle)
        return self

    def answer(self, path, headers, content):
        headers = {name.lower(): value for name, value in headers.items()}
        request = Received(path, headers, json.loads(content or "{}"), len(content))
        if self.keep:
            self.requests.append(request)
        sent_key = headers.get("authorization", "").removeprefix("Bearer ")
        if self.key and not sent_key and self.dialect == "gemini":
            missing = {"code": 400, "message": "Missing or invalid Authorization header."}
            return Raw([{"error": missing}], 400)
        if self.key and sent_key != self.key:
            return error(401, f"Incorrect API key provided: {sent_key}", code="invalid_api_key")
        if path.endswith("/v1/models"):
            return Raw({"object": "list", "data": [{"id": name} for name in self.models]})
        if not re.search(r"/v1(beta/openai)?/(chat/completions|responses)(\?|$)", path):
            return Raw(b"404 page not found", 404)
        try:
            check(request, self.dialect)
        except Refused as refused:
            self.refusals.append(refused.args[0])
            if self.dialect == "gemini":
                return Raw([{"error": {"code": 400, "message": refused.args[0]}}], 400)
            if self.dialect == "claude":
                raw = json.dumps({"type": "error", "error": {"message": refused.args[0]}})
                return error(400, "Provider returned error", code=400, metadata={"raw": raw})
            return error(refused.status, refused.args[0], **refused.details)

        read = request.size // 4
        if self.context and self.dialect == "ollama":
            read = self._ollama_reads(request)
        elif self.context and read > self.context:
            told = "The number of tokens to keep from the initial prompt is greater than the "
            return Raw({"error": f"{told}context length. Try to load the model again."}, 400)
        self._closed.wait(self.latency)
        first = self.script[0]
        line = first(request) if callable(first) else self.script[next(self._lines)]
        if isinstance(line, Raw | Hang):
            return line
        if isinstance(line, str):
            line = Say(line)
        elif not isinstance(line, Say):
            line = Say(calls=line if isinstance(line, list) else [line])
        request.usage = line.usage or (read, len(f"{line.text}{line.calls}") // 4)
        if self.keep:
            self.answered.append(request)
        calls = [
            (id_[0] if id_ else f"call_{next(self._ids)}", name, _text(arguments))
            for name, arguments, *id_ in line.calls
        ]
        write = self._chat if request.api == "chat" else self._responses
        head = {"id": f"reply_{next(self._ids)}", "model": request.body["model"]}
        return Raw(head | write(line, calls, request))

    def _ollama_reads(self, request):
        """Each part is a message. The oldest go first, and a last one too long is cut to half."""
        system, sizes, images = 0, [], []
        for message in request.messages:
            content = message.get("content")
            for part in content if isinstance(content, list) else [message]:
                size = 0 if "image_url" in part else len(json.dumps(part)) // 4
                if message["role"] == "system":
                    system += size
                else:
                    sizes.append(size)
                    images.append("image_url" in part)
        if request.messages[-1]["role"] == "user":  # Llama 3.1 is shown the tools only then
            system += len(json.dumps(request.body.get("tools", ""))) // 4
        while len(sizes) > 1 and system + sum(sizes) + 768 * sum(images) > self.context:
            del sizes[0], images[0]
        if system + sum(sizes) > self.context:
            return self.context // 2 + 2
        return system + sum(sizes) + self.image_tokens * sum(images)

    def _chat(self, say, calls, request):
        message = {"role": "assistant", "content": say.text, "refusal": say.refusal}
        if calls:
            message["tool_calls"] = [
                {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}
                for id_, name, arguments in calls
            ]
        if self.dialect == "gemini" and calls:
            message["tool_calls"][0]["extra_content"] = SIGNATURE
        if self.dialect == "deepseek":
            message["reasoning_content"] = THOUGHT
        if self.dialect == "openrouter":
            message["reasoning_details"] = DETAILS
        if self.dialect == "claude":
            message["reasoning_details"] = _thinking_bound_to(request.body)
        finish = say.finish or ("tool_calls" if calls and self.dialect != "gemini" else "stop")
        inputs, outputs = request.usage
        return {
            "object": "chat.completion",
            "created": 0,
            "system_fingerprint": f"fp_{self.dialect}",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": _usage("prompt_tokens", inputs, "completion_tokens", outputs),
        }

    def _responses(self, say, calls, request):
        number, output = next(self._ids), []
        if self.dialect in ("openai", "azure"):
            output.append({"type": "reasoning", "id": f"rs_{number}", "summary": []})
            if "reasoning.encrypted_content" in request.body.get("include", []):
                output[0]["encrypted_content"] = THOUGHT
        if say.text or say.refusal:
            part = {"type": "output_text", "text": say.text, "annotations": []}
            part = {"type": "refusal", "refusal": say.refusal} if say.refusal else part
            phase = "commentary" if calls else "final_answer"
            item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "phase": phase}
            output.append(item | {"status": "completed", "content": [part]})
        for index, (id_, name, arguments) in enumerate(calls):
            item = {"type": "function_call", "id": f"fc_{number}_{index}", "status": "completed"}
            output.append(item | {"call_id": id_, "name": name, "arguments": arguments})
        reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(say.finish)
        inputs, outputs = request.usage
        return {
            "object": "response",
            "created_at": 0,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": output,
            "usage": _usage("input_tokens", inputs, "output_tokens", outputs),
        }


THOUGHT = "Let me think."
SIGNATURE = {"google": {"thought_signature": "c2lnbmVk"}}
DETAILS = [
    {"type": "reasoning.text", "text": THOUGHT},
    {"type": "reasoning.encrypted", "data": "x"},
]


def _thinking_bound_to(body):
    return [
        {"type": "reasoning.text", "text": THOUGHT, "signature": str(len(body.get("tools", [])))}
    ]


def _usage(input_name, inputs, output_name, outputs):
    return {
        input_name: inputs,
        output_name: outputs,
        "total_tokens": inputs + outputs,
        f"{input_name}_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        f"{output_name}_details": {"reasoning_tokens": 0},
    }


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)


def _encode(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


# The rules


class Refused(Exception):
    def __init__(self, message, status=400, **details):
        super().__init__(message)
        self.status, self.details = status, details


def require(condition, message, **details):
    if not condition:
        raise Refused(message, **details)


@cache
def _fields():
    """The fields that OpenAI's own package declares."""
    from openai.types import chat, responses
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
    from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

    kinds = {
        "chat": CompletionCreateParamsNonStreaming,
        "responses": ResponseCreateParamsNonStreaming,
        "system": chat.ChatCompletionSystemMessageParam,
        "developer": chat.ChatCompletionDeveloperMessageParam,
        "user": chat.ChatCompletionUserMessageParam,
        "assistant": chat.ChatCompletionAssistantMessageParam,
        "tool": chat.ChatCompletionToolMessageParam,
        "call": chat.ChatCompletionMessageFunctionToolCallParam,
        "chat tool": chat.ChatCompletionFunctionToolParam,
        "responses tool": responses.FunctionToolParam,
        "message": responses.ResponseOutputMessageParam,
        "function_call": responses.ResponseFunctionToolCallParam,
        "function_call_output": responses.response_input_param.FunctionCallOutput,
        "reasoning": responses.ResponseReasoningItemParam,
    }
    return {name: set(kind.__annotations__) for name, kind in kinds.items()}


def _known(value, kind, *extra):
    unknown = value.keys() - _fields()[kind] - set(extra)
    require(not unknown, f"Unknown parameter in {kind}: {unknown}", code="unknown_parameter")


def check(request, dialect):
    body = request.body
    _known(body, request.api)
    require(body.get("model"), "You must provide a model.", param="model")
    require(body.get("tools") != [], "`tools` must not be an empty array.", param="tools")
    for name in ("parallel_tool_calls", "tool_choice"):
        require(
            request.tools or name not in body, f"{name} is only allowed with tools.", param=name
        )
    for tool in body.get("tools", []):
        _known(tool, f"{request.api} tool")
        function = tool["function"] if request.api == "chat" else tool
        require(re.fullmatch(NAME, function["name"]), "Invalid tool name.", param="tools")
        if function.get("strict", request.api == "responses"):
            schema = function["parameters"]
            whole = set(schema.get("required", [])) == set(schema.get("properties", []))
            require(whole and schema.get("additionalProperties") is False, "Invalid strict schema.")
    (_check_chat if request.api == "chat" else _check_responses)(body, dialect)
    _check_calls(request.messages)
    require(request.size <= 50e6, "Request too large.", status=413)
    for url in request.images:
        head, _, data = url.partition(",")
        require(re.fullmatch("data:image/(png|jpeg|webp);base64", head), "Invalid image input.")
        require(0 < len(base64.b64decode(data, validate=True)) <= 20e6, "Image too large.")

    most, too_many = MAX_IMAGES.get(dialect, (100, "Too many images."))
    require(len(request.images) <= most, too_many)
    turns = [message["tool_calls"] for message in request.messages if message.get("tool_calls")]
    if dialect == "bedrock" and turns:
        needed = "The toolConfig field must be defined when using toolUse and toolResult blocks."
        require(request.tools, needed)
    for calls in turns:
        single = "This model only supports single tool-calls at once!"
        require(dialect != "vllm" or len(calls) == 1, single)
        for id_ in [each["id"] for each in calls if dialect == "mistral"]:
            rule = f"Tool call id was {id_} but must be a-z, A-Z, 0-9, with a length of 9."
            require(re.fullmatch("[A-Za-z0-9]{9}", id_), rule)

    if dialect in ("openai", "azure"):  # as a reasoning model
        unsupported = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        details = {"param": "max_tokens", "code": "unsupported_parameter"}
        require("max_tokens" not in body, unsupported, **details)
        details = {"param": "temperature", "code": "unsupported_value"}
        require(body.get("temperature", 1) == 1, "Only the default (1) is supported.", **details)
        reasons = request.api == "chat" and body.get("reasoning_effort") != "none"
        advice = "Function tools with reasoning_effort are not supported. Use /v1/responses."
        require(not (reasons and request.tools), advice, param="reasoning_effort")
    if dialect == "gemini":
        require("store" not in body, 'Invalid JSON payload received. Unknown name "store".')
    if dialect in ("deepseek", "vllm"):
        require("tool_choice" not in body, "This model does not support this tool_choice.")


NAME = r"[A-Za-z0-9_-]{1,64}"


def _check_calls(messages):
    waiting, seen = set(), set()
    for message in [*messages, {"role": "user"}]:
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "A tool message must answer a call.")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, f"These calls have no result: {waiting}")
        for each in message.get("tool_calls", []):
            require(each["id"] and each["id"] not in seen, "Missing or repeated call id.")
            require(re.fullmatch(NAME, each["function"]["name"]), "Invalid function name.")
            try:
                arguments = json.loads(each["function"]["arguments"])
            except (ValueError, TypeError):
                arguments = None
            require(isinstance(arguments, dict), "Invalid tool call arguments.")
            waiting.add(each["id"])
            seen.add(each["id"])


def _check_chat(body, dialect):
    messages = body["messages"]
    extra = {"deepseek": "reasoning_content", "openrouter": "reasoning_details"}.get(dialect)
    extra = "reasoning_details" if dialect == "claude" else extra
    last_user = max((i for i, each in enumerate(messages) if each["role"] == "user"), default=0)
    for index, message in enumerate(messages):
        _known(message, message["role"], extra)
        calls, content = message.get("tool_calls"), message.get("content")
        require(calls != [], "`tool_calls` must not be an empty array.")
        require(calls or content or message["role"] == "tool", "A message must have content.")
        for part in content if isinstance(content, list) else []:
            require(part["type"] in ("text", "image_url"), "Invalid content part.")
        for each in calls or []:
            _known(each, "call", dialect == "gemini" and "extra_content")
        if dialect == "claude" and extra in message:
            unbound = (
                "Invalid `signature` in `thinking` block. It is bound to another conversation."
            )
            require(message[extra] == _thinking_bound_to(body), unbound)
        if calls and dialect == "deepseek":
            thought = message.get("reasoning_content")
            passed = thought == THOUGHT or (thought is not None and index < last_user)
            require(passed, "The reasoning_content in the thinking mode must be passed back.")
        if calls and index > last_user:  # signatures are checked in the current turn only
            signed = calls[0].get("extra_content") == SIGNATURE
            require(signed or dialect != "gemini", "Function call is missing a thought_signature.")
            whole = message.get("reasoning_details") == DETAILS
            require(whole or dialect != "openrouter", "Reasoning details must be preserved.")


def _check_responses(body, dialect):
    items = [] if isinstance(body["input"], str) else body["input"]
    ids = [item.get("id", "") for item in items]
    for index, item in enumerate(items):
        kind, id_ = item.get("type", "message"), ids[index]
        _known(item, kind)
        if kind == "reasoning":
            stored = body.get("store", True)
            require(stored or item.get("encrypted_content"), f"{id_} not found.", status=404)
            follows = "".join(ids[index + 1 : index + 2]).startswith(("fc_", "msg_"))
            require(follows, f"{id_} was provided without its required following item.")
        elif id_ and dialect in ("openai", "azure"):
            reasoning = f"rs_{id_.split('_')[1]}"
            require(reasoning in ids[:index], f"{id_} was provided without {reasoning}.")
            require(kind != "message" or item.get("phase"), f"{id_} has lost its phase.")
        if kind == "message" and not isinstance(item["content"], str):
            said = item["role"] == "assistant"
            allowed = ("output_text", "refusal") if said else ("input_text", "input_image")
            for part in item["content"]:
                require(part["type"] in allowed, f"Invalid content part: {part['type']}.")
                require(isinstance(part.get("image_url", ""), str), "image_url must be a string.")


# HTTP


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # clients do hang up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        loopback = self.server.loopback
        loopback.connections += 1
        loopback._sockets.add(self.connection)
        try:
            super().handle()
        finally:
            loopback._sockets.discard(self.connection)

    def do_POST(self):
        loopback, length = self.server.loopback, int(self.headers.get("Content-Length", 0))
        content = self.rfile.read(length)
        raw = loopback.answer(self.path, self.headers, content) if len(content) == length else DROP
        if isinstance(raw, Hang):
            loopback._closed.wait(raw.seconds)
            self.close_connection = True
            return
        body = _encode(raw.body)
        self.send_response_only(raw.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(body), **raw.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST


if __name__ == "__main__":
    with Loopback(latency=float(sys.argv[1]) if sys.argv[1:] else 0, keep=False) as server:
        print(server.url, flush=True)
        sys.stdin.read()
