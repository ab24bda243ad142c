"""A host that is open for installing packages takes downloads, and nothing else."""

import json
import shutil
import subprocess

import pytest

from agents.workspace.browser import chromium
from agents.workspace.indexes.managers import Manager
from agents.workspace.network import probes
from agents.workspace.network.policy import Policy
from agents.workspace.run_sandbox import sandbox_for_run
from agents.workspace.sandbox import Sandbox
from company.models import Company
from tasks.actions.projects import create_project, update_project
from tests.agents.network import registries
from tests.agents.network.sites import PUBLIC, Redirect, certificate_for, site
from tests.support.cast import fresh
from tests.support.programs import require_program
from tests.support.repositories import commit_files

pytestmark = pytest.mark.long

STATUS = "curl -s --max-time 20 --path-as-is -o /dev/null -w '%{http_code} '"
AUDIT = "/-/npm/v1/security/advisories/bulk"
JSON = "-H 'Content-Type: application/json'"


@pytest.fixture
def project(acme, source, monkeypatch):
    monkeypatch.setattr(probes, "MANAGERS", [])
    return create_project(acme.owner, name="Shop", cwd=str(source))


@pytest.fixture
def index(names, tmp_path, monkeypatch):
    """npm's, with no password, and with a certificate that the server trusts."""
    authority, tls = certificate_for("index.example", tmp_path)
    names["index.example"] = PUBLIC
    with site(tls=tls) as server:
        server.address, server.authority = f"https://index.example:{server.port}", authority
        monkeypatch.setenv("SSL_CERT_FILE", str(authority))
        monkeypatch.setenv("npm_config_registry", f"{server.address}/repo/")
        yield server


def methods(server):
    return [method for method, *_ in server.requests]


def test_npm_installs_and_audits_but_publishes_only_once_the_host_is_listed(acme, project, take, index):
    require_program("npm")
    index.pages = registries.npm(f"{index.address}/repo", "").pages | {
        f"/repo{AUDIT}": 200,
        "/repo/shop": 200,
    }
    hands = take()
    hands.write_file("package.json", json.dumps({"name": "shop", "version": "1.0.0"}))
    publish = f"npm publish --{index.address.removeprefix('https:')}/repo/:_authToken=its-own"

    assert "added 1 package" in hands.run_command("npm install tea")
    assert ("POST", f"/repo{AUDIT}") in [request[:2] for request in index.requests]
    said = hands.run_command(f"head -c 5000000 /dev/urandom > big; {publish}")
    assert "403" in said and f"The sandbox refused index.example:{index.port}" in said
    assert "PUT" not in methods(index)

    update_project(acme.owner, project=project, allowed_hosts=["index.example"])
    hands.run_command(publish)
    assert "PUT" in methods(index)


@pytest.mark.parametrize("way", ["tls", "plain", "plain tunnel", "loopback"])
def test_no_write_reaches_an_index(take, index, monkeypatch, way):
    writes = [
        *("/ -X PUT -d x", "/ -X DELETE", "/ -F content=x", "/ -X GET -d x", "/ -X get"),
        "/ -X GET -d x -H 'Transfer-Encoding: chunked'",
        "/ -H 'X-HTTP-Method-Override: DELETE'",
        "/ -H 'X-Forwarded-Host: other.example'",
        *(f"{AUDIT} {JSON} -X PUT -d x", f"{AUDIT} -F content=x", f"{AUDIT}?_method=PUT {JSON} -d x"),
        *(
            f"/upload?{AUDIT} {JSON} -d x",
            f"/upload/..{AUDIT} {JSON} -d x",
            "/a/git-upload-pack -F content=x",
        ),
    ]
    fetch = "/a/b.git/git-upload-pack -H 'Content-Type: application/x-git-upload-pack-request' -d x"
    with site() as plain:
        server = index if way == "tls" else plain
        url = {"tls": index.address, "loopback": plain.url}.get(way, f"http://index.example:{plain.port}")
        monkeypatch.setenv("npm_config_registry", url)
        curl = STATUS + {"plain tunnel": " -p", "loopback": " --noproxy '*'"}.get(way, "")
        run = take().run_command

        assert run("; ".join(f"{curl} {url}{each}" for each in writes)).startswith(
            " ".join(["403"] * len(writes))
        )
        assert server.requests == []
        run("; ".join(f"{curl} {url}{each}" for each in ("/", "/ -I", f"{AUDIT} {JSON} -d x", fetch)))
        assert methods(server) == ["GET", "HEAD", "POST", "POST"]


