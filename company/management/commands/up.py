from argparse import ArgumentParser
from typing import Any

from company.actions.keys import instance_owner
from company.actions.sign_in import sign_in_link
from company.core.address import server_url
from company.management.base import PulseboardCommand, add_address_arguments
from company.ops.server.up import run_all_services


class Command(PulseboardCommand):
    help = "Run Pulseboard: the pages, the API and the agents."
    # It migrates the database itself, once it has the home and the port.
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address_arguments(parser)

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        run_all_services(host, port, progress=self.say, when_ready=self.greet)

    def greet(self) -> None:
        link = sign_in_link(instance_owner(), server_url())
        # In one write, so that a script which waits for the first line finds the link too.
        self.say(f"Pulseboard is running at {server_url()}\nSign in once with {link}")
