"""Hashes of all that shapes an answer, and the changes that a stored study cannot take."""

import dis
import hashlib
import json
import math
import os
import site
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from urllib.parse import urlsplit

from textflow_kit import prompts
from textflow_kit.charts.reading import parse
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
    """`prefix`, and a hash of the user's own code behind `function`, if there is any."""
    parts = list(_users_code(function, set()))
    return f"{prefix}-{digest(*parts)}" if parts else prefix


def _users_code(thing: Any, seen: set[int], name: str = "") -> Iterator[str]:
    """The compiled code, which a comment or a new layout leaves alone, and all that it names.

    Lists, dicts and objects may be caches or logs, so their contents are left out. So are keys.
    """
    if isinstance(thing, str | bytes | int | float):
        yield repr(without_secrets(thing, name=name))
    elif isinstance(thing, tuple | frozenset):
        parts = [part for each in thing for part in _users_code(each, seen)]
        yield from sorted(parts) if isinstance(thing, frozenset) else parts
    elif isinstance(thing, CodeType):
        yield from (thing.co_code.hex(), *thing.co_names, *_users_code(thing.co_consts, seen))
    elif id(thing) not in seen:
        seen.add(id(thing))
        for part_name, part in _parts(thing):
            yield from _users_code(part, seen, part_name)


def _parts(thing: Any) -> list[tuple[str, Any]]:
    """What decides how `thing` behaves, each with its name."""
    if isinstance(thing, FunctionType):
        return _function_parts(thing)
    if isinstance(thing, partial):
        return [("", thing.func), ("", thing.args), *thing.keywords.items()]
    if isinstance(thing, MethodType):
        return [("", thing.__func__), ("", thing.__self__)]
    if isinstance(thing, type):
        return [
            (name, each) for name, each in vars(thing).items() if isinstance(each, FunctionType)
        ]
    if isinstance(thing, ModuleType):
        return []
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
    if code.co_filename.startswith(_LIBRARIES):  # it may still wrap a function of the user's
        return [(name, each) for name, each in named.items() if callable(each)]
    steps = list(_instructions(code))
    for name in (step.argval for step in steps if step.opname == "LOAD_GLOBAL"):
        named[name] = function.__globals__.get(name)
    counters = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    arguments = code.co_varnames[: code.co_argcount]
    defaults = zip(reversed(arguments), reversed(function.__defaults__ or ()), strict=False)
    constants = [(name, each) for name, each in named.items() if name not in counters]
    return [("", code), *defaults, *(function.__kwdefaults__ or {}).items(), *constants]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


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
