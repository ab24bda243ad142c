import os
import re

from django.db.models import F, RestrictedError

from company.access.actor import Actor, action
from company.access.masking import SHORTEST_REDACTED
from company.access.vault import encrypt
from company.actions.activity import record
from company.core.errors import AgainstRule, Malformed
from company.core.text import clean_name, clean_text
from company.models import Company, Secret


@action
def save_secret(
    actor: Actor, *, name: str, value: str = "", env_var: str = "", managed: bool = False
) -> Secret:
    """Store a value, or name the server's environment variable that holds it."""
    actor.require_owner("store secrets")
    if env_var:
        actor.require_host("name an environment variable")
        if value.strip():
            raise Malformed("Give a value or name a variable, not both.", field="envVar")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,79}", env_var):
            raise Malformed("That is not the name of an environment variable.", field="envVar")
    value = clean_text("value", value, limit=20_000, required=not env_var).strip()
    if not managed and 0 < len(os.environ.get(env_var, "") if env_var else value) < SHORTEST_REDACTED:
        raise AgainstRule(
            f"A secret needs {SHORTEST_REDACTED} characters, or it cannot be kept out of commands' output.",
            field="envVar" if env_var else "value",
        )
    secret = store_secret(actor.company, name, value, env_var=env_var, managed=managed)
    if not managed:
        record(actor, "secret.saved", f"saved the secret “{secret.name}”")
    return secret


def store_secret(company: Company, name: str, value: str, *, env_var: str = "", managed: bool) -> Secret:
    """Runs inside an action, which has checked the right and the value."""
    secret, _ = Secret.objects.update_or_create(
        company=company,
        name=clean_name(name),
        is_managed=managed,
        defaults={"env_var": env_var, "ciphertext": "" if env_var else encrypt(value)},
    )
    Company.objects.filter(pk=company.pk).update(secrets_version=F("secrets_version") + 1)
    company.refresh_from_db(fields=["secrets_version"])
    return secret


@action
def delete_secret(actor: Actor, *, secret: Secret, managed: bool = False) -> None:
    actor.require_owner("delete secrets")
    if not managed:
        require_unmanaged(secret)
    projects = projects_using(secret)
    try:
        secret.delete()
    except RestrictedError as error:
        users = ", ".join(map(str, error.restricted_objects))
        raise AgainstRule(f"“{secret.name}” is still used by {users}.") from None
    if not managed:
        used = projects and f", which was given to {projects}"
        record(actor, "secret.deleted", f"deleted the secret “{secret.name}”{used}")


def projects_using(secret: Secret) -> str:
    return ", ".join(map(str, secret.project_set.order_by("display_name")))


def require_unmanaged(secret: Secret) -> None:
    if secret.is_managed:
        raise AgainstRule("That secret belongs to a model, a channel, a source or an agent.")
