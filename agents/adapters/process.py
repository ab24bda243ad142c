"""A process agent's settings, and the host's paths that they make readable in its sandbox."""

import os
from pathlib import Path
from typing import Any, Literal

from django.conf import settings
from django.core.exceptions import ValidationError

from agents.adapters.config import Argument, Arguments, Dollars, Environment, OutsideConfig
from agents.adapters.presets import PRESETS, Preset
from agents.adapters.stored_secrets import masked, seal
from agents.models import Agent, ModelProfile
from company.access.actor import Actor
from company.core.errors import Malformed
from company.core.home import SIGN_IN

CODING_AGENT_SECONDS = 3600
_SUBSCRIPTION_TOKENS = {"CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_REFRESH_TOKEN"}


class ProcessConfig(OutsideConfig):
    preset: Literal["claude-code", "codex", "gemini", "opencode", "acp"] | None = None
    command: Argument = ""
    args: Arguments = []
    env: Environment = {}
    #: More of the host's files and folders that it may read.
    readable: Arguments = []
    sign_in_folder: Argument | None = None
    #: The model that it calls through the gateway while its plan is at its limit.
    fallback_model_id: str | None = None
    # For a program that reports tokens but no cost.
    input_usd_per_mtok: Dollars | None = None
    output_usd_per_mtok: Dollars | None = None

    @property
    def program(self) -> Preset:
        return PRESETS[self.preset] if self.preset else Preset()

    def sign_in(self, issue_prefix: str = "") -> Path:
        """The program's sign-in folder: the one that it names, else its company's, else the instance's."""
        if self.sign_in_folder:
            return Path(self.sign_in_folder)
        of_company = Path(settings.HOME, SIGN_IN, issue_prefix, self.program.name)
        is_used = self.program.is_signed_in(of_company)
        return of_company if is_used else Path(settings.HOME, SIGN_IN, self.program.name)

    def fallback(self, agent: Agent) -> ModelProfile | None:
        usable = ModelProfile.objects.filter(company=agent.company_id, archived=False)
        try:
            return usable.filter(pk=self.fallback_model_id).first() if self.fallback_model_id else None
        except ValidationError:
            return None


def clean_config(actor: Actor, agent: Agent, given: dict[str, Any]) -> dict[str, Any]:
    actor.require_host("set the command of an agent")
    config = ProcessConfig.parse(given, "adapterConfig")
    config.command = config.command or config.program.command
    if config.preset and "timeout_seconds" not in config.model_fields_set:
        config.timeout_seconds = CODING_AGENT_SECONDS
    if not config.command.strip():
        needs = "the command that starts it" if config.preset else "a command or a preset"
        raise Malformed(f"A process agent needs {needs}.", field="adapterConfig.command")
    if config.fallback_model_id and not config.fallback(agent):
        raise Malformed(
            "The company has no such model to fall back on.", field="adapterConfig.fallbackModelId"
        )
    if tokens := _SUBSCRIPTION_TOKENS & set(config.env):
        raise Malformed(
            f"Pulseboard stores no subscription's token, such as {min(tokens)}. "
            "Sign the program in instead, with “pulseboard signin”.",
            field="adapterConfig.env",
        )
    if (config.input_usd_per_mtok is None) != (config.output_usd_per_mtok is None):
        raise Malformed("Give both prices, or neither.", field="adapterConfig.inputUsdPerMtok")
    config.readable = [_clean_path("readable", path) for path in config.readable]
    config.sign_in_folder = config.sign_in_folder and _clean_path("signInFolder", config.sign_in_folder)
    seal(actor, agent.pk, config.env)
    config.env = masked(config.env)
    return config.stored()


def _clean_path(field: str, given: str) -> str:
    path, field = Path(os.path.expanduser(given)), f"adapterConfig.{field}"  # noqa: PTH111
    if not (path.is_absolute() and os.access(path, os.R_OK)):
        raise Malformed(f"{field} must be the whole path of something that exists.", field=field)
    if not may_be_seen(path):
        raise Malformed(f"{field} would show Pulseboard's data or a whole home folder.", field=field)
    return str(path)


def may_be_seen(path: Path) -> bool:
    real = path.resolve()
    holds_private = any(private.is_relative_to(real) for private in (settings.HOME, Path.home().resolve()))
    return not holds_private and not real.is_relative_to(settings.HOME)
