"""For benchmarks that run in this process. Importing it sets Django up."""

import os
from contextlib import contextmanager

import django
from django.test.utils import setup_databases, teardown_databases

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()


@contextmanager
def scratch_database():
    """A new database, on SQLite or on the server that DATABASE_URL names, which is dropped afterwards."""
    databases = setup_databases(verbosity=0, interactive=False)
    try:
        yield
    finally:
        teardown_databases(databases, verbosity=0)
