from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlsplit

from agents.forge.clients.base import Forge, ForgeIssue, Job, Pull, Remark, timestamp_of
from agents.forge.clients.errors import Refused

DEVELOPER = 30
_STATES: dict[str, Any] = {"merged": "merged", "closed": "closed"}
_UNDECIDED = ("unchecked", "checking", "preparing", "approvals_syncing", "ci_still_running")
_PASSED = ("success", "skipped", "manual")


class GitLab(Forge):
    name = "GitLab"

    def locate(self, site: str, path: str, api_url: str) -> tuple[str, str]:
        # Groups nest, so only the API's address can tell that GitLab is served under a path.
        prefix = urlsplit(api_url).path.removesuffix("/api/v4").strip("/")
        return f"{site}/api/v4", path.removeprefix(f"{prefix}/")

    def headers(self, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    @property
    def root(self) -> str:
        return f"projects/{quote(self.path, safe='')}"

    def require_pull_requests(self) -> None:
        levels = [
            each["access_level"] for each in (self.repository.get("permissions") or {}).values() if each
        ]
        # Access through a group that the project is shared with may not be shown.
        if levels and max(levels) < DEVELOPER:
            raise Refused(f"The token's account may not write to {self.path}.")
        next(self.listed("merge_requests", state="opened"), None)

    def may_write(self, remark: Remark) -> bool:
        try:
            return self.api.get(f"{self.root}/members/all/{remark.author_id}")["access_level"] >= DEVELOPER
        except Refused as refusal:
            if refusal.http_status == 404:
                return False
            raise

    def pull(self, number: int) -> Pull:
        return _pull_of(self.api.get(f"{self.root}/merge_requests/{number}"))

    def pulls_from(self, branch: str) -> list[Pull]:
        found = self.listed("merge_requests", state="all", source_branch=branch)
        return [_pull_of(each) for each in found if each["source_project_id"] == self.repository["id"]]

    def open_pull(self, branch: str, base: str, title: str, description: str) -> Pull:
        wanted = {"source_branch": branch, "target_branch": base, "title": title, "description": description}
        return _pull_of(self.api.send("POST", f"{self.root}/merge_requests", **wanted))

    def set_open(self, number: int, is_open: bool) -> None:
        self.api.send(
            "PUT", f"{self.root}/merge_requests/{number}", state_event="reopen" if is_open else "close"
        )

    def merge(self, number: int, head: str) -> None:
        squash = {"squash": True} if self.repository.get("squash_option") in ("always", "default_on") else {}
        self.api.send("PUT", f"{self.root}/merge_requests/{number}/merge", sha=head, **squash)

    def remarks(self, number: int) -> list[Remark]:
        return [
            _remark_of(note, None if discussion["individual_note"] else discussion["id"])
            for discussion in self.listed(f"merge_requests/{number}/discussions")
            for note in discussion["notes"]
            if _is_public_comment(note)
        ]

    def comment(self, number: int, body: str, thread: Any = None) -> None:
        place = f"discussions/{thread}/notes" if thread else "notes"
        self.api.send("POST", f"{self.root}/merge_requests/{number}/{place}", body=body)

    def jobs(self, pull: Pull) -> list[Job]:
        found = list(self.listed(f"repository/commits/{pull.head}/statuses"))
        # A pipeline for the merged result runs on a commit of its own.
        pipeline = self.api.get(f"{self.root}/merge_requests/{pull.number}").get("head_pipeline")
        if pipeline and pipeline["ref"].endswith("/merge") and pipeline["sha"] != pull.head:
            found += self.listed(f"pipelines/{pipeline['id']}/jobs")
        latest = {each["name"]: each for each in sorted(found, key=lambda job: job["id"])}
        return [self._job_of(each) for each in latest.values()]

    def _job_of(self, found: dict[str, Any]) -> Job:
        status = found["status"]
        has_passed = status in _PASSED or (status in ("failed", "canceled") and found["allow_failure"])
        return Job(
            key=f"job:{found['id']}",
            name=found["name"],
            state="passed" if has_passed else "failed" if status == "failed" else "pending",
            description=found.get("description") or "",
            url=found.get("target_url") or found.get("web_url") or "",
            # Only the status of an outside service has an address to go to.
            log_path="" if found.get("target_url") else f"{self.root}/jobs/{found['id']}/trace",
        )

    def issues(self, since: datetime | None, label: str) -> Iterator[ForgeIssue]:
        # The filter takes "none" and "any" for keywords.
        is_plain = not since and label.lower() not in ("none", "any")
        wanted = {"updated_after": timestamp_of(since), "labels": label if is_plain else ""}
        listing = self.listed("issues", state="all" if since else "opened", **wanted)
        # Everyone in the company can read the board, and agents write to pull requests.
        return (_issue_of(each) for each in listing if not each["confidential"])

    def issue_comments(self, number: int) -> list[Remark]:
        notes = self.listed(f"issues/{number}/notes", sort="asc")
        return [_remark_of(note) for note in notes if _is_public_comment(note)]

    def comment_on_issue(self, number: int, body: str) -> None:
        self.api.send("POST", f"{self.root}/issues/{number}/notes", body=body)

    def close_issue(self, number: int) -> None:
        self.api.send("PUT", f"{self.root}/issues/{number}", state_event="close")


def _pull_of(found: dict[str, Any]) -> Pull:
    status = found.get("detailed_merge_status", "mergeable")
    is_undecided = status in _UNDECIDED or found["state"] == "locked"
    return Pull(
        number=found["iid"],
        url=found["web_url"],
        state=_STATES.get(found["state"], "open"),
        branch=found["source_branch"],
        base=found["target_branch"],
        head=found["sha"] or "",
        description=found["description"] or "",
        merge_commit=found["merge_commit_sha"] or found.get("squash_commit_sha") or "",
        obstacle=""
        if is_undecided or status == "mergeable"
        else f"its status is “{status.replace('_', ' ')}”",
        is_undecided=is_undecided,
    )


def _is_public_comment(note: dict[str, Any]) -> bool:
    return not (note["system"] or note.get("internal") or note.get("confidential"))


def _remark_of(note: dict[str, Any], thread: str | None = None) -> Remark:
    position = note.get("position") or {}
    return Remark(
        key=f"note:{note['id']}",
        author=note["author"]["username"],
        author_id=note["author"]["id"],
        body=note["body"] or "",
        created_at=datetime.fromisoformat(note["created_at"]),
        path=position.get("new_path") or "",
        line=position.get("new_line") or position.get("old_line"),
        thread=thread,
    )


def _issue_of(found: dict[str, Any]) -> ForgeIssue:
    return ForgeIssue(
        number=found["iid"],
        url=found["web_url"],
        title=found["title"],
        description=found["description"] or "",
        labels=found["labels"],
        state="closed" if found["state"] == "closed" else "open",
        created_at=datetime.fromisoformat(found["created_at"]),
        updated_at=datetime.fromisoformat(found["updated_at"]),
        has_comments=bool(found["user_notes_count"]),
    )
