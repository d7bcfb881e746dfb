"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

MODEL_HELP = "'local' (the embedded model), a .gguf file, or a model's name at an endpoint."


def endpoint_options(command: Command) -> Command:
    """Adds `base_url` and `api`, which go to `connect`."""
    base_url = click.option("--base-url", help="An OpenAI-style endpoint. Default: OpenAI.")
    api = click.option("--api", type=click.Choice(["chat", "responses"]), help="The API to speak.")
    return base_url(api(command))


def model_options(command: Command) -> Command:
    """Adds `model`, and the endpoint's options."""
    model = click.option("--model", default="local", show_default=True, help=MODEL_HELP)
    return model(endpoint_options(command))
