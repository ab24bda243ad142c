"""Running a project's set-up on top of a copy of its snapshot."""

from pathlib import Path

from agents.core.process import Outcome, Poll
from agents.workspace.repository import Repository
from agents.workspace.sandbox import Sandbox
from agents.workspace.setup_hosts import run_setup
from agents.workspace.warm import files, store
from agents.workspace.warm.building import caches_in, copy_tree, draft_of, path_in_home, snapshot_for
from agents.workspace.warm.store import Snapshot
from agents.workspace.worktree import listed, remove


def run_setup_warm(repository: Repository, box: Sandbox, should_stop: Poll) -> Outcome:
    """For a sandbox that has not been set up yet, whose folder is `work` beside its `home`."""
    snapshot = snapshot_for(repository, should_stop)
    copied = _copy(snapshot, box.folder.parent, should_stop) if snapshot else []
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


def _copy(snapshot: Snapshot, root: Path, should_stop: Poll) -> list[Path]:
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
        if any(files.digest_of(root / "work" / path) != old for path, old in snapshot.manifests.items()):
            # A package that is no longer asked for must not be there, so only the downloads are of use.
            for cache in caches_in(staged / "home"):
                (staged / "caches" / cache).parent.mkdir(parents=True, exist_ok=True)
                (staged / "home" / cache).rename(staged / "caches" / cache)
            return (
                files.move_missing(staged / "caches", root / "home") if (staged / "caches").exists() else []
            )
        return [path for name in ("work", "home") for path in files.move_missing(staged / name, root / name)]
    finally:
        remove(staged)
