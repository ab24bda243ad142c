"""What a model costs and how much it can read."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, inf
from typing import Any

from agents.core.image_messages import MOST_IMAGES
from agents.core.replay import is_claude
from agents.core.tokens import BYTES_PER_TOKEN
from agents.llm.client import Completion, load_litellm
from agents.llm.errors import CallError, ErrorKind
from agents.models import ModelProfile
from company.core.money import from_dollars

MILLION = 10**6
DEFAULT_WINDOW = 32_768
# Providers wrap messages and tools in text of their own.
MARGIN_TOKENS = 600
#: Input that Claude caches for an hour costs this many times the plain price.
LONG_CACHE_FACTOR = 2
# Providers that take fewer pictures in one request than `MOST_IMAGES`.
_FEWER_IMAGES = {re.compile("^(groq|cerebras)/"): 5, re.compile("[sx]tral|llama.?4", re.IGNORECASE): 8}
#: Stands in for a picture's unknown size. Providers scale a larger one down or refuse it.
_LARGEST_IMAGE = (3072, 3072)
_XAI = re.compile(r"^xai/|\bgrok-", re.IGNORECASE)
_LONG_PROMPT = r"(?:_above_(\d+)k_tokens)?"
_INPUT_RATE = re.compile(r"(?:input_cost_per_token|cache_creation_input_token_cost)" + _LONG_PROMPT)
_OUTPUT_RATE = re.compile(r"output_cost_per_(?:reasoning_)?token" + _LONG_PROMPT)


@dataclass(frozen=True)
class Pricing:
    profile: ModelProfile
    #: The highest prices per million tokens that can apply.
    input_price: int
    output_price: int
    request_fee: int
    max_output: int
    #: The most output tokens that can be billed, for a model whose thinking `max_output` does not limit.
    unlimited_output: int = 0
    #: The prices are from LiteLLM's list, where the highest may apply only to a long prompt.
    is_listed: bool = False

    @property
    def most_output(self) -> int:
        return self.unlimited_output or self.max_output

    def most_tokens(self, request_bytes: int) -> int:
        return request_bytes + MARGIN_TOKENS + self.most_output

    def worst_case(self, request_bytes: int) -> int:
        """Counts each byte of the request as a token, since no tokenizer makes more."""
        return self._at_highest(request_bytes + MARGIN_TOKENS, self.most_output)

    def estimate(self, so_far: Completion, request_bytes: int) -> int:
        """The most that a call can have cost, if its provider gave no usage or only an early one."""
        output = min(so_far.most_output or self.most_output, self.most_output)
        reported = self.cost_of(so_far)
        if reported is None:
            return self._at_highest(request_bytes + MARGIN_TOKENS, output)
        return reported + self._output_cost(so_far.input_tokens, max(output - so_far.output_tokens, 0))

    def cost_of(self, completion: Completion) -> int | None:
        """None if the provider did not say what it used."""
        if not completion.input_tokens:
            return None
        highest = self._at_highest(completion.input_tokens, completion.output_tokens)
        if not highest:
            return 0
        if self.profile.input_price is not None:
            return self._at_own_prices(completion, self.profile.input_price)
        try:
            litellm = load_litellm()
            response = litellm.ModelResponse(model=self.profile.model, usage=completion.usage)
            listed = litellm.completion_cost(response, model=self.profile.model)
        except Exception:
            listed = None
        if not listed:
            return highest
        uncounted = completion.output_tokens - completion.usage.completion_tokens
        return from_dollars(round(listed, 12)) + self._output_cost(completion.input_tokens, uncounted)

    def _at_own_prices(self, completion: Completion, input_price: int) -> int:
        details = completion.usage.prompt_tokens_details
        read = min(getattr(details, "cached_tokens", 0) or 0, completion.input_tokens)
        written = getattr(completion.usage, "cache_creation_input_tokens", 0) or 0
        written = min(written, completion.input_tokens - read)
        lifetimes = getattr(details, "cache_creation_token_details", None)
        for_an_hour = min(getattr(lifetimes, "ephemeral_1h_input_tokens", 0) or 0, written)
        read_price = self.profile.cached_input_price
        if read_price is None:
            read_price = _scaled(input_price, self.profile.model, "cache_read_input_token_cost")
        per_million = (
            (completion.input_tokens - read - written) * input_price
            + read * read_price
            + (written - for_an_hour) * self.input_price
            + for_an_hour * LONG_CACHE_FACTOR * input_price
            + completion.output_tokens * self.output_price
        )
        return -(-per_million // MILLION)

    def _at_highest(self, input_tokens: int, output_tokens: int) -> int:
        input_price, output_price = self._prices_for(input_tokens)
        return -(-(input_tokens * input_price + output_tokens * output_price) // MILLION) + self.request_fee

    def _output_cost(self, input_tokens: int, output_tokens: int) -> int:
        return -(-output_tokens * self._prices_for(input_tokens)[1] // MILLION)

    def _prices_for(self, input_tokens: int) -> tuple[int, int]:
        listed = self.is_listed and _listed_prices(self.profile.model, input_tokens)
        return listed or (self.input_price, self.output_price)


def pricing_of(profile: ModelProfile, request_bytes: int | None = None) -> Pricing:
    """The output gets a quarter of the window, or with `request_bytes` all that the request leaves."""
    listing, window = listing_of(profile.model), window_of(profile)
    room = 0 if request_bytes is None else window - request_bytes // BYTES_PER_TOKEN - MARGIN_TOKENS
    max_output = min(most_output_of(profile), max(window // 4, room))
    limits = (max_output, _unlimited_output(profile))
    if profile.input_price is not None and profile.output_price is not None:
        # Writing to the cache can cost more than plain input.
        writing = _scaled(profile.input_price, profile.model, "cache_creation_input_token_cost")
        return Pricing(profile, max(profile.input_price, writing), profile.output_price, 0, *limits)
    if is_ollama(profile):
        return Pricing(profile, 0, 0, 0, *limits)
    prices = _listed_prices(profile.model)
    if prices is None:
        raise CallError(
            ErrorKind.INCIDENT,
            f"The price of {profile.model} is not known, so no budget could hold. Set it in the admin under "
            "Models, or as inputUsdPerMtok and outputUsdPerMtok in the API; 0 for a free model.",
        )
    request_fee = from_dollars(listing.get("input_cost_per_request", 0))
    return Pricing(profile, *prices, request_fee, *limits, is_listed=True)


def _scaled(input_price: int, model: str, rate: str) -> int:
    """An owner's input price, times what this rate is to plain input in the price list."""
    listing = listing_of(model)
    if not (listing.get(rate) and listing.get("input_cost_per_token")):
        return input_price
    return round(input_price * listing[rate] / listing["input_cost_per_token"])


