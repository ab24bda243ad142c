"""A command reaches the allowed hosts, and no other."""

from http.server import BaseHTTPRequestHandler

import pytest

from agents.demo.model_server import call, in_turn
from agents.models import Run
from company.actions.companies import update_company
from company.core.errors import Forbidden
from tasks.actions.approvals import decide
from tasks.actions.projects import update_project
from tasks.models import Approval
from tests.agents.network.sites import PUBLIC, Redirect, certificate_for, site
from tests.support.api import Api
from tests.support.cast import fresh, work_until_quiet
from tests.support.servers import http_server
from tests.support.visiting import signed_in, words
from tests.support.workspaces import Hands, accept_and_merge

CURL = "curl -sS --max-time 20"


def raw(port, payload=b"GET / HTTP/1.0\r\n\r\n"):
    """A command that sends these bytes to a loopback port, and prints the answer."""
    program = f"s = socket.create_connection(('127.0.0.1', {port})); s.sendall({payload!r})"
    return f"""python3 -I -c "import socket; {program}; print(s.makefile().read())" """


@pytest.mark.long
def test_a_command_reaches_an_allowed_server_and_no_other(acme, project, take, names):
    with site({"/": "private"}) as other, site({"/": "hello", "/away": Redirect(other.url)}) as allowed:
        update_project(acme.owner, project=project, allowed_hosts=[allowed.host])
        names["other.example"] = "127.0.0.1"
        run, port = take().run_command, other.port

        assert run(f"{CURL} {allowed.url}") == "hello\n[Exit status 0.]"
        assert run(f"{CURL} --proxytunnel {allowed.url}").startswith("hello")
        assert run(raw(allowed.port)).endswith("hello\n[Exit status 0.]")
        assert (
            run(f"seq 300000 > big; {CURL} --data-binary @big {allowed.url} | cmp - big")
            == "[Exit status 0.]"
        )
        assert len(set(run("echo $http_proxy $https_proxy $HTTP_PROXY $HTTPS_PROXY").split()[:4])) == 1

        for host in (
            "127.0.0.1",
            "localhost",
            "other.example",
            "2130706433",
            "[::1]",
            f"{allowed.host}@127.0.0.1",
        ):
            for way in ("", "--proxytunnel"):
                assert "The sandbox refused" in run(f"{CURL} {way} --noproxy '' 'http://{host}:{port}/'")
        assert f"refused {other.host}" in run(f"{CURL} --location {allowed.url}/away")
        assert run(f"{CURL} --header 'Host: {other.host}' {allowed.url}").startswith("hello")
        assert "Connection refused" in run(raw(port))
        assert "Exit status 7." in run(f"{CURL} --noproxy '*' {other.url}")
        twice = f"GET {allowed.url}/ HTTP/1.1\r\nHost: a\r\n\r\nGET {other.url}/ HTTP/1.1\r\nHost: a\r\n\r\n"
        assert run(raw("${http_proxy##*:}", twice.encode())).count("HTTP/1.1") == 1
        assert "400 Bad Request" in run(raw("${http_proxy##*:}", b"hello\r\n\r\n"))

    assert other.connections == 0


@pytest.mark.parametrize("listed", [[], ["127.0.0.1:9", "localhost:9"]])
def test_the_agents_own_server_answers_whatever_is_listed(acme, project, take, listed):
    update_project(acme.owner, project=project, allowed_hosts=listed)
    serve = "python3 -I -m http.server --bind 127.0.0.1 8000 &>/dev/null &"
    wait = "until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.02; done"

    said = take().run_command(f"{serve} {wait}; {CURL} localhost:8000/a.txt 127.0.0.1:8000/a.txt")

    assert said == "a\na\n[Exit status 0.]"


def test_a_public_name_never_leads_to_a_private_address(acme, project, take, names, tmp_path):
    authority, tls = certificate_for("api.shop.example", tmp_path)
    with site(tls=tls) as server:
        names.update({"shop.example": PUBLIC, "api.shop.example": PUBLIC, "evilshop.example": PUBLIC})
        update_project(acme.owner, project=project, allowed_hosts=["*.Shop.example"])
        hands = take()
        hands.write_file("ca.pem", authority.read_text())

        def get(name):
            return hands.run_command(f"{CURL} --cacert ca.pem https://{name}:{server.port}")

        assert get("api.shop.example").startswith("hello")
        names["api.shop.example"] = "127.0.0.1"
        for name in names.keys() - {"localhost", "127.0.0.1"}:
            assert f"The sandbox refused {name}:{server.port}." in get(name)

    assert server.connections == 1


