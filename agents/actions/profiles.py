"""The models that a company's agents can use."""

from typing import TypedDict, Unpack

from agents.models import Agent, ModelProfile, Run
from agents.runs.outcomes import resume_parked
from company.access.actor import Actor, action
from company.access.network import clean_tls_url
from company.actions.activity import record
from company.actions.names import set_name
from company.actions.secrets import save_secret
from company.core.errors import AgainstRule, Malformed, require_between
from company.core.text import clean_line
from company.db.rows import store
from tasks.models import Wait

# Given a key, these use that key and a public address, and nothing of the host's.
KEYED_PROVIDERS = (
    *("openai", "anthropic", "gemini", "mistral", "groq", "openrouter"),
    *("deepseek", "xai", "together_ai", "fireworks_ai", "cerebras"),
)
_RANGES = {"max_output_tokens": (1, 10**6), "context_window": (1024, 10**8), "timeout_seconds": (1, 3600)}


class ProfileFields(TypedDict, total=False):
    name: str
    model: str
    api_base: str
    api_key: str
    api_key_env: str
    #: Per million tokens, in the unit of `company.core.money`. None: as LiteLLM knows it.
    input_price: int | None
    output_price: int | None
    cached_input_price: int | None
    max_output_tokens: int
    reasoning_effort: str
    sees_images: bool | None
    context_window: int | None
    timeout_seconds: int
    fallback: ModelProfile | None


@action
def create_profile(actor: Actor, **fields: Unpack[ProfileFields]) -> ModelProfile:
    actor.require_owner("add models")
    profile = ModelProfile(company=actor.company)
    _fill(actor, profile, fields)
    record(actor, "model.created", f"added the model {profile}")
    without_model = Agent.objects.filter(company=actor.company_id, adapter=Agent.Adapter.LLM, model=None)
    if without_model.update(model=profile):
        resume_parked(Run.objects.filter(company=actor.company_id, parked_for=Wait.MODEL))
    return profile


@action
def update_profile(actor: Actor, *, profile: ModelProfile, **fields: Unpack[ProfileFields]) -> ModelProfile:
    actor.require_owner("change models")
    _fill(actor, profile, fields)
    record(actor, "model.changed", f"changed the model {profile}", fields=sorted(fields))
    retry_profile(actor, profile=profile)
    return profile


@action
def retry_profile(actor: Actor, *, profile: ModelProfile) -> None:
    """A person has fixed the model: close its incident and its breaker, and let the waiting runs try."""
    actor.require_person("retry a model")
    store(profile, incident="", failures=0, open_until=None, is_probed=False)
    resume_parked(Run.objects.filter(company=actor.company_id, parked_for__in=[Wait.MODEL, Wait.RETRY]))


def _fill(actor: Actor, profile: ModelProfile, fields: ProfileFields) -> None:
    for name, (least, most) in _RANGES.items():
        value = fields.get(name, getattr(profile, name))
        if value is not None:
            require_between(name, value, least, most)
        setattr(profile, name, value)
    set_name(profile, fields.get("name", profile.name))
    _fill_prices(profile, fields)
    profile.reasoning_effort = fields.get("reasoning_effort", profile.reasoning_effort)
    if profile.reasoning_effort not in ("", *(efforts := ModelProfile.ReasoningEffort.values)):
        raise Malformed(f"The reasoning effort must be one of {', '.join(efforts)}.", field="reasoningEffort")
    profile.sees_images = fields.get("sees_images", profile.sees_images)
    profile.fallback = fields.get("fallback", profile.fallback)
    if profile.fallback == profile:
        raise AgainstRule("A model cannot be its own fallback.", field="fallbackId")
    _fill_address(actor, profile, fields)
    profile.save()


def _fill_prices(profile: ModelProfile, fields: ProfileFields) -> None:
    profile.input_price = fields.get("input_price", profile.input_price)
    profile.output_price = fields.get("output_price", profile.output_price)
    if (profile.input_price is None) != (profile.output_price is None):
        why = "Give both the input price and the output price, or neither."
        raise Malformed(why, field="inputUsdPerMtok")
    # Going back to the listed prices takes the cached one along.
    kept = None if profile.input_price is None else profile.cached_input_price
    cached = profile.cached_input_price = fields.get("cached_input_price", kept)
    if cached is not None and (profile.input_price is None or cached > profile.input_price):
        why = "The price of cached input needs an input price that is at least as high."
        raise Malformed(why, field="cachedInputUsdPerMtok")


def _fill_address(actor: Actor, profile: ModelProfile, fields: ProfileFields) -> None:
    model = clean_line("model", fields.get("model", profile.model), limit=200)
    api_base = fields.get("api_base", profile.api_base)
    key, key_env = fields.get("api_key", ""), fields.get("api_key_env", "")
    if (model, api_base) == (profile.model, profile.api_base) and not (key or key_env):
        return
    if key.strip().startswith(("os.environ/", "oidc/")):
        raise Malformed("apiKey must be the key itself. Name a variable in apiKeyEnv.", field="apiKey")
    # A stored key is never sent to a new address by somebody who does not know it.
    if not key:
        actor.require_host("set up a model without giving its apiKey")
    if model.partition("/")[0] not in KEYED_PROVIDERS:
        actor.require_host(f"use a model whose name does not start with one of {', '.join(KEYED_PROVIDERS)}")
    # Only for these is it tested that LiteLLM follows no redirect into the host's network.
    if api_base and not model.startswith("openai/"):
        actor.require_host("give an address to a model whose name does not start with openai/")
    profile.model, profile.uses_host = model, actor.is_host
    profile.api_base = api_base and clean_tls_url(actor, "apiBase", api_base)
    if key or key_env:
        profile.key = save_secret(actor, name=f"model {profile.id}", value=key, env_var=key_env, managed=True)
