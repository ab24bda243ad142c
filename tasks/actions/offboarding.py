"""Hands over the duties of a member who can no longer work. This runs inside an action."""

from django.db.models import Q
from django.utils import timezone

from company.access.actor import Actor
from company.db.rows import store
from company.models import Member
from tasks.actions.editing import update_issue
from tasks.actions.handover import transfer_wait
from tasks.actions.inbox import notify
from tasks.models import ENDED, Issue, Reason, Status
from tasks.models.routine import Routine
from tasks.queries import in_sight_of, open_items

#: Items that ask for an answer which nothing else on the board would ask for again.
_UNANSWERED = (Reason.MENTION, Reason.ESCALATED, Reason.APPROVAL)


def hand_over_all(member: Member, heir: Member) -> None:
    """Give the heir the member's reports, routines, open issues, reviews, blocks and unanswered questions."""
    # Act as the system: nobody is notified of their own action, and the heir may have made this change.
    system = Actor.system(member.company_id)
    issues = Issue.objects.filter(company=member.company_id)
    still_open = issues.exclude(status__in=ENDED)
    questions = list(
        open_items(member)
        .filter(in_sight_of(heir), reason__in=_UNANSWERED)
        .select_related("issue", "comment")
    )
    member.reports.update(manager=heir)
    Routine.objects.filter(assignee=member).update(assignee=heir)
    unassigned = list(
        still_open.filter(sponsor=member, assignee=None, assignee_role=None, status=Status.TODO, waits_for="")
    )
    # An issue that has ended can be reopened, and then needs a sponsor.
    issues.filter(sponsor=member).update(sponsor=heir.nearest_person())
    for issue in still_open.filter(assignee=member):
        update_issue(system, issue=issue, assignee=heir)
    for issue in still_open.filter(Q(reviewer=member) | Q(waits_on=member)):
        if not transfer_wait(system, issue, member, heir, f"{member} has left.") and issue.waits_on == member:
            store(issue, waits_on=heir.nearest_person())
    still_open.filter(reviewer=member).update(reviewer=heir)
    open_items(member).update(handled_at=timezone.now())
    for issue in unassigned:
        notify(system, heir.nearest_person().id, Reason.UNASSIGNED, issue)
    for item in questions:
        told = open_items(heir).filter(issue=item.issue_id)
        if not (heir.inbox.filter(key=item.key) if item.key else told).exists():
            reason = Reason(item.reason)
            notify(system, heir.id, reason, item.issue, text=item.text, comment=item.comment, key=item.key)
