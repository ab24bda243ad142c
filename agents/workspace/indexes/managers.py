"""The package managers that work in a sandbox. To add one, write a reader and give it a line here."""

import configparser
import logging
from collections.abc import Callable
from dataclasses import dataclass
from xml.etree.ElementTree import ParseError

from agents.workspace.indexes import readers
from agents.workspace.indexes.config import Config

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Manager:
    program: str
    read: Callable[[Config], None]
    #: Downloads one small package without a retry, which shows the hosts that downloads need.
    probe: str
    #: How its User-Agent starts, if it sends one to a proxy.
    agent: str = ""

    def sends(self, agent: str) -> bool:
        return bool(self.agent) and agent.startswith(self.agent)

    def config(self) -> Config:
        """Read afresh each time, so that a change on the server needs no restart."""
        try:
            self.read(config := Config())
        except (ValueError, LookupError, TypeError, AttributeError, configparser.Error, ParseError) as error:
            # The error's own words may quote a password.
            log.warning("The server's settings for %s cannot be read: %s", self.program, type(error).__name__)
            return Config()
        return config


MANAGERS = (
    Manager(
        "python3",
        readers.pip,
        "command -v pip3 || { python3 -m venv venv && . venv/bin/activate; }; "
        "pip3 download --disable-pip-version-check --no-deps --retries 0 six",
    ),
    Manager("npm", readers.npm, "npm pack --no-update-notifier --fetch-retries 0 ms"),
    Manager("uv", readers.uv, "UV_HTTP_RETRIES=0 uv pip install --target . --no-deps six", "uv/"),
    Manager(
        "cargo",
        readers.cargo,
        "cargo init --name probe --vcs none && echo 'itoa = \"1\"' >> Cargo.toml "
        "&& CARGO_NET_RETRY=0 cargo fetch",
        "cargo",
    ),
    Manager("go", readers.go, "go mod download -modcacherw rsc.io/quote@v1.5.2", "Go-http-client"),
    Manager(
        "mvn", readers.maven, "mvn -B -q org.apache.maven.plugins:maven-clean-plugin:2.5:help", "Apache-"
    ),
)
