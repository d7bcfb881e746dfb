"""A set of tools, and the running of a model's calls to them."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from textflow_kit.charts.chart import Chart
from textflow_kit.redacting import HIDDEN, hide_secrets, without_secrets
from textflow_kit.tools.calls import Message, ToolCall, ToolResult
from textflow_kit.tools.signature import keys_in_reach
from textflow_kit.tools.tool import Finding, Tool, ToolError, as_tool

MAX_RESULT_CHARACTERS = 20_000
MAX_RESULT_ITEMS = 100_000  # an iterator may never end
MAX_THREADS = 16

_ADDRESS = re.compile(r" at 0x[\dA-Fa-f]+")  # how an object prints that does not show its data


class Toolbox:
    """Tools, iterable and indexed by name. A later tool replaces an earlier one of its name."""

    def __init__(self, tools: Iterable[Any] = ()) -> None:
        self._tools = {
            tool.name: tool for tool in map(as_tool, [tools] if callable(tools) else tools)
        }

    @property
    def names(self) -> list[str]:
        return list(self._tools)

    def only(self, *names: str) -> "Toolbox":
        return Toolbox(self[name] for name in names)

    def with_chart(self, chart: Chart | None) -> "Toolbox":
        """These tools, with `chart` given to each that has an argument of the type Chart."""
        return Toolbox(_with_chart(tool, chart) for tool in self)

    def run(self, call: ToolCall) -> Message:
        """The message that answers `call`: its result, or an error that the model can act on."""
        return self.result(call).message

    def run_all(self, calls: list[ToolCall]) -> list[ToolResult]:
        """One result for each call, in order. Users' tools may be slow, so they run in threads."""
        if sum(call.name in self and not self[call.name].builtin for call in calls) < 2:
            return [self.result(call) for call in calls]
        with ThreadPoolExecutor(MAX_THREADS) as threads:
            # A tool may ask a model, and whoever counts this thread's costs must hear of it.
            started = [threads.submit(copy_context().run, self.result, call) for call in calls]
            return [each.result() for each in started]

    def result(self, call: ToolCall, *, raising: bool = False) -> ToolResult:
        """As `run`, with the nodes that the call touched and whether it failed.

        With `raising`, as in a built-in tool, only a ToolError becomes a result.
        """
        if call.name not in self:
            return _failure(call, self._unknown(call.name))
        tool = self[call.name]
        if call.unreadable is not None:
            return _failure(call, f"The arguments are not a JSON object. Call {tool.signature}.")
        try:
            found = tool.run(call.arguments)
            if isinstance(found, Finding):
                return ToolResult(
                    call, found.text, False, found.nodes, found.path, shown=found.shown
                )
            text = _as_text(_spelled_out(found))
        except Exception as error:
            is_worded = isinstance(error, ToolError)
            if (raising or tool.builtin) and not is_worded:
                raise
            keys = [] if tool.builtin else [*tool.secrets, *keys_in_reach(tool.function)]
            cause = "" if is_worded else f"{tool.name} raised {type(error).__name__}: "
            return _failure(call, cause + hide_secrets(str(error), keys))
        for secret in tool.secrets:
            text = text.replace(secret, HIDDEN)
        return ToolResult(call, _cut(text))

    def _unknown(self, name: str) -> str:
        advice = f"Use one of: {', '.join(self._tools)}." if self else "Answer without tools."
        return f"There is no tool named {name!r}. {advice}"

    def __getitem__(self, name: str) -> Tool:
        if name not in self:
            raise KeyError(self._unknown(name))
        return self._tools[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

    def __add__(self, more: Iterable[Any]) -> "Toolbox":
        return Toolbox([*self, *more])

    def __repr__(self) -> str:
        return "\n  ".join([f"{len(self)} tools:", *(tool.signature for tool in self)])


def _with_chart(tool: Tool, chart: Chart | None) -> Tool:
    if tool.chart_argument is None or chart is None:
        return tool
    function = partial(tool.function, **{tool.chart_argument: chart})
    return replace(tool, function=function, chart_argument=None)


def _failure(call: ToolCall, message: str) -> ToolResult:
    return ToolResult(call, _cut(f"Error: {message}"), failed=True)


def _spelled_out(value: Any) -> Any:
    """`value` with all of its data. Tables and arrays print a preview, and iterators nothing."""
    if isinstance(value, str | bytes | int | None):
        return value
    if hasattr(value, "to_csv"):
        return value.to_csv(lineterminator="\n")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Chart):
        return value.text
    if hasattr(value, "is_multigraph"):  # a NetworkX graph, which would give only its nodes
        value = value.adj
    if callable(getattr(value, "keys", None)):  # a mapping, or a database's row
        return {_spelled_out(key): _spelled_out(each) for key, each in dict(value).items()}
    is_opaque = type(value).__repr__ is object.__repr__ and type(value).__str__ is object.__str__
    if isinstance(value, Iterator | range) or (is_opaque and isinstance(value, Iterable)):
        value = list(islice(value, MAX_RESULT_ITEMS + 1))
        if len(value) > MAX_RESULT_ITEMS:
            raise ToolError(f"The result has more than {MAX_RESULT_ITEMS:,} items. Ask for less.")
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)  # the same request in every process
    if isinstance(value, Collection):
        return (tuple if isinstance(value, tuple) else list)(map(_spelled_out, value))
    text = str(value)
    if _ADDRESS.search(text) or ".." in text:
        names = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
        if public := {name: getattr(value, name) for name in names if not name.startswith("_")}:
            return without_secrets(_spelled_out(public))
    if _ADDRESS.search(text):
        raise ToolError(f"The tool returned a {type(value).__name__}, which shows no data.")
    return value


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError):
        return str(value)


def _cut(text: str) -> str:
    if len(text) <= MAX_RESULT_CHARACTERS:
        return text
    return f"{text[:MAX_RESULT_CHARACTERS]}… (cut; {len(text):,} characters in all)"
