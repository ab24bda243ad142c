"""What GitHub and Gitea have in common, since Gitea's API is modelled on GitHub's."""

from datetime import datetime
from typing import Any

from agents.forge.clients.base import Forge, ForgeIssue, Job, Pull, Remark
from agents.forge.clients.errors import Refused

_VERDICTS: dict[str, Any] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "asked for changes",
    "REQUEST_CHANGES": "asked for changes",
}
_STATES: dict[str, Any] = {"pending": "pending", "failure": "failed", "error": "failed"}


class Hub(Forge):
    @property
    def root(self) -> str:
        return f"repos/{self.path}"

    def require_pull_requests(self) -> None:
        # GitHub leaves the permissions out, or shows none, for the token of an app.
        permissions = self.repository.get("permissions") or {}
        if permissions.get("pull") and not permissions.get("push"):
            raise Refused(f"The token's account may not write to {self.path}.")
        # Gitea has no such list until a moment after the first push.
        if not self.repository.get("empty"):
            next(self.listed("pulls", state="open"), None)

    def has_write_permission(self, login: str) -> bool:
        try:
            granted = self.api.get(f"{self.root}/collaborators/{login}/permission")
        except Refused as refusal:
            if refusal.http_status == 404:
                return False
            raise
        return granted["permission"] in ("write", "admin", "owner")

    def pull(self, number: int) -> Pull:
        return self.pull_of(self.api.get(f"{self.root}/pulls/{number}"))

    def pull_of(self, found: dict[str, Any]) -> Pull:
        is_merged = bool(found.get("merged_at"))
        return Pull(
            number=found["number"],
            url=found["html_url"],
            state="merged" if is_merged else found["state"],
            branch=found["head"]["ref"],
            base=found["base"]["ref"],
            head=found["head"]["sha"],
            description=found["body"] or "",
            merge_commit=(is_merged and found.get("merge_commit_sha")) or "",
        )

    def open_pull(self, branch: str, base: str, title: str, description: str) -> Pull:
        wanted = {"head": branch, "base": base, "title": title, "body": description}
        return self.pull_of(self.api.send("POST", f"{self.root}/pulls", **wanted))

    def set_open(self, number: int, is_open: bool) -> None:
        self.api.send("PATCH", f"{self.root}/pulls/{number}", state="open" if is_open else "closed")

    def comment_on_issue(self, number: int, body: str) -> None:
        self.api.send("POST", f"{self.root}/issues/{number}/comments", body=body)

    def close_issue(self, number: int) -> None:
        self.api.send("PATCH", f"{self.root}/issues/{number}", state="closed")


def remark_of(kind: str, found: dict[str, Any], **more: Any) -> Remark:
    # An account that has been deleted leaves no user.
    user = found["user"] or {"login": "ghost", "id": 0}
    written = datetime.fromisoformat(found.get("submitted_at") or found["created_at"])
    return Remark(f"{kind}:{found['id']}", user["login"], user["id"], found["body"] or "", written, **more)


def review_of(found: dict[str, Any]) -> Remark:
    return remark_of(
        "review", found, verdict="" if found.get("dismissed") else _VERDICTS.get(found["state"], "")
    )


def status_of(found: dict[str, Any], state: str) -> Job:
    about = (found["description"] or "", found["target_url"] or "")
    key = f"status:{found['id']}:{found['created_at']}"
    return Job(key, found["context"], _STATES.get(state, "passed"), *about)


def issue_of(found: dict[str, Any]) -> ForgeIssue:
    is_dropped = found["state"] == "closed" and found.get("state_reason") in ("not_planned", "duplicate")
    return ForgeIssue(
        number=found["number"],
        url=found["html_url"],
        title=found["title"],
        description=found.get("body") or "",
        labels=[each if isinstance(each, str) else each["name"] for each in found["labels"] or ()],
        state="not planned" if is_dropped else found["state"],
        created_at=datetime.fromisoformat(found["created_at"]),
        updated_at=datetime.fromisoformat(found["updated_at"]),
        has_comments=bool(found["comments"]),
    )
