"""A project's own repository. It holds accepted work alone, so every workspace of the project may read it."""

import hashlib
import time
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from filelock import FileLock

from agents.workspace import git, lfs
from agents.workspace.actions import record_replay
from agents.workspace.git import Git, GitFailed
from agents.workspace.history import dropped_commits, replay
from agents.workspace.source import Source, credentials_for, ref_of
from company.access.actor import Actor
from company.core.errors import AgainstRule
from company.core.text import shorten
from company.db.transactions import release_connection
from tasks.actions.forges import access_to
from tasks.actions.inbox import alert
from tasks.actions.projects import SOURCE_STOPPED, record_source
from tasks.models import Project

INTEGRATION = "pulseboard/main"
INTEGRATION_REF = f"refs/heads/{INTEGRATION}"
#: The source's commit that was last taken in, and the one that was last fetched.
_UPSTREAM_REF, _FETCHED_REF = "refs/upstream", "refs/fetched"
REFRESH_JOB = "agents.refresh_repository"
REMOTE_PAUSE_SECONDS = 60
#: A short timeout for fetches after the first, since work waits for them and can go on without.
LATER_FETCH_SECONDS = 60


class SourceChanged(AgainstRule):
    """Going on would mean working on old code, or bringing back what a person has dropped."""

    code = "source_changed"


