import os

import pytest

from agents.workspace.network import probes
from agents.workspace.toolchains import toolchains
from tasks.actions.projects import create_project
from tests.agents.network.sites import scripted_names
from tests.support.repositories import commit_files
from tests.support.workspaces import Hands, require_sandbox

SETTINGS = ("PIP_", "UV_", "NPM_CONFIG_", "CARGO_", "GOPROXY", "GOSUMDB", "GOENV", "MAVEN_", "XDG_")


@pytest.fixture(autouse=True)
def server_home(transactional_db, tmp_path, monkeypatch):
    """The proxy reads the database from other threads. The server has no settings but the test's."""
    require_sandbox()
    # Found while the home folder is still the real one.
    toolchains()
    for name in list(os.environ):
        if name.upper().startswith(SETTINGS) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    (home := tmp_path / "server-home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(home / "xdg"))
    monkeypatch.setattr(probes, "_results", {})
    return home


@pytest.fixture
def source(tmp_path):
    return commit_files(tmp_path / "shop", {"a.txt": "a\n"})


@pytest.fixture
def project(acme, source):
    return create_project(acme.owner, name="Shop", cwd=str(source), installs_packages=False)


@pytest.fixture
def take(acme, project):
    return lambda: Hands(acme.engineer, acme.issue(project=project))


@pytest.fixture(autouse=True)
def names(monkeypatch):
    return scripted_names(monkeypatch)
