from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from company.access.actor import Actor
from company.actions.channels import add_channel, remove_channel, set_topics
from company.actions.secrets import delete_secret, projects_using, save_secret
from company.admin.base import CompanyAdmin, register
from company.core.errors import AgainstRule
from company.models import Channel, Secret, Topic
from company.models.alerts import company_topics
from company.web.admin.fields import SecretField
from company.web.admin.forms import ActionForm


@admin.display(description="Source")
def source_of(secret: Secret) -> str:
    return f"The server's variable {secret.env_var}" if secret.env_var else "Stored encrypted"


class SecretForm(ActionForm):
    value = SecretField(required=False, help_text="Stored encrypted, and never shown again.")

    class Meta:
        labels = {"env_var": "Variable"}
        help_texts = {"env_var": "Or read the value from this variable in the server's environment."}


@register(Secret)
class SecretAdmin(CompanyAdmin):
    section, icon = "Connections", "key"
    about = (
        "Values that commands and tools need. They are never shown again, and are kept out of all records."
    )
    read_by = "owner"
    form = SecretForm
    list_display = ("name", source_of)
    search_fields = ("name",)
    ordering = ("name",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Secret]:
        return super().get_queryset(request).filter(is_managed=False)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name", "value", *(["env_var"] if request.user.is_superuser else [])]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj else []

    def create(self, actor: Actor, values: dict[str, Any]) -> Secret:
        if Secret.objects.filter(company=actor.company_id, is_managed=False, name=values["name"]).exists():
            raise AgainstRule("There is a secret of that name already. Open it to replace it.", field="name")
        return save_secret(actor, **values)

    def update(self, actor: Actor, secret: Secret, values: dict[str, Any]) -> None:
        save_secret(actor, name=secret.name, **values)

    def removal_warning(self, secret: Secret) -> tuple[str, str]:
        question, lost = super().removal_warning(secret)
        if projects := projects_using(secret):
            return question, f"It is in use: commands in {projects} will no longer get it. {lost}"
        return question, f"No project uses it. {lost}"

    def remove(self, actor: Actor, secret: Secret) -> None:
        delete_secret(actor, secret=secret)


class ChannelForm(ActionForm):
    aliases = {"url": "address"}
    # Only a new channel has it, and the action refuses an empty one.
    address = SecretField(
        required=False,
        help_text="An Apprise address, such as slack://TOKEN_A/TOKEN_B/TOKEN_C or tgram://BOT_TOKEN/CHAT_ID. "
        "It is stored encrypted, and never shown again.",
    )
    topics = forms.MultipleChoiceField(
        label="Gets",
        choices=[(topic, Topic(topic).label) for topic in company_topics()],
        initial=company_topics,
        widget=forms.CheckboxSelectMultiple,
    )


@register(Channel)
class ChannelAdmin(CompanyAdmin):
    section, icon = "Connections", "notifications"
    about = "Where the whole company hears of stopped work. Each person has their own under Notifications."
    read_by = "owner"
    form = ChannelForm
    list_display = ("name", "delivery")
    search_fields = ("name",)
    ordering = ("name",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Channel]:
        return super().get_queryset(request).filter(member=None)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name", *([] if obj else ["address"]), "topics"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj else []

    @admin.display
    def delivery(self, channel: Channel) -> str:
        return f"Failed {channel.failures} times; still trying" if channel.failures else "No failures"

    def create(self, actor: Actor, values: dict[str, Any]) -> Channel:
        return add_channel(actor, name=values["name"], url=values.get("address", ""), topics=values["topics"])

    def update(self, actor: Actor, channel: Channel, values: dict[str, Any]) -> None:
        set_topics(actor, channel=channel, topics=values.get("topics", channel.topics))

    def remove(self, actor: Actor, channel: Channel) -> None:
        remove_channel(actor, channel=channel)
