"""The part of the first page that starts a company from a repository."""

import re
from hashlib import sha256

from django.http import QueryDict

from agents.actions.first_run import draft_project
from agents.llm.probe import Verdict
from agents.workspace import sandbox
from agents.workspace.preview import suggested_commands, try_commands
from company.core.errors import Refusal
from company.core.text import NAME_LENGTH, shorten
from company.models import User
from tasks.actions.projects import ProjectFields

SHOWN_OUTPUT = 3000
_NETWORK_ADVICE = "A set-up that downloads packages needs “Commands may install packages”."


class RepositoryForm:
    def __init__(self, user: User, form: QueryDict) -> None:
        self.user = user
        self.address, self.setup, self.check = (
            form.get(name, "").strip() for name in ("repository", "setup_command", "check_command")
        )
        # An unticked box sends nothing, and the last value of a name counts.
        self.installs_packages = form.get("installs_packages", "on") == "on"
        #: The page sends these back: the address that commands were suggested for, and what has been tried.
        self.suggested_for, self.tried = form.get("suggested_for", ""), form.get("tried", "")

    @property
    def fields(self) -> ProjectFields | None:
        if not self.address:
            return None
        name = re.split(r"[/:]", self.address.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        is_url = ":" in self.address.partition("/")[0]
        return {
            "name": shorten(name or "Repository", NAME_LENGTH),
            "cwd": "" if is_url else self.address,
            "repo_url": self.address if is_url else "",
            "setup_command": self.setup,
            "check_command": self.check,
            "installs_packages": self.installs_packages,
        }

    @property
    def is_tried(self) -> bool:
        return not self.address or self.tried == self._digest()

    def _digest(self) -> str:
        return sha256(repr(self.fields).encode()).hexdigest()

    def examine(self) -> Verdict:
        """Suggest commands if there are none, or else try them. Only a success lets the company start."""
        if not (fields := self.fields):
            return Verdict("error", "Give the repository's folder or URL.")
        try:
            project = draft_project(self.user, fields)
        except Refusal as refusal:
            return Verdict("error", refusal.for_person("The repository"))
        if self.user.is_superuser and not (self.setup or self.check or self.suggested_for == self.address):
            self.suggested_for, (self.setup, self.check) = self.address, suggested_commands(project)
            if self.check:
                words = "These commands are suggested by its files. Look them over, then go on."
                return Verdict("warning", words)
        self.tried = self._digest()
        if not self.check:
            words = "With no check command, nothing tests the agents' work. Give one, or start without."
            return (
                Verdict("warning", words) if self.user.is_superuser else Verdict("success", "It can be read.")
            )
        if sandbox.fault():
            return Verdict("warning", "No sandbox works here, so the commands were not tried. You can start.")
        check = try_commands(project)
        if check.passed:
            return Verdict("success", f"The check passes on {project.branch or 'the repository'}.")
        advice = _NETWORK_ADVICE if check.command == self.setup and not self.installs_packages else ""
        words = f"“{check.command}” fails in a clean checkout, and no work is done until it passes. {advice}"
        return Verdict(
            "warning", f"{words} Change the commands, or start anyway.", check.output[-SHOWN_OUTPUT:]
        )
