"""Encrypts secrets, and keeps their values out of everything else that is stored."""

import base64
import os
from functools import lru_cache
from uuid import UUID

from cryptography.fernet import Fernet
from django.conf import settings
from django.utils.crypto import salted_hmac

from company.models import Company, Secret

REDACTED = "[secret]"
# A shorter value, such as a local server's placeholder key, would match ordinary words.
SHORTEST_REDACTED = 8


def _cipher() -> Fernet:
    key = salted_hmac("pulseboard.vault", "", settings.SECRET_KEY, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


def encrypt(value: str) -> str:
    return _cipher().encrypt(value.encode()).decode()


def reveal(secret: Secret) -> str:
    if secret.env_var:
        return os.environ.get(secret.env_var, "")
    return _cipher().decrypt(secret.ciphertext).decode()


def redact(company: Company, text: str) -> str:
    for value in _values(company.id, company.secrets_version):
        text = text.replace(value, REDACTED)
    return text


@lru_cache(maxsize=1024)
def _values(company_id: UUID, secrets_version: int) -> list[str]:
    values = {reveal(secret) for secret in Secret.objects.filter(company=company_id)}
    return sorted((value for value in values if len(value) >= SHORTEST_REDACTED), key=len, reverse=True)
