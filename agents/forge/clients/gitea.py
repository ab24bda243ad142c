"""Gitea, and Forgejo, which has the same API."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any

from agents.forge.clients.base import ForgeIssue, Job, Pull, Remark, timestamp_of
from agents.forge.clients.errors import Refused
from agents.forge.clients.hub import Hub, issue_of, remark_of, review_of, status_of

#: Pull requests cannot be listed by their branch, nor jobs by their commit, so the newest are looked through.
RECENT = 200


class Gitea(Hub):
    name = "Gitea"
    page_size = {"limit": 50}

    def locate(self, site: str, path: str, api_url: str) -> tuple[str, str]:
        parts = path.split("/")
        return "/".join([site, *parts[:-2], "api/v1"]), "/".join(parts[-2:])

    def headers(self, token: str) -> dict[str, str]:
        return {"Authorization": f"token {token}"}

    def require_pull_requests(self) -> None:
        if not self.repository.get("has_pull_requests", True):
            raise Refused(f"{self.path} has pull requests turned off.")
        super().require_pull_requests()
        # Comments on pull requests need the token's right to issues.
        self.api.get(f"{self.root}/issues/comments", limit=1)
        if not self.repository["permissions"]["admin"]:
            self._writers()

    def may_write(self, remark: Remark) -> bool:
        # Only the repository's administrators may ask about others.
        if self.repository["permissions"]["admin"]:
            return self.has_write_permission(remark.author)
        return remark.author_id in self._writers()

    def _writers(self) -> set[int]:
        """Those who can be assigned: everyone who may write, and the members of teams that only read."""
        try:
            teams = self.api.get(f"{self.root}/teams")
        except Refused as refusal:
            # That is its answer for a repository that is not an organisation's.
            if refusal.http_status != 405:
                raise
            teams = []
        if any(
            (team["units_map"] or {}).get("repo.code", team["permission"]) in ("read", "none")
            for team in teams
        ):
            raise Refused(
                f"A team may only read {self.path}, and Gitea tells only its administrators who may write. "
                "Make the token's account one."
            )
        return {each["id"] for each in self.api.get(f"{self.root}/assignees")}

    def pull_of(self, found: dict[str, Any]) -> Pull:
        # Once the branch is deleted, only the label has its name.
        branch = found["head"].get("label") or found["head"]["ref"]
        return replace(
            super().pull_of(found), branch=branch, obstacle="it is a draft" * found.get("draft", False)
        )

    def pulls_from(self, branch: str) -> list[Pull]:
        recent = islice(self.listed("pulls", state="all"), RECENT)
        own = (self.pull_of(each) for each in recent if each["head"]["repo_id"] == self.repository["id"])
        return [pull for pull in own if pull.branch == branch]

    def merge(self, number: int, head: str) -> None:
        style = self.repository.get("default_merge_style") or "merge"
        self.api.send("POST", f"{self.root}/pulls/{number}/merge", Do=style, head_commit_id=head)

    def remarks(self, number: int) -> list[Remark]:
        remarks = []
        for review in self.listed(f"pulls/{number}/reviews"):
            if review["state"] not in ("PENDING", "REQUEST_REVIEW"):
                remarks.append(review_of(review))
                if review["comments_count"]:
                    on_lines = self.api.get(f"{self.root}/pulls/{number}/reviews/{review['id']}/comments")
                    remarks += map(_line_remark, on_lines)
        return remarks + self.issue_comments(number)

    def comment(self, number: int, body: str, thread: Any = None) -> None:
        if thread:
            # The API has no replies. Comments on one line are shown as one conversation.
            comments = [{**thread, "body": body}]
            self.api.send("POST", f"{self.root}/pulls/{number}/reviews", event="COMMENT", comments=comments)
        else:
            self.comment_on_issue(number, body)

    def jobs(self, pull: Pull) -> list[Job]:
        latest: dict[str, Any] = {}
        for each in sorted(self.listed(f"commits/{pull.head}/statuses"), key=lambda status: status["id"]):
            latest[each["context"]] = each
        return [status_of(each, each["status"]) for each in latest.values()]

    def log(self, job: Job) -> str:
        """A job of Gitea Actions is known only by the address of its page."""
        if not (page := re.fullmatch(r"/.*/actions/runs/(\d+)/jobs/\d+", job.url)):
            return super().log(job)
        # Only the repository's owner may list all jobs, and a run's number need not be its id.
        for listing in ("actions/jobs", f"actions/runs/{page[1]}/jobs"):
            with suppress(Refused):
                for each in islice(self.listed(listing, within="jobs", status="failure"), RECENT):
                    if each["html_url"].endswith(job.url):
                        return self.api.log(f"{self.root}/actions/jobs/{each['id']}/logs")
        # A public repository shows its logs to anyone.
        return self.api.linked_log(str(self.api.base.join(f"{job.url}/logs")))

    def issues(self, since: datetime | None, label: str) -> Iterator[ForgeIssue]:
        wanted = {"since": timestamp_of(since), "labels": "" if since or "," in label else label}
        return map(issue_of, self.listed("issues", type="issues", state="all" if since else "open", **wanted))

    def issue_comments(self, number: int) -> list[Remark]:
        # This list has no pages.
        return [remark_of("comment", each) for each in self.api.get(f"{self.root}/issues/{number}/comments")]


def _line_remark(found: dict[str, Any]) -> Remark:
    new, old = found["position"], found["original_position"]
    thread = {"path": found["path"], "new_position": new, "old_position": old}
    return remark_of("line", found, path=found["path"], line=new or old, thread=thread)
