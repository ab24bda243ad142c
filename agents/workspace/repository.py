"""A project's own repository. It holds accepted work alone, so every workspace of the project may read it."""

import hashlib
import logging
import os
import re
from contextlib import AbstractContextManager
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from agents.workspace import git
from agents.workspace.git import Git, GitFailed
from company.db import release_connection
from company.network import is_public
from tasks.models import Project

log = logging.getLogger(__name__)

INTEGRATION = "pulseboard/main"
INTEGRATION_REF = f"refs/heads/{INTEGRATION}"
_UPSTREAM_REF = "refs/upstream"


class Repository:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.source = project.cwd or project.repo_url
        self.path = Path(settings.HOME, "repositories", f"{project.id.hex}.git")
        self.git = Git(self.path)

    def locked(self) -> AbstractContextManager[object]:
        """Held for every write."""
        release_connection()
        return FileLock(self.path.with_suffix(".lock"))

    def tip(self) -> str:
        return self.git.find(INTEGRATION_REF) if (self.path / "objects").exists() else ""

    def refresh(self) -> str:
        """Make the repository if need be, take in its source's new commits, and return the tip."""
        if not self.source and (tip := self.tip()):
            return tip
        with self.locked():
            if tip := self.tip():
                self.git.clear_locks()
            else:
                git.create(self.path, INTEGRATION)
            try:
                upstream = self._fetch_source() if self.source else ""
            except GitFailed as error:
                if not tip:
                    raise GitFailed(f"The repository of {self.project} cannot be read. {error}") from None
                log.warning("%s goes on without its source's new commits: %s", self.project, error)
                return tip
            new = self._joined(tip, upstream) if tip and upstream else tip or upstream or self._first_commit()
            if new != tip:
                self.git("update-ref", INTEGRATION_REF, new)
            return new

    def _fetch_source(self) -> str:
        if self.project.cwd and not any(Path(self.source).glob("*")):
            return ""
        # The branch is chosen once, so that whatever the person checks out later stays theirs.
        choice = self.path / f"follows-{hashlib.sha256(self.source.encode()).hexdigest()[:16]}"
        branch = choice.read_text() if choice.exists() else ""
        if not branch:
            listing = self.remote(self.path)("ls-remote", "--symref", "--", self.source, "HEAD")
            if not re.search(r"^\w+\tHEAD$", listing, re.MULTILINE):
                return ""
            named = re.search(r"^ref: (\S+)\tHEAD$", listing, re.MULTILINE)
            branch = named[1] if named else "HEAD"
            choice.write_text(branch)
        options = ("--quiet", "--no-tags", "--update-shallow", "--no-write-fetch-head")
        self.remote(self.path)("fetch", *options, "--", self.source, f"+{branch}:{_UPSTREAM_REF}")
        return self.git.find(_UPSTREAM_REF)

    def _joined(self, tip: str, upstream: str) -> str:
        if tip == upstream or self.git.contains(tip, upstream):
            return tip
        if self.git.contains(upstream, tip):
            return upstream
        merge = self.git.merge(tip, upstream)
        if merge.conflicts:
            log.warning("The source of %s conflicts with %s: %s", self.project, INTEGRATION, merge.conflicts)
            return tip
        return self.git.commit(merge.tree, [tip, upstream], "Merge new commits from the project's source")

    def _first_commit(self) -> str:
        return self.git.commit(self.git("mktree"), [], f"Start {self.project}")

    def is_apart_from_source(self) -> bool:
        """Whether the source has commits that a conflict keeps out."""
        upstream = self.git.find(_UPSTREAM_REF) if self.source else ""
        return bool(upstream) and not self.git.contains(INTEGRATION_REF, upstream)

    def remote(self, git_dir: Path) -> Git:
        """Git that can reach the source, with the server's credentials only if its owner named that."""
        if self.project.cwd or self.project.repo_is_hosts:
            return Git(git_dir, env=os.environ)
        if not is_public(self.source):
            raise GitFailed(f"{self.source} is not at a public address.")
        limits = {"GIT_ALLOW_PROTOCOL": "http:https", "GIT_CONFIG_PARAMETERS": "'http.followRedirects=false'"}
        return Git(git_dir, env={**self.git.env, **limits})