class Repository:
    def __init__(self, project: Project, path: Path | None = None) -> None:
        self.project = project
        self.path = path or Path(settings.HOME, "repositories", f"{project.id.hex}.git")
        self.git = Git(self.path)
        #: Touched at each look at the source. It holds the source's address, and a digest of its refs.
        self._fetched = self.path / "fetched"
        #: Present while submodules or LFS files are missing.
        self._incomplete = self.path / "incomplete"

    @property
    def source(self) -> Source:
        project = self.project
        address, is_hosts = project.git_address, bool(project.cwd) or project.repo_is_hosts
        credentials = credentials_for(address, access_to(project).token)
        return Source(address, is_hosts, self.path, credentials=credentials)

    def locked(self) -> AbstractContextManager[object]:
        """Held for every write."""
        release_connection()
        return FileLock(self.path.with_suffix(".lock"))

    def tip(self) -> str:
        return self.git.find(INTEGRATION_REF) if (self.path / "objects").exists() else ""

    def upstream(self) -> str:
        """The source's commit that was last taken in."""
        return self.git.find(_UPSTREAM_REF)

    def refresh(self, *, now: bool = False) -> str:
        """Make the repository if need be, take in its source's new commits, and return the tip.

        With `now`, a remote is asked even if it just was, and failing to read it is an error.
        """
        self.project.refresh_from_db()
        if now or self.is_due() or not self.tip():
            with self.locked():
                self.project.refresh_from_db()
                if not self.tip():
                    self._record(self.start(), "")
                elif now or self.is_due():
                    self._follow_or_warn(is_needed=now)
        if self.project.source_problem:
            raise SourceChanged(self.project.source_problem)
        return self.tip()

    def is_due(self) -> bool:
        """A local repository is cheap to ask, so a commit made a moment ago is seen."""
        if self.project.source_confirmed or self.source.folder:
            return bool(self.project.source)
        return bool(self.project.source) and _age_of(self._fetched) > REMOTE_PAUSE_SECONDS

    def start(self) -> str:
        """Make the repository from its source. Returns the branch that it follows."""
        git.create(self.path, INTEGRATION)
        source, branch, tip = self.source, self.project.branch, ""
        try:
            if source.address and source.refs(branch) and (branch := branch or source.default_branch()):
                tip = source.fetch(branch, _UPSTREAM_REF)
                lfs.require_support(self.git, tip)
                self._fetch_parts(source, tip)
        except GitFailed as error:
            raise GitFailed(f"The repository of {self.project} cannot be read. {error}") from None
        self._fetched.write_text(f"{source.address}\n")
        tip = tip or self.git.commit(self.git("mktree"), [], f"Start {self.project}")
        self.git("update-ref", INTEGRATION_REF, tip)
        return branch

    def _follow_or_warn(self, *, is_needed: bool) -> None:
        self.git.clear_locks()
        has_moved = self.project.source_confirmed
        try:
            self._follow(replace(self.source, seconds=git.SECONDS if has_moved else LATER_FETCH_SECONDS))
        except GitFailed as error:
            if has_moved or is_needed:
                # The old source's code must not stand in for that of the new one.
                raise GitFailed(f"The repository of {self.project} cannot be read. {error}") from None
            self._warn(f"the newest commits, because its source cannot be read. {error}")
        finally:
            self._fetched.touch()

    def _follow(self, source: Source) -> None:
        project = self.project
        branch = project.branch or self._branch_on_file() or source.default_branch()
        refs, followed = source.refs(branch), self.upstream()
        if ref_of(branch) not in refs:
            gone = f"The branch {branch}, which {project} follows, has been renamed or deleted."
            return self._record(branch, gone if followed and branch else "")
        tags = sorted(each for each in refs.items() if each[0].startswith("refs/tags/"))
        state = f"{source.address}\n{hashlib.sha256(repr([refs[ref_of(branch)], tags]).encode()).hexdigest()}"
        former = self._fetched.read_text() if self._fetched.exists() else ""
        retries = self._incomplete.exists() and _age_of(self._incomplete) > REMOTE_PAUSE_SECONDS
        if state == former and not (retries or project.source_confirmed):
            return self._record(branch, "")
        tip, upstream = self.tip(), source.fetch(branch, _FETCHED_REF)
        if loss := self._loss_in(branch, tip, followed, upstream):
            if not project.source_confirmed:
                return self._record(branch, loss)
            has_new_address = former.partition("\n")[0] not in ("", source.address)
            is_other = has_new_address and not self._share_history(tip, upstream)
            self._fetch_parts(source, upstream)
            self._start_again(tip, followed, upstream, carries_work=not is_other)
        else:
            self._fetch_parts(source, upstream)
            self.git("update-ref", INTEGRATION_REF, self._joined(tip, upstream))
        self.git("update-ref", _UPSTREAM_REF, upstream)
        self._fetched.write_text(state)
        return self._record(branch, "")

    def _branch_on_file(self) -> str:
        """Format 1 kept the choice of branch here."""
        choice = self.path / f"follows-{hashlib.sha256(self.project.source.encode()).hexdigest()[:16]}"
        return choice.read_text().removeprefix("refs/heads/") if choice.exists() else ""

    def _loss_in(self, branch: str, tip: str, followed: str, upstream: str) -> str:
        """In words, why the source's commit cannot simply be merged. Empty if it can."""
        if dropped := dropped_commits(self.git, tip, followed, upstream):
            named = shorten("; ".join(dropped), 400)
            return f"The history of {branch}, which {self.project} follows, was rewritten and lost {named}."
        if not self._share_history(tip, upstream) and self.git("ls-tree", tip):
            return f"The branch {branch} has no history in common with the work on {self.project} so far."
        return ""

    def _share_history(self, one: str, other: str) -> bool:
        return bool(self.git("merge-base", one, other, fine=(0, 1)))

    def _start_again(self, tip: str, followed: str, upstream: str, *, carries_work: bool) -> None:
        """Rebuild the integration branch on the source. The old tip is kept, since workspaces borrow it."""
        self.git("update-ref", f"refs/heads/pulseboard/before-{tip[:8]}", tip)
        new_tip, commits = replay(self.git, tip, followed, upstream, carries_work=carries_work)
        record_replay(Actor.system(self.project.company_id), project=self.project, commits=commits)
        self.git("update-ref", INTEGRATION_REF, new_tip)
        stale_tags = self.git("tag", "--merged", tip, "--no-merged", new_tip).splitlines()
        deletions = "".join(f"delete refs/tags/{tag}\n" for tag in stale_tags)
        self.git("update-ref", "--stdin", stdin=deletions.encode())

    def _joined(self, tip: str, upstream: str) -> str:
        if self.git.contains(tip, upstream):
            return tip
        if self.git.contains(upstream, tip):
            return upstream
        merge = self.git.merge(tip, upstream)
        if merge.conflicts:
            advice = f"Pull {INTEGRATION} into your branch and resolve that. {merge.conflicts[0]}"
            self._warn(f"the newest commits, because they conflict with accepted work. {advice}", upstream)
            return tip
        return self.git.commit(merge.tree, [tip, upstream], "Merge new commits from the project's source")

    def _fetch_parts(self, source: Source, commit: str) -> None:
        # A project that is only being tried has no company to tell yet.
        if (faults := source.fetch_parts(commit)) and not self.project._state.adding:
            self._incomplete.write_text("\n".join(faults))
            self._warn(f"some of its files. {' '.join(faults)}", f"parts:{commit}")
        else:
            self._incomplete.unlink(missing_ok=True)

    def _record(self, branch: str, problem: str) -> None:
        project, problem = self.project, problem and f"{problem} {SOURCE_STOPPED}"
        if (project.branch, project.source_problem, project.source_confirmed) != (branch, problem, False):
            seen, system = (project.source, project.branch), Actor.system(project.company_id)
            record_source(system, project=project, seen=seen, branch=branch, problem=problem)

    def _warn(self, without: str, once_for: str = "") -> None:
        text = shorten(f"Work on {self.project} goes on without {without}", 1000)
        key = f"source:{self.project.id.hex}:{once_for or timezone.localdate()}"
        alert(self.project.company_id, text, key=key)


def _age_of(file: Path) -> float:
    return time.time() - (file.stat().st_mtime if file.exists() else 0)
