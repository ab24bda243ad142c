from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.actions.archiving import archive_profile
from agents.actions.profiles import create_profile, retry_profile, update_profile
from agents.models import ModelProfile
from company.access.actor import Actor
from company.admin.archivable import ArchivableAdmin
from company.admin.base import register, without_fields
from company.admin.secrets import source_of
from company.core.money import exactly
from company.core.text import shorten
from company.web.admin.fields import new_secret_field
from company.web.admin.forms import ActionForm


class ProfileForm(ActionForm):
    aliases = {
        "inputUsdPerMtok": "input_price",
        "cachedInputUsdPerMtok": "cached_input_price",
        "envVar": "api_key_env",
        "value": "api_key",
    }

    api_key = new_secret_field(label="New API key")
    api_key_env = forms.CharField(
        label="Key variable",
        required=False,
        widget=UnfoldAdminTextInputWidget,
        help_text="Or read the key from this variable in the server's environment.",
    )

    class Meta:
        widgets = {"api_base": UnfoldAdminTextInputWidget}


@register(ModelProfile)
class ProfileAdmin(ArchivableAdmin):
    section, icon = "Connections", "neurology"
    about = "The models that agents can use: how each is reached, what it costs, and its fallback."
    dollars = ("input_price", "output_price", "cached_input_price")
    form = ProfileForm
    fieldsets = (
        (None, {"fields": ("name", "model", "api_base", "sees_images", "fallback", "health")}),
        ("Key", {"fields": ("stored_key", "api_key", "api_key_env")}),
        ("Prices", {"fields": dollars, "description": "Leave them empty for the listed prices; 0 is free."}),
        (
            "Limits",
            {"fields": ("max_output_tokens", "reasoning_effort", "context_window", "timeout_seconds")},
        ),
    )
    readonly_fields = ("stored_key", "health")
    list_display = ("label", "model", "prices", "fallback", "health")
    list_select_related = ("fallback",)
    search_fields = ("name", "model")
    ordering = ("name",)
    actions = ("retry", *ArchivableAdmin.actions)
    set_archived = archive_profile
    archiving = "It leaves the menus, and is never called. First give its agents another model."

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        hidden = [] if request.user.is_superuser else ["api_key_env"]
        hidden += [] if obj else self.readonly_fields
        return without_fields(super().get_fieldsets(request, obj), hidden)

    @admin.display(description="Present key")
    def stored_key(self, profile: ModelProfile) -> str:
        return source_of(profile.key) if profile.key else "None stored"

    @admin.display(description="Per million tokens")
    def prices(self, profile: ModelProfile) -> str:
        if profile.input_price is None or profile.output_price is None:
            return "As listed"
        return f"{exactly(profile.input_price)} in, {exactly(profile.output_price)} out"

    @admin.display
    def health(self, profile: ModelProfile) -> str:
        if profile.incident:
            return f"Stopped: {shorten(profile.incident, 160)}"
        return f"Failed {profile.failures} times in a row" if profile.open_until else "No trouble"

    def create(self, actor: Actor, values: dict[str, Any]) -> ModelProfile:
        return create_profile(actor, **values)

    def update(self, actor: Actor, profile: ModelProfile, values: dict[str, Any]) -> None:
        update_profile(actor, profile=profile, **values)

    def save_unchanged(self, actor: Actor, profile: ModelProfile) -> str | None:
        if profile.archived:
            return None
        retry_profile(actor, profile=profile)
        return f"Nothing was changed. The work that waited for {profile} is tried again."

    @admin.action(description="Try again now", permissions=["work"])
    def retry(self, request: HttpRequest, profiles: QuerySet[ModelProfile]) -> None:
        self.for_each(request, profiles, lambda actor, row: retry_profile(actor, profile=row), "Reopened")
