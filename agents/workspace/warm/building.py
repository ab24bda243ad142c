"""Making a project's snapshot. Only accepted code ever runs in one."""

import fnmatch
import re
import time
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from filelock import FileLock, Timeout

from agents.core import process
from agents.core.process import ON_REQUEST, Poll
from agents.workspace.branch import ALWAYS_IGNORED
from agents.workspace.commands import clean_checkout, command_approval_reason
from agents.workspace.git import Uncommittable
from agents.workspace.network.policy import Policy
from agents.workspace.repository import Repository
from agents.workspace.setup_hosts import run_setup
from agents.workspace.warm import files, inputs, store
from agents.workspace.warm.store import Snapshot
from agents.workspace.worktree import Worktree, remove
from company.celery import enqueue
from company.db.transactions import release_connection

SNAPSHOT_JOB = "agents.make_snapshot"
#: Where package managers keep downloads, in the home folder.
CACHES = (
    *(".cache", "Library/Caches", ".npm", ".yarn/berry/cache", ".local/share/pnpm/store", ".cargo/registry"),
    *(".cargo/git", "go/pkg/mod", ".m2/repository", ".gradle/caches", ".gradle/wrapper"),
)
_MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "*requirements*", "Pipfile", "package.json", "Cargo.toml"),
    *("go.mod", "go.sum", "pom.xml", "*.gradle", "*.gradle.kts", "Gemfile", "composer.json"),
    *("*.lock", "*-lock.json", "*-lock.yaml"),
)
_IS_MANIFEST = re.compile("|".join(map(fnmatch.translate, _MANIFESTS))).match


def snapshot_for(repository: Repository, should_stop: Poll) -> Snapshot | None:
    """The first is waited for. Later an older one serves while a job makes that of the newest commit."""
    project = repository.project
    if not (project.setup_command and settings.WARM_BYTES) or command_approval_reason(project):
        return None
    if not (snapshot := _valid(repository)):
        make_snapshot(repository, should_stop)
        snapshot = _valid(repository)
    elif _is_behind(snapshot, repository):
        enqueue(SNAPSHOT_JOB, project.id)
    return snapshot if snapshot and snapshot.name else None


def make_snapshot(repository: Repository, should_stop: Poll, *, waits: bool = True) -> None:
    lock = FileLock(store.folder_of(repository.project.id) / "lock")
    release_connection()
    try:
        with lock.acquire(blocking=waits, cancel_check=should_stop):
            former = _valid(repository)
            if not former or (_is_behind(former, repository) and not waits):
                _make(repository, former, should_stop)
    except Timeout:
        return
    store.prune()


def draft_of(project: str) -> Path:
    return store.folder_of(project) / "draft"


def copy_tree(source: Path, target: Path, should_stop: Poll) -> bool:
    """Real copies, since a command could write through a hard link. `cp` clones where the disk can."""
    target.parent.mkdir(parents=True, exist_ok=True)
    argv = ["/bin/cp", "-a", str(source), str(target)]
    return process.run(argv, cwd=Path("/"), env={}, should_stop=should_stop).ok


def _valid(repository: Repository) -> Snapshot | None:
    snapshot = store.current(repository.project.id)
    if not snapshot or snapshot.is_expired or snapshot.settings != store.settings_digest(repository.project):
        return None
    # What a person has dropped from the history must not live on in what was built from it.
    is_known = repository.git.find(f"{snapshot.commit}^{{commit}}")
    return snapshot if is_known and repository.git.contains(repository.tip(), snapshot.commit) else None


def _is_behind(snapshot: Snapshot, repository: Repository) -> bool:
    return bool(snapshot.name) and snapshot.commit != repository.tip()


def _make(repository: Repository, former: Snapshot | None, should_stop: Poll) -> None:
    project = repository.project
    snapshot = Snapshot(project.id.hex, repository.tip(), store.settings_digest(project))
    draft = draft_of(snapshot.project)
    store.remove_strays(snapshot.project)
    with clean_checkout(Policy(project), snapshot.commit, draft, [repository.path]) as box:
        work, home = draft / "work", draft / "home"
        in_work, in_home = files.listing(work), files.listing(home)
        named = set(re.findall(r"[\w./-]+", project.setup_command.replace("./", "")))
        manifests = [path for path in in_work if path in named or _IS_MANIFEST(Path(path).name)]
        digests = {path: files.digest_of(work / path) for path in manifests}
        if former and former.name:
            _copy_caches(former.root / "home", draft, should_stop)
        inputs.mark_unread(work, tracked := [".", *in_work])
        outcome = run_setup(repository, box, should_stop)
        if outcome.stopped == ON_REQUEST:
            return
        if outcome.ok:
            read = inputs.read_among(work, tracked) if inputs.notes_reads(draft) else None
            is_clean = _is_clean(Worktree(work, draft / "git", [repository.path]))
            files.keep_only_new(home, in_home)
            # A copy could not bring other changes to tracked files along.
            if all(_IS_MANIFEST(Path(path).name) for path in files.keep_only_new(work, in_work)):
                snapshot = _keep(draft, replace(snapshot, manifests=digests, inputs=read, is_clean=is_clean))
    store.publish(snapshot)


def _copy_caches(former_home: Path, draft: Path, should_stop: Poll) -> None:
    for cache in caches_in(former_home):
        copy_tree(former_home / cache, draft / "caches" / cache, should_stop)
    if (draft / "caches").exists():
        files.move_missing(draft / "caches", draft / "home")


def caches_in(home: Path) -> list[str]:
    return [cache for cache in CACHES if (home / cache).is_dir() and (home / cache).resolve() == home / cache]


def _is_clean(worktree: Worktree) -> bool:
    (worktree.git_dir / "info").mkdir(exist_ok=True)
    (worktree.git_dir / "info/exclude").write_text("\n".join(ALWAYS_IGNORED))
    try:
        return not worktree.changed_paths()
    except Uncommittable:
        return False


def _keep(draft: Path, snapshot: Snapshot) -> Snapshot:
    for scratch in ("git", "caches"):
        remove(draft / scratch)
    found, own_path = dict(files.walk(draft)), path_in_home(draft)
    size = sum(status.st_blocks * 512 for status in found.values())
    if not store.has_room(size):
        return snapshot
    to_relocate = [path for path, status in found.items() if files.holds_path(draft / path, status, own_path)]
    snapshot = replace(snapshot, name=uuid4().hex, size=size, to_relocate=to_relocate, made_at=time.time())
    draft.rename(snapshot.root)
    return snapshot


def path_in_home(folder: Path) -> str:
    """It has no character that a script or an address would spell in another way, as the home's path may."""
    return str(folder.relative_to(settings.HOME))
