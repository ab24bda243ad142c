"""What an owner says about an http agent."""

from typing import Annotated, Any

from pydantic import Field

from agents.adapters.config import Headers, OutsideConfig, clean_address
from agents.adapters.signing import public_key, secret_bytes
from agents.adapters.stored_secrets import masked, seal
from agents.models import Agent
from company.access.actor import Actor
from company.access.masking import REDACTED
from company.core.errors import Malformed

# The signing secret is stored among the headers, under a name that no header can have.
SIGNING = "the signing secret"
_OWN_HEADERS = ("content-length", "content-type", "transfer-encoding", "webhook-")


class HttpConfig(OutsideConfig):
    url: str
    headers: Headers = {}
    secret: Annotated[str, Field(min_length=8, max_length=1000, pattern=r"^[!-~]+$")] | None = None
    # `clean_config` overwrites these two, whatever the user gave.
    public_key: str | None = None
    may_be_private: bool = False


def clean_config(actor: Actor, agent: Agent, given: dict[str, Any]) -> dict[str, Any]:
    config = HttpConfig.parse(given, "adapterConfig")
    config.url = clean_address(actor, "adapterConfig.url", config.url)
    if taken := [name for name in config.headers if name.lower().startswith(_OWN_HEADERS)]:
        raise Malformed(f"Pulseboard sets the header {taken[0]} itself.", field="adapterConfig.headers")
    try:
        secret_bytes(config.secret or "")
    except ValueError:
        raise Malformed("After whsec_, a secret must be base64.", field="adapterConfig.secret") from None
    values = config.headers | ({SIGNING: config.secret} if config.secret else {})
    seal(actor, agent.pk, values, may_keep=config.url == agent.adapter_config.get("url"))
    config.headers, config.secret = masked(config.headers), config.secret and REDACTED
    config.public_key = None if config.secret else public_key(agent.pk)
    config.may_be_private = actor.is_host
    return config.stored()
