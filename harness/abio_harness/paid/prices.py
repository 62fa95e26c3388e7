"""What a request cost, and the most that it can cost."""

import math
from decimal import Decimal
from functools import cache

import genai_prices
from genai_prices.types import ModelPrice

from abio_baselines.llm.chat import Prompt, Usage
from abio_harness.config.endpoint import Endpoint, Price

CACHE_WRITE_PREMIUM = 1.25  # Anthropic's and OpenAI's, for the default cache lifetime.
# Anthropic's, for inference that is held to one region. A workspace can ask for that by default.
REGIONAL_PREMIUM = 1.1
_NO_REGION = (None, "", "global", "not_available")
# Room for what a provider adds: role markers, a chat template, its instructions about the schema.
TOKENS_PER_MESSAGE = 16
TOKENS_PER_REQUEST = 512
# Pricing is slow, so prompts are rounded up to sizes that recur.
SIZE_STEP = 128  # bytes


def worst_usage(prompt_bytes: int, messages: int, max_tokens: int) -> Usage:
    """The most tokens that a request can use. No token is shorter than a byte."""
    return Usage(
        input_tokens=prompt_bytes + TOKENS_PER_MESSAGE * messages + TOKENS_PER_REQUEST,
        output_tokens=max_tokens,
    )


class Tariff:
    """An endpoint's prices: its own `price`, or else those bundled with genai-prices."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._prices = _listed(endpoint) if endpoint.price is None else _stated(endpoint.price)
        self._known_most = cache(self.most)
        self._highest_premium = REGIONAL_PREMIUM if endpoint.provider == "anthropic" else 1.0
        self.lists_cache_writes = not endpoint.price and self._prices.cache_write_mtok is not None

    @property
    def free(self) -> bool:
        return self.most(Usage(input_tokens=1, output_tokens=1)) == 0

    def cost(self, usage: Usage, region: str | None = None) -> float:
        counts = genai_prices.Usage(**usage.model_dump())
        premium = 1.0 if region in _NO_REGION else self._highest_premium
        return premium * float(self._prices.calc_price(counts)["total_price"])

    def most(self, usage: Usage) -> float:
        """The cost of `usage` in the dearest region, if the cache treats it in the dearest way."""
        return self._highest_premium * max(
            self.cost(usage.model_copy(update=cached))
            for cached in (
                {},
                {"cache_write_tokens": usage.input_tokens},
                {"cache_read_tokens": usage.input_tokens},
            )
        )

    def worst_case(self, prompt: Prompt) -> float:
        size = len(prompt.text.encode()) + prompt.reasoning_tokens
        return self.bound(size, len(prompt.messages), prompt.max_tokens)

    def bound(self, prompt_bytes: int, messages: int, max_tokens: int) -> float:
        size = SIZE_STEP * math.ceil(prompt_bytes / SIZE_STEP)
        return self._known_most(worst_usage(size, messages, max_tokens))


def _stated(price: Price) -> ModelPrice:
    rates = {
        "input": price.input,
        "output": price.output,
        "cache_read": price.input,
        "cache_write": price.input * CACHE_WRITE_PREMIUM,
    } | price.model_dump(exclude_none=True)
    return ModelPrice(**{f"{kind}_mtok": Decimal(str(rate)) for kind, rate in rates.items()})


def _listed(endpoint: Endpoint) -> ModelPrice:
    vendor = endpoint.provider.removesuffix("-chat")
    try:
        prices = genai_prices.calc_price(
            genai_prices.Usage(), endpoint.model_name, provider_id=vendor
        ).model_price
    except LookupError:
        prices = ModelPrice()
    if prices.input_mtok is None or prices.output_mtok is None:
        entry = f"{{model: {endpoint.model}, price: {{input: 3, output: 15}}}}"
        raise ValueError(
            f"no price is known for {endpoint.model}: give its dollars per million tokens (0 for a"
            f" server of your own), as in {entry}"
        )
    return prices
