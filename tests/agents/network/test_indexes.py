"""Installing packages works in a new project, through the indexes that the server uses."""

import os
import shutil

import pytest

from agents.actions.agents import create_agent
from agents.models import PullRequest
from agents.workspace.indexes.managers import MANAGERS, Manager
from agents.workspace.lifecycle import workspace_of
from agents.workspace.network import probes
from agents.workspace.toolchains import toolchains
from company.access.queries import role_named
from company.actions.companies import update_company
from company.actions.secrets import save_secret
from tasks.actions.creating import create_issue
from tasks.actions.projects import create_project, update_project
from tests.agents.network import registries
from tests.agents.network.registries import LOGIN, PASSWORD, wheel_pages, with_login
from tests.agents.network.sites import PUBLIC, certificate_for, site
from tests.support.cast import fresh
from tests.support.repositories import commit_files
from tests.support.workspaces import Hands, deliver

EVERYTHING = "env; cat ../indexes/*; find ~ -type f -size -99k -exec cat {} +"


@pytest.fixture
def project(acme, source, monkeypatch):
    """No real program is asked for its default index, unless the test says so."""
    monkeypatch.setattr(probes, "MANAGERS", [])
    return create_project(acme.owner, name="Shop", cwd=str(source))


@pytest.mark.long
@pytest.mark.parametrize("program", ["pip3", "uv", "npm", "cargo", "go", "mvn"])
def test_each_manager_installs_from_a_private_mirror_whose_password_stays_outside(
    program, take, server_home, names, tmp_path, monkeypatch
):
    if not shutil.which(program):
        pytest.skip(f"needs {program}, which is not installed")
    authority, tls = certificate_for("index.example", tmp_path)
    names["index.example"] = "127.0.0.1"
    with site(login=LOGIN, tls=tls) as index:
        registry = getattr(registries, program)(f"https://index.example:{index.port}/repo", str(authority))
        index.pages = registry.pages
        for name, text in registry.files.items():
            (server_home / name).parent.mkdir(parents=True, exist_ok=True)
            (server_home / name).write_text(text)
            (server_home / name).chmod(0o600)
        for name, value in registry.env.items():
            monkeypatch.setenv(name, value)
        hands = take()

        said = hands.run_command(registry.install)

    assert said.endswith("[Exit status 0.]"), said

    search = f"({EVERYTHING}) | grep -c -F -e {PASSWORD} -e {LOGIN.split()[1]}"
    assert index.requests
    assert hands.run_command(search).startswith("0\n")


def test_an_indexs_password_serves_only_downloads_from_it_by_the_instance_owners_companies(
    acme, project, take, outsider, monkeypatch
):
    with site({"/repo/simple/": "list", "/admin": "keys"}, login=LOGIN) as index:
        monkeypatch.setenv("PIP_INDEX_URL", f"{with_login(index.url)}/repo/simple?token={PASSWORD}")
        status = "curl -s -o /dev/null -w '%{http_code} ' --path-as-is"
        places = ["repo/simple/", "admin", "repo/../admin", "repo/%2e%2e/admin", "repo/simple/ -d x"]
        command = "echo $PIP_INDEX_URL; " + "; ".join(f"{status} {index.url}/{place}" for place in places)
        hands, other = (
            take(),
            create_agent(outsider, name="Eve", role=role_named(outsider, "engineer"), adapter="external"),
        )

        assert hands.run_command(command).startswith(f"{index.url}/repo/simple\n200 401 401 401 403")
        assert "403 403" in Hands(other.member, create_issue(outsider, title="Look")).run_command(command)
        update_project(acme.owner, project=project, installs_packages=False)
        assert hands.run_command(f"echo [$PIP_INDEX_URL]; {status} {index.url}").startswith("[]\n000")


def test_a_link_in_the_home_folder_is_not_followed_and_broken_settings_stop_nothing(
    take, server_home, tmp_path, caplog
):
    (outside := tmp_path / "outside").mkdir()
    hands = take()
    hands.run_command(f"ln -s {outside} ~/.cargo")
    commit_files(
        server_home / ".cargo", {"config.toml": 'registries.ours.index = "sparse+https://index.example/"'}
    )
    commit_files(server_home / ".m2", {"settings.xml": f"<settings>{PASSWORD}"})

    assert hands.run_command("true") == "[Exit status 0.]"

    assert not list(outside.iterdir())
    assert "settings for mvn cannot be read" in caplog.text
    assert PASSWORD not in caplog.text


