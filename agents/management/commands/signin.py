import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from agents.adapters.presets import CODING_AGENTS
from agents.adapters.process import ProcessConfig
from company.management.base import PulseboardCommand


class Command(PulseboardCommand):
    help = "Start a coding agent's own sign-in, so that agents can work on your subscription."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("preset", choices=CODING_AGENTS)

    def handle(self, preset: str, **_: Any) -> None:
        config = ProcessConfig.parse({"preset": preset})
        program, folder = config.program, config.sign_in()
        if not (command := shutil.which(program.command)):
            raise CommandError(f"{program.title} is not installed: there is no `{program.command}` on PATH.")
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        if not program.login:
            self.say(f"Sign in with {program.plans} when {program.title} asks, then leave it with /quit.")
        # With a key in its environment, a program would not ask.
        env = {name: value for name, value in os.environ.items() if name not in program.key_variables}
        with tempfile.TemporaryDirectory() as scratch:
            env |= program.login_environment(folder, Path(scratch))
            subprocess.run([command, *program.login], env=env, cwd=scratch, check=False)
        if not program.is_signed_in(folder):
            raise CommandError(f"{program.title} was not signed in to {program.plans}.")
        self.say(f"{program.title} is signed in. Its tokens are in {folder}, which backups leave out.")
