"""Putting a file's issues on the board, in short transactions. Running it again adds only what is missing."""

from collections.abc import Callable, Iterator

from agents.backlog.known import find_known
from agents.backlog.plan import Plan
from agents.backlog.reading import Backlog
from agents.backlog.report import Report
from company.access import policy
from company.access.actor import Actor
from company.access.vault import scrub
from company.actions.activity import record
from company.actions.batches import in_batches
from company.core.errors import AgainstRule, TooLarge
from company.core.text import one_line
from company.db.rows import load
from tasks.actions.importing import import_issue, import_link
from tasks.models import Blocker, Issue, Project
from tasks.models.issue import MADE_UP_KEY


def require_importer(actor: Actor, project: Project | None = None) -> None:
    """A preview calls no action, so it is checked here."""
    actor.require_person("import issues")
    policy.require_writer(actor.member)
    policy.require_unarchived(actor.member, {"project": project})


def import_backlog(
    actor: Actor,
    backlog: Backlog,
    *,
    project: Project | None = None,
    dry_run: bool = False,
    on_progress: Callable[[int], object] = lambda percent: None,
) -> Report:
    """`on_progress` is called between transactions."""
    require_importer(actor, project)
    job = _Import(actor, backlog, project, dry_run)
    if dry_run:
        job.preview()
    else:
        steps = len(job.plan.order) + len(job.plan.link_order)
        for _ in in_batches(actor.company_id, job.steps()):
            on_progress(100 * job.done // steps if steps else 100)
    return Report(**scrub(actor.company, vars(job.report)))


class _Import:
    def __init__(self, actor: Actor, backlog: Backlog, project: Project | None, dry_run: bool) -> None:
        self.actor, self.entries, self.project = actor, backlog.entries, project
        self.done = 0
        self.known = find_known(actor, backlog)
        self.plan = Plan(backlog, self.known)
        self.ids = {key: issue.id for key, issue in self.known.issues.items()}
        left_out = [*backlog.left_out, *self.plan.left_out]
        self.report = Report(backlog.name, self.known.source, dry_run, backlog.mapping, left_out)

    def preview(self) -> None:
        for key in self.plan.order:
            self._count(key, is_new=key not in self.ids)

    def steps(self) -> Iterator[None]:
        for key in self.plan.order:
            self._add_issue(key)
            self.done += 1
            yield
        for key in self.plan.link_order:
            self._add_blockers(key)
            self.done += 1
            yield
        if added := len(self.report.added_names):
            name = scrub(self.actor.company, self.report.name)
            record(self.actor, "backlog.imported", f"imported {name}, which added {added:,} to the board")

    def _add_issue(self, key: str) -> None:
        stored, parent_key = self.known.issues.get(key), self.plan.parents.get(key)
        if stored and parent_key and not stored.path:
            # Its parent may have come in a later file.
            self._link(key, parent=self._load(parent_key))
        is_new = False
        if not stored or self._new_comments(key):
            try:
                is_new = self._write(key, self._load(parent_key) if parent_key and not stored else None)
            except AgainstRule as refusal:
                if refusal.details.get("field") != "parentId":
                    raise
                self._report_refusal(key, refusal.message)
                is_new = self._write(key, None)
        self._count(key, is_new=is_new)

    def _write(self, key: str, parent: Issue | None) -> bool:
        outside, source = self.entries[key].outside, self.known.source
        issue, is_new = import_issue(
            self.actor, source=source, outside=outside, project=self.project, parent=parent
        )
        self.ids[key] = issue.id
        return is_new

    def _add_blockers(self, key: str) -> None:
        wanted = self.plan.blockers[key]
        if key in self.known.issues:
            linked = set(Blocker.objects.filter(issue=self.ids[key]).values_list("blocker", flat=True))
            wanted = [other for other in wanted if self.ids[other] not in linked]
        for blocker in wanted:
            self._link(key, blocker=self._load(blocker))

    def _link(self, key: str, *, parent: Issue | None = None, blocker: Issue | None = None) -> None:
        if key in self.known.own or self.ids[key] in self.known.changed:
            return
        try:
            import_link(self.actor, issue=self._load(key), parent=parent, blocker=blocker)
        except (AgainstRule, TooLarge) as refusal:
            if isinstance(refusal, policy.Archived):
                raise
            self._report_refusal(key, refusal.message)

    def _load(self, key: str) -> Issue:
        return load(Issue, self.ids[key])

    def _new_comments(self, key: str) -> int:
        if key in self.known.own:
            return 0
        stored = self.known.issues.get(key)
        here = self.known.comment_keys.get(stored.id, ()) if stored else ()
        return sum(comment.key not in here for comment in self.entries[key].outside.comments)

    def _count(self, key: str, *, is_new: bool) -> None:
        title = one_line(self.entries[key].outside.title, 120)
        names = self.report.added_names if is_new else self.report.matched_names
        names.append(title if key.startswith(MADE_UP_KEY) else f"{key} {title}")
        # Another import of the same file may have added it meanwhile.
        if is_new or key in self.known.issues:
            self.report.comments += self._new_comments(key)

    def _report_refusal(self, key: str, why: str) -> None:
        self.report.left_out.append(f"A link of {self.plan.name(key)} is left out. {why}")
