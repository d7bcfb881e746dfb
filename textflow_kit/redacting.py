"""Keep keys and passwords out of what is stored, shown, or told to a model."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

HIDDEN = "[hidden]"
SHORTEST_SECRET = 4  # hiding a shorter one would garble ordinary words
DEEPEST = 8  # levels of nesting, since data may hold itself

_NAMES = (
    r"(?:api|access|auth|private).?(?:key|token)|secret(?!ar)|pass(?:word|wd|phrase|code)"
    r"|(?<![a-z])(?:pwd?|jwt)(?![a-z])"
)
# All that stands under one of these names is secret, however deep. "Reset password" is no name.
_SECRET_NAME = re.compile(
    rf"\S*({_NAMES}|authorization|authentication|credential|cookie|bearer|connection.?string)\S*"
    r"|(\S*[_-])?auth",
    re.IGNORECASE,
)
_DOUBTFUL_NAME = re.compile(r"(?!prompt_cache).*(key|token)", re.IGNORECASE)
_HARMLESS = re.compile(r"[A-Z]?[a-z_ ]{0,20}|.{0,6}")  # as in sort_key="created_at"
_SECRET_IN_TEXT = re.compile(
    r"(?P<before>://)[^\s/]+(?=@)"
    r"|(?P<name>[?&;][\w-]{0,30}(?i:key|token|secret|sig|signature)=|[?&]code=(?=[\w-]{16})"
    rf"""|(?i:{_NAMES})(?:=|\\?["']: ?(?=b?\\?["']))(?:b?\\?["'])?)(?!\[hidden)[^\s&;'"]+"""
    r"|(?P<scheme>\b(?:Bearer|Basic) )(?=[a-z]*[\dA-Z_-])[\w.~+/=-]{12,}"
    r"|\b(?:sk-|sk_live_|gsk_|hf_|xai-|nvapi-|gh[pos]_|github_pat_|xox[bp]-|AIza|AKIA)[\w-]{16,}"
    r"|\beyJ[\w-]{16,}\.[\w.-]+"
)


def hide_secrets(text: str, secrets: Iterable[str] = ()) -> str:
    """`text` without these secrets, and without anything that has the form of one."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, HIDDEN)
    return _SECRET_IN_TEXT.sub(rf"\g<before>\g<name>\g<scheme>{HIDDEN}", text)


def secrets_in(value: Any, name: str = "") -> Iterator[str]:
    """The texts in nested data that are secret, to judge by their names or their form."""
    for known_as, each in leaves(value, name):
        text = each.decode(errors="replace") if isinstance(each, bytes) else each
        if _is_secret(known_as, each):
            yield re.sub(r"(?i)^(?:bearer|basic|token) ", "", str(text))
        elif isinstance(text, str) and _SECRET_IN_TEXT.search(text):
            yield text


def without_secrets(value: Any, secrets: Iterable[str] = (), name: str = "") -> Any:
    """A copy of nested data that is safe to store."""
    if isinstance(value, Mapping):
        return {k: without_secrets(each, secrets, _inner(name, k)) for k, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_secrets(each, secrets, name) for each in value]
    if _is_secret(name, value):
        return HIDDEN
    return hide_secrets(value, secrets) if isinstance(value, str) else value


def leaves(value: Any, name: str = "", depth: int = DEEPEST) -> Iterator[tuple[str, Any]]:
    """Each single value in nested data, with the name that it is judged by."""
    if isinstance(value, Mapping) and depth:
        for key, each in list(value.items()):  # another thread may change it
            yield from leaves(each, _inner(name, key), depth - 1)
    elif isinstance(value, list | tuple) and depth:
        for each in value:
            yield from leaves(each, name, depth - 1)
    else:
        yield name, value


def _inner(outer: str, key: Any) -> str:
    if _SECRET_NAME.fullmatch(outer):
        return outer
    is_header = outer.lower().endswith("headers") and str(key).lower().startswith("x-")
    return f"{key}-key" if is_header else str(key)  # a header of one's own making may hold a key


def _is_secret(name: str, value: Any) -> bool:
    is_text = isinstance(value, str | bytes) and len(value) > 0
    if _SECRET_NAME.fullmatch(name):
        return is_text or (isinstance(value, int) and len(str(value)) >= SHORTEST_SECRET)
    return is_text and bool(_DOUBTFUL_NAME.fullmatch(name)) and not _HARMLESS.fullmatch(str(value))
