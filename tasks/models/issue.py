from uuid import UUID

from django.db import models
from django.db.models import Q
from django.utils import timezone

from company.core.text import NAME_LENGTH, TITLE_LENGTH
from company.models import Company, Member, Role, Row
from tasks.models.goal import Goal, Project

EXTERNAL_KEY_LENGTH = 255
#: Starts the key that an import makes up for a row that has none.
MADE_UP_KEY = "row:"


class Status(models.TextChoices):
    BACKLOG = "backlog", "Backlog"
    TODO = "todo", "To do"
    IN_PROGRESS = "in_progress", "In progress"
    IN_REVIEW = "in_review", "In review"
    DONE = "done", "Done"
    BLOCKED = "blocked", "Blocked"
    CANCELLED = "cancelled", "Cancelled"


ENDED = (Status.DONE, Status.CANCELLED)
WORKABLE = (Status.IN_PROGRESS, Status.TODO)
#: In place of a status, for the issue that holds a person's chat with an agent.
CHAT = "chat"


class Priority(models.IntegerChoices):
    CRITICAL = 0
    HIGH = 1
    MEDIUM = 2
    LOW = 3


class Wait(models.TextChoices):
    """What an issue waits for. Where that is up to a member, `Issue.waits_on` names them."""

    NOTHING = "", "Nothing"
    # With the status blocked
    SUB_ISSUES = "sub_issues"
    BLOCKERS = "blockers"
    ANSWER = "answer"
    RESCUE = "rescue"
    PLAN = "plan"
    # With the status in_progress, while its run is parked
    APPROVAL = "approval"
    BUDGET = "budget"
    MODEL = "model"
    RETRY = "retry"
    #: The limit of a subscription, until it resets.
    QUOTA = "quota"
    # With the status in_review, once it is accepted
    MERGE = "merge"
    # With any status but backlog: it has that status from elsewhere, and nobody has moved it since
    IMPORTED = "imported"


class Label(Row):
    company = models.ForeignKey(Company, models.CASCADE, related_name="labels", db_index=False)
    name = models.CharField(max_length=NAME_LENGTH)
    handle = models.TextField(editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "handle"], name="one_label_per_name")]

    def __str__(self) -> str:
        return self.name


class OnTheBoard(models.Manager["Issue"]):
    """Leaves chats out, so that no list, count, search or look-up has to."""

    def get_queryset(self) -> models.QuerySet["Issue"]:
        return super().get_queryset().exclude(status=CHAT)


