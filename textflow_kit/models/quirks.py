"""Rules that only some servers have. A refusal reveals each, and later requests then obey it."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import groupby
from typing import Any

from textflow_kit.models.model import Request
from textflow_kit.tools.calls import Message

BOUND_THINKING = r"thinking.{0,2} block|expected .thinking"  # Claude ties it to the tools on offer
_REFUSALS = {
    "max_completion_tokens": r"max_tokens.*max_completion_tokens|_parameter\W+max_tokens",
    "no_include": r"encrypted.content.*not supported",
    "no_store": r"unrecognized request argument supplied: store",
    "reasoning_content": r"reasoning_content.*(passed back|missing)|missing.*reasoning_content",
    "no_calls_without_tools": rf"toolconfig|must define .?tools|without .?tools|{BOUND_THINKING}",
    "short_ids": r"tool call id.*(length of 9|length 9)",
    "one_call_a_turn": r"only supports single tool.calls",
    "no_system": r"system role not supported|developer instruction is not enabled",
}


def revealed_by(refusal: str) -> set[str]:
    return {quirk for quirk, words in _REFUSALS.items() if re.search(words, refusal)}


def fit_request(request: Request, quirks: Collection[str]) -> Request:
    """The same conversation, in a form that a server with these quirks takes."""
    messages = request.messages
    if "no_calls_without_tools" in quirks and not request.tools:  # Bedrock
        messages = _calls_as_text(messages)
    if "short_ids" in quirks:  # Mistral
        messages = list(map(_with_short_ids, messages))
    if "one_call_a_turn" in quirks:  # Llama 3 on vLLM
        messages = _one_call_a_turn(messages)
    if "no_system" in quirks and messages[0]["role"] == "system":  # Gemma
        messages = _without_system(*messages)
    return request if messages is request.messages else replace(request, messages=messages)


def fit_body(body: dict[str, Any], quirks: Collection[str]) -> dict[str, Any]:
    if "max_completion_tokens" in quirks and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    if "no_include" in quirks:
        body.pop("include", None)
    if "no_store" in quirks:
        body.pop("store", None)
    if "reasoning_content" in quirks and "messages" in body:
        # DeepSeek wants it even on example turns, which no model made.
        body["messages"] = [
            {"reasoning_content": "", **message} if message["role"] == "assistant" else message
            for message in body["messages"]
        ]
    return body


def _calls_as_text(messages: list[Message]) -> list[Message]:
    """Each round of calls as the model's own words, and its results as one user's message."""
    written: list[Message] = []
    calls: dict[str, str] = {}
    for are_results, group in groupby(messages, lambda message: message["role"] == "tool"):
        if are_results:
            lines = [f"{calls.get(m['tool_call_id'])} gave: {m['content']}" for m in group]
            written.append({"role": "user", "content": "\n".join(lines)})
            continue
        for message in group:
            if asked := message.get("tool_calls"):
                calls = {c["id"]: "{name} with {arguments}".format(**c["function"]) for c in asked}
                text = f"{message.get('content') or ''}\nI ran {' and '.join(calls.values())}."
                message = {"role": "assistant", "content": text.strip()}
            written.append(message)
    return written


def _with_short_ids(message: Message) -> Message:
    def short(id_: str) -> str:
        fits = re.fullmatch(r"[A-Za-z0-9]{9}", id_)
        return id_ if fits else hashlib.sha256(id_.encode()).hexdigest()[:9]

    if "tool_call_id" in message:
        return message | {"tool_call_id": short(message["tool_call_id"])}
    if calls := message.get("tool_calls"):
        return message | {"tool_calls": [call | {"id": short(call["id"])} for call in calls]}
    return message


def _one_call_a_turn(messages: list[Message]) -> list[Message]:
    """Each result straight after a turn that holds only its own call."""
    written: list[Message] = []
    turns: dict[str, Message] = {}
    for message in messages:
        if calls := message.get("tool_calls"):
            turns = {call["id"]: message | {"tool_calls": [call]} for call in calls}
        elif message.get("tool_call_id") in turns:
            written += [turns[message["tool_call_id"]], message]
        else:
            written.append(message)
    return written


def _without_system(system: Message, first: Message, *rest: Message) -> list[Message]:
    rules, content = system["content"], first["content"]
    if isinstance(content, list):
        return [first | {"content": [{"type": "text", "text": rules}, *content]}, *rest]
    return [first | {"content": f"{rules}\n\n{content}"}, *rest]
