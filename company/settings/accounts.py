"""Signing in, and the admin."""

AUTH_USER_MODEL = "company.User"
