"""From what a server said to a Reply whose message any server will take back."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from textflow_kit.models.model import UNKNOWN_USAGE, Finish, Reply, Request, Usage
from textflow_kit.tools.calls import Message, ToolCall, decode, unpack_arguments

_THINKING = r"(?i:(?:\w+:)?(?:think|thinking|thoughts?|reasoning|scratchpad))"
_THOUGHT_OPENS = (
    rf"<\|?(?i:start_|begin_of_)?{_THINKING}\|?>|(?<!\w)\[THINK\]|◁think▷|<\|channel>thought"
)
_THOUGHT_CLOSES = (
    rf"<\|?(?i:/|end_|end_of_){_THINKING}\|?>|\[/THINK\]|◁/think▷|<channel\|>"
    r"|<\|channel\|>final<\|message\|>"
)
_THOUGHT = re.compile(rf"(?:{_THOUGHT_OPENS}).*?(?:{_THOUGHT_CLOSES}|\Z)", re.DOTALL)
# Each family of models has its own form of call. These are calls whatever tool they name.
_CALL_MARKUP = re.compile(
    r"<[|｜]*(?:\w+:|start_)?(?:(?:tool|function).?(?:call|use)|DSML|python_tag)"
    r"|<\|(?:start_action|action_start)|\[TOOL_(?:CALLS|REQUEST)\]|\A\[\w+\(\w+=(?s:.*)\)\]\Z"
    r"|<function=\w|<invoke name=|to=functions\.|```tool_(?:code|call)"
    r'|"name"\s*:\s*"[\w.-]{1,64}"\s*,\s*"(?:arguments|parameters)"\s*:'
    r'|\{\s*"arguments"\s*:\s*\{[^{}]*\}\s*,\s*"name"\s*:',
    re.IGNORECASE,
)
# "gcd(12, 0)" may be an answer, so only a tool's NAME makes one of these a call.
_NAMED_CALL = (
    r"""\{\s*(?:"type": ?"\w+",\s*)?["'](?:(?:tool_)?name|tool|function|action)\W+NAME["']"""
    r"|^Action: NAME$|^<NAME[ />]|^(?:\w+\.)?NAME(?::\d+|\[ARGS\])? ?\{"
    r"""|^[\[`]*(?:(?:print\()?(?:\w+\.)?NAME\((?:[^()"']|"[^"]*"|'[^']*')*\)+,? ?)+[\]`.\s]*\Z"""
)


@dataclass
class Said:
    """A reply as it came, in terms that both APIs share."""

    text: str
    calls: list[tuple[Any, Any, Any]]  # id, name and arguments, none of them checked
    finish: Finish
    usage: Usage = UNKNOWN_USAGE
    echo: dict[str, Any] = field(default_factory=dict)  # what this server needs to see again


def read_usage(usage: Any) -> Usage:
    """The APIs differ only in what they call input and output tokens."""
    input_name, output_name = "input_tokens", "output_tokens"
    if isinstance(usage, dict) and "prompt_tokens" in usage:
        input_name, output_name = "prompt_tokens", "completion_tokens"

    def count(*path: str) -> int | None:
        value = usage
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, int) and value >= 0 else None

    inputs, outputs, total = count(input_name), count(output_name), count("total_tokens")
    if inputs is not None and total is not None:
        outputs = max(outputs or 0, total - inputs)  # Gemini counts thinking only in the total
    return Usage(
        inputs,
        outputs,
        count(f"{input_name}_details", "cached_tokens"),
        count(f"{input_name}_details", "cache_write_tokens"),
        count(f"{output_name}_details", "reasoning_tokens"),
    )


def make_reply(said: Said, request: Request, source: str, **measured: Any) -> Reply:
    """Tidy `said`. Its echo is kept in the message, marked as for `source` alone."""
    text = without_thoughts(said.text)
    finish = said.finish
    if finish == "done" and not said.calls and _holds_call(text, request):
        finish = "unparsed_call"
    calls = _read_calls(said, request) if said.calls and finish == "done" else []

    message: Message = {"role": "assistant", "content": text}
    if calls:
        message |= {"content": text or None, "tool_calls": [write_call(call) for call in calls]}
    if said.echo and finish == "done" and (calls or text):
        message["echo"] = {"source": source, **said.echo}
    return Reply(message, text, calls, finish, said.usage, **measured)


def without_thoughts(text: str) -> str:
    """`text` without a model's thinking aloud, whose opening or closing tag may be missing."""
    return re.split(_THOUGHT_CLOSES, _THOUGHT.sub("", text))[-1].strip()


def _holds_call(text: str, request: Request) -> bool:
    """Is this a call that the server did not recognise?"""
    tools = [*request.tools, *(call["function"] for call in _earlier_calls(request))]
    names = "|".join(sorted({re.escape(tool["name"]) for tool in tools if tool["name"] in text}))
    named = names and re.search(_NAMED_CALL.replace("NAME", f"(?:{names})"), text, re.MULTILINE)
    return bool(named or _CALL_MARKUP.search(text))


def _earlier_calls(request: Request) -> list[dict[str, Any]]:
    return [call for message in request.messages for call in message.get("tool_calls") or ()]


def without_echo(message: Message) -> Message:
    return {key: value for key, value in message.items() if key != "echo"}


def echo_for(message: Message, source: str) -> dict[str, Any]:
    """What `source` asked to see again with `message`. Any other server would refuse it."""
    echo = message.get("echo")
    return echo if echo and echo["source"] == source else {}


def _read_calls(said: Said, request: Request) -> list[ToolCall]:
    taken = {call["id"] for call in _earlier_calls(request)}
    schemas = {tool["name"]: tool.get("parameters", {}) for tool in request.tools}
    calls = []
    for id_, name, sent in said.calls:
        while not id_ or not isinstance(id_, str) or id_ in taken:
            taken.add(str(id_))
            id_ = f"call{len(taken):05}"  # nine letters and digits: the strictest rule for ids
        taken.add(id_)
        name = str(name or "unnamed")
        arguments = decode(decode(sent))
        if isinstance(arguments, dict):
            calls.append(ToolCall(id_, name, unpack_arguments(arguments, schemas.get(name, {}))))
        elif arguments is None or not str(arguments).strip():
            calls.append(ToolCall(id_, name, {}))
        else:
            calls.append(ToolCall(id_, name, {}, sent if isinstance(sent, str) else _encode(sent)))
    return calls


_encode = json.JSONEncoder(ensure_ascii=False).encode


def write_call(call: ToolCall) -> dict[str, Any]:
    # Servers refuse a history that holds broken arguments, or a name that no tool could have.
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64]
    function = {"name": name, "arguments": _encode(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}
