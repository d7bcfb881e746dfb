"""Estimated prices, from the list that ships inside genai-prices. Nothing is fetched."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from textflow_kit.models.model import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

# Open models cost what their host charges, so only these makers' names stand without a provider.
_MAKERS = ["openai", "anthropic", "google"]
_DEARER_TIERS = ("priority", "fast", "ultrafast")
TIERS = ("flex", *_DEARER_TIERS)  # the service tiers that have prices of their own
_REGIONAL_OPENAI = re.compile(r"https://\w+\.api\.openai\.com")
_REGIONAL_FACTOR = 1.1  # at those hosts, for the models that came out from March 2026 on:
_REGIONAL_MODELS = re.compile(r"gpt-(5\.[4-9]|[6-9])")


def price(
    model_name: str, usage: Usage, base_url: str | None = None, service_tier: str | None = None
) -> float | None:
    """US dollars for one request's `usage`, or None when the price or a total is unknown.

    The provider is the one at `base_url`. With none, name it ("groq/llama-3.3-70b-versatile"),
    unless it is OpenAI, Anthropic or Google. Tokens not known to be cached count as uncached.
    """
    if not usage.known or not (listed := _find(model_name, base_url)):
        return None
    import genai_prices

    provider, model, factor = listed
    tier = {"service_tier": service_tier} if service_tier in TIERS else None
    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens or 0,
        cache_write_tokens=usage.cache_write_tokens or 0,
    )
    try:
        total = model.calc_price(tokens, provider, price_context=tier).total_price
    except ValueError:  # counts that contradict each other
        return None
    if (
        service_tier in _DEARER_TIERS
        and 0 < total == model.calc_price(tokens, provider).total_price
    ):
        return None  # the list lacks this tier, and its standard price would be too low
    return float(total) * factor


def stated_cost(usage: Any) -> float | None:
    """What a server, such as OpenRouter, says in its `usage` that a request cost."""
    if not isinstance(usage, dict):
        return None
    parts = [usage.get("cost")]
    if usage.get("is_byok") and isinstance(details := usage.get("cost_details"), dict):
        parts.append(details.get("upstream_inference_cost"))  # `cost` is then only a fee
    numbers = [part for part in parts if isinstance(part, int | float) and part >= 0]
    return float(sum(numbers)) if numbers == parts else None


def cost_text(cost: float | None, digits: int = 4) -> str:
    """A cost as it is shown: always as an estimate, and never as zero when it is unknown."""
    return "price unknown" if cost is None else f"about ${cost:.{digits}f}" if cost else "$0"


@cache
def _find(name: str, base_url: str | None) -> "tuple[Provider, ModelInfo, float] | None":
    from genai_prices import Usage, calc_price

    name = name.removeprefix("models/")  # as Gemini lists them
    provider, _, model = name.partition("/")
    regional = _REGIONAL_OPENAI.match(base_url or "")
    places: list[tuple[str, dict]]
    if regional:
        places = [(name, {"provider_id": "openai"})]
    elif base_url:
        places = [(each, {"provider_api_url": base_url}) for each in (name, model) if each]
    elif model:
        places = [(model, {"provider_id": provider})]
    else:
        places = [(name, {"provider_id": maker}) for maker in _MAKERS]
    for model, place in places:
        try:
            found = calc_price(Usage(input_tokens=1, output_tokens=1), model, **place)
        except LookupError:
            continue
        factor = _REGIONAL_FACTOR if regional and _REGIONAL_MODELS.match(name) else 1
        return found.provider, found.model, factor
    return None
