"""Notice that a server cut a prompt in silence, which only its count of tokens shows."""

import json
import re
from collections.abc import Callable
from dataclasses import replace

from textflow_kit.models.model import Request

ADVICE = "For Ollama, set OLLAMA_CONTEXT_LENGTH higher and restart it."
LONG = 1500  # words; with fewer, messages and tools fit Ollama's smallest default context

# Nearly every word, number and run of punctuation takes a token of its own.
_WORD = re.compile(r"[^\W\d_]+|\d+|(?<!\S)[^\w\s]+")
_FILLER = {"role": "user", "content": "one two three four five six seven eight"}


def ollama_cut(request: Request, tokens: int, count: Callable[[Request], int | None]) -> bool:
    """Did Ollama, which read `tokens` of `request`, drop its start?

    A low count proves nothing, since some templates leave the tools out, and an image's tokens
    vary by model. So where a cut is likely, `count` sends the request again behind one more
    message. Ollama drops the oldest first: if the count does not grow, that one was not read.
    A slight cut can go unseen if the context's length is no power of two.
    """
    contents = [message.get("content") or "" for message in request.messages]
    parts = [part for each in contents if isinstance(each, list) for part in each]
    texts = [each for each in contents if isinstance(each, str)]
    words = len(_WORD.findall(" ".join([*texts, *(part.get("text", "") for part in parts)])))
    images = sum("image_url" in part for part in parts)

    far_too_few = tokens < 0.8 * words
    words += len(_WORD.findall(json.dumps(request.tools)))
    # What is left of a long prompt that was cut is short, or about fills a context or half of one.
    telling = images or tokens < words or _fills_a_context(tokens)
    if not (far_too_few or images > 1 or (words >= LONG and telling)):
        return False
    roles = [message["role"] for message in request.messages]
    start = next((place for place, role in enumerate(roles) if role != "system"), len(roles))
    longer = [*request.messages[:start], _FILLER, *request.messages[start:]]
    again = count(replace(request, messages=longer))
    return far_too_few if again is None else again <= tokens


def _fills_a_context(tokens: int) -> bool:
    """Contexts are powers of two, and a cut prompt may pass half of one by a few tokens."""
    return tokens > 0.9 * 2 ** (tokens - 8).bit_length()


def stopped_growing(before: Request, tokens_before: int, request: Request, tokens: int) -> bool:
    """Does `request` go on from `before`, with no more tokens than that had?"""
    return (
        tokens <= tokens_before
        and len(request.messages) > len(before.messages)
        and request.messages[: len(before.messages)] == before.messages
        and (request.tools, request.tool_choice) == (before.tools, before.tool_choice)
    )
