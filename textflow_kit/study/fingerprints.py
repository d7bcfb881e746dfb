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
from functools import cached_property, partial
from itertools import chain, repeat
from pathlib import Path
from re import Pattern
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from textflow_kit import prompts
from textflow_kit.charts.parsing import parse
from textflow_kit.jsonl import Row, encode
from textflow_kit.models.model import Model
from textflow_kit.questions.datasets import digest
from textflow_kit.redacting import leaves, without_secrets
from textflow_kit.strategies import Strategy, Task, find_strategy, wants_picture
from textflow_kit.tools.calls import ToolCall
from textflow_kit.tools.tool import Tool
from textflow_kit.tools.toolbox import Toolbox

_LIBRARIES = (
    *("<frozen", f"{Path(__file__).parents[1]}{os.sep}", sysconfig.get_path("stdlib")),
    *(*site.getsitepackages(), site.getusersitepackages()),
)
_DATA = str | int | float | tuple | frozenset | dict | list | set | Pattern
_ASSIGNING = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
_CHANGING = ("append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear")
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
            try:
                plan = function(Task(question, chart, Toolbox()))
            except LookupError:  # it knows only its own data set's questions or nodes
                continue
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
    read: set[str] = set()
    while True:  # an attribute may lead to more code, which reads more attributes
        found = list(_code_and_data("", function, {}, read))
        codes = [code for _, code in found if isinstance(code, CodeType)]
        steps = [step for code in codes for step in _steps(code)]
        named = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
        if named <= read:
            break
        read |= named
    if not steps:
        return prefix
    later = [list(_steps(code)) for code in codes if not code.co_name.endswith("init__")]
    counters = {step.argval for each in later for step in each if step.opname in _ASSIGNING}
    stores = counters.union(*map(_changed_in_place, later))
    data = [
        without_secrets(value, name=name)
        for name, value in found
        if isinstance(value, _DATA)
        and name not in (stores if isinstance(value, dict | list | set) else counters)
    ]

    def plain(thing: Any) -> Any:
        if isinstance(thing, set | frozenset):
            return sorted(map(repr, thing))
        return [thing.pattern, thing.flags] if isinstance(thing, Pattern) else type(thing).__name__

    code = [(step.opname, step.argval) for step in steps]
    return f"{prefix}-{digest(json.dumps([code, data], default=plain, skipkeys=True))}"


def _code_and_data(
    name: str, thing: Any, seen: dict[int, Any], read: set[str]
) -> Iterator[tuple[str, Any]]:
    if isinstance(thing, CodeType | _DATA):
        yield name, thing
    elif hasattr(type(thing), "to_csv"):  # a DataFrame
        yield name, [digest(thing.to_csv())]
        return
    if id(thing) not in seen:
        seen[id(thing)] = thing
        for part in [*_parts(thing), *_attributes(thing, read)]:
            yield from _code_and_data(*part, seen, read)


def _parts(thing: Any) -> list[tuple[str, Any]]:
    """What decides how `thing` behaves, each with its name."""
    if isinstance(thing, CodeType | _DATA):
        return [part for part in leaves(thing) if isinstance(part[1], FunctionType)]
    if isinstance(thing, FunctionType):
        return _function_parts(thing)
    if isinstance(thing, partial):
        inner = getattr(thing.func, "__code__", None)
        names = inner.co_varnames[isinstance(thing.func, MethodType) :] if inner else ()
        bound = zip(chain(names, repeat("")), thing.args, strict=False)
        return [("", thing.func), *bound, *thing.keywords.items()]
    if isinstance(thing, MethodType):
        return [("", thing.__func__), ("", thing.__self__)]
    if isinstance(thing, type):
        if _is_installed(thing):
            return []
        methods = [part for part in vars(thing).items() if isinstance(part[1], FunctionType)]
        return methods + [("", base) for base in thing.__bases__]
    if not (
        callable(thing) or hasattr(type(thing), "invoke") or isinstance(thing, cached_property)
    ):
        return [("", thing.fget if isinstance(thing, property) else type(thing))]
    # The function within a Tool, a LangChain tool or a cache.
    within = (getattr(thing, n, None) for n in ("function", "func", "coroutine", "__wrapped__"))
    return [("", each) for each in [type(thing), *within] if callable(each)]


def _attributes(thing: Any, read: set[str]) -> list[tuple[str, Any]]:
    """Those of a user's own module, class or object that the code reads."""
    owner = thing if isinstance(thing, ModuleType | type) else type(thing)
    if _is_installed(owner) and owner is not SimpleNamespace:
        return []
    held = getattr(thing, "__dict__", {})
    cached = {name for name, each in vars(owner).items() if isinstance(each, cached_property)}
    return [(name, held[name]) for name in sorted(read - cached) if name in held]


def _function_parts(function: FunctionType) -> list[tuple[str, Any]]:
    code, named = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            named[name] = cell.cell_contents
    if _is_installed(code):  # it may still wrap a function of the user's
        return [(name, each) for name, each in named.items() if callable(each)]
    used = [step.argval for step in _steps(code) if step.opname == "LOAD_GLOBAL"]
    named |= {name: function.__globals__.get(name) for name in used}
    arguments = code.co_varnames[: code.co_argcount]
    defaults = zip(reversed(arguments), reversed(function.__defaults__ or ()), strict=False)
    return [("", code), *defaults, *(function.__kwdefaults__ or {}).items(), *named.items()]


def _is_installed(thing: type | CodeType | ModuleType) -> bool:
    """Whether it belongs to Python, the kit or another installed package."""
    if isinstance(thing, CodeType):
        return thing.co_filename.startswith(_LIBRARIES)
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__)
    if module is thing and thing.__name__ in sys.builtin_module_names:
        return True
    return (getattr(module, "__file__", None) or "").startswith(_LIBRARIES)


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    """Its instructions, and those of its inner functions."""
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _steps(inner)


def _changed_in_place(steps: list[dis.Instruction]) -> set[Any]:
    """The names in `log.append` or `self.cache[key] =`, which start where that whole does."""

    def start(step: dis.Instruction) -> object:
        return step.positions and (step.positions.lineno, step.positions.col_offset)

    changes = {start(s) for s in steps if s.opname == "STORE_SUBSCR" or s.argval in _CHANGING}
    return {step.argval for step in steps if start(step) in changes}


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