def _unlimited_output(profile: ModelProfile) -> int:
    """xAI's limit leaves out thinking and tool calls, so only the model's window bounds what it can bill."""
    if not _XAI.search(profile.model) or is_ollama(profile):
        return 0
    return listing_of(profile.model).get("max_input_tokens") or profile.context_window or MILLION


def most_output_of(profile: ModelProfile) -> int:
    return min(profile.max_output_tokens, listing_of(profile.model).get("max_output_tokens") or MILLION)


def window_of(profile: ModelProfile) -> int:
    listed = listing_of(profile.model).get("max_input_tokens") or DEFAULT_WINDOW
    # Ollama allocates memory for the whole window that it is asked for.
    return profile.context_window or (min(listed, DEFAULT_WINDOW) if is_ollama(profile) else listed)


def most_images(profile: ModelProfile) -> int:
    """How many pictures one request may hold. 0 for a model that does not see."""
    if not sees_images(profile):
        return 0
    return next((most for name, most in _FEWER_IMAGES.items() if name.search(profile.model)), MOST_IMAGES)


def sees_images(profile: ModelProfile) -> bool:
    if profile.sees_images is not None:
        return profile.sees_images
    return bool(listing_of(profile.model).get("supports_vision"))


def most_image_tokens(model: str, size: tuple[int, int] | None = None) -> int:
    """The most input tokens that one picture is billed as, with the words that introduce it."""
    width, height = size or _LARGEST_IMAGE
    if "gpt-4o-mini" in model:
        # It bills a picture as many of its cheap tokens: a base, and up to eight tiles.
        return 2833 + 8 * 5667 + 300
    # Pixtral has the finest grid: 16 pixels, and a token at the end of each row.
    by_grid = (ceil(width / 16) + 1) * ceil(height / 16)
    # Claude scales down to 4,784 tokens. Others fill whole tiles: Llama 3.2 has the most, 4 of 1,601 tokens.
    return (min(by_grid, 4784) if is_claude(model) else max(by_grid, 4 * 1601)) + 300


def is_ollama(profile: ModelProfile) -> bool:
    return profile.model.startswith(("ollama/", "ollama_chat/"))


@lru_cache(maxsize=256)
def listing_of(model: str) -> dict[str, Any]:
    """The model's entry in the price list that LiteLLM ships."""
    listed = load_litellm().model_cost
    provider, _, bare = model.partition("/")
    if model in listed:
        return listed[model]
    # The same name at another provider has another price.
    return listed[bare] if listed.get(bare, {}).get("litellm_provider", "").startswith(provider) else {}


def _listed_prices(model: str, input_tokens: float = inf) -> tuple[int, int] | None:
    """The highest for input and for output that can apply to a prompt of this length."""
    for_input, for_output = (
        [price for shortest, price in _rates(model, rate) if input_tokens >= shortest]
        for rate in (_INPUT_RATE, _OUTPUT_RATE)
    )
    return (max(for_input), max(for_output)) if for_input and for_output else None


@lru_cache(maxsize=512)
def _rates(model: str, rate: re.Pattern[str]) -> list[tuple[int, int]]:
    """Each price per million tokens, after the length of the shortest prompt that it applies to."""
    listing = listing_of(model)
    uplift = max((value for name, value in listing.items() if "uplift_multiplier" in name), default=1)
    return [
        (int(match[1] or 0) * 1000, from_dollars(round(price * uplift * MILLION, 9)))
        for tier in [listing, *listing.get("tiered_pricing", [])]
        for name, price in tier.items()
        if (match := rate.fullmatch(name)) and price is not None
    ]
