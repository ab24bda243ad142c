"""Running a project's set-up on top of a copy of its snapshot."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from agents.core.process import Outcome, Poll
from agents.workspace.repository import Repository
from agents.workspace.sandbox import Sandbox
from agents.workspace.setup_hosts import run_setup
from agents.workspace.warm import files, inputs, store
from agents.workspace.warm.building import caches_in, copy_tree, draft_of, path_in_home, snapshot_for
from agents.workspace.warm.changes import (
    build_output,
    changed_files,
    differing_paths,
    has_leftovers,
    make_newer,
    may_be_built_from,
)
from agents.workspace.warm.store import Snapshot
from agents.workspace.worktree import listed, remove
from company.core.errors import AgainstRule


@dataclass
class _Copy:
    """What a checkout got from a snapshot, and what its set-up has to do before that can be trusted."""

    caches: list[Path] = field(default_factory=list)
    installed: list[Path] = field(default_factory=list)
    #: The build output that was left out.
    to_rebuild: list[Path] = field(default_factory=list)
    #: What the snapshot was made from, and differs here.
    to_reread: list[str] = field(default_factory=list)

    def is_up_to_date(self, work: Path) -> bool:
        is_reread = inputs.read_among(work, self.to_reread) == self.to_reread
        return is_reread and all(map(os.path.lexists, self.to_rebuild))


def run_setup_warm(repository: Repository, box: Sandbox, should_stop: Poll) -> Outcome:
    """For a sandbox that has not been set up yet, whose folder is `work` beside its `home`."""
    snapshot = snapshot_for(repository, should_stop)
    copy = _copy(repository, snapshot, box.folder.parent, should_stop) if snapshot else _Copy()
    outcome = run_setup(repository, box, should_stop)
    if outcome.ok and not copy.is_up_to_date(box.folder):
        # It has skipped a step, as `test -d .venv || pip install .` does, whose result is of other code.
        _remove_in(box, [*copy.installed, *copy.to_rebuild])
        return run_setup(repository, box, should_stop)
    if outcome.ok or outcome.stopped or not (snapshot and (copy.caches or copy.installed)):
        return outcome
    # Some set-ups cannot run twice, such as one that clones into a new folder.
    _remove_in(box, [*copy.caches, *copy.installed, *copy.to_rebuild])
    if (outcome := run_setup(repository, box, should_stop)).ok and not copy.to_rebuild:
        store.publish(snapshot.without_files())
    return outcome


def _remove_in(box: Sandbox, paths: list[Path]) -> None:
    """By a command, so that no link leads out."""
    argv = ["xargs", "-0", "sh", "-c", 'chmod -R u+w "$@"; rm -rf "$@"', "sh"]
    if not (removal := box.run(argv, stdin=listed(map(str, paths)))).ok:
        raise AgainstRule(f"What an earlier set-up made cannot be removed. {removal.report}")


def _copy(repository: Repository, snapshot: Snapshot, root: Path, should_stop: Poll) -> _Copy:
    store.note_use(snapshot)
    remove(staged := root / "draft")
    try:
        is_copied = store.has_room(snapshot.size) and copy_tree(snapshot.root, staged, should_stop)
        # One that was replaced meanwhile may have lost files.
        if not (is_copied and store.current(snapshot.project) == snapshot):
            return _Copy()
        for path in snapshot.to_relocate:
            files.replace_path(staged / path, path_in_home(draft_of(snapshot.project)), path_in_home(root))
        copy = _Copy(caches=_move_caches(staged, root / "home"))
        changed, differing = changed_files(repository, snapshot, root), differing_paths(snapshot, root)
        if has_leftovers(snapshot, root, changed) or (differing and snapshot.inputs is None):
            return copy
        if may_be_built_from(snapshot, differing):
            copy.to_rebuild = _drop_build_output(staged, root)
        make_newer(changed, snapshot)
        for name in ("work", "home"):
            copy.installed += files.move_missing(staged / name, root / name)
        copy.to_reread = sorted(differing.intersection(snapshot.inputs or ()))
        inputs.mark_unread(root / "work", copy.to_reread)
        return copy
    finally:
        remove(staged)


def _drop_build_output(staged: Path, root: Path) -> list[Path]:
    """Returns where it would have gone."""
    output = list(build_output(staged / "work", root / "work"))
    for path in output:
        (remove if path.is_dir() and not path.is_symlink() else Path.unlink)(path)
    return [root / path.relative_to(staged) for path in output]


def _move_caches(staged: Path, home: Path) -> list[Path]:
    (caches := staged / "caches").mkdir()
    for cache in caches_in(staged / "home"):
        (caches / cache).parent.mkdir(parents=True, exist_ok=True)
        (staged / "home" / cache).rename(caches / cache)
    return files.move_missing(caches, home)
