"""Keep keys and passwords out of what is stored, shown, or told to a model."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

HIDDEN = "[hidden]"
SHORTEST_SECRET = 4  # hiding a shorter one would garble ordinary words

_SECRET_NAME = re.compile(
    r"(api|access|auth|private).?(key|token)|secret|passw|passphrase|authorization|credential"
    r"|cookie|bearer|connection.?string|(^|[_-])(auth|pwd|jwt)$",
    re.IGNORECASE,
)
_DOUBTFUL_NAME = re.compile(r"(?!prompt_cache).*(key|token)", re.IGNORECASE)
_PLAIN_WORDS = re.compile(r"[A-Z]?[a-z_ ]{0,20}")  # as in sort_key="created_at"
_SECRET_IN_TEXT = re.compile(
    r"(?P<before>://)[^\s/]+(?=@)"
    r"|(?P<name>[?&;][\w-]{0,30}(?i:key|token|secret|password|sig|signature)=)[^\s&;'\"]+"
    r"|(?P<scheme>\b(?:Bearer|Basic) )(?=[a-z]*[\dA-Z_-])[\w.~+/=-]{12,}"
    r"|\b(?:sk-|gsk_|hf_|xai-|AIza)[\w-]{16,}"
)


def hide_secrets(text: str, secrets: Iterable[str] = ()) -> str:
    """`text` without these secrets, and without anything that has the form of one."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, HIDDEN)
    return _SECRET_IN_TEXT.sub(rf"\g<before>\g<name>\g<scheme>{HIDDEN}", text)


def secrets_in(value: Any, name: str = "") -> Iterator[str]:
    """The texts in nested data that are secret, to judge by their names or their form."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from secrets_in(each, str(key))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from secrets_in(each, name)
    elif _is_secret(name, value):
        yield from (value, value.rpartition(" ")[2])  # "Bearer KEY" is also quoted as "KEY"
    elif isinstance(value, str) and _SECRET_IN_TEXT.search(value):
        yield value


def without_secrets(value: Any, secrets: Iterable[str] = (), name: str = "") -> Any:
    """A copy of nested data that is safe to store."""
    if isinstance(value, Mapping):
        return {key: without_secrets(each, secrets, str(key)) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_secrets(each, secrets, name) for each in value]
    if _is_secret(name, value):
        return HIDDEN
    return hide_secrets(value, secrets) if isinstance(value, str) else value


def _is_secret(name: str, value: Any) -> bool:
    if not isinstance(value, str) or not value:
        return False
    doubtful = _DOUBTFUL_NAME.fullmatch(name) and not _PLAIN_WORDS.fullmatch(value)
    return bool(doubtful or _SECRET_NAME.search(name))
