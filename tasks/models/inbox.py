from django.db import models
from django.db.models import Q
from django.utils import timezone

from company.models import Company, Member
from tasks.models.content import Comment
from tasks.models.issue import Issue


class Reason(models.TextChoices):
    ASSIGNED = "assigned", "Assigned to you"
    BLOCKERS_ENDED = "blockers_ended", "Its blockers have ended"
    SUB_ISSUES_ENDED = "sub_issues_ended", "Its sub-issues have ended"
    STEP_FAILED = "step_failed", "A step of the plan was cancelled"
    SENT_BACK = "sent_back", "Changes were requested"
    UNBLOCKED = "unblocked", "No longer blocked"
    UNASSIGNED = "unassigned", "Needs an assignee"
    REVIEW = "review", "Ready for your review"
    NEEDED = "needed", "Blocked until you act"
    ESCALATED = "escalated", "Escalated to you"
    STALLED = "stalled", "Your team's work is stuck"
    MENTION = "mention", "You were mentioned"
    COMMENT = "comment", "New comment"
    APPROVAL = "approval", "Waiting for your decision"
    DECIDED = "decided", "Your request was answered"
    ALERT = "alert", "Alert"
    # For people only
    ENDED = "ended", "What you asked for has ended"
    REPLY = "reply", "Your comment was answered"
    REMINDER = "reminder", "Still waiting for your answer"


#: These start a reply run where the agent cannot work on the issue. The rest wait for a run that does.
ANSWERABLE = (Reason.MENTION, Reason.COMMENT, Reason.REVIEW, Reason.NEEDED, Reason.ESCALATED, Reason.STALLED)
#: Items with these reasons stay open when their issue moves. The rest ask for an action, and are cleared.
KEPT_ON_MOVE = (Reason.MENTION, Reason.COMMENT, Reason.REPLY, Reason.APPROVAL, Reason.DECIDED, Reason.ALERT)


class InboxItem(models.Model):
    """A person's notification, and an agent's wake-up."""

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    member = models.ForeignKey(Member, models.CASCADE, related_name="inbox", db_index=False)
    sender = models.ForeignKey(Member, models.CASCADE, related_name="+", db_index=False)
    reason = models.CharField(max_length=20, choices=Reason)
    issue = models.ForeignKey(Issue, models.CASCADE, null=True, related_name="+", db_index=False)
    comment = models.ForeignKey(Comment, models.CASCADE, null=True, related_name="+", db_index=False)
    text = models.TextField(blank=True)
    #: Names an event that the member is told of only once.
    key = models.CharField(max_length=120, null=True)
    #: The run that has been shown it.
    shown_to = models.UUIDField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    handled_at = models.DateTimeField(null=True)
    #: For a question to a person: when it is raised again, if it is still unanswered.
    remind_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["key", "member"], condition=Q(key__isnull=False), name="told_once"
            )
        ]
        indexes = [
            models.Index(fields=["member", "id"]),
            models.Index(
                fields=["member", "reason", "id"], condition=Q(handled_at=None), name="open_by_member"
            ),
            models.Index(fields=["issue", "member"], condition=Q(handled_at=None), name="open_by_issue"),
            models.Index(fields=["remind_at"], condition=Q(remind_at__isnull=False), name="reminders"),
        ]
