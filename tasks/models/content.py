"""What is written on an issue or attached to it."""

from typing import IO
from uuid import UUID

from django.db import models

from company.core.errors import NotFound
from company.core.text import NAME_LENGTH, TITLE_LENGTH
from company.models import Company, Member, Row
from tasks.models.issue import EXTERNAL_KEY_LENGTH, Issue


class Contribution(Row):
    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    author = models.ForeignKey(Member, models.RESTRICT, related_name="+", db_index=False)
    run_id = models.UUIDField(null=True)

    class Meta:
        abstract = True


class Comment(Contribution):
    issue = models.ForeignKey(Issue, models.CASCADE, related_name="comments", db_index=False)
    #: Its place on the issue, from 1.
    number = models.PositiveIntegerField()
    body = models.TextField()
    #: It sums up finished work.
    is_result = models.BooleanField(default=False)
    #: For text from outside the company: where it came from, and its key there.
    source = models.CharField(max_length=NAME_LENGTH, blank=True)
    external_key = models.CharField(max_length=EXTERNAL_KEY_LENGTH, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issue", "number"], name="one_comment_per_place")]


class Document(Contribution):
    """One version of a deliverable. Versions share an issue and a title."""

    issue = models.ForeignKey(Issue, models.CASCADE, related_name="documents", db_index=False)
    title = models.CharField(max_length=TITLE_LENGTH)
    version = models.PositiveIntegerField()
    is_latest = models.BooleanField(default=True)
    content = models.TextField()
    #: Links in it that its author, an agent, never opened.
    unopened_links = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issue", "title", "version"], name="one_document_per_version")
        ]

    def __str__(self) -> str:
        return self.title


def _stored_name(attachment: "Attachment", name: str) -> str:
    return f"{attachment.company_id}/{attachment.id}"


class Attachment(Contribution):
    issue = models.ForeignKey(Issue, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=255)
    file = models.FileField(upload_to=_stored_name)
    size = models.PositiveIntegerField()

    def __str__(self) -> str:
        return self.name

    @property
    def private_to(self) -> UUID | None:
        return self.issue.private_to

    def open(self) -> IO[bytes]:
        """A restored backup has the row and no file if the attachment was removed while it was written."""
        try:
            return self.file.storage.open(self.file.name)
        except FileNotFoundError:
            raise NotFound(f"{self} is missing from this server’s data folder. Attach it again.") from None

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()
