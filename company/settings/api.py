"""The REST API."""

from company.settings.base import env

API_IDENTIFY = "agents.api.callers.identify"
API_REQUESTS_PER_SECOND = env.int("PULSEBOARD_API_RATE", 2000)
# Room for the longest document, with every character escaped.
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 2**20
API_UPLOAD_BYTES = 32 * 2**20

REST_FRAMEWORK: dict[str, object] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "UNAUTHENTICATED_USER": None,
}
