"""Hashes of all that shapes an answer, and the changes that a stored study cannot take."""

import dis
import hashlib
import json
import math
import os
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from types import CodeType, FunctionType, MethodType
from typing import Any
from urllib.parse import urlsplit

from textflow_kit import prompts
from textflow_kit.charts.parsing import parse
from textflow_kit.jsonl import Row, encode
from textflow_kit.models.model import Model
from textflow_kit.questions.datasets import digest
from textflow_kit.redacting import without_secrets
from textflow_kit.strategies import Strategy, Task, find_strategy, wants_picture
from textflow_kit.tools.calls import ToolCall
from textflow_kit.tools.tool import Tool
from textflow_kit.tools.toolbox import Toolbox

_LIBRARIES = (
    *("<frozen", f"{Path(__file__).parents[1]}{os.sep}", sysconfig.get_path("stdlib")),
    *(*site.getsitepackages(), site.getusersitepackages()),
)
_DATA = str | int | float | tuple | frozenset | dict | list | set
_CHANGING = ("append", "extend", "insert", "add", "update", "setdefault", "pop", "clear")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def strategy_fingerprint(strategy: str | Strategy) -> str:
    """A hash of what it says about a sample chart, tool results included, and of a user's code."""
    function, said = find_strategy(strategy), list[Any]()
    if wants_picture(function):
        said += [prompts.ROLE, prompts.STYLE]
    else:
        chart = parse("graph TD; A[Mix] --> B{Smooth?} -->|Yes| C[Bake]; B -->|No| A")
        values = {"target": "C", "condition": "Yes", "label": "Yes", "kind": "end", "steps": 1}
        for question in ("Does Mix lead to Bake?", "Why is the batter mixed?"):
            plan = function(Task(question, chart, Toolbox()))
            offered, choice = plan.offer(0)
            said += [plan.messages, [tool.schema for tool in offered], choice]
            for tool in (tool for tool in plan.tools if tool.builtin):
                arguments = {name: values.get(name, "B") for name in tool.args}
                said.append(plan.tools.run(ToolCall("", tool.name, arguments)))
    wording = hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()[:16]
    return with_code(wording, function)


def tool_fingerprint(tool: Tool) -> str:
    return with_code(digest(encode(tool.schema)), tool)


def model_settings(model: Model) -> Row:
    named = {"name": model.name} if model.label != model.name else {}
    return without_secrets(named | model.settings)


def with_code(prefix: str, function: Any) -> str:
    """`prefix`, and a hash of the user's own code behind `function`, if there is any.

    It covers the compiled code, which comments leave alone, and the plain data that the code
    names. Keys are left out, and so is what the code itself changes: counters, caches and logs.
    """
    found = list(_code_and_data("", function, set()))
    lines = [line for _, code in found if isinstance(code, CodeType) for line in _lines(code)]
    steps = [step for line in lines for step in line]
    counters = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    stores = {step.argval for line in filter(_changes_data, lines) for step in line} | {""}
    data = [
        without_secrets(value, name=name)
        for name, value in found
        if isinstance(value, _DATA)
        and name not in (stores | counters if isinstance(value, dict | list | set) else counters)
    ]

    def plain(thing: Any) -> Any:
        return (
            sorted(map(repr, thing)) if isinstance(thing, set | frozenset) else type(thing).__name__
        )

    code = [(step.opname, step.argval) for step in steps]
    return (
        f"{prefix}-{digest(json.dumps([code, data], default=plain, skipkeys=True))}"
        if code
        else prefix
    )


