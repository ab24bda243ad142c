"""What a preset is told about one start of its program, and what it answers."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents.adapters.gateway import Gateway

#: Finishing runs the project's check, which may take minutes. So may a model's reply.
CALL_SECONDS = 1800
#: A line that does nothing. Before a command, it keeps a program from treating that as a special case.
NO_OP = ": pulseboard\n"


@dataclass(frozen=True)
class Launch:
    #: Where the program keeps its settings and its session. No other agent or issue has it.
    folder: Path
    #: The session to resume, if there is one.
    session_id: str = ""
    #: Empty in a test run, which has no board.
    mcp_url: str = ""
    #: A shell command that passes a hook's event to Pulseboard, and prints the answer.
    hook: str = ""
    gateway: Gateway | None = None
    #: The sign-in folder, if the program is to use it.
    sign_in: Path | None = None
    max_cost_usd: float | None = None


class Preset:
    """Any command: it reads the briefing, prints text, and reports its own cost through the API."""

    name = "program"
    title = "its program"
    command = ""
    protocol = "text"
    #: Its provider's, which it may reach unless it calls through the gateway.
    hosts: tuple[str, ...] = ()
    #: What a person can sign it in to, as in "a Claude plan".
    plans = ""
    #: The arguments with which it signs a person in.
    login: tuple[str, ...] = ()
    #: The variable that names its folder, and where in that folder signing in leaves the tokens.
    folder_variable = credentials = ""
    #: With any of these it spends on a key, whether or not it is signed in.
    key_variables: tuple[str, ...] = ()
    #: The parts of its folder that its commands need. While it is signed in, the rest is closed to them.
    read_by_commands: tuple[str, ...] = ()
    written_by_commands: tuple[str, ...] = ()
    #: Instructions that it is kept from reading in the workspace. Its briefing has the accepted ones.
    instruction_files: tuple[str, ...] = ()
    #: With a file, it reads those of these names in the folders above it.
    read_with_files: tuple[str, ...] = ()
    #: In a repository: where it finds code to run at its start, whatever it is told.
    plugin_paths: tuple[str, ...] = ()
    #: With these it prints `[{"input": N, "output": N}]`, the tokens of all that its folder has recorded.
    usage_arguments: tuple[str, ...] = ()

    @property
    def sign_in_advice(self) -> str:
        if not self.plans:
            return "Its program is not signed in. Give it a model, a key or a sign-in folder."
        return f"{self.title} is not signed in. On the server, run “pulseboard signin {self.name}”."

    def arguments(self, launch: Launch) -> list[str]:
        return []

    def last_arguments(self, launch: Launch) -> list[str]:
        """Those that follow the owner's own."""
        return []

    def environment(self, launch: Launch) -> dict[str, str]:
        return {}

    def extended_variables(self, launch: Launch, given: Mapping[str, str]) -> dict[str, str]:
        """Those that it adds to, whatever the owner has set them to."""
        return {}

    def files(self, launch: Launch) -> dict[str, str]:
        """Texts to put in its folder before it starts, by their paths."""
        return {}

    def links(self, launch: Launch) -> dict[str, Path]:
        """Links to put in its folder while it runs. The tokens stay where they are."""
        name = self.credentials
        return {name: launch.sign_in / name} if launch.sign_in and name else {}

    def shared_part(self, sign_in: Path) -> Path:
        """The part of the sign-in folder that it may write. Settings there would run at the next sign-in."""
        return sign_in / self.credentials

    def login_environment(self, sign_in: Path, scratch: Path) -> dict[str, str]:
        return {self.folder_variable: str(sign_in)}

    def is_signed_in(self, sign_in: Path) -> bool:
        return bool(self.credentials) and (sign_in / self.credentials).is_file()

    def has_plan(self, sign_in: Path) -> bool:
        """Whether it is signed in to a subscription, and not with a key that bills by use."""
        return self.is_signed_in(sign_in)


class Acp(Preset):
    """Any command that speaks the Agent Client Protocol."""

    name, protocol = "acp", "acp"


def json_object_in(path: Path) -> dict[str, Any]:
    """Empty if the file holds anything else. Programs write these files, so they may be of any size."""
    try:
        with path.open("rb") as file:
            found = json.loads(file.read(2**20))
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
