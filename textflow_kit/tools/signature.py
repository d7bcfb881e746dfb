"""From a function's signature and docstring to what a model is told about it."""

import inspect
import math
import os
import re
import sys
import typing
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from textflow_kit.charts.chart import Chart
from textflow_kit.redacting import leaves, secrets_in
from textflow_kit.tools.calls import ToolError

Schema = type[pydantic.BaseModel]

RENAMED = "argument:"  # opens the name of a field that pydantic would not take, such as `_id`
_KEY = re.compile(r"(?=.*[^A-Za-z])\S{8,}")  # unlike a word or a label
_ARGS_SECTION = re.compile(r"^Args:\n((?:\n*(?:[ \t]+\S|[-*] ).*\n?)+)", re.MULTILINE)
_ARGS_ENTRY = re.compile(r"^(?:[-*] +)?[`*]*(\w+)[`*]* *(?:\(.*?\) *)?(?::| --? )", re.MULTILINE)


class Signature:
    """A function's arguments, sorted by who gives them: its author, the run or the model."""

    def __init__(self, function: Callable[..., Any], args_schema: Schema | None) -> None:
        self._inner, self._bound = _unwrap(function)
        if args_schema and (both := self._bound.keys() & args_schema.model_fields):
            raise ToolError(f"{min(both)} is bound, so leave it out of the args_schema.")
        named = self._inner if function.__doc__ is partial.__doc__ else function
        self.name = getattr(named, "__name__", "")
        docstring = named.__doc__ or (args_schema and args_schema.__doc__) or ""
        self.description, self._notes = _read_docstring(inspect.cleandoc(docstring))
        self.chart_argument: str | None = None

        fields = {}
        for name, argument in inspect.signature(function).parameters.items():
            if any(secrets_in(argument.default, name)):  # a schema would show it to the model
                self._bound[name] = argument.default
            if name in self._bound:
                continue
            kind = self._type_of(argument, needed=not args_schema)
            if _is_chart(kind):
                if self.chart_argument:
                    raise ToolError(f"A run has one chart. Bind {name} with functools.partial.")
                self.chart_argument = name
            elif not args_schema:
                fields[name] = self._field(argument, kind)
        try:
            self.args_schema = args_schema or _arguments_model(self.name, fields)
            self.parameters = self._json_schema()
        except pydantic.PydanticUserError as error:
            raise ToolError(
                f"A model can pass only JSON to {self.name}. Bind its other arguments with "
                f"functools.partial. ({error.message.split('. ')[0]})"
            ) from error
        self.secrets = tuple(filter(_KEY.fullmatch, secrets_in(self._bound)))

    def _type_of(self, argument: inspect.Parameter, needed: bool) -> Any:
        """Annotations may be text, and need not all name a type that exists at run time."""
        if argument.annotation is argument.empty:
            return Any
        inner, holder = self._inner, SimpleNamespace(__annotations__={"": argument.annotation})
        scope = getattr(inner, "__globals__", None) or vars(sys.modules[inner.__module__])
        try:
            return typing.get_type_hints(holder, {"Chart": Chart, **scope}, include_extras=True)[""]
        except NameError as error:
            if not needed:
                return Any
            raise ToolError(f"Import or define the type of {argument.name}: {error}.") from None

    def _field(self, argument: inspect.Parameter, kind: Any) -> tuple[Any, Any]:
        if argument.name in ("self", "cls"):
            raise ToolError(
                f"{self.name} is a method. Leave @tool off, and use your_object.{self.name}."
            )
        if argument.kind not in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY):
            raise ToolError(
                f"A model passes arguments by name, so {self.name} cannot take {argument}."
            )
        for side in (kind, *typing.get_args(kind)):  # Annotated[str, "The label"], or that | None
            for note in getattr(side, "__metadata__", ()):
                if isinstance(note, str):
                    self._notes.setdefault(argument.name, note)
        return kind, ... if argument.default is argument.empty else argument.default

    def _json_schema(self) -> dict[str, Any]:
        parameters = self.args_schema.model_json_schema(schema_generator=_Untitled)
        parameters.pop("title", None)
        parameters.pop("description", None)
        for name, schema in parameters.get("properties", {}).items():
            if name in self._notes:
                schema.setdefault("description", self._notes[name])
                parameters["properties"][name] = dict(sorted(schema.items()))  # as pydantic does
        return without_unfit_defaults(parameters)


class _Untitled(GenerateJsonSchema):
    """Titles only repeat the names, and every request would pay for them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def without_unfit_defaults(schema: Any, name: str = "") -> Any:
    """A JSON schema without the defaults that are secret, or that JSON cannot hold."""
    if not isinstance(schema, dict):
        return schema
    default = schema.get("default") if name != "properties" else None
    is_infinite = isinstance(default, float) and not math.isfinite(default)
    is_unfit = is_infinite or any(secrets_in(default, name))
    return {
        key: without_unfit_defaults(each, key)
        for key, each in schema.items()
        if not (key == "default" and is_unfit)
    }


def keys_in_reach(function: Callable[..., Any]) -> list[str]:
    """The keys that an error of `function` might quote.

    Any long text that was bound may be one. Its object, the variables that it uses and the
    environment are judged by their names.
    """
    inner, bound = _unwrap(function)
    held = bound | {"self": getattr(inner, "__self__", inner)}
    if inspect.isfunction(inner) or inspect.ismethod(inner):
        with suppress(ValueError):  # a variable that is not assigned yet
            used = inspect.getclosurevars(inner)
            held |= {**used.globals, **used.nonlocals}
    objects = [each for each in held.values() if not inspect.ismodule(each)]
    attributes = [getattr(each, "__dict__", {}) for each in objects]
    environment = {name: text for name, text in os.environ.items() if name != "PWD"}
    texts = [each for each in bound.values() if isinstance(each, str)]
    texts += [each for _, each in leaves(bound) if isinstance(each, str) and _KEY.fullmatch(each)]
    texts += secrets_in([held, attributes, environment])
    return [*(each for each in texts if len(each) >= 8), *secrets_in(bound)]


def _is_chart(kind: Any) -> bool:
    if typing.get_origin(kind) is typing.Annotated:
        kind = typing.get_args(kind)[0]
    return kind in (Chart, Chart | None)


def _unwrap(function: Any) -> tuple[Any, dict[str, Any]]:
    """The function behind decorators and partials, and the arguments that the partials bound."""
    function = inspect.unwrap(function, stop=lambda each: isinstance(each, partial))
    if not isinstance(function, partial):
        return function, {}
    inner, bound = _unwrap(function.func)
    by_place = zip(inspect.signature(function.func).parameters, function.args, strict=False)
    return inner, bound | dict(by_place) | function.keywords


def _read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The description, and what an "Args:" section says of each argument."""
    if not (section := _ARGS_SECTION.search(docstring)):
        return docstring, {}
    unread, *entries = _ARGS_ENTRY.split(inspect.cleandoc("\n" + section[1]))
    notes = zip(entries[::2], entries[1::2], strict=True)
    description = docstring.replace(section[0], unread).strip()
    return description, {name: " ".join(note.split()) for name, note in notes}


def _arguments_model(name: str, fields: dict[str, Any]) -> Schema:
    def field_name(key: str) -> str:
        taken = key.startswith(("_", "model_")) or hasattr(pydantic.BaseModel, key)
        return RENAMED + key if taken else key

    config = pydantic.ConfigDict(
        coerce_numbers_to_str=True, alias_generator=lambda key: key.removeprefix(RENAMED)
    )
    renamed = {field_name(key): field for key, field in fields.items()}
    return pydantic.create_model(name, __config__=config, **renamed)