class Issue(Row):
    company = models.ForeignKey(Company, models.CASCADE, related_name="issues", db_index=False)
    number = models.PositiveIntegerField()
    identifier = models.CharField(max_length=24, unique=True)
    title = models.CharField(max_length=TITLE_LENGTH)
    description = models.TextField(blank=True)
    status = models.CharField(max_length=12, choices=Status, default=Status.TODO)
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.MEDIUM)
    labels = models.ManyToManyField(Label, related_name="issues")
    #: The intake source, forge or file that it came from, whose text is not to be trusted.
    source = models.CharField(max_length=NAME_LENGTH, blank=True)
    #: What it was called where it was imported from, such as PROJ-12.
    external_key = models.CharField(max_length=EXTERNAL_KEY_LENGTH, blank=True)
    updated_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    # Where it belongs
    goal = models.ForeignKey(Goal, models.RESTRICT, related_name="issues", db_index=False)
    plans_goal = models.BooleanField(default=False)
    project = models.ForeignKey(Project, models.RESTRICT, null=True, related_name="issues", db_index=False)
    parent = models.ForeignKey("self", models.RESTRICT, null=True, related_name="children", db_index=False)
    #: The ids of its ancestors, from the top.
    path = models.JSONField(default=list)
    #: For an issue that an agent made: the first issue of the chain of work that led to it.
    origin_id = models.UUIDField(null=True)
    blockers: "models.ManyToManyField[Issue, Blocker]" = models.ManyToManyField(
        "self",
        through="Blocker",
        through_fields=("issue", "blocker"),
        symmetrical=False,
        related_name="blocks",
    )

    # Who is concerned
    creator = models.ForeignKey(Member, models.RESTRICT, related_name="+", db_index=False)
    #: The person who answers for it, and is told when nobody else can act.
    sponsor = models.ForeignKey(Member, models.RESTRICT, related_name="+", db_index=False)
    assignee = models.ForeignKey(Member, models.RESTRICT, null=True, related_name="issues", db_index=False)
    assignee_role = models.ForeignKey(Role, models.RESTRICT, null=True, related_name="+", db_index=False)
    reviewer = models.ForeignKey(Member, models.RESTRICT, null=True, related_name="+", db_index=False)
    #: The reviewer that a person last set. No other agent may accept a pull request.
    chosen_reviewer_id = models.UUIDField(null=True)
    #: The ids of the agents that have changed its repository's files. None of them may review it.
    authors = models.JSONField(default=list)

    # The checkout
    holder = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(null=True)
    #: The latest holder, also while its run is parked. Cleared when somebody else ends its work.
    last_holder = models.UUIDField(null=True)
    #: What its holder is doing, as in "Engineer is running the tests".
    doing = models.TextField(blank=True)

    waits_for = models.CharField(max_length=12, choices=Wait, blank=True)
    waits_on = models.ForeignKey(Member, models.RESTRICT, null=True, related_name="+", db_index=False)
    wait_reason = models.TextField(blank=True)

    # Facts that actions keep in step, so that reads need no joins
    open_blockers = models.PositiveIntegerField(default=0)
    sub_issues = models.PositiveIntegerField(default=0)
    open_sub_issues = models.PositiveIntegerField(default=0)
    comment_count = models.PositiveIntegerField(default=0)
    #: Includes its sub-issues.
    cost = models.BigIntegerField(default=0)
    #: It has commits that its project's integration branch lacks.
    has_changes = models.BooleanField(default=False)
    #: An agent has had its files open for writing, and they have not been committed since.
    has_unsaved_files = models.BooleanField(default=False)
    #: The project's check has passed on its latest commit.
    is_checked = models.BooleanField(default=False)
    #: How its pull request stands, as in "pull request #3 waits for CI". Empty while none is open.
    pull_request_note = models.TextField(blank=True)
    manager_told = models.BooleanField(default=False)

    # Counted against tasks.limits
    attempts = models.PositiveIntegerField(default=0)
    lapses = models.PositiveIntegerField(default=0)
    review_rounds = models.PositiveIntegerField(default=0)
    agent_turns = models.PositiveIntegerField(default=0)

    objects = OnTheBoard()
    with_chats = models.Manager["Issue"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["company", "number"], name="one_issue_per_number"),
            models.UniqueConstraint(
                fields=["company", "external_key", "source"],
                condition=Q(external_key__gt=""),
                name="one_issue_per_external_key",
            ),
            models.CheckConstraint(
                condition=Q(holder=None, lease_expires_at=None)
                | Q(holder__isnull=False, lease_expires_at__isnull=False, status=Status.IN_PROGRESS),
                name="held_issue_is_in_progress",
            ),
            models.CheckConstraint(
                condition=~Q(status=Status.IN_REVIEW) | Q(reviewer__isnull=False) | Q(waits_for=Wait.MERGE),
                name="review_has_reviewer",
            ),
            models.CheckConstraint(
                condition=~Q(status=Status.BLOCKED, waits_for=Wait.NOTHING), name="block_has_cause"
            ),
        ]
        indexes = [
            models.Index(fields=["company", "status", "priority", "number"]),
            models.Index(fields=["company", "status", "number"]),
            models.Index(fields=["assignee", "status", "priority", "number"]),
            models.Index(
                fields=["company", "status", "ended_at", "waits_for"],
                condition=Q(ended_at__isnull=False),
                name="by_ending",
            ),
            models.Index(fields=["goal", "number"]),
            models.Index(fields=["goal", "number"], condition=Q(parent=None), name="top_level_by_goal"),
            models.Index(fields=["project", "number"], condition=Q(project__isnull=False), name="by_project"),
            models.Index(fields=["parent", "number"], condition=Q(parent__isnull=False), name="by_parent"),
            models.Index(fields=["origin_id"], condition=Q(origin_id__isnull=False), name="by_origin"),
            models.Index(
                fields=["company"],
                condition=Q(status="todo", assignee=None, assignee_role=None, waits_for="") & ~Q(source=""),
                name="unassigned_from_intake",
            ),
            models.Index(fields=["status"], condition=Q(has_unsaved_files=True), name="unsaved"),
            models.Index(fields=["holder"], condition=Q(holder__isnull=False), name="by_holder"),
            models.Index(
                fields=["company", "status", "priority", "number"],
                condition=Q(holder__isnull=False),
                name="held",
            ),
            models.Index(
                fields=["waits_on", "status", "priority", "number"],
                condition=Q(waits_on__isnull=False),
                name="by_needed_member",
            ),
            models.Index(
                fields=["company", "waits_for", "priority", "number"],
                condition=Q(waits_on__isnull=False),
                name="by_need",
            ),
            models.Index(
                fields=["assignee_role", "status", "priority", "number"],
                condition=Q(assignee_role__isnull=False),
                name="by_role",
            ),
            models.Index(
                fields=["reviewer", "status", "priority", "number"],
                condition=Q(reviewer__isnull=False),
                name="by_reviewer",
            ),
            models.Index(
                fields=["sponsor", "status", "priority", "number"],
                condition=Q(assignee=None, assignee_role=None, ended_at=None, waits_for=""),
                name="unassigned_by_sponsor",
            ),
        ]

    def __str__(self) -> str:
        return "a chat" if self.is_chat else self.identifier

    def get_absolute_url(self) -> str:
        page = f"chat/{self.assignee_id}" if self.is_chat else f"issues/{self.identifier}"
        return f"/{self.identifier.rpartition('-')[0]}/{page}"

    @property
    def is_chat(self) -> bool:
        # By the identifier, which every query that names an issue has loaded.
        return "-c" in self.identifier

    @property
    def private_to(self) -> UUID | None:
        """The one member who may see it, and what belongs to it."""
        return self.creator_id if self.is_chat else None

    @property
    def is_open(self) -> bool:
        return self.status not in ENDED

    @property
    def old_key(self) -> str:
        return "" if self.external_key.startswith(MADE_UP_KEY) else self.external_key

    @property
    def awaits_handover(self) -> bool:
        """It was imported open, and no agent gets it until a person moves or assigns it."""
        return self.waits_for == Wait.IMPORTED and self.is_open

    @property
    def has_unmerged_work(self) -> bool:
        return self.has_changes or self.has_unsaved_files

    @property
    def root_id(self) -> UUID:
        return UUID(self.path[0]) if self.path else self.id

    def ancestors(self) -> list["Issue"]:
        """From the top down."""
        return sorted(Issue.objects.filter(pk__in=self.path), key=lambda issue: len(issue.path))


class Blocker(models.Model):
    """`issue` cannot start until `blocker` has ended."""

    issue = models.ForeignKey(Issue, models.CASCADE, related_name="+", db_index=False)
    blocker = models.ForeignKey(Issue, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issue", "blocker"], name="one_link_per_blocker")]
