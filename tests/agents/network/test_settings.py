"""Allowed hosts, variables and the box for packages, at each entry point."""

import pytest

from agents.packages.exporting import export_package
from agents.packages.importing import import_package
from company.actions.companies import update_company
from tasks.actions.projects import update_project
from tasks.models import Project
from tests.agents.network.sites import PUBLIC
from tests.support.api import Api
from tests.support.cast import fresh
from tests.support.packages import package_of
from tests.support.visiting import FormValues, admin_page, errors_of, open_form, signed_in


def test_rest_cleans_hosts_and_variables_and_refuses_what_is_neither(acme):
    api = Api.of(acme.owner)
    hosts = ["API.Example.com.", "*.bücher.example:8443", "api.example.com", "[::1]:81", "127.1"]
    body = {"name": "Shop", "allowedHosts": hosts, "variables": {"A": " b=c ", "EMPTY": ""}}

    project = api.post(f"companies/{acme.company.id}/projects", body)

    assert project["allowedHosts"] == [
        "api.example.com",
        "*.xn--bcher-kva.example:8443",
        "[::1]:81",
        "127.0.0.1",
    ]
    assert (project["variables"], project["installsPackages"]) == (body["variables"], True)
    bad_hosts = [
        "*",
        "*.com",
        "a.*.com",
        "https://a.com",
        "a.com/b",
        "a.com:0",
        "a.com:65536",
        "u@a.com",
        "a..b",
        "\0",
    ]
    bad_variables = [
        {"1A": ""},
        {"A=B": ""},
        {"HOME": "/"},
        {"https_proxy": ""},
        {"A": "b\nC=d"},
        {"A": "\0"},
    ]
    for address in (f"projects/{project['id']}", f"companies/{acme.company.id}"):
        for host in bad_hosts:
            assert "allowedHosts" in api.patch(address, {"allowedHosts": [host]}, 400)["error"]
        for variables in bad_variables:
            assert "variables" in api.patch(address, {"variables": variables}, 400)["error"]
        api.patch(address, {"allowedHosts": [f"{number}.example" for number in range(201)]}, 413)
        assert api.patch(address, {"allowedHosts": ["a.example"]})["allowedHosts"] == ["a.example"]


@pytest.mark.parametrize("of_company", [False, True])
def test_an_owner_lists_public_hosts_and_only_the_instances_owner_private_ones(
    acme, project, names, of_company
):
    row, address = (acme.company, "companies") if of_company else (project, "projects")
    maria, olga, tom = (Api.of(who) for who in (acme.owner, acme.person("Olga", "owner"), acme.person("Tom")))
    names.update({"wiki.example": "127.0.0.1", "api.example": PUBLIC})

    def allow(api, *hosts, status=200):
        api.patch(f"{address}/{row.id}", {"allowedHosts": hosts}, status)

    for host in (
        "localhost:80",
        "127.0.0.1",
        "0x7f000001",
        "[::ffff:7f00:1]",
        "wiki.example",
        "*.corp.internal",
    ):
        allow(olga, host, status=403)
    allow(tom, "api.example", status=403)
    allow(Api.of(acme.ceo), "api.example", status=403)
    allow(maria, "wiki.example")
    allow(olga, "wiki.example", "api.example")
    assert fresh(row).private_hosts == "wiki.example"
    allow(olga, "api.example")
    allow(olga, "wiki.example", status=403)


def test_the_forms_take_pasted_lines_and_an_old_page_undoes_nothing(acme):
    maria = signed_in(acme.owner)
    assert 'name="installs_packages" checked' in maria.get("/ACM/projects").text
    address = maria.post("/ACM/projects", {"name": "Shop", "installs_packages": ["off", "on"]}).url
    project = Project.objects.get()
    old = FormValues(
        maria.get(address).text.replace('<form class="card form"', '<form id="project_form"')
    ).values
    update_project(acme.owner, project=project, allowed_hosts=["a.example"], installs_packages=False)

    maria.post(address, old | {"variables": '\ufeff# Ours\r\nexport A = "b c"\r\n\r\nD=e=f\r\n'})

    project = fresh(project)
    assert (project.host_names, project.installs_packages) == (["a.example"], False)
    assert project.environment == {"A": "b c", "D": "e=f"}
    for row in (project, acme.company):
        assert "allowed_hosts" in errors_of(
            open_form(maria, admin_page(row))(allowed_hosts="http://b.example")
        )
        open_form(maria, admin_page(row))(allowed_hosts="B.example, c.example\r\n\r\nlocalhost:81")
        assert fresh(row).host_names == ["b.example", "c.example", "localhost:81"]


def test_a_package_carries_them_but_opens_no_private_address(acme, project, names):
    names["wiki.example"] = PUBLIC
    update_project(
        acme.owner, project=project, allowed_hosts=["wiki.example", "localhost"], variables={"a": "true"}
    )
    update_company(acme.owner, allowed_hosts=["*.b.example"])
    _, texts = export_package(acme.owner)
    assert "localhost" not in str(texts)
    texts = {
        name: text.replace("- wiki.example", "- wiki.example\n    - 127.0.0.1")
        for name, text in texts.items()
    }
    names["wiki.example"] = "127.0.0.1"

    report = import_package(acme.owner.member.user, package_of(texts), as_new=True)

    copy = report.company.projects.get()
    assert (copy.host_names, copy.private_hosts, copy.installs_packages) == (["wiki.example"], "", False)
    assert (copy.environment, fresh(report.company).host_names) == ({"a": "true"}, ["*.b.example"])
    assert "Commands in Shop may reach wiki.example." in report.advice
    assert "the private hosts 127.0.0.1" in str(report.left_out)
