"""A project's or a company's allowed hosts and variables, in a package."""

from typing import Any

from agents.packages.documents import Fields
from agents.packages.package import left_out_line
from agents.packages.report import Report
from company.actions.command_settings import CommandFields
from company.core.hosts import Host
from company.models import CommandSettings


def command_settings_of(row: CommandSettings) -> dict[str, Any]:
    """Private hosts mean nothing on another server."""
    return {
        "installsPackages": "" if row.installs_packages else "false",
        "allowedHosts": [name for name in row.host_names if name not in row.private_hosts.split()],
        "variables": row.environment,
    }


def command_settings_in(fields: Fields) -> CommandFields:
    """A stranger may have written the package, so it opens no private address, whoever imports it."""
    return {
        "installs_packages": fields.flag("installsPackages", True),
        "public_hosts": [str(host) for host in _hosts_in(fields) if not host.looks_private],
        "variables": _variables(fields.section("variables")),
    }


def _variables(section: Fields) -> dict[str, str]:
    """Unlike other keys, these differ by their letter case."""
    if nested := [name for name, value in section.values.items() if isinstance(value, Fields | list)]:
        raise section.fault(nested[0], f"{nested[0]} must be text.")
    words = {True: "true", False: "false", None: ""}
    return {
        name: str(value) if type(value) in (str, int) else words[value]
        for name, value in section.values.items()
    }


def report_hosts(report: Report, fields: Fields, place: str) -> None:
    """So that whoever imports sees what they open."""
    hosts = _hosts_in(fields)
    if public := [str(host) for host in hosts if not host.looks_private]:
        report.openings.append(f"Commands in {place} may reach {', '.join(public)}.")
    if private := [str(host) for host in hosts if host.looks_private]:
        report.left_out.append(left_out_line(fields, f"the private hosts {', '.join(private)}."))


def _hosts_in(fields: Fields) -> list[Host]:
    with fields.locating_errors("allowedHosts"):
        return [Host.parse(each, "allowedHosts") for each in fields.texts("allowedHosts")]
