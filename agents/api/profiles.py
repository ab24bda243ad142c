from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.db.models import QuerySet
from pydantic import BeforeValidator, Field

from agents.actions import profiles
from agents.models import ModelProfile
from company.access.actor import Actor
from company.access.queries import find
from company.web.api.endpoints import get, patch, post
from company.web.api.schemas import (
    OMITTED,
    ArchiveFilter,
    Body,
    Dollars,
    DollarsIn,
    Response,
    omitted,
    read_from,
)


class ModelResponse(Response):
    id: UUID
    company_id: UUID
    name: str
    display_name: str = Field(description="The name, with a number if another had it first.")
    archived: bool
    model: str
    api_base: str
    has_api_key: Annotated[bool, BeforeValidator(bool)] = read_from("key_id")
    input_usd_per_mtok: Dollars | None = read_from("input_price")
    output_usd_per_mtok: Dollars | None = read_from("output_price")
    cached_input_usd_per_mtok: Dollars | None = read_from("cached_input_price")
    max_output_tokens: int
    reasoning_effort: Annotated[str | None, BeforeValidator(lambda effort: effort or None)]
    sees_images: bool | None = Field(description="Null: as LiteLLM knows the model.")
    context_window: int | None
    timeout_seconds: int
    fallback_id: UUID | None
    incident: str = Field(description="A fault that a person must fix. No call is made while it stands.")
    created_at: datetime


class ModelChanges(Body):
    name: str = OMITTED
    model: str = OMITTED
    api_base: str | None = OMITTED
    api_key: str | None = omitted(description="Stored encrypted, and never shown.")
    api_key_env: str = omitted(description="Instead of apiKey: a variable in the server's environment.")
    input_price: DollarsIn | None = omitted(alias="inputUsdPerMtok", description="Null: as LiteLLM knows it.")
    output_price: DollarsIn | None = omitted(alias="outputUsdPerMtok")
    cached_input_price: DollarsIn | None = omitted(
        alias="cachedInputUsdPerMtok", description="Null: the input price with the listed discount."
    )
    max_output_tokens: int = OMITTED
    reasoning_effort: str | None = omitted(
        description=f"{', '.join(ModelProfile.ReasoningEffort.values)}. Null: a default that suits the model."
    )
    sees_images: bool | None = omitted(description="Null: as LiteLLM knows the model.")
    context_window: int | None = OMITTED
    timeout_seconds: int = OMITTED
    fallback_id: UUID | None = OMITTED

    def arguments(self, actor: Actor) -> dict[str, Any]:
        texts = self.given("api_base", "api_key", "reasoning_effort")
        fields = self.given() | {name: text or "" for name, text in texts.items()}
        if "fallback_id" in fields:
            fallback_id = fields.pop("fallback_id")
            fields["fallback"] = fallback_id and find(actor, ModelProfile, fallback_id, "fallbackId")
        return fields


class NewModel(ModelChanges):
    name: str
    model: str = Field(description="A LiteLLM name, such as anthropic/claude-sonnet-4-5.")


@get("companies/{company}/models", list[ModelResponse])
def list_models(actor: Actor, query: ArchiveFilter) -> QuerySet[ModelProfile]:
    """The models that a company's agents can use, oldest first."""
    return query.narrow(ModelProfile.objects.filter(company=actor.company_id)).order_by("created_at", "id")


@post("companies/{company}/models", ModelResponse, status=201)
def create_model(actor: Actor, body: NewModel) -> ModelProfile:
    """Add a model. Nothing is sent to it until an agent works."""
    return profiles.create_profile(actor, **body.arguments(actor))


@get("models/{model}", ModelResponse)
def get_model(model: ModelProfile) -> ModelProfile:
    """One model."""
    return model


@patch("models/{model}", ModelResponse)
def update_model(actor: Actor, model: ModelProfile, body: ModelChanges) -> ModelProfile:
    """Change a model, and let the runs that wait for it try again."""
    return profiles.update_profile(actor, profile=model, **body.arguments(actor))


@post("models/{model}/retry", ModelResponse)
def retry_model(actor: Actor, model: ModelProfile) -> ModelProfile:
    """Close a model's incident, and let the runs that wait for it try again."""
    profiles.retry_profile(actor, profile=model)
    return model
