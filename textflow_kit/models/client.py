"""An `openai` client whose requests never leave the process: a model of ours answers them."""

import json
from collections.abc import Callable
from typing import Any

import httpx2
import openai

from textflow_kit.errors import TextflowError
from textflow_kit.tools.calls import Message, chosen_tools

Json = dict[str, Any]
Ask = Callable[[list[Message], list[Json], Any], Json]  # a Request's fields in, a Reply's JSON out

_FINISH_REASONS = {"cut_off": "length", "refused": "content_filter"}


def openai_client(name: str, settings: Json, ask: Ask) -> openai.OpenAI:
    def answer(request: httpx2.Request) -> httpx2.Response:
        try:
            if not request.url.path.endswith("/chat/completions"):
                raise TextflowError("This client takes only chat.completions.create.")
            reply = ask(*_read_request(json.loads(request.content), settings))
        except TextflowError as error:
            told = {"message": str(error), "type": type(error).__name__}
            return httpx2.Response(400, json={"error": told})
        return httpx2.Response(200, json=_completion(name, reply))

    http = httpx2.Client(transport=httpx2.MockTransport(answer), trust_env=False)
    return openai.OpenAI(
        base_url="http://model.invalid/v1", api_key="none", max_retries=0, http_client=http
    )


def _read_request(body: Json, settings: Json) -> tuple[list[Message], list[Json], Any]:
    body = {key: value for key, value in body.items() if value is not None and key != "model"}
    # A dumped message object has a None for each field that its reply lacked.
    messages = [
        {"content": None} | {key: value for key, value in message.items() if value is not None}
        for message in body.pop("messages")
    ]
    try:
        tools = [tool["function"] for tool in body.pop("tools", [])]
    except (KeyError, TypeError):
        raise TextflowError('Write each tool as {"type": "function", "function": ...}.') from None
    tools, choice = chosen_tools(tools, body.pop("tool_choice", None))
    held = {"stream": False, "n": 1, **settings}
    if others := [key for key, value in body.items() if value != held.get(key)]:
        raise TextflowError(
            f"This client cannot take {', '.join(others)}. It does not stream, and a model's "
            "settings are given to tk.connect."
        )
    return messages, tools, choice


def _completion(name: str, reply: Json) -> Json:
    finish = _FINISH_REASONS.get(reply["finish"], "tool_calls" if reply["tool_calls"] else "stop")
    read, written = reply["usage"]["input_tokens"], reply["usage"]["output_tokens"]
    usage = None
    if read is not None and written is not None:
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
    return {
        "id": "chatcmpl-0",
        "object": "chat.completion",
        "created": 0,  # so that a notebook's output is the same each time
        "model": name,
        "choices": [{"index": 0, "message": reply["message"], "finish_reason": finish}],
        "usage": usage,
    }
