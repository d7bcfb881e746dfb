"""What passes between a model and a tool: a call, and its result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from textflow_kit.errors import TextflowError

Message = dict[str, Any]  # one Chat Completions message


class ToolError(TextflowError, ValueError):
    """A call that cannot be answered. The message tells the model how to recover."""


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run one tool."""

    id: str
    name: str
    arguments: dict[str, Any]
    unreadable: str | None = None  # the arguments as sent, when they were no JSON object

    def __str__(self) -> str:
        written = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{self.name}({self.unreadable or written})"


@dataclass(frozen=True)
class ToolResult:
    """What a call gave: `text` for the model, and the ids of the nodes that it touched."""

    call: ToolCall
    text: str
    failed: bool = False
    nodes: list[str] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)  # only runs saved by 0.1.0 have these
    shown: int = 0  # where `text` is the chart written out: how many of its nodes it holds

    @property
    def message(self) -> Message:
        return {"role": "tool", "tool_call_id": self.call.id, "content": self.text}


def chosen_tools(tools: list[dict[str, Any]], choice: Any) -> tuple[list[dict[str, Any]], Any]:
    """The schemas and `tool_choice` of a Request, for a choice in OpenAI's or LangChain's form."""
    if isinstance(choice, dict):
        choice = choice.get("function", choice).get("name") or choice.get("type")
    if choice in (None, False, "auto", "none"):
        return tools, choice or "auto"
    if choice in (True, "any", "required"):
        return tools, "required"
    if named := [tool for tool in tools if tool["name"] == choice]:
        return named, "required"
    raise ToolError(f"tool_choice={choice!r} is the name of none of the tools.")


def unpack_arguments(arguments: Mapping[str, Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """Unpack lists and objects that came as JSON text, unless the tool takes text there."""
    unpacked, schemas = dict(arguments), parameters.get("properties", {})
    for name, value in arguments.items():
        packed = isinstance(value, str) and value.lstrip().startswith(("[", "{"))
        if packed and not json_types(schemas.get(name, {}), parameters) & {"string", "any"}:
            unpacked[name] = decode(value)
    return unpacked


def json_types(schema: dict[str, Any], parameters: dict[str, Any]) -> set[str]:
    """The types that one of `parameters` may have; "any" where its `schema` does not say."""
    if "$ref" in schema:
        return json_types(
            parameters.get("$defs", {}).get(schema["$ref"].split("/")[-1], {}), parameters
        )
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return {kind for option in options for kind in json_types(option, parameters)}
    kind = schema.get("type", "any")
    return {kind} if isinstance(kind, str) else set(kind)


def decode(value: Any) -> Any:
    """What JSON text stands for. Anything else stays as it is."""
    try:
        return from_json(value, allow_inf_nan=False) if isinstance(value, str | bytes) else value
    except ValueError:
        return value
