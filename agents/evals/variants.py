"""The models and instructions to try, read from the user's company. Nothing here writes to it."""

from dataclasses import dataclass, replace
from pathlib import Path

from django.db import connection

from agents.actions.profiles import ProfileFields
from agents.core.decoding import decode
from agents.evals.case import RoleSpec
from agents.evals.fixture import Variant
from agents.models import Agent, ModelProfile
from company.access.vault import reveal
from company.actions.roles import built_in_roles
from company.actions.versions import text_of
from company.core.errors import Malformed, NotFound
from company.core.text import fold
from company.models import Company, Role

_COPIED = ("name", "model", "api_base", "input_price", "output_price", "cached_input_price")
_LIMITS = ("max_output_tokens", "reasoning_effort", "sees_images", "context_window", "timeout_seconds")


@dataclass(frozen=True)
class Choices:
    company: Company | None
    #: Names of the company's models, or LiteLLM names. None replays.
    models: list[str] | None
    #: For a model that the company does not have.
    unlisted: ProfileFields
    #: The slug of the role whose cases are run. Empty for all roles.
    role: str
    agent: Agent | None
    #: Version numbers or files: of the agent's instructions, or else of the role's.
    instructions: list[str]


def is_set_up() -> bool:
    return Company._meta.db_table in connection.introspection.table_names()


def role_spec(role: Role) -> RoleSpec:
    return RoleSpec.model_validate(role, from_attributes=True)


def agent_named(company: Company | None, name: str) -> Agent:
    agents = Agent.objects.filter(company=company, member__is_active=True, member__handle=fold(name))
    if company is None or not agents:
        raise NotFound(f"There is no agent called “{name}”.")
    return agents[0]


def variants_of(choices: Choices) -> list[Variant]:
    """Every model with every version of the instructions."""
    company, agent = choices.company, choices.agent
    roles = {role.slug: role_spec(role) for role in company.roles.all()} if company else {}
    own = agent.instructions if agent else None
    if choices.models is None:
        plain = [Variant("replay", None, roles, own)]
    else:
        names = choices.models or [_usual_model(choices)]
        plain = [Variant(name, _model_named(choices, name), roles, own) for name in names]
    return [_instructed(choices, each, text) for each in plain for text in choices.instructions] or plain


def _usual_model(choices: Choices) -> str:
    if usual := (choices.agent and choices.agent.model) or next(iter(_models(choices)), None):
        return str(usual)
    raise Malformed("Name a model with --model, or replay the cases at no cost with --replay.")


def _models(choices: Choices) -> list[ModelProfile]:
    if choices.company is None:
        return []
    return list(choices.company.model_profiles.filter(archived=False).order_by("created_at"))


def _model_named(choices: Choices, name: str) -> ProfileFields:
    known = _models(choices)
    if profile := next((each for each in known if fold(name) in (fold(str(each)), fold(each.model))), None):
        if choices.unlisted:
            raise Malformed(f"The company has the model {profile}, so give only its name.")
        return _fields_of(profile)
    if "/" not in name:
        raise NotFound(
            f"“{name}” is neither a LiteLLM name, such as anthropic/claude-sonnet-4-5, nor one of the "
            f"company's models: {', '.join(map(str, known)) or 'it has none'}."
        )
    return {"name": "Model", "model": name, **choices.unlisted}


def _fields_of(profile: ModelProfile) -> ProfileFields:
    """Without its fallback, which would hide the faults of the model under test."""
    fields = {name: getattr(profile, name) for name in (*_COPIED, *_LIMITS)}
    if key := profile.key:
        fields |= {"api_key_env": key.env_var} if key.env_var else {"api_key": reveal(key)}
    return fields  # type: ignore[return-value]


def _instructed(choices: Choices, variant: Variant, source: str) -> Variant:
    label = f"{variant.label}, {f'version {source}' if source.isdecimal() else Path(source).name}"
    if choices.agent:
        return replace(variant, label=label, instructions=_text(choices.agent, source))
    slug, company = choices.role, choices.company
    spec = variant.roles.get(slug) or built_in_roles().get(slug)
    if spec is None:
        raise Malformed("--instructions needs --agent, or --role with a role that exists.")
    text = _text(company.roles.filter(slug=slug).first() if company else None, source)
    changed = RoleSpec.model_validate(spec).model_copy(update={"instructions": text})
    return replace(variant, label=label, roles=variant.roles | {slug: changed})


def _text(subject: Agent | Role | None, source: str) -> str:
    if not source.isdecimal():
        return decode(source, Path(source).read_bytes())
    if subject is None:
        raise NotFound(f"There is no company here that could have a version {source}. Name a file instead.")
    return text_of(subject, int(source))
