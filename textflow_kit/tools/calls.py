"""What passes between a model and a tool: a call, and its result."""

from dataclasses import dataclass, field
from typing import Any

Message = dict[str, Any]  # one Chat Completions message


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
    # The result as a finished answer, for each form of question that it settles:
    # "count", "truth" or "names".
    answers: dict[str, str] = field(default_factory=dict)

    @property
    def message(self) -> Message:
        return {"role": "tool", "tool_call_id": self.call.id, "content": self.text}
