from django.db import models

from company.core.text import NAME_LENGTH
from company.models import Company, Named, Secret


class ModelProfile(Named):
    """A model that agents can use: how to reach it, what it costs, and its circuit breaker."""

    class ReasoningEffort(models.TextChoices):
        NONE = "none"
        MINIMAL = "minimal"
        LOW = "low"
        MEDIUM = "medium"
        HIGH = "high"
        XHIGH = "xhigh", "Extra high"
        MAX = "max"

    company = models.ForeignKey(Company, models.CASCADE, related_name="model_profiles")
    name = models.CharField(max_length=NAME_LENGTH)
    model = models.CharField(max_length=200, help_text="A LiteLLM name, such as anthropic/claude-sonnet-4-5.")
    api_base = models.TextField("API address", blank=True, help_text="Only for a local or custom server.")
    key = models.ForeignKey(Secret, models.RESTRICT, null=True, blank=True, related_name="+")
    #: The instance's owner set its address, so it may use the host's credentials and private network.
    uses_host = models.BooleanField(default=False, editable=False)
    input_price = models.BigIntegerField(null=True, blank=True, help_text="Per million tokens.")
    output_price = models.BigIntegerField(null=True, blank=True, help_text="Per million tokens.")
    cached_input_price = models.BigIntegerField(
        null=True, blank=True, help_text="Per million tokens. If empty, the listed discount applies."
    )
    max_output_tokens = models.PositiveIntegerField(default=32_000, help_text="Thinking counts in them.")
    reasoning_effort = models.CharField(
        max_length=8,
        choices=ReasoningEffort,
        blank=True,
        help_text="If empty, the model's own default, or medium for one that thinks only when asked.",
    )
    sees_images = models.BooleanField(null=True, blank=True, help_text="If unknown, as LiteLLM lists it.")
    context_window = models.PositiveIntegerField(
        null=True, blank=True, help_text="If LiteLLM does not know it."
    )
    timeout_seconds = models.PositiveIntegerField(default=300, help_text="Of silence within a call.")
    fallback = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")

    # The circuit breaker
    failures = models.PositiveIntegerField(default=0, editable=False)
    last_failure = models.TextField(blank=True, editable=False)
    open_until = models.DateTimeField(null=True, editable=False)
    #: A call is trying the open breaker, and none has failed since it began.
    is_probed = models.BooleanField(default=False, editable=False)
    #: A fault that only a person can fix, such as a bad key. No call is made while it stands.
    incident = models.TextField(blank=True, editable=False)

    class Meta:
        verbose_name = "model"
