"""Goals, projects, issues, comments, inboxes, approvals, intake and routines."""

from tasks.models.approval import Approval
from tasks.models.backlog import BacklogImport
from tasks.models.content import Attachment, Comment, Document
from tasks.models.goal import Goal, Project, Tally
from tasks.models.inbox import InboxItem, Reason
from tasks.models.intake import Event, Post, Source
from tasks.models.issue import ENDED, WORKABLE, Blocker, Issue, Label, Priority, Status, Wait
from tasks.models.note import Note
from tasks.models.routine import Routine