class _Upstream(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.requestline, self.headers["Proxy-Authorization"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" if self.command == "CONNECT" else b"")
        while self.command == "CONNECT" and self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nrelayed")

    do_CONNECT = do_GET


def test_the_servers_own_proxy_is_used_and_its_password_stays_outside(
    acme, project, take, names, monkeypatch
):
    with http_server(_Upstream, seen=[]) as upstream, site() as near:
        for scheme in ("http", "https"):
            monkeypatch.setenv(f"{scheme}_proxy", upstream.url.replace("//", "//ann:hunter2@"))
        monkeypatch.setenv("no_proxy", "near.example")
        names["near.example"] = PUBLIC
        update_project(acme.owner, project=project, allowed_hosts=["far.example", "near.example"])
        run = take().run_command

        assert run(f"{CURL} http://far.example/a?b; {CURL} -p http://far.example").startswith(
            "relayedrelayed"
        )
        assert run(f"{CURL} http://near.example:{near.port}").startswith("hello")
        assert "refused" in run(f"{CURL} http://other.example")
        assert "hunter2" not in run("env")

    login = "Basic YW5uOmh1bnRlcjI="
    assert upstream.seen == [
        ("GET http://far.example:80/a?b HTTP/1.1", login),
        ("CONNECT far.example:80 HTTP/1.1", login),
    ]


def test_a_refused_host_is_asked_for_allowed_with_one_click_and_traced(acme, project, model, names):
    with site() as server:
        names["data.example"] = PUBLIC
        host = f"data.example:{server.port}"
        quiet = call("run_command", command=f"curl -sf http://{host} || echo failed")
        ask = call("request_host", host=f"http://{host}/prices.csv", reason="The prices are there.")
        model.script = in_turn(quiet, ask, quiet, call("finish", summary="Done."))
        issue = acme.issue(project=project, assignee=acme.engineer)
        work_until_quiet()

        maria, approval = signed_in(acme.owner), Approval.objects.get()
        page = words(maria.get(f"/ACM/issues/{issue.identifier}"))
        assert f"Let commands in Shop reach {host}" in page
        assert "The prices are there." in page
        assert Run.objects.get().reason == f"It needs approval to reach {host}."
        with pytest.raises(Forbidden):
            decide(acme.person("Tom"), approval=approval, approved=True)
        for _ in range(2):
            maria.post(f"/ACM/approvals/{approval.id}", {"answer": "approve"})
        work_until_quiet()

    refused, allowed, reached = model.prompts[-1].results
    assert f"The sandbox refused {host}. If the work needs it, call the tool request_host" in refused
    assert (allowed, reached[-22:]) == (f"Commands can reach {host}.", "hello\n[Exit status 0.]")
    assert (fresh(issue).status, fresh(project).host_names, fresh(project).private_hosts) == (
        "done",
        [host],
        "",
    )
    run = Run.objects.get()
    trace = Api.of(acme.owner).get(f"heartbeat-runs/{run.id}")
    assert (trace["reachedHosts"], trace["refusedHosts"]) == ([host], [host])
    assert f"Hosts reached {host}" in words(maria.get(f"/ACM/runs/{run.id}"))


def test_only_the_instances_owner_allows_a_private_host_and_a_no_changes_nothing(acme, model, names):
    names["wiki.example"] = "127.0.0.1"
    asks = [call("request_host", host=host, reason="Docs.") for host in ("no.example", *["wiki.example"] * 2)]
    model.script = in_turn(*asks, call("finish", summary="Done."))
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    olga = acme.person("Olga", "owner")
    decide(olga, approval=Approval.objects.get(), approved=False, note="Not that one.")
    work_until_quiet()
    # Its name is looked up only once a person has allowed it.
    decide(olga, approval=Approval.objects.get(status="pending"), approved=True)
    work_until_quiet()

    assert fresh(acme.company).private_hosts == ""
    approval = Approval.objects.get(status="pending")
    assert "private network" in approval.payload["why"]
    with pytest.raises(Forbidden, match="owner of this Pulseboard instance"):
        decide(olga, approval=approval, approved=True)
    decide(acme.owner, approval=approval, approved=True)

    assert "Not that one." in model.prompts[-1].results[0]
    assert fresh(acme.company).allowed_hosts == fresh(acme.company).private_hosts == "wiki.example"


def test_the_setup_the_check_and_the_merge_go_through_the_proxy_too(acme, project, take):
    with site() as allowed, site() as other:
        get = f"! {CURL} -f $BAD && {CURL} -f $GOOD/"
        variables = {"GOOD": allowed.url, "BAD": other.url}
        commands = {"setup_command": f"{get}?set-up", "check_command": f"{get}?$(ls | paste -sd+)"}
        update_project(
            acme.owner, project=project, allowed_hosts=[allowed.host], variables=variables, **commands
        )
        first, second = take(), take()
        for hands, name in ((first, "b.txt"), (second, "c.txt")):
            hands.run_command(f"touch {name}")
            hands.finish("Done.")

        assert [accept_and_merge(acme, hands.issue).status for hands in (first, second)] == ["done", "done"]

    asked = {path for _, path, _ in allowed.requests}
    assert asked >= {"/?set-up", "/?a.txt+b.txt", "/?a.txt+c.txt", "/?a.txt+b.txt+c.txt"}
    assert other.connections == 0


def test_an_issue_without_a_project_has_the_companys_settings_and_a_project_only_its_own(acme, take):
    with site() as server:
        update_company(acme.owner, allowed_hosts=[server.host], variables={"MODE": "a b=c"})
        command = f'echo "[$MODE]"; {CURL} --noproxy "" {server.url}'

        assert Hands(acme.engineer, acme.issue()).run_command(command).startswith("[a b=c]\nhello")
        assert take().run_command(command).startswith("[]\nThe sandbox refused")
