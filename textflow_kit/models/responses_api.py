"""The Responses API: write a request from Chat Completions messages, read a reply."""

from collections.abc import Iterator
from typing import Any

from textflow_kit.models.model import Finish, Request
from textflow_kit.models.replies import Said, echo_for
from textflow_kit.tools.calls import Message

PATH = "/responses"


def write(request: Request, settings: dict[str, Any], source: str) -> dict[str, Any]:
    items = [item for message in request.messages for item in _items(message, source)]
    body = {"input": items, "include": ["reasoning.encrypted_content"], **settings}
    for name in ("max_tokens", "max_completion_tokens"):
        if name in body:
            body["max_output_tokens"] = body.pop(name)
    if "reasoning_effort" in body:
        body["reasoning"] = {**body.get("reasoning", {}), "effort": body.pop("reasoning_effort")}
    if request.tools:
        # Left unsaid, `strict` is on here, and makes every optional argument required.
        body["tools"] = [{"type": "function", **tool, "strict": False} for tool in request.tools]
    return body


def _items(message: Message, source: str) -> Iterator[dict[str, Any]]:
    role, content = message["role"], message.get("content")
    if isinstance(content, list):
        content = [_part(part, role) for part in content]
    calls = (
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls") or ()
    )
    if role == "tool":
        call_id = message["tool_call_id"]
        yield {"type": "function_call_output", "call_id": call_id, "output": content}
    elif output := echo_for(message, source).get("output"):
        # The message holds each call's mended id and arguments.
        for item in output:
            if item["type"] != "function_call":
                yield item
            elif call := next(calls, None):
                yield item | call
    else:
        if content:
            yield {"role": role, "content": content}
        yield from calls


def _part(part: dict[str, Any], role: str) -> dict[str, Any]:
    if part["type"] == "text":
        return {
            "type": "output_text" if role == "assistant" else "input_text",
            "text": part["text"],
        }
    if part["type"] == "image_url":
        url, detail = part["image_url"]["url"], part["image_url"].get("detail", "auto")
        return {"type": "input_image", "image_url": url, "detail": detail}
    return part


def read(answer: dict[str, Any]) -> Said:
    output, status = answer["output"], answer.get("status") or "completed"
    if status not in ("completed", "incomplete"):
        raise ValueError(status)
    messages = [item for item in output if item["type"] == "message"]
    final = [item for item in messages if item.get("phase") == "final_answer"]
    parts = [part for item in final or messages for part in item["content"]]
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")

    finish: Finish = "done"
    if refusal := "".join(part["refusal"] for part in parts if part["type"] == "refusal"):
        text, finish = refusal, "refused"
    elif status == "incomplete":
        reason = (answer.get("incomplete_details") or {}).get("reason")
        finish = "refused" if reason == "content_filter" else "cut_off"
    calls = [item for item in output if item["type"] == "function_call"]
    return Said(
        text,
        [(call.get("call_id"), call.get("name"), call.get("arguments")) for call in calls],
        finish,
        echo={"output": output},
    )
