from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from agents.forge.clients.base import ForgeIssue, Job, Pull, Remark, timestamp_of
from agents.forge.clients.errors import Refused
from agents.forge.clients.hub import Hub, issue_of, remark_of, review_of, status_of

#: An administrator's token could merge past some of these, so they are heeded before it is tried.
_OBSTACLES = {
    "blocked": "the branch's rules ask for a review or a check that it lacks",
    "behind": "the branch's rules ask that it be up to date with its base",
    "draft": "it is a draft",
}
#: Any other, such as "cancelled", says nothing about the code, so the job has yet to run.
_CONCLUSIONS: dict[str | None, Any] = {
    **dict.fromkeys(("success", "neutral", "skipped"), "passed"),
    **dict.fromkeys(("failure", "timed_out"), "failed"),
}
_METHODS = {"allow_merge_commit": "merge", "allow_squash_merge": "squash", "allow_rebase_merge": "rebase"}
_ACTIONS = "github-actions"


class GitHub(Hub):
    name = "GitHub"

    def locate(self, site: str, path: str, api_url: str) -> tuple[str, str]:
        host = (urlsplit(site).hostname or "").removeprefix("www.").removeprefix("ssh.")
        is_hosted = host == "github.com" or host.endswith(".ghe.com")
        return f"https://api.{host}" if is_hosted else f"{site}/api/v3", "/".join(path.split("/")[-2:])

    def headers(self, token: str) -> dict[str, str]:
        return {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }

    def may_write(self, remark: Remark) -> bool:
        return self.has_write_permission(remark.author)

    def pull_of(self, found: dict[str, Any]) -> Pull:
        state = found.get("mergeable_state", "")
        return replace(
            super().pull_of(found), obstacle=_OBSTACLES.get(state, ""), is_undecided=state == "unknown"
        )

    def pulls_from(self, branch: str) -> list[Pull]:
        head = f"{self.repository['owner']['login']}:{branch}"
        return [self.pull_of(each) for each in self.listed("pulls", state="all", head=head)]

    def merge(self, number: int, head: str) -> None:
        methods = [name for flag, name in _METHODS.items() if self.repository.get(flag, True)] or ["merge"]
        for method in methods:
            try:
                self.api.send("PUT", f"{self.root}/pulls/{number}/merge", sha=head, merge_method=method)
                return
            except Refused as refusal:
                # A branch's rules can forbid a way of merging that its repository allows.
                if refusal.http_status != 405 or method == methods[-1]:
                    raise

    def remarks(self, number: int) -> list[Remark]:
        reviews = list(self.listed(f"pulls/{number}/reviews"))
        drafts = {each["id"] for each in reviews if each["state"] == "PENDING"}
        on_lines = [
            remark_of(
                "line",
                each,
                path=each["path"],
                line=each.get("line") or each.get("original_line"),
                thread=each.get("in_reply_to_id") or each["id"],
            )
            for each in self.listed(f"pulls/{number}/comments")
            if each["pull_request_review_id"] not in drafts
        ]
        published = [review_of(each) for each in reviews if each["id"] not in drafts]
        return [*published, *on_lines, *self.issue_comments(number)]

    def comment(self, number: int, body: str, thread: Any = None) -> None:
        if thread:
            self.api.send("POST", f"{self.root}/pulls/{number}/comments/{thread}/replies", body=body)
        else:
            self.comment_on_issue(number, body)

    def jobs(self, pull: Pull) -> list[Job]:
        statuses = self.listed(f"commits/{pull.head}/status", within="statuses")
        return [*(status_of(each, each["state"]) for each in statuses), *self._check_runs(pull.head)]

    def _check_runs(self, commit: str) -> list[Job]:
        try:
            runs = list(self.listed(f"commits/{commit}/check-runs", within="check_runs"))
        except Refused as refusal:
            if refusal.http_status != 403:
                raise
            # A token with no right to checks can still read the jobs of GitHub Actions.
            workflows = self.listed("actions/runs", within="workflow_runs", head_sha=commit)
            jobs = (self.listed(f"actions/runs/{each['id']}/jobs", within="jobs") for each in workflows)
            runs = [job | {"app": {"slug": _ACTIONS}} for some in jobs for job in some]
        # A workflow that starts twice for one commit often cancels its first run.
        uncancelled = {each["name"] for each in runs if each["conclusion"] != "cancelled"}
        return [
            self._job_of(each)
            for each in runs
            if each["conclusion"] != "cancelled" or each["name"] not in uncancelled
        ]

    def _job_of(self, found: dict[str, Any]) -> Job:
        is_action = (found["app"] or {}).get("slug") == _ACTIONS
        output = found.get("output") or {}
        return Job(
            key=f"check:{found['id']}",
            name=found["name"],
            state=_CONCLUSIONS.get(found["conclusion"], "pending"),
            description="\n".join(filter(None, map(output.get, ("title", "summary", "text")))),
            url=found["html_url"] or "",
            log_path=f"{self.root}/actions/jobs/{found['id']}/logs" if is_action else "",
        )

    def log(self, job: Job) -> str:
        # What follows the last error is the runner cleaning up.
        before, mark, rest = super().log(job).rpartition("##[error]")
        return before + rest.partition("\n")[0] if mark else rest

    def issues(self, since: datetime | None, label: str) -> Iterator[ForgeIssue]:
        # The filter takes a comma for "and".
        wanted = {"since": timestamp_of(since), "labels": "" if since or "," in label else label}
        listing = self.listed("issues", state="all" if since else "open", **wanted)
        return (issue_of(each) for each in listing if not each.get("pull_request"))

    def issue_comments(self, number: int) -> list[Remark]:
        return [remark_of("comment", each) for each in self.listed(f"issues/{number}/comments")]
