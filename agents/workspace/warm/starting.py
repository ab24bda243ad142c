"""Running a project's set-up on top of a copy of its snapshot."""

from pathlib import Path

from agents.core.process import Outcome, Poll
from agents.workspace.repository import Repository
from agents.workspace.sandbox import Sandbox
from agents.workspace.setup_hosts import run_setup
from agents.workspace.warm import files, store
from agents.workspace.warm.building import caches_in, copy_tree, draft_of, path_in_home, snapshot_for
from agents.workspace.warm.changes import changed_files, has_leftovers, make_newer
from agents.workspace.warm.store import Snapshot
from agents.workspace.worktree import listed, remove


def run_setup_warm(repository: Repository, box: Sandbox, should_stop: Poll) -> Outcome:
    """For a sandbox that has not been set up yet, whose folder is `work` beside its `home`."""
    snapshot = snapshot_for(repository, should_stop)
    copied = _copy(repository, snapshot, box.folder.parent, should_stop) if snapshot else []
    outcome = run_setup(repository, box, should_stop)
    if outcome.ok or outcome.stopped or not (snapshot and copied):
        return outcome
    # Some set-ups cannot run twice, such as one that clones into a new folder.
    box.run(
        ["xargs", "-0", "sh", "-c", 'chmod -R u+w "$@"; rm -rf "$@"', "sh"], stdin=listed(map(str, copied))
    )
    if (outcome := run_setup(repository, box, should_stop)).ok:
        store.publish(snapshot.without_files())
    return outcome


def _copy(repository: Repository, snapshot: Snapshot, root: Path, should_stop: Poll) -> list[Path]:
    """Returns the paths that it added."""
    store.note_use(snapshot)
    remove(staged := root / "draft")
    try:
        is_copied = store.has_room(snapshot.size) and copy_tree(snapshot.root, staged, should_stop)
        # One that was replaced meanwhile may have lost files.
        if not (is_copied and store.current(snapshot.project) == snapshot):
            return []
        for path in snapshot.to_relocate:
            files.replace_path(staged / path, path_in_home(draft_of(snapshot.project)), path_in_home(root))
        changed = changed_files(repository, snapshot, root)
        if has_leftovers(snapshot, root, changed):
            return _move_caches(staged, root / "home")
        make_newer(changed, snapshot)
        return [path for name in ("work", "home") for path in files.move_missing(staged / name, root / name)]
    finally:
        remove(staged)


def _move_caches(staged: Path, home: Path) -> list[Path]:
    (caches := staged / "caches").mkdir()
    for cache in caches_in(staged / "home"):
        (caches / cache).parent.mkdir(parents=True, exist_ok=True)
        (staged / "home" / cache).rename(caches / cache)
    return files.move_missing(caches, home)
