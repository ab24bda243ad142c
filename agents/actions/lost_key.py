"""Going on after the secret key has been lost."""

import re

from django.db.models import F

from agents.models import McpServer, ModelProfile, SearchService, Step
from company.access.secret_key import opens, record_key
from company.access.vault import seal
from company.db.rows import store
from company.db.transactions import atomically
from company.models import Bot, Channel, Company, Member, Secret
from company.models.lock import company_transaction
from tasks.actions.inbox import alert
from tasks.models import Project
from tasks.models.intake import Source

_USERS = {
    "model": ModelProfile,
    "alert channel": Channel,
    "bot": Bot,
    "source": Source,
    "project": Project,
    "agent": Member,
    "MCP server": McpServer,
    "search service": SearchService,
}


def adopt_key() -> list[str]:
    """Empty what the present key cannot open. Returns what each company's owners have been told."""
    with atomically():
        told = [text for company in Company.objects.order_by("name") if (text := _empty_secrets(company))]
        sealed = Step.objects.exclude(sealed_arguments="").values_list("id", "sealed_arguments")
        for step_id in [id for id, arguments in sealed.iterator() if not opens(arguments)]:
            Step.objects.filter(pk=step_id).update(sealed_arguments="")
        record_key()
    return told


def _empty_secrets(company: Company) -> str:
    with company_transaction(company.id):
        lost = [each for each in company.secrets.exclude(ciphertext="") if not opens(each.ciphertext)]
        if not lost:
            return ""
        for secret in lost:
            store(secret, ciphertext=seal(""))
        Company.objects.filter(pk=company.pk).update(secrets_version=F("secrets_version") + 1)
        places = ", ".join(sorted({place_of(secret) for secret in lost}))
        text = f"The server's secret key was lost. In {company}, enter the values again for: {places}."
        alert(company.id, text, key=f"lost key:{company.id}:{company.secrets_version}")
    return text


def place_of(secret: Secret) -> str:
    """Where a person enters it. A managed secret's name holds the id of what uses it."""
    ids = re.findall(r"[0-9a-f-]{36}", secret.name) if secret.is_managed else []
    for noun, model in _USERS.items():
        if user := model._default_manager.filter(pk__in=ids).first():
            return f"the {noun} “{user}”"
    return f"the secret “{secret}”"
