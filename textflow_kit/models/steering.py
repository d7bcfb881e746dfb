"""Tool calling for a small model: tools as short signatures, and a call as one line of text.

    Call: get_next("Pack items", steps=2)
    Result: ...
    Answer: "Order delivered"

A grammar holds each reply to valid calls or an answer, so any chat model can use tools this way.
"""

import json
import re
from itertools import takewhile
from typing import Any

from textflow_kit.models.model import END_OF_EXAMPLES, Request
from textflow_kit.tools.calls import Message

Schema = dict[str, Any]

MAX_CALLS = 3  # in one reply; left free, a small model lists calls until it is cut off
PROTOCOL = 'Reply with "Call: " and a call, or "Answer: " and the answer.'
# With no example to follow, a small model would make up its answer and never call.
PROTOCOL_WITHOUT_EXAMPLES = (
    'Never guess what a tool can tell you. First reply with "Call: " and a call, such as '
    'Call: name("text"). Once you have the results, reply with "Answer: " and the answer.'
)
_RULES = r"""
answer ::= [^\n\x00]+ (":\n" [^\x00]+)?
string ::= "\"" ([^"\\\x00-\x1f] | "\\" ["\\/nt])* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,15})
number ::= integer ("." [0-9]{1,16})?
boolean ::= "true" | "false"
null ::= "null"
array ::= "[" (value (", " value)*)? "]"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
value ::= string | number | boolean | null | array | object
"""


def turns(request: Request) -> list[Message]:
    """The request as plain turns of text. The first holds the tools and any worked examples."""
    system = [_text(each) for each in request.messages if each["role"] in ("system", "developer")]
    if request.tools:
        taught = any(_text(each).startswith(END_OF_EXAMPLES) for each in request.messages)
        listed = "\n".join(["Tools:", *map(_signature, request.tools)])
        system += [listed, PROTOCOL if taught else PROTOCOL_WITHOUT_EXAMPLES]
    schemas = {tool["name"]: tool["parameters"] for tool in request.tools}
    said: list[tuple[str, str]] = []
    question = ""
    for message in request.messages:
        role, text = message["role"], _text(message)
        if role == "user" and text.startswith(END_OF_EXAMPLES):
            examples = (("\n" if line.startswith("Question") else "") + line for _, line in said)
            system.append("\n".join(["Examples, about another chart:", *examples]))
            closing, _, text = text.partition("\n\n")
            system, said = [*system, closing], []
        if role == "user":
            # Repeated, a follow-up such as "And after that?" would be taken for a new one.
            question = "" if said else text.rpartition("\n\n")[2]
            said.append((role, text))
        elif role == "tool":
            said.append(("user", f"Result: {text}"))
        elif calls := message.get("tool_calls"):
            written = "; ".join(_call(each["function"], schemas) for each in calls)
            said.append((role, f"{text}\nCall: {written}".lstrip()))
        elif role == "assistant":
            said.append((role, f"Answer: {text}" if request.tools else text))
    if question and request.messages[-1]["role"] == "tool":
        said.append(("user", question))  # or the model answers the result, not the question

    merged = [{"role": "system", "content": "\n\n".join(system)}] if system else []
    for role, text in said:
        if merged and merged[-1]["role"] == role:
            text = f"{merged.pop()['content']}\n{text}"
        merged.append({"role": role, "content": text})
    # Spacing out "<|" keeps a label or a question from ending its turn.
    return [turn | {"content": turn["content"].replace("<|", "< |")} for turn in merged]


def grammar(request: Request) -> str:
    """What the model may write, in llama.cpp's notation. Empty where it may write anything."""
    if _is_free_text(request):
        return ""
    calls, answer = f'"Call: " call ("; " call){{0,{MAX_CALLS - 1}}}', '"Answer: " answer'
    if not request.tools or request.tool_choice == "none" or _goes_in_circles(request):
        reply = answer
    else:
        reply = calls if request.tool_choice == "required" else f"{calls} | {answer}"
    tools = " | ".join(map(_rule, request.tools)) or '""'
    # A line break ends a reply, as in the examples, unless a colon has announced a list.
    return f'root ::= ({reply}) "\\n"?\ncall ::= {tools}{_RULES}'


def read(text: str, request: Request) -> tuple[str, list[tuple[str, dict[str, Any]]]]:
    """The answer, or the name and arguments of each call, in a reply that `grammar` allowed."""
    if _is_free_text(request):
        return text, []
    kind, _, rest = text.rstrip("\n").partition(": ")
    return ("", read_calls(rest, request.tools)) if kind == "Call" else (rest, [])


