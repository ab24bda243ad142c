"""Pages, templates and static files."""

from company.settings.base import ASSETS

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "company.web.pages.middleware.PagesOnly",
]
# The API has no use for these, and its requests go around them.
PAGE_MIDDLEWARE = [
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "company.web.pages.middleware.content_policy",
    "company.web.pages.middleware.user_timezone",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "company.web.admin.middleware.company_in_address",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
# These checks look for the middleware above in MIDDLEWARE alone.
SILENCED_SYSTEM_CHECKS = ["admin.E408", "admin.E409", "admin.E410", "security.W002", "security.W003"]
# HSTS for subdomains, and preloading, would bind other sites of the same domain.
SILENCED_SYSTEM_CHECKS += ["security.W005", "security.W021"]
CSRF_FAILURE_VIEW = "company.web.pages.frame.csrf_failure"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "company.web.pages.frame.frame_context",
            ],
            "builtins": [
                "company.templatetags.components",
                "company.templatetags.words",
                "tasks.templatetags.issues",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600
