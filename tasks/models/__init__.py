from tasks.models.approval import Approval
from tasks.models.content import Attachment, Comment, Document
from tasks.models.goal import Goal, Project, Tally
from tasks.models.inbox import InboxItem, Reason
from tasks.models.issue import ENDED, WORKABLE, Blocker, Issue, Label, Priority, Status, Wait
from tasks.models.note import Note

__all__ = [
    "ENDED",
    "WORKABLE",
    "Approval",
    "Attachment",
    "Blocker",
    "Comment",
    "Document",
    "Goal",
    "InboxItem",
    "Issue",
    "Label",
    "Note",
    "Priority",
    "Project",
    "Reason",
    "Status",
    "Tally",
    "Wait",
]
