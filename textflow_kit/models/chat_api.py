"""The Chat Completions API: write a request, read a reply."""

from typing import Any

from textflow_kit.models.model import Finish, Request
from textflow_kit.models.replies import Said, echo_for, read_usage
from textflow_kit.tools.calls import Message

PATH = "/chat/completions"
_REASONING = ("reasoning_content", "reasoning_details", "reasoning")
_FINISHES: dict[str, Finish] = {
    "length": "cut_off",
    "model_length": "cut_off",
    "content_filter": "refused",
}


def write(request: Request, settings: dict[str, Any], source: str) -> dict[str, Any]:
    body = {"messages": [_with_echo(message, source) for message in request.messages], **settings}
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
    return body


def _with_echo(message: Message, source: str) -> Message:
    if "echo" not in message:
        return message
    echo = echo_for(message, source)
    sent = {key: value for key, value in message.items() if key != "echo"} | echo.get("fields", {})
    if "calls" in echo and "tool_calls" in sent:
        pairs = zip(sent["tool_calls"], echo["calls"], strict=False)
        sent["tool_calls"] = [call | extras for call, extras in pairs]
    return sent


def read(answer: dict[str, Any]) -> Said:
    choice = answer["choices"][0]
    message = choice["message"]
    if choice.get("finish_reason") == "error":
        raise ValueError("generation failed")
    text = message.get("content") or ""
    if not isinstance(text, str):
        text = "".join(part["text"] for part in text if part["type"] == "text")
    finish = _FINISHES.get(choice.get("finish_reason"), "done")
    if message.get("refusal"):
        text, finish = str(message["refusal"]), "refused"

    calls = message.get("tool_calls") or []
    echo: dict[str, Any] = {}
    if fields := {key: message[key] for key in _REASONING if message.get(key) is not None}:
        echo["fields"] = fields
    if any(extras := [_extras(call) for call in calls]):
        echo["calls"] = extras
    return Said(
        text,
        [(c.get("id"), c["function"].get("name"), c["function"].get("arguments")) for c in calls],
        finish,
        read_usage(answer.get("usage"), "prompt_tokens", "completion_tokens"),
        echo,
    )


def _extras(call: dict[str, Any]) -> dict[str, Any]:
    """Such as Gemini's thought signature."""
    return {key: call[key] for key in call if key not in ("id", "type", "function", "index")}
