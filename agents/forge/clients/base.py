"""What every forge provides, in words that are the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal

from agents.forge.clients.api import Api
from agents.forge.clients.errors import Refused
from company.core.address import split_git_url


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    branch: str
    base: str
    head: str
    description: str
    merge_commit: str = ""
    #: Which of the forge's rules keeps it from being merged, where the forge says so beforehand.
    obstacle: str = ""
    #: The forge is still working out whether it can be merged.
    is_undecided: bool = False


@dataclass(frozen=True)
class Remark:
    """A comment, or the text of a review."""

    key: str
    author: str
    author_id: int
    body: str
    created_at: datetime
    path: str = ""
    line: int | None = None
    #: What `Forge.comment` needs in order to answer it in place.
    thread: Any = None
    verdict: Literal["", "approved", "asked for changes"] = ""
    #: The key of the remark that this is a newer text of.
    edits: str = ""


@dataclass(frozen=True)
class Job:
    """One CI job, or a status that an outside service has set."""

    key: str
    name: str
    state: Literal["pending", "passed", "failed"]
    description: str = ""
    url: str = ""
    #: Where the forge's own API has its log.
    log_path: str = ""


@dataclass(frozen=True)
class ForgeIssue:
    number: int
    url: str
    title: str
    description: str
    labels: list[str]
    #: The forge's name for an issue that was closed as not worth doing is "not planned".
    state: Literal["open", "closed", "not planned"]
    created_at: datetime
    updated_at: datetime
    has_comments: bool


class Forge(ABC):
    name: ClassVar[str]
    #: The parameter for the size of a page, with the largest that is allowed by default.
    page_size: ClassVar[dict[str, int]] = {"per_page": 100}

    def __init__(self, repo_url: str, api_url: str, token: str, *, may_be_private: bool) -> None:
        site, path = _split(repo_url)
        derived, self.path = self.locate(site, path, api_url.rstrip("/"))
        if "/" not in self.path:
            raise Refused("The repository URL must end with the repository's owner and name.")
        self.api = Api(
            self.name,
            api_url.rstrip("/") or derived,
            token,
            self.headers(token),
            may_be_private=may_be_private,
        )
        self._may_write: dict[int, bool] = {}

    def connect(self) -> None:
        """Call it first. `key` then names the repository, whatever it is renamed to."""
        self.repository: dict[str, Any] = self.api.get(self.root)
        self.key = f"{self.api.base.netloc.decode()}/{self.repository['id']}"

    def listed(self, path: str, **query: Any) -> Iterator[Any]:
        return self.api.pages(f"{self.root}/{path}", self.page_size, **query)

    def is_heard(self, remark: Remark) -> bool:
        """As `may_write`, but the forge is asked once about each person."""
        if remark.author_id not in self._may_write:
            self._may_write[remark.author_id] = self.may_write(remark)
        return self._may_write[remark.author_id]

    def log(self, job: Job) -> str:
        """The end of a failed job's log. Empty if it cannot be had."""
        if not job.log_path:
            return self.api.linked_log(job.url) if job.url.startswith(("http://", "https://")) else ""
        try:
            return self.api.log(job.log_path)
        except Refused:
            return ""

    @abstractmethod
    def locate(self, site: str, path: str, api_url: str) -> tuple[str, str]:
        """The API's usual address for a repository at this site and path, and its name in the API."""

    @abstractmethod
    def headers(self, token: str) -> dict[str, str]: ...

    @property
    @abstractmethod
    def root(self) -> str:
        """The repository's path in the API."""

    @abstractmethod
    def require_pull_requests(self) -> None:
        """Refuse unless the token can push to the repository and read its pull requests."""

    @abstractmethod
    def may_write(self, remark: Remark) -> bool:
        """Whether its author may write to the repository."""

    @abstractmethod
    def pull(self, number: int) -> Pull: ...

    @abstractmethod
    def pulls_from(self, branch: str) -> list[Pull]:
        """The recent ones from this branch of the repository itself, in any state."""

    @abstractmethod
    def open_pull(self, branch: str, base: str, title: str, description: str) -> Pull: ...

    @abstractmethod
    def set_open(self, number: int, is_open: bool) -> None:
        """Close or reopen a pull request."""

    @abstractmethod
    def merge(self, number: int, head: str) -> None:
        """In the repository's usual way, and only if `head` is still its last commit."""

    @abstractmethod
    def remarks(self, number: int) -> list[Remark]:
        """All that has been published on a pull request."""

    @abstractmethod
    def comment(self, number: int, body: str, thread: Any = None) -> None: ...

    @abstractmethod
    def jobs(self, pull: Pull) -> list[Job]:
        """The latest of each name, for its last commit."""

    @abstractmethod
    def issues(self, since: datetime | None, label: str) -> Iterator[ForgeIssue]:
        """Those that have changed since then. With no time, the open ones; `label` may narrow those."""

    @abstractmethod
    def issue_comments(self, number: int) -> list[Remark]: ...

    @abstractmethod
    def comment_on_issue(self, number: int, body: str) -> None: ...

    @abstractmethod
    def close_issue(self, number: int) -> None: ...


def _split(repo_url: str) -> tuple[str, str]:
    """The web address of the repository's site, and its path there."""
    parts = split_git_url(repo_url)
    is_web = parts.scheme in ("http", "https")
    site = f"{parts.scheme}://{parts.netloc}" if is_web else f"https://{parts.hostname}"
    return site, parts.path.strip("/").removesuffix(".git")


def timestamp_of(time: datetime | None) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}" if time else ""
