"""The Chat Completions API: write a request, read a reply."""

import re
from typing import Any

from textflow_kit.models.model import Finish, Request
from textflow_kit.models.replies import Said, echo_for, without_echo
from textflow_kit.tools.calls import Message

PATH = "/chat/completions"
_REASONING = ("reasoning_content", "reasoning_details", "reasoning")
# Words in a finish reason. Gemini and OpenRouter pass on longer ones of their own.
_FINISHES: dict[str, Finish] = {
    "malformed|unexpected_(function|tool)_call": "unparsed_call",
    "filter|prohibited|safety|recitation|blocklist|refusal|sensitive|spii|guardrail": "refused",
    "length|max_tokens|context_window|repetition|too_many": "cut_off",
}
_BROKE_OFF = "error|insufficient_system_resource|abort|cancel|timeout"


def write(request: Request, settings: dict[str, Any], source: str) -> dict[str, Any]:
    body = {"messages": [_with_echo(message, source) for message in request.messages], **settings}
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
    return body


def _with_echo(message: Message, source: str) -> Message:
    if "echo" not in message:
        return message
    echo = echo_for(message, source)
    sent = without_echo(message) | echo.get("fields", {})
    if "calls" in echo and "tool_calls" in sent:
        pairs = zip(sent["tool_calls"], echo["calls"], strict=False)
        sent["tool_calls"] = [call | extras for call, extras in pairs]
    return sent


def read(answer: dict[str, Any]) -> Said:
    choice = answer["choices"][0]
    reason = f"{choice.get('finish_reason')} {choice.get('native_finish_reason')}".lower()
    finish: Finish = next(
        (end for words, end in _FINISHES.items() if re.search(words, reason)), "done"
    )
    if finish == "done" and re.search(_BROKE_OFF, reason):
        raise ValueError(reason)
    message = choice["message"] if finish == "done" else choice.get("message") or {}
    text = message.get("content") or ""
    if not isinstance(text, str):
        text = "".join(part["text"] for part in text if part["type"] == "text")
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
        echo=echo,
    )


def _extras(call: dict[str, Any]) -> dict[str, Any]:
    """Such as Gemini's thought signature."""
    return {key: call[key] for key in call if key not in ("id", "type", "function", "index")}