def test_a_tunnel_leads_to_no_other_site_at_the_same_address(take, index, names):
    names["other.example"] = PUBLIC
    index.pages["/away"] = Redirect(f"https://other.example:{index.port}/")
    named = []
    index.tls.sni_callback = lambda _, name, __: named.append(name)
    fronted = f"--connect-to other.example:443:index.example:{index.port} -k https://other.example"
    tries = [f"{index.address} -H 'Host: other.example'", fronted, f"{index.address}/away -L"]
    tries.append(f"{index.address} --request-target https://other.example/")

    said = take().run_command("; ".join(f"{STATUS} {each}" for each in tries))

    assert said.startswith("200 200 000 403") and "refused other.example" in said
    assert {headers["Host"] for *_, headers in index.requests} == {f"index.example:{index.port}"}
    assert set(named) == {"index.example"}


def test_a_connection_is_kept_for_as_long_as_the_index_keeps_it_and_each_request_is_checked(take, index):
    index.pages["/big"] = b"x" * 20_000_000
    paths = ["/", "/big", "/ -I", "/?last", "/", "/ -X PUT -d x"]
    each = STATUS.removeprefix("curl")

    said = take().run_command("curl " + " --next ".join(f"{each} {index.address}{path}" for path in paths))

    assert said.startswith("200 200 200 200 200 403")
    assert (index.connections, methods(index)) == (2, ["GET", "GET", "HEAD", "GET", "GET"])


@pytest.mark.parametrize("opened_by", ["a program's default", "the set-up's command", "the set-up's script"])
def test_the_other_hosts_for_packages_take_only_downloads_too(
    acme, project, source, take, index, monkeypatch, opened_by
):
    monkeypatch.delenv("npm_config_registry")
    get = f"curl -sf {index.address}"
    if opened_by == "a program's default":
        monkeypatch.setattr(probes, "MANAGERS", [Manager("curl", lambda config: None, get)])
    else:
        commit_files(source, {"setup.sh": f"{STATUS} {index.address} -d x; {get}"})
        command = get if opened_by == "the set-up's command" else "sh setup.sh"
        update_project(acme.owner, project=project, setup_command=command)

    assert "200 403" in take().run_command(f"{STATUS} {index.address}; {STATUS} {index.address} -d x")
    assert set(methods(index)) == {"GET"}
    assert bool(fresh(project).setup_host_names) == (opened_by == "the set-up's script")


def test_an_indexs_certificate_is_checked_unless_the_servers_settings_say_otherwise(take, index, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    run, get = take().run_command, f"curl -s {index.address}"

    assert "certificate verify failed" in run(get)
    for name, value in (("npm_config_strict_ssl", "false"), ("PIP_TRUSTED_HOST", "index.example")):
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert run(get).startswith("hello")


@pytest.mark.parametrize("folder", ["plain", "with space"])
def test_maven_trusts_the_proxy_which_trusts_mavens_own_store(
    index, server_home, tmp_path, monkeypatch, folder
):
    require_program("mvn")
    store, registry = tmp_path / "ours.p12", registries.mvn(f"{index.address}/repo", "")
    add = ["-importcert", "-noprompt", "-file", index.authority, "-keystore", store, "-storepass", "changeit"]
    subprocess.run([shutil.which("keytool"), *add], check=True, capture_output=True)
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv(
        "MAVEN_OPTS", f"-Djavax.net.ssl.trustStore={store} -Djavax.net.ssl.trustStorePassword=changeit"
    )
    index.pages = registry.pages
    commit_files(server_home, registry.files)
    (home := tmp_path / folder / "home").mkdir(parents=True)
    box = Policy(Company(installs_packages=True)).apply(Sandbox(home, env={"HOME": str(home)}), home)

    outcome = box.shell(
        registry.install.replace("mvn", "mvn -s .m2/settings.xml -Dmaven.repo.local=.m2/repository")
    )

    assert outcome.ok, outcome.output


def test_the_browser_opens_a_page_of_an_index(take, index):
    if not chromium.program():
        pytest.skip("needs Chromium, which is not installed")

    with sandbox_for_run():
        assert "hello" in take().browser(url=index.address)
