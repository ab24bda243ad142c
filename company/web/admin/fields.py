"""Form fields and list columns that the admins share."""

from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from typing import Any

from cryptography.fernet import InvalidToken
from django import forms
from django.contrib import admin
from django.utils import timezone
from unfold.widgets import UnfoldAdminDecimalFieldWidget, UnfoldAdminPasswordWidget

from company.access.vault import seal, unseal
from company.core.errors import Refusal
from company.core.money import exactly, in_words, parse_dollars, to_dollars

#: Stands on both sides of a secret that a refused form carries.
_KEPT = "[kept]"


class DollarsField(forms.Field):
    """Typed in dollars. Its initial and cleaned values are in the unit of `company.core.money`."""

    def __init__(self, **options: Any) -> None:
        options["widget"] = UnfoldAdminDecimalFieldWidget({"step": "any", "min": 0})
        super().__init__(**options)

    def prepare_value(self, value: Any) -> Any:
        return f"{to_dollars(value):f}" if isinstance(value, int) else value

    def to_python(self, value: Any) -> int | None:
        try:
            return parse_dollars(value, "The amount")
        except Refusal as refusal:
            raise forms.ValidationError(refusal.for_person()) from None


class SecretField(forms.CharField):
    """What is typed here goes back to the browser only encrypted, so that a refused form still has it."""

    def __init__(self, **options: Any) -> None:
        widget = UnfoldAdminPasswordWidget({"autocomplete": "new-password"}, render_value=True)
        super().__init__(widget=widget, **options)

    def prepare_value(self, value: Any) -> Any:
        return value if not value or _KEPT in value else f"{_KEPT}{seal(_KEPT + value)}{_KEPT}"

    def to_python(self, value: Any) -> str | None:
        return super().to_python(_unsealed(value) if value and _KEPT in value else value)


def new_secret_field(label: str) -> SecretField:
    """For a row that may have a secret already."""
    keeping = "Stored encrypted, and never shown again. Leave it empty to keep the present one."
    return SecretField(label=label, required=False, help_text=keeping)


def _unsealed(kept: str) -> str:
    # The mark inside tells it from a stored secret's ciphertext, which must not be opened here.
    with suppress(InvalidToken, ValueError):
        before, sealed, after = kept.split(_KEPT)
        if not (before or after) and (typed := unseal(sealed)).startswith(_KEPT):
            return typed.removeprefix(_KEPT)
    raise forms.ValidationError("Clear this field, and enter the whole value again.")


def dollars_column(attribute: str, label: str, *, exact: bool = False) -> Callable[[Any], str | None]:
    """An amount of money, for `list_display` or `readonly_fields`."""

    def column(row: Any) -> str | None:
        amount = attrgetter(attribute)(row)
        return None if amount is None else exactly(amount) if exact else in_words(amount)

    column.__name__ = attribute
    return admin.display(description=label)(column)


def time_column(label: str) -> Callable[[Any], str]:
    """When a row was made, in the viewer's zone."""

    def time(row: Any) -> str:
        return f"{timezone.localtime(row.created_at):%Y-%m-%d %H:%M:%S %Z}"

    return admin.display(description=label)(time)
