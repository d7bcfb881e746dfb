"""From a name to a model."""

import copy
import os
from typing import Any

from textflow_kit.models.model import Model, ModelError

_ENDPOINT_OPTIONS = ("base_url", "api_key", "api", "client")


def connect(name: str | os.PathLike[str] | Model = "local", **options: Any) -> Model:
    """The model called `name`. A Model is returned as it is.

    - "local": the default embedded model; "local:smollm3", "local:granite", "local:smollm2"
    - "hf:OWNER/REPO/FILE.gguf", or a path to a .gguf file: that model, on this machine
    - "replay": the bundled recording
    - any other name: that model at `base_url=`, or at OpenAI

    An endpoint also takes `api_key=`, `api=`, `client=`, `timeout=` and `retries=`. Any other
    option, such as `temperature=`, is a setting to send with each request. None means not given.
    `label=` names any model in results, and is never sent.
    """
    if label := options.pop("label", None):
        model = copy.copy(connect(name, **options))  # a Model that was given keeps its own label
        model.label = label
        return model
    options = {key: value for key, value in options.items() if value is not None}
    if isinstance(name, Model):
        _refuse(options, f"{name.name} is connected already")
        return name
    name = os.fspath(name).strip()
    # Servers list models under names such as "qwen3.gguf", so an address settles it.
    served = "base_url" in options or "client" in options
    if name.partition(":")[0] == "local" or (name.lower().endswith(".gguf") and not served):
        given = {key: options[key] for key in _ENDPOINT_OPTIONS if key in options}
        _refuse(given, f"{name!r} runs in this process. For a server, name its model (--model)")
        from textflow_kit.models.local import LocalModel

        return LocalModel(name, **options)
    if name.startswith("hf:") and not served:
        raise ModelError(f"{name!r} names no GGUF file. Write hf:OWNER/REPO/FILE.gguf.")
    if name == "replay" and not served:
        from textflow_kit.models.recording import replay

        _refuse(options, "a recording keeps the settings that it was made with")
        return replay()
    from textflow_kit.models.endpoint import Endpoint

    return Endpoint(name, **options)


def _refuse(options: dict[str, Any], reason: str) -> None:
    if options:
        raise ModelError(f"Cannot use {', '.join(options)}: {reason}.")
