from collections.abc import Callable, Collection
from typing import Any, Self
from uuid import uuid4

from django.db import models
from django.db.models.base import ModelState
from django.utils import timezone

from company.db.rows import load_ahead


class OftenRead(models.Model):
    class Meta:
        abstract = True

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any]) -> Self:
        """A third of the time of Django's own, which sets each field through its descriptor."""
        row = object.__new__(cls)
        row._state = ModelState()
        row._state.adding, row._state.db = False, db
        vars(row).update(zip(field_names, values, strict=True))
        return row


class Row(OftenRead):
    """Anything that has a public id."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def refresh_from_db(self, *arguments: Any, **options: Any) -> None:
        """Every action reloads the rows that it is given, so the usual case uses a prepared query."""
        if arguments or options:
            super().refresh_from_db(*arguments, **options)
        else:
            self.refresh_ahead()()

    def refresh_ahead(self) -> Callable[[], None]:
        """As `refresh_from_db`, in the two steps of `prepared_ahead`."""
        read = load_ahead(type(self), self.pk)
        return lambda: vars(self).update(vars(read()), _prefetched_objects_cache={})


class Archivable(Row):
    """A row that can be retired with its history, and brought back."""

    archived = models.BooleanField(default=False)

    class Meta:
        abstract = True


class Named(Archivable):
    """A row that people and agents choose by its `name`, which several in a company may share."""

    name: Any
    #: The name, with a number if another had it first: “Shop (2)”.
    display_name = models.TextField(default="", editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.display_name or self.name
