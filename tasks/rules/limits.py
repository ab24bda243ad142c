"""The bounds that make every loop on the board end."""

from datetime import timedelta

#: Levels of sub-issues below a top-level issue.
DEPTH = 10
AGENT_DEPTH = 4
#: Open sub-issues that agents may put under one issue.
AGENT_FAN_OUT = 20
#: Issues that agents may make, at any remove, from one that a person made.
AGENT_OFFSPRING = 200
#: Comments by agents that wake other agents on one issue, until a person writes there again.
AGENT_TURNS = 8
#: Checkouts of one issue, until a person acts on it again.
ATTEMPTS = 25
#: Checkouts in a row that end with no outcome: the lease ran out, or an outside agent just returned.
LAPSES = 3
REVIEW_ROUNDS = 3
#: Merge conflicts that use up no review round. Issues that run side by side meet them through no fault.
CONFLICTS = 10
BLOCKERS = 100
LABELS = 20
ATTACHMENT_BYTES = 25 * 2**20
DOCUMENT_LENGTH = 1_000_000

KEY_LEASE = timedelta(minutes=15)
APPROVAL_DEADLINE = timedelta(days=3)
#: An unanswered question is raised again after this long, and goes to the owners after as long again.
REMIND_AFTER = timedelta(hours=4)
