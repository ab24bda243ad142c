from typing import Any

from django import forms
from django.contrib import admin
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from agents.actions import search_service as actions
from agents.models import SearchService
from agents.models.search import PROVIDERS
from company.access.actor import Actor
from company.admin.base import CompanyAdmin, register
from company.core.money import exactly
from company.web.admin.fields import new_secret_field
from company.web.admin.forms import ActionForm


class SearchForm(ActionForm):
    aliases = {"value": "api_key"}

    provider = forms.ChoiceField(choices=list(PROVIDERS.items()), widget=UnfoldAdminSelectWidget)
    api_key = new_secret_field(label="New API key")

    class Meta:
        widgets = {"api_base": UnfoldAdminTextInputWidget}


@register(SearchService)
class SearchAdmin(CompanyAdmin):
    section, icon = "Connections", "travel_explore"
    about = "The service behind the tool web_search. Each search is booked against the budgets."
    read_by = "owner"
    dollars = ("price",)
    form = SearchForm
    fields = ("provider", "api_key", "api_base", "price")
    list_display = ("__str__", "each_search")
    ordering = ("created_at",)

    @admin.display
    def each_search(self, service: SearchService) -> str:
        return "As listed" if service.price is None else exactly(service.price)

    def create(self, actor: Actor, values: dict[str, Any]) -> SearchService:
        return actions.add_search_service(actor, **values)

    def update(self, actor: Actor, service: SearchService, values: dict[str, Any]) -> None:
        actions.update_search_service(actor, service=service, **values)

    def removal_warning(self, service: SearchService) -> tuple[str, str]:
        return f"Stop searching with {service}?", "Agents lose web_search, and the key is deleted."

    def remove(self, actor: Actor, service: SearchService) -> None:
        actions.remove_search_service(actor, service=service)
