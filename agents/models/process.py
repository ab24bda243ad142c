from django.db import models


class Process(models.Model):
    """The last sign of life from a worker, or from Beat by way of its tick."""

    BEAT = "beat"

    name = models.CharField(max_length=200, primary_key=True)
    seen_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "processes"
