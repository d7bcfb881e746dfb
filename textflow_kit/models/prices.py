"""Estimated prices, from the list that ships inside genai-prices. Nothing is fetched."""

from functools import cache
from typing import TYPE_CHECKING

from textflow_kit.models.model import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

# Open models cost what their host charges, so only these makers' names stand without a provider.
_MAKERS = ["openai", "anthropic", "google"]


def price(model_name: str, usage: Usage, base_url: str | None = None) -> float | None:
    """US dollars for one request's `usage`, or None when the price or a total is unknown.

    The provider is the one at `base_url`. With none, name it ("groq/llama-3.3-70b-versatile"),
    unless it is OpenAI, Anthropic or Google. Tokens not known to be cached count as uncached.
    """
    listed = _find(model_name, base_url)
    if not listed or usage.input_tokens is None or usage.output_tokens is None:
        return None
    import genai_prices

    provider, model = listed
    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens or 0,
        cache_write_tokens=usage.cache_write_tokens or 0,
    )
    try:
        return float(model.calc_price(tokens, provider).total_price)
    except ValueError:  # counts that contradict each other
        return None


@cache
def _find(name: str, base_url: str | None) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices import Usage, calc_price

    provider, _, model = name.partition("/")
    places: list[tuple[str, dict]]
    if base_url:
        places = [(name, {"provider_api_url": base_url})]
    elif model:
        places = [(model, {"provider_id": provider})]
    else:
        places = [(name, {"provider_id": maker}) for maker in _MAKERS]
    for model, place in places:
        try:
            found = calc_price(Usage(input_tokens=1, output_tokens=1), model, **place)
        except LookupError:
            continue
        return found.provider, found.model
    return None
