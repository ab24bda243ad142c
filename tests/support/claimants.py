"""Agents that race for issues, from a process of their own."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor


def claim_all(database_url, tokens, issues, gate, results):
    """Each token tries each issue at the moment when the others do, and reports its statuses."""
    os.environ.update(DATABASE_URL=database_url, REDIS_URL="", DJANGO_SETTINGS_MODULE="company.settings")
    import django

    django.setup()
    from django.conf import settings

    from tests.support.api import Api

    settings.ALLOWED_HOSTS.append("testserver")

    def claim(token):
        api, statuses = Api(token), []
        try:
            for issue in issues:
                gate.wait()
                statuses.append(api.send("POST", f"issues/{issue}/checkout").status_code)
        except Exception:
            logging.exception("A claimant broke off")
            gate.abort()
        results.put((token, statuses))

    with ThreadPoolExecutor(len(tokens)) as pool:
        pool.map(claim, tokens)
