"""Real repositories, and an agent's hands in them."""

import os
import subprocess

import pytest

from agents.tools.base import Context
from agents.tools.toolbox import all_tools
from agents.workspace import sandbox
from agents.workspace.merging import merge_accepted
from agents.workspace.repository import INTEGRATION, Repository
from tasks.actions.checkout import check_out
from tasks.actions.endings import accept
from tests.support.cast import fresh, with_key


def require_sandbox():
    if fault := sandbox.fault():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(fault)


def git(folder, *arguments):
    identity = ["-c", "user.name=Maria", "-c", "user.email=maria@example.com"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit_files(folder, files):
    """As a person would, in a repository that is made if there is none."""
    folder.mkdir(exist_ok=True)
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "By hand")
    return folder


def accepted_file(project, name):
    return git(Repository(project).path, "show", f"{INTEGRATION}:{name}")


def accept_and_merge(acme, issue):
    accept(acme.owner, issue=fresh(issue))
    merge_accepted(issue.id)
    return fresh(issue)


class Hands:
    """Checks the issue out with a key and calls tools by name, as an agent does through MCP."""

    def __init__(self, member, issue):
        self.actor, self.issue = with_key(member), fresh(issue)
        check_out(self.actor, issue=self.issue)

    def __getattr__(self, name):
        tool = all_tools()[name]

        def use(*arguments, **named):
            context = Context(self.actor, fresh(self.issue))
            if tool.prepare:
                tool.prepare(context)
            return tool.function(context, *arguments, **named)

        return use
