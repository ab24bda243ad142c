"""A project's own repository. It holds accepted work alone, so every workspace of the project may read it."""

import hashlib
import os
import re
import time
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from filelock import FileLock

from agents.workspace import git
from agents.workspace.git import Git, GitFailed
from company.db import release_connection
from company.network import is_public
from company.text import shorten
from tasks.actions.inbox import alert
from tasks.models import Project

INTEGRATION = "pulseboard/main"
INTEGRATION_REF = f"refs/heads/{INTEGRATION}"
_UPSTREAM_REF = "refs/upstream"
REMOTE_PAUSE_SECONDS = 60
#: Work waits for a fetch, and after the first it can do without.
LATER_FETCH_SECONDS = 60


class Repository:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.source = project.cwd or project.repo_url
        self.path = Path(settings.HOME, "repositories", f"{project.id.hex}.git")
        self.git = Git(self.path)
        self._fetched = self.path / "fetched"

    def locked(self) -> AbstractContextManager[object]:
        """Held for every write."""
        release_connection()
        return FileLock(self.path.with_suffix(".lock"))

    def tip(self) -> str:
        return self.git.find(INTEGRATION_REF) if (self.path / "objects").exists() else ""

    def refresh(self) -> str:
        """Make the repository if need be, take in its source's new commits, and return the tip."""
        if not self._is_due() and (tip := self.tip()):
            return tip
        with self.locked():
            if not (tip := self.tip()):
                return self._start()
            if not self._is_due():
                return tip
            self.git.clear_locks()
            try:
                upstream = self._fetch_source(LATER_FETCH_SECONDS)
            except GitFailed as error:
                self._warn(f"its source cannot be read. {error}", key=str(timezone.localdate()))
                return tip
            finally:
                self._fetched.touch()
            if upstream and (joined := self._joined(tip, upstream)) != tip:
                self.git("update-ref", INTEGRATION_REF, joined)
                return joined
            return tip

    def _is_due(self) -> bool:
        """A local repository is cheap to ask, so a commit made a moment ago is seen."""
        if self.project.repo_url and self._fetched.exists():
            return time.time() - self._fetched.stat().st_mtime > REMOTE_PAUSE_SECONDS
        return bool(self.source)

    def _start(self) -> str:
        git.create(self.path, INTEGRATION)
        try:
            tip = self._fetch_source(git.SECONDS) if self.source else ""
        except GitFailed as error:
            raise GitFailed(f"The repository of {self.project} cannot be read. {error}") from None
        self._fetched.touch()
        tip = tip or self.git.commit(self.git("mktree"), [], f"Start {self.project}")
        self.git("update-ref", INTEGRATION_REF, tip)
        return tip

    def _fetch_source(self, seconds: float) -> str:
        if self.project.cwd and Path(self.source).is_dir() and not any(Path(self.source).glob("*")):
            return ""
        remote = replace(self.remote(self.path), seconds=seconds)
        # The branch is chosen once, so that whatever the person checks out later stays theirs.
        choice = self.path / f"follows-{hashlib.sha256(self.source.encode()).hexdigest()[:16]}"
        branch = choice.read_text() if choice.exists() else ""
        if not branch:
            listing = remote("ls-remote", "--symref", "--", self.source, "HEAD")
            if not re.search(r"^\w+\tHEAD$", listing, re.MULTILINE):
                return ""
            named = re.search(r"^ref: (\S+)\tHEAD$", listing, re.MULTILINE)
            branch = named[1] if named else "HEAD"
            choice.write_text(branch)
        options = ("--quiet", "--no-tags", "--update-shallow", "--no-write-fetch-head")
        remote("fetch", *options, "--", self.source, f"+{branch}:{_UPSTREAM_REF}")
        return self.git.find(_UPSTREAM_REF)

    def _joined(self, tip: str, upstream: str) -> str:
        if tip == upstream or self.git.contains(tip, upstream):
            return tip
        if self.git.contains(upstream, tip):
            return upstream
        if not self.git("merge-base", tip, upstream, fine=(0, 1)) and self.git("ls-tree", tip):
            why = "its source has no history in common with its work so far. Make a new project for it."
            self._warn(why, key=upstream)
            return tip
        merge = self.git.merge(tip, upstream)
        if merge.conflicts:
            advice = f"Pull {INTEGRATION} into your branch and resolve that. {merge.conflicts[0]}"
            self._warn(f"they conflict with accepted work. {advice}", key=upstream)
            return tip
        return self.git.commit(merge.tree, [tip, upstream], "Merge new commits from the project's source")

    def _warn(self, why: str, *, key: str) -> None:
        text = f"Work on {self.project} goes on without the newest commits, because {why}"
        alert(self.project.company_id, shorten(text, 1000), key=f"source:{self.project.id.hex}:{key}")

    def remote(self, git_dir: Path) -> Git:
        """Git that can reach the source, with the server's credentials only if its owner named that."""
        if self.project.cwd or self.project.repo_is_hosts:
            return Git(git_dir, env=os.environ)
        if not is_public(self.source):
            raise GitFailed(f"{self.source} is not at a public address.")
        limits = {"GIT_ALLOW_PROTOCOL": "https", "GIT_CONFIG_PARAMETERS": "'http.followRedirects=false'"}
        return Git(git_dir, env={**self.git.env, **limits})
