import pytest
from django.conf import settings
from django.db.models.signals import post_migrate

from agents.demo.model_server import ModelServer, call
from agents.llm.client import load_litellm
from company.models import User
from tasks.actions.goals import found_company
from tests.support.cast import Cast
from tests.support.channels import _webhook_server, webhooks  # noqa: F401
from tests.support.databases import copy_migrated_sqlite, migrated_postgres_template
from tests.support.locks import slow_under_lock  # noqa: F401
from tests.support.running import instance, short_lease, slowness, worker  # noqa: F401
from tests.support.servers import ON_POSTGRES


def pytest_addoption(parser):
    parser.addoption(
        "--slow", action="store_true", help="Every model call and command outlasts a short lease."
    )


# Before pytest selects by marks.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.parent.name in ("browser", "workspace", "network"):
            item.add_marker("long")
    if config.getoption("slow"):
        # Without a worker nothing renews a lease.
        items[:] = [item for item in items if "worker" in item.fixturenames]
    if config.args_source == config.ArgsSource.TESTPATHS and not config.getoption("markexpr"):
        items[:] = [item for item in items if not item.get_closest_marker("long")]
    for mark in ("coding_agents", "forge"):
        if not any(mark in asked for asked in (config.getoption("markexpr"), *config.args)):
            items[:] = [item for item in items if not item.get_closest_marker(mark)]


@pytest.fixture(scope="session")
def django_db_keepdb():
    # Otherwise Django deletes the copy that is made below.
    return not ON_POSTGRES


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings):
    test_database = settings.DATABASES["default"]["TEST"]
    if ON_POSTGRES:
        test_database["TEMPLATE"] = migrated_postgres_template()
    else:
        copy_migrated_sqlite(test_database["NAME"])
    # Pulseboard has no use for Django's permissions, and making them again after each flush is slow.
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


@pytest.fixture(scope="session")
def _model_server():
    # As a worker does. On a busy machine the import could outlast a run's lease.
    load_litellm()
    with ModelServer(script=None) as server:
        yield server


@pytest.fixture
def model(_model_server):
    """The scripted model. Until a test sets `model.script`, it finishes whatever it is given."""
    _model_server.script = lambda prompt: call("finish", summary="Done.")
    _model_server.prompts.clear()
    _model_server.billed.clear()
    return _model_server


@pytest.fixture
def acme(db, model):
    return Cast.found(model.url)


@pytest.fixture
def outsider(db):
    """The owner of another company, who does not own the instance."""
    return found_company(User.objects.create(username="olga", first_name="Olga"), name="Other")
