"""The `@tool` decorator: a function, with the name, description and schema that a model reads."""

import inspect
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, overload

import pydantic

from textflow_kit.charts.chart import Chart
from textflow_kit.tools.calls import ToolError, json_types, unpack_arguments
from textflow_kit.tools.signature import RENAMED, Schema, Signature, without_unfit_defaults

Function = Callable[..., Any]


@dataclass(frozen=True)
class Finding:
    """What a tool may return to say more than a bare value. See `ToolResult` for the fields."""

    value: Any
    text: str
    nodes: list[str] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    shown: int = 0


@dataclass(frozen=True, repr=False)
class Tool:
    """A function that a model can call. Make one with `@tool`."""

    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema
    function: Function
    args_schema: Schema | None = None  # None where the function checks its own arguments
    builtin: bool = False  # a built-in tool's unexpected error is our bug, so it raises
    chart_argument: str | None = None  # the argument that still waits for a chart
    secrets: tuple[str, ...] = ()  # the keys that the function was given, which no result may tell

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
        result = self.run(arguments or {})
        return result.value if isinstance(result, Finding) else result

    def run(self, arguments: Mapping[str, Any]) -> Any:
        """As `invoke`, but a Finding stays whole."""
        arguments, chart = dict(arguments), {}
        if name := self.chart_argument:
            chart[name] = arguments.pop(name, None)
            if not isinstance(chart[name], Chart):
                raise ToolError(f"{self.name} needs a chart, and has none.")
        result = self.function(**self.check(arguments), **chart)
        if inspect.isawaitable(result) or inspect.isasyncgen(result):
            return _wait_for(result)
        return result

    def check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """`arguments` as the function's types, with its defaults filled in."""
        arguments = unpack_arguments(arguments, self.parameters)
        # Models say null for "not given", also as text, and also where the type has no None.
        for name in self.args.keys() & arguments.keys():
            types, value = json_types(self.args[name], self.parameters), arguments[name]
            is_word = isinstance(value, str) and not types & {"string", "any"}
            if value is None or (is_word and value in ("null", "None")):
                arguments[name] = None
                if not (types & {"null", "any"} or name in self.parameters.get("required", ())):
                    del arguments[name]
        if self.args_schema is None:
            return arguments
        # An argument that is dropped silently would answer another question than the one asked.
        extra = self.args_schema.model_config.get("extra", "forbid")
        try:
            checked = self.args_schema.model_validate(arguments, extra=extra)
        except pydantic.ValidationError as error:
            problems = "; ".join(
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
                for problem in error.errors()
            )
            raise ToolError(f"Bad arguments ({problems}). Call {self.signature}.") from None
        return {name.removeprefix(RENAMED): value for name, value in checked}

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(self.args)})"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        charts = [each for each in args if isinstance(each, Chart)]
        if self.chart_argument and charts:
            kwargs[self.chart_argument] = charts[0]
            args = tuple(each for each in args if each is not charts[0])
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
    The model sees no argument that `functools.partial` bound, and none of the type `Chart`,
    which is given the run's chart. The function may be async. For a method, pass
    `tool(instance.method)`.

    >>> @tool
    ... def double(number: int) -> int:
    ...     "Twice a number."
    ...     return 2 * number
    >>> double.invoke({"number": "3"})
    6
    """
    if target is None or isinstance(target, str):
        return partial(_make_tool, name=target, args_schema=args_schema)
    return _make_tool(target, None, args_schema)


def as_tool(thing: Any) -> Tool:
    """A Tool from a Tool, a LangChain tool or a plain function."""
    if isinstance(thing, Tool):
        return thing
    if hasattr(thing, "tool_call_schema"):
        from langchain_core.utils.function_calling import convert_to_openai_function

        parameters = without_unfit_defaults(convert_to_openai_function(thing)["parameters"])
        invoke = thing.invoke if getattr(thing, "func", True) else thing.ainvoke
        return Tool(thing.name, thing.description, parameters, lambda **args: invoke(args))
    return _make_tool(thing, None, None)


def _make_tool(function: Function, name: str | None, args_schema: Schema | None) -> Tool:
    if not callable(function):
        raise ToolError(f"{function!r} is not a tool. Pass a function, or one made with @tool.")
    read = Signature(function, args_schema)
    return Tool(
        name or read.name,
        read.description,
        read.parameters,
        function,
        read.args_schema,
        chart_argument=read.chart_argument,
        secrets=read.secrets,
    )


def _wait_for(result: Any) -> Any:
    """What an async function gave. A notebook's own thread already runs an event loop."""
    import asyncio

    async def finish() -> Any:
        return [each async for each in result] if inspect.isasyncgen(result) else await result

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, asyncio.run, finish()).result()
