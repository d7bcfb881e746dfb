"""The `@tool` decorator: a function, with the name, description and schema that a model reads."""

import inspect
import re
import typing
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, overload

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from textflow_kit.errors import TextflowError

Function = Callable[..., Any]
Schema = type[pydantic.BaseModel]


class ToolError(TextflowError, ValueError):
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
    parameters: dict[str, Any]  # a JSON schema
    function: Function
    args_schema: Schema | None = None  # None where the function checks its own arguments
    builtin: bool = False  # a built-in tool's unexpected error is our bug, so it raises

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise ToolError(
                f"Endpoints refuse the tool name {self.name!r}. Use at most 64 letters, digits, "
                '_ or -, as in @tool("my_name").'
            )

    @property
    def args(self) -> dict[str, Any]:
        """Each argument's JSON schema, by name."""
        return dict(self.parameters.get("properties", {}))

    @property
    def schema(self) -> dict[str, Any]:
        """All that a model sees of the tool."""
        return {"name": self.name, "description": self.description, "parameters": self.parameters}

    def invoke(self, arguments: Mapping[str, Any] | None = None) -> Any:
        """Check and coerce `arguments`, and run the function. Bad ones raise `ToolError`."""
        result = self.function(**self.check(arguments or {}))
        return result.value if isinstance(result, Finding) else result

    def check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """`arguments` as the function's types, with its defaults filled in."""
        if self.args_schema is None:
            return dict(arguments)
        # An argument that is dropped silently would answer another question than the one asked.
        extra = self.args_schema.model_config.get("extra", "forbid")
        try:
            return dict(self.args_schema.model_validate(arguments, extra=extra))
        except pydantic.ValidationError as error:
            problems = "; ".join(
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
                for problem in error.errors()
            )
            raise ToolError(f"Bad arguments ({problems}). Call {self.signature}.") from None

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(self.args)})"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) > len(self.args):
            raise ToolError(f"Too many arguments. Call {self.signature}.")
        return self.invoke({**dict(zip(self.args, args, strict=False)), **kwargs})

    def __repr__(self) -> str:
        return f"<Tool {self.signature}>"


@overload
def tool(function: Function, /, *, args_schema: Schema | None = None) -> Tool: ...
@overload
def tool(
    name: str | None = None, /, *, args_schema: Schema | None = None
) -> Callable[[Function], Tool]: ...
def tool(target: Function | str | None = None, /, *, args_schema: Schema | None = None) -> Any:
    """Make a function a tool: `@tool`, or `@tool("name", args_schema=SomePydanticModel)`.

    The docstring is the description, and an "Args:" section in it describes the arguments.

    >>> @tool
    ... def double(number: int) -> int:
    ...     "Twice a number."
    ...     return 2 * number
    >>> double.invoke({"number": "3"})
    6
    """

    def make(function: Function) -> Tool:
        name = target if isinstance(target, str) else getattr(function, "__name__", "")
        if inspect.iscoroutinefunction(function):
            raise ToolError(f"{name} is async. Use a plain function: tools run in threads.")
        docstring = function.__doc__ or (args_schema and args_schema.__doc__) or ""
        description, notes = _read_docstring(inspect.cleandoc(docstring))
        schema = args_schema or _schema_of(function, name, notes)
        parameters = schema.model_json_schema(schema_generator=_Untitled)
        parameters.pop("title", None)
        parameters.pop("description", None)
        return Tool(name, description, parameters, function, schema)

    return make(target) if callable(target) else make


def as_tool(thing: Any) -> Tool:
    """A Tool from a Tool, a LangChain tool or a plain function."""
    if isinstance(thing, Tool):
        return thing
    if hasattr(thing, "tool_call_schema"):
        from langchain_core.utils.function_calling import convert_to_openai_function

        parameters = convert_to_openai_function(thing)["parameters"]
        return Tool(thing.name, thing.description, parameters, lambda **args: thing.invoke(args))
    if callable(thing):
        return tool(thing)
    raise ToolError(f"{thing!r} is not a tool. Pass a function, or one decorated with @tool.")


class _Untitled(GenerateJsonSchema):
    """Titles only repeat the names, and every request would pay for them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The description, and what an "Args:" section says of each argument."""
    section = re.search(r"^Args:\n((?:[ \t]+\S.*\n?)+)", docstring, re.MULTILINE)
    if not section:
        return docstring, {}
    entries = re.split(r"^(\w+)(?: \(.*?\))?:", inspect.cleandoc("\n" + section[1]), flags=re.M)
    notes = zip(entries[1::2], entries[2::2], strict=True)
    description = docstring.replace(section[0], "").strip()
    return description, {name: " ".join(note.split()) for name, note in notes}


def _schema_of(function: Function, name: str, notes: dict[str, str]) -> Schema:
    fields: dict[str, Any] = {}
    for parameter in inspect.signature(function, eval_str=True).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise ToolError(f"A model passes arguments by name, so {name} cannot take {parameter}.")
        kind = Any if parameter.annotation is parameter.empty else parameter.annotation
        if parameter.name in notes:
            kind = typing.Annotated[kind, pydantic.Field(description=notes[parameter.name])]
        required = parameter.default is parameter.empty
        fields[parameter.name] = (kind, ... if required else parameter.default)
    config = pydantic.ConfigDict(coerce_numbers_to_str=True, protected_namespaces=())
    with warnings.catch_warnings(action="ignore"):  # that `json` or `copy` shadows a method
        return pydantic.create_model(name, __config__=config, **fields)
