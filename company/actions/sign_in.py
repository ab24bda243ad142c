"""Signing in, with a link that works once or with a password."""

import secrets
from datetime import timedelta

from django.utils import timezone

from company.db import atomically
from company.errors import Unauthenticated
from company.models import User
from company.models.accounts import SignInLink
from company.queries import digest_of

LINK_LIFE = timedelta(hours=24)


def sign_in_link(user: User, server: str) -> str:
    """A new link for this person to the server at an address such as `http://127.0.0.1:8000`."""
    token = secrets.token_urlsafe(32)
    with atomically():
        SignInLink.objects.filter(expires_at__lte=timezone.now()).delete()
        SignInLink.objects.create(digest=digest_of(token), user=user, expires_at=timezone.now() + LINK_LIFE)
    return f"{server.rstrip('/')}/login/{token}"


def redeem_link(token: str) -> User:
    live = SignInLink.objects.filter(pk=digest_of(token), expires_at__gt=timezone.now(), user__is_active=True)
    link = live.select_related("user").first()
    with atomically():
        # Of two requests with one link, only one deletes it.
        if link is None or not live.delete()[0]:
            raise Unauthenticated("That sign-in link has been used or has expired.")
    return link.user
