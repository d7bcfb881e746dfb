"""The `@tool` decorator: a function, with the name, description and schema that a model reads."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, overload

import pydantic

from textflow_kit.errors import TextflowError


class ToolError(TextflowError):
    """A call that cannot be answered. The message tells the model how to recover."""


@dataclass(frozen=True)
class Finding:
    """What a tool may return to say more than a bare value. See `ToolResult` for the fields."""

    value: Any
    text: str
    nodes: list[str] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Tool:
    """A function that a model can call. Make one with `@tool`."""

    name: str
    description: str
    args_schema: type[pydantic.BaseModel]
    function: Callable[..., Any]
    builtin: bool = False  # a built-in tool's unexpected error is our bug, so it raises

    @property
    def args(self) -> dict[str, Any]:
        """Each argument's JSON schema, by name."""
        return dict(self.schema["parameters"]["properties"])

    @cached_property
    def schema(self) -> dict[str, Any]:
        """All that a model sees of the tool: `name`, `description` and `parameters`."""
        return {
            "name": self.name,
            "description": self.description,
            "parameters": self.args_schema.model_json_schema(),
        }

    def invoke(self, arguments: Mapping[str, Any] | None = None) -> Any:
        raise NotImplementedError
