"""For benchmarks that run in this process. Importing it sets Django up."""

import os
import time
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


def best_ms(work):
    times = []
    for _ in range(15):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times) * 1000
