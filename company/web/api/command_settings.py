"""The fields that a project and a company share: what commands may reach, and their variables."""

from company.web.api.schemas import OMITTED, Body, Response, omitted, read_from

COMMAND_FIELDS = ("installs_packages", "allowed_hosts", "variables")


class CommandSettingsResponse(Response):
    installs_packages: bool
    allowed_hosts: list[str] = read_from("host_names")
    variables: dict[str, str] = read_from("environment")


class CommandSettingsChanges(Body):
    installs_packages: bool = OMITTED
    allowed_hosts: list[str] = omitted(description="What commands may reach: host, host:port or *.domain.")
    variables: dict[str, str] = omitted(description="Given to commands. Every member can read them.")
