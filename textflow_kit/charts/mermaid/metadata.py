"""The YAML in a chart: its front matter, and a node's `@{ ... }`."""

import re
from collections.abc import Iterator
from typing import Any

MAX_DEPTH = 50
MAX_ALIAS = 200  # characters that an alias repeats; of a list or a mapping, it repeats nothing
_NEWLINE_IN_STRING = re.compile(r"\n\s*")
_NUMBER = re.compile(r"[-+]?[0-9]{1,11}(?:\.[0-9]{0,4})?")


def is_yaml(text: str) -> bool:
    try:
        _load(text)
    except ValueError:
        return False
    return True


def read_metadata(body: str, one_line: bool = False) -> dict[str, str]:
    """The settings that have a value. Raises ValueError.

    On one line they are separated by commas, and on several by the line breaks.
    """
    pieces = body.split('"')
    pieces[1::2] = [_NEWLINE_IN_STRING.sub("<br/>", string) for string in pieces[1::2]]
    body = '"'.join(pieces)
    data = _load(f"{{\n{body}\n}}" if one_line or "\n" not in body else body + "\n")
    if not data and not isinstance(data, dict):
        raise ValueError("it is empty")
    items = data.items() if isinstance(data, dict) else ()
    return {key: _text(value) for key, value in items if value}


def _unquoted(value: str) -> str:
    """As JavaScript shows it: a number in its shortest form; nothing for zero, false or null."""
    if _NUMBER.fullmatch(value):
        return f"{float(value):.15g}" if float(value) else ""
    return "" if value.lower() in ("~", "null", "false") else value


def _text(value: Any) -> str:
    return ",".join(map(_text, value)) if isinstance(value, list) else str(value)


def _load(text: str) -> Any:
    """Strings, lists and dicts. Built from events, so that no alias or nesting can blow up."""
    import yaml

    events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    anchors: dict[str, str] = {}

    def values(depth: int) -> Iterator[Any]:
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested over the limit of {MAX_DEPTH} deep")
        for event in events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            if isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent) and event.anchor:
                anchors[event.anchor] = getattr(event, "value", "")[:MAX_ALIAS]
            if isinstance(event, yaml.ScalarEvent):
                yield event.value if event.style else _unquoted(event.value)
            elif isinstance(event, yaml.SequenceStartEvent):
                yield list(values(depth + 1))
            elif isinstance(event, yaml.MappingStartEvent):
                flat = list(values(depth + 1))
                mapping = dict(zip(map(_text, flat[::2]), flat[1::2], strict=True))
                if 2 * len(mapping) < len(flat):
                    raise ValueError("a key is given twice")
                yield mapping
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise ValueError("a value that starts with '*' needs quotes")
                yield anchors[event.anchor]

    try:
        return next(iter(list(values(0))), None)
    except yaml.YAMLError as error:
        raise ValueError(getattr(error, "problem", "it is not YAML")) from None