def read_calls(line: str, tools: list[Schema]) -> list[tuple[str, dict[str, Any]]]:
    """The name and arguments of each call in a line such as `f("a", b=2); g()`."""
    schemas = {tool["name"]: tool["parameters"] for tool in tools}
    calls, rest = [], line
    while rest:
        name, _, rest = rest.partition("(")
        unnamed, arguments = _required(schemas[name]), {}
        while not rest.startswith(")"):
            key, _, rest = (unnamed.pop(0), "", rest) if unnamed else rest.partition("=")
            arguments[key], end = json.JSONDecoder().raw_decode(rest)
            rest = rest[end:].removeprefix(", ")
        calls.append((name, arguments))
        rest = rest.removeprefix(")").removeprefix("; ")
    return calls


def sample() -> str:
    """All of the wording here, so that a change to it shows in a model's settings."""
    parameters = {"properties": {"a": {"type": "string"}, "b": {"default": 1}}, "required": ["a"]}
    call = {"function": {"name": "f", "arguments": '{"a": "x", "b": 2}'}}
    exchange: list[Message] = [
        {"role": "user", "content": "Question"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "content": "y"},
    ]
    asked = {"role": "user", "content": f"{END_OF_EXAMPLES}\n\nWhy?"}
    messages = [*exchange, asked, *exchange[1:]]
    tools = [{"name": "f", "description": "", "parameters": parameters}]
    request, repeating = Request(messages, tools), Request([*messages, *exchange[1:]], tools)
    return repr([turns(request), grammar(request), grammar(repeating), PROTOCOL_WITHOUT_EXAMPLES])


def _is_free_text(request: Request) -> bool:
    return not request.tools and request.messages[-1]["role"] != "tool"


def _goes_in_circles(request: Request) -> bool:
    """Whether the model has made one call twice for this question. It would go on for ever."""
    turn = takewhile(lambda message: message["role"] != "user", reversed(request.messages))
    functions = (call["function"] for message in turn for call in message.get("tool_calls") or ())
    calls = [(function["name"], function["arguments"]) for function in functions]
    return len(set(calls)) < len(calls)


def _text(message: Message) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content)


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _required(parameters: Schema) -> list[str]:
    """The arguments that are written in order, before the others are written by name."""
    return [
        key for key in parameters.get("properties", {}) if key in parameters.get("required", ())
    ]


def _call(function: dict[str, str], schemas: dict[str, Schema]) -> str:
    arguments = json.loads(function["arguments"] or "{}")
    required = _required(schemas[function["name"]]) if function["name"] in schemas else [*arguments]
    written = [_dump(arguments.pop(key)) for key in required if key in arguments]
    written += [f"{key}={_dump(value)}" for key, value in arguments.items()]
    return f"{function['name']}({', '.join(written)})"


def _signature(tool: Schema) -> str:
    parameters, shown, notes = tool["parameters"], [], [" ".join(tool["description"].split())]
    required, properties = _required(parameters), parameters.get("properties", {})
    for key in dict.fromkeys([*required, *properties]):
        schema = dict(properties[key])
        default = "" if key in required else f"={_dump(schema.pop('default', None))}"
        if about := schema.pop("description", None):
            notes.append(f"{key}: {about}")
        kind = schema["type"] if list(schema) == ["type"] else _dump(schema) if schema else "string"
        obvious = kind == "string" or (kind == "integer" and default)
        shown.append(f"{key}{default}" if obvious else f"{key}: {kind}{default}")
    if "$defs" in parameters:
        notes.append(_dump(parameters["$defs"]))
    return f"{tool['name']}({', '.join(shown)}): {' '.join(notes)}"


def _rule(tool: Schema) -> str:
    required = _required(tool["parameters"])
    values = {key: _value(each) for key, each in tool["parameters"].get("properties", {}).items()}
    named = " | ".join(f"{_dump(f'{k}=')} {v}" for k, v in values.items() if k not in required)
    arguments = ' ", " '.join(values[key] for key in required)
    if optional := len(values) - len(required):
        more = f'(", " ({named})){{0,{optional}}}'
        arguments = f"{arguments} {more}" if required else f"(({named}) {more})?"
    return f'{_dump(tool["name"] + "(")} {arguments} ")"'


def _value(schema: Schema) -> str:
    if "enum" in schema:
        return f"({' | '.join(_dump(_dump(choice)) for choice in schema['enum'])})"
    if "anyOf" in schema:
        return f"({' | '.join(map(_value, schema['anyOf']))})"
    kind = str(schema.get("type"))
    return kind if re.search(rf"^{re.escape(kind)} ::=", _RULES, re.MULTILINE) else "value"
