"""A first look at a repository, for a project that is not saved yet."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agents.core.process import never
from agents.workspace.actions import Check
from agents.workspace.checks import check_commit
from agents.workspace.commands import clean_checkout
from agents.workspace.network.policy import Policy
from agents.workspace.repository import INTEGRATION, Repository
from agents.workspace.setup_hosts import run_setup
from agents.workspace.suggestions import Commands, suggest
from tasks.models import Project


def suggested_commands(project: Project) -> Commands:
    with _cloned(project) as repository:
        names = repository.git.paths("ls-tree", "--name-only", INTEGRATION)

        def read(name: str) -> str | None:
            return repository.git("show", f"{INTEGRATION}:{name}").lstrip("\ufeff") if name in names else None

        return suggest(read)


def try_commands(project: Project) -> Check:
    """Run its set-up and check commands once, as they will run on agents' work."""
    with _cloned(project) as repository:
        place = repository.path.with_name("check")
        checkout = clean_checkout(Policy(project), repository.tip(), place, [repository.path])
        return check_commit(repository, checkout, never, run_setup)


@contextmanager
def _cloned(project: Project) -> Iterator[Repository]:
    with tempfile.TemporaryDirectory() as scratch:
        repository = Repository(project, Path(scratch, "repository"))
        repository.start()
        yield repository