def _code_and_data(name: str, thing: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if isinstance(thing, CodeType | _DATA):
        yield name, thing
    elif id(thing) not in seen:
        seen.add(id(thing))
        for part in _parts(thing):
            yield from _code_and_data(*part, seen)


def _parts(thing: Any) -> list[tuple[str, Any]]:
    """What decides how `thing` behaves, each with its name."""
    if isinstance(thing, FunctionType):
        return _function_parts(thing)
    if isinstance(thing, partial):
        return [*(("", each) for each in (thing.func, *thing.args)), *thing.keywords.items()]
    if isinstance(thing, MethodType):
        return [("", thing.__func__), ("", thing.__self__)]
    if isinstance(thing, type):
        if _is_installed(thing):
            return []
        return [part for part in vars(thing).items() if isinstance(part[1], FunctionType)]
    if not callable(thing) and not hasattr(type(thing), "invoke"):
        return [("", type(thing))]
    # The function within a Tool, a LangChain tool or a cache.
    inner = [
        getattr(thing, name, None) for name in ("function", "func", "coroutine", "__wrapped__")
    ]
    return [("", each) for each in [type(thing), *inner] if callable(each)]


def _function_parts(function: FunctionType) -> list[tuple[str, Any]]:
    code, named = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            named[name] = cell.cell_contents
    if _is_installed(code):  # it may still wrap a function of the user's
        return [(name, each) for name, each in named.items() if callable(each)]
    used = [step.argval for line in _lines(code) for step in line if step.opname == "LOAD_GLOBAL"]
    named |= {name: function.__globals__.get(name) for name in used}
    arguments = code.co_varnames[: code.co_argcount]
    defaults = zip(reversed(arguments), reversed(function.__defaults__ or ()), strict=False)
    return [("", code), *defaults, *(function.__kwdefaults__ or {}).items(), *named.items()]


def _is_installed(thing: type | CodeType) -> bool:
    """Whether it belongs to Python, the kit or another installed package."""
    if isinstance(thing, CodeType):
        return thing.co_filename.startswith(_LIBRARIES)
    return (getattr(sys.modules.get(thing.__module__), "__file__", None) or "").startswith(
        _LIBRARIES
    )


def _lines(code: CodeType) -> Iterator[list[dis.Instruction]]:
    """The instructions of each line, those of inner functions included."""
    for _, line in groupby(
        dis.get_instructions(code), lambda step: step.positions and step.positions.lineno
    ):
        yield list(line)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _lines(inner)


def _changes_data(line: list[dis.Instruction]) -> bool:
    return any(step.opname == "STORE_SUBSCR" or step.argval in _CHANGING for step in line)


def same_model(old: Row, new: Row) -> bool:
    """Whether two sets of a model's settings agree. A server may move to another port."""

    def portless(settings: Row) -> Row:
        url = urlsplit(settings.get("base_url") or "")
        host = "localhost" if url.hostname in _THIS_MACHINE else url.hostname
        return without_secrets(settings) | {"base_url": (host, url.path)}

    return portless(old) == portless(new)


def first_change(old: Row, new: Row, answered: Callable[..., bool]) -> str | None:
    """How a study's `new` settings would mix unlike answers with those stored under the `old`.

    `answered(**fields)` tells whether the study holds an answer whose row has these fields.
    """

    def change(what: str, before: Any, after: Any) -> str:
        return f"{what} changed, from {encode(without_secrets(before))} to {encode(after)}."

    def differs(before: str, after: str) -> bool:
        return before not in (after, after.partition("-")[0])  # version 1 kept no hash of code

    edited = "changed: its wording or its code was edited, or Python was upgraded."
    for name in new.keys() - {"models", "strategies", "tools"}:
        if old.get(name) != new[name] and answered():
            advice = " Rescore the study with the new one first." if name == "scorer" else ""
            return change(f"The setting {name!r} has", old.get(name), new[name]) + advice
    if old["tools"].keys() != new["tools"].keys() and answered():
        return change("The setting 'tools' has", [*old["tools"]], [*new["tools"]])
    for name, after in new["tools"].items():
        if differs(old["tools"].get(name, after), after) and answered():
            return f"The tool {name!r} has {edited}"
    for name, after in new["strategies"].items():
        if differs(old["strategies"].get(name, after), after) and answered(strategy=name):
            return f"The prompts or tools of strategy {name!r} have {edited}"
    for name, after in new["models"].items():
        before = old["models"].get(name, after)
        # More room changes no answer for which the whole chart was in view.
        roomier = after.get("context", 0) > before.get("context", math.inf)
        if roomier and not answered(model=name, chart_in_view=False):
            before = before | {"context": after["context"]}
        if not same_model(before, after) and answered(model=name):
            advice = " To keep both, give the model a label."
            return change(f"The settings of {name} have", before, after) + advice
    return None