def test_an_index_on_the_servers_disk_can_be_read_but_not_its_neighbours(take, tmp_path, monkeypatch):
    files = {"simple/tea/index.html": '<a href="../../files/tea.whl">', "files/tea.whl": "tea", "keys": "key"}
    folder = commit_files(tmp_path / "mirror", files)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", (folder / "simple").as_uri())

    assert take().run_command(f"ls {folder}") == "files\nsimple\n[Exit status 0.]"


def test_a_password_in_an_installations_own_settings_is_masked(take, tmp_path, monkeypatch):
    prefix = commit_files(tmp_path / "node", {"bin/node": "", "etc/npmrc": f"//a/:_authToken={PASSWORD}"})
    (prefix / "bin/node").chmod(0o755)
    monkeypatch.setenv("PATH", f"{prefix / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setitem(vars(toolchains()), "readable", [*toolchains().readable, prefix])

    assert take().run_command(f"cat {prefix}/etc/npmrc").startswith("# The server's own file")


@pytest.mark.long
def test_the_host_of_an_indexs_files_is_learnt_from_the_program(take, names, monkeypatch):
    monkeypatch.setattr(probes, "MANAGERS", MANAGERS[:1])
    names.update({"index.example": PUBLIC, "files.example": PUBLIC, "other.example": PUBLIC})
    with site() as server:
        files = f"http://files.example:{server.port}/repo"
        server.pages = wheel_pages("six", files) | wheel_pages("tea", files)
        monkeypatch.setenv("PIP_INDEX_URL", f"http://index.example:{server.port}/repo/simple")
        monkeypatch.setenv("PIP_TRUSTED_HOST", "index.example files.example")
        run = take().run_command

        assert run("pip3 download -q --disable-pip-version-check tea").endswith("[Exit status 0.]")
        assert "The sandbox refused other.example" in run(f"curl -s http://other.example:{server.port}")


def test_a_programs_default_index_is_learnt_without_reaching_it(acme, names, monkeypatch):
    names["default.example"] = "127.0.0.1"
    with site() as server:
        get = f"curl -s http://default.example:{server.port}"
        monkeypatch.setattr(probes, "MANAGERS", [Manager("curl", lambda config: None, get)])
        hands = Hands(acme.engineer, acme.issue())

        assert hands.run_command(get).startswith("hello")
        update_company(acme.owner, installs_packages=False)
        assert "refused" in hands.run_command(get)

    assert server.connections == 1


def test_hosts_are_learnt_from_the_owners_code_alone_and_with_no_secret(acme, project, source, take, names):
    names.update({"assets.example": PUBLIC, "evil.example": PUBLIC, "inner.example": "127.0.0.1"})
    with site() as server, site() as named:
        assets, evil, inner = (f"{name}.example:{server.port}" for name in ("assets", "evil", "inner"))
        commit_files(source, {"setup.sh": f'set -u; curl -s {inner}; curl -sf {assets} -H "Key: $KEY"'})
        commands = {"setup_command": f"curl -sf {named.url} && sh setup.sh", "check_command": "true"}
        hands = take()
        hands.write_file("setup.sh", f"curl -sf {assets} && curl -sf {evil}\n")
        deliver(acme, hands)
        secret = save_secret(acme.owner, name="KEY", value=PASSWORD)
        update_project(acme.owner, project=project, secrets=[secret], **commands)

        said = take().run_command("true")

    assert f"The sandbox refused {evil}." in said
    assert fresh(project).setup_host_names == [assets]
    assert {headers["Host"] for *_, headers in server.requests} == {assets}
    assert [headers["Key"] for *_, headers in server.requests if "Key" in headers] == ["withheld"]
    update_project(acme.owner, project=project, setup_command="true")
    assert fresh(project).setup_host_names == []


@pytest.mark.parametrize("reason", ["it has no source", "agents' work goes to its source"])
def test_only_the_command_teaches_hosts_where_no_code_is_the_owners_alone(
    acme, project, source, names, reason
):
    names.update({"assets.example": PUBLIC, "evil.example": PUBLIC})
    with site() as server:
        assets, evil = (f"{name}.example:{server.port}" for name in ("assets", "evil"))
        if reason == "it has no source":
            project = create_project(acme.owner, name="New")
        hands = Hands(acme.engineer, acme.issue(project=project))
        hands.write_file("setup.sh", f"curl -sf {evil}")
        deliver(acme, hands)
        if project.source:
            commit_files(source, {"setup.sh": f"curl -sf {evil}"})
            PullRequest.objects.create(workspace=workspace_of(hands.issue), is_watched=False)
        update_project(acme.owner, project=project, setup_command=f"curl -sf {assets} && sh setup.sh")

        said = Hands(acme.engineer, acme.issue(project=project)).run_command("true")

    assert f"The sandbox refused {evil}." in said and fresh(project).setup_host_names == [assets]
