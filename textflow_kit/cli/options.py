"""Options that several commands share."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

MODEL_HELP = (
    "A model's name at an endpoint; 'local' (the embedded model), 'local:granite' or "
    "'local:smollm2'; a .gguf file or 'hf:OWNER/REPO/FILE.gguf'; or 'replay' (recorded replies)."
)
READER_KEY = "TEXTFLOW_READER_API_KEY"


def endpoint_options(command: Command) -> Command:
    """Adds `base_url` and `api`, which go to `connect`."""
    base_url = click.option("--base-url", help="An OpenAI-style endpoint. Default: OpenAI.")
    api = click.option("--api", type=click.Choice(["chat", "responses"]), help="The API to speak.")
    return base_url(api(command))


def model_options(command: Command) -> Command:
    """Adds `model`, and the endpoint's options."""
    model = click.option("--model", default="local", show_default=True, help=MODEL_HELP)
    return model(endpoint_options(command))


def connect_with_reader(
    model: str,
    reader: str | None,
    base_url: str | None,
    reader_base_url: str | None,
    api: str | None,
) -> tuple[Any, Any]:
    """The model that answers, and the one that reads pictures (or None). A key goes to one host."""
    from textflow_kit.models.connect import connect

    # With a reader, the endpoint may be the reader's alone: a local model takes none.
    is_local = model.partition(":")[0] in ("local", "hf")
    answering = (
        connect(model) if reader and is_local else connect(model, base_url=base_url, api=api)
    )
    if not reader:
        return answering, None
    variable = None
    if reader_base_url and (
        os.environ.get(READER_KEY) or _key_is_taken(answering, reader_base_url)
    ):
        variable = READER_KEY
    address = reader_base_url or base_url
    return answering, connect(reader, base_url=address, api=api, key_variable=variable)


def _key_is_taken(answering: Any, reader_base_url: str) -> bool:
    """Does TEXTFLOW_API_KEY go to another server than the reader's?"""
    from textflow_kit.models.transport import is_openai, read_url

    if "base_url" not in answering.settings:
        return False
    taken, wanted = read_url(answering.settings["base_url"]), read_url(reader_base_url)
    return not is_openai(taken) and taken.origin != wanted.origin
