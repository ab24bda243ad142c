from uuid import uuid4

from django.db import models
from django.utils import timezone


class Row(models.Model):
    """Anything that has a public id."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True
