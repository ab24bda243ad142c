"""Signing in, and the admin."""

from hashlib import sha256

from company.settings.base import SECRET_KEY

AUTH_USER_MODEL = "company.User"
LOGIN_URL = "/login"
_checks = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_checks}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_checks}.CommonPasswordValidator"},
    {"NAME": f"{_checks}.UserAttributeSimilarityValidator"},
]

# Browsers share cookies between ports, so a demo beside a real instance would sign its people out.
SESSION_COOKIE_NAME = f"pulseboard_{sha256(f'cookie {SECRET_KEY}'.encode()).hexdigest()[:8]}"
SESSION_COOKIE_AGE = 30 * 86_400

UNFOLD = {
    "SITE_TITLE": "Pulseboard",
    "SITE_SUBHEADER": "Settings",
    "SHOW_HISTORY": False,
    "ACCOUNT": {"navigation": [{"title": "Your account", "link": "/account"}]},
}
