"""Encrypts secrets, and keeps their values out of everything else that is stored."""

import base64
import os
from functools import lru_cache
from typing import Any
from uuid import UUID

from cryptography.fernet import Fernet
from django.conf import settings
from django.utils.crypto import salted_hmac

from company.access.masking import Mask, is_placeholder
from company.access.token_files import known_tokens
from company.core.text import storable
from company.models import Company, Secret

_handled: set[str] = set()


def _cipher() -> Fernet:
    key = salted_hmac("pulseboard.vault", "", settings.SECRET_KEY, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


def encrypt(value: str) -> str:
    _handled.add(value)
    return seal(value)


def seal(text: str) -> str:
    """For text that holds a secret, and is needed again as it was."""
    return _cipher().encrypt(text.encode(errors="surrogatepass")).decode()


def unseal(sealed: str) -> str:
    return _cipher().decrypt(sealed).decode(errors="surrogatepass")


def reveal(secret: Secret) -> str:
    value = os.environ.get(secret.env_var, "") if secret.env_var else unseal(secret.ciphertext)
    _handled.add(value)
    return value


def redact(company: Company, text: str) -> str:
    return mask_of(company)(text)


def mask_of(company: Company) -> Mask:
    return _mask(company.id, company.secrets_version, known_tokens())


def scrub(company: Company, value: Any) -> Any:
    """Text, or JSON data, with no stored secret and no unstorable character in it."""
    if isinstance(value, dict):
        return {scrub(company, key): scrub(company, item) for key, item in value.items()}
    if isinstance(value, list):
        return [scrub(company, item) for item in value]
    return redact(company, storable(value)) if isinstance(value, str) else value


def redact_known_secrets(text: str) -> str:
    """Without any secret that this process has handled. For logs, which belong to no company."""
    return _mask_for_logs(len(_handled))(text)


@lru_cache(maxsize=1)
def _mask_for_logs(count: int) -> Mask:
    """The set only grows, so its size tells whether it has changed."""
    return Mask(value for value in _handled.copy() if not is_placeholder(value))


@lru_cache(maxsize=1024)
def _mask(company_id: UUID, secrets_version: int, tokens: frozenset[str]) -> Mask:
    secrets = ((reveal(secret), secret.is_managed) for secret in Secret.objects.filter(company=company_id))
    values = {value for value, is_managed in secrets if not (is_managed and is_placeholder(value))}
    return Mask(values | tokens)
