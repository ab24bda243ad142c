"""GitHub, as its Enterprise Server is addressed."""

from tests.support.forges.standin import PEOPLE, Answer, StandIn, now


def _user(name):
    return {"login": name, "id": PEOPLE[name][0]}


class GitHubTeam(StandIn):
    kind, description, prefix, limit_prefix, url_ending = (
        "github",
        "github.json",
        "/api/v3",
        "X-RateLimit-",
        ".git",
    )
    #: A fine-grained token may lack this right.
    shows_checks = True

    def used_up(self):
        return Answer(403, {"message": "API rate limit exceeded for user ID 1."})

    def _serve_api(self, method, url, headers, body):
        if url.path.endswith("check-runs") and not self.shows_checks:
            raise Answer(403, {"message": "Resource not accessible by personal access token"})
        return super()._serve_api(method, url, headers, body)

    def answer(self, name, values, query, given):
        if values[:2] != ["team", "shop"]:
            raise Answer(404, {"message": "Not Found"})
        key = values[2] if values[2:] else None
        match name.replace("/repos/{owner}/{repo}", "").strip():
            case "GET":
                rights = {"pull": True, "push": self.may_push}
                return {
                    "id": 7,
                    "owner": {"login": "team"},
                    "permissions": rights,
                    "allow_merge_commit": True,
                }
            case "GET /collaborators/{username}/permission":
                return {"permission": "write" if PEOPLE[key][1] else "read"}
            case "GET /pulls":
                wanted = [
                    each for each in self.pull_requests if query.get("head") in (None, f"team:{each.branch}")
                ]
                return [self._pull(each) for each in wanted if query["state"] in ("all", each.state)]
            case "POST /pulls":
                taken = Answer(422, {"message": "Validation Failed", "errors": [{"message": "It exists."}]})
                return self._pull(
                    self.add_pull(given["head"], given["base"], given["title"], given["body"], taken)
                )
            case "GET /pulls/{pull_number}":
                pull = self.numbered(key)
                return self._pull(pull) | {"mergeable_state": "blocked" if self.is_blocked(pull) else "clean"}
            case "PATCH /pulls/{pull_number}":
                self.set_state(key, given["state"])
                return self._pull(self.numbered(key))
            case "PUT /pulls/{pull_number}/merge":
                if given["sha"] != self.head_of(self.numbered(key)):
                    raise Answer(409, {"message": "Head branch was modified."})
                # As for an administrator, whom the branch's rules do not stop.
                self.merge(key, given["merge_method"])
                return {"merged": True}
            case "GET /pulls/{pull_number}/reviews":
                draft = {"id": 1, "state": "PENDING", "user": _user("wanda"), "body": "Not sent yet"}
                approval = {
                    "id": 2,
                    "state": "APPROVED",
                    "user": _user("wanda"),
                    "body": "Good",
                    "submitted_at": now(),
                }
                return [draft, *[approval] * self.numbered(key).approved]
            case "GET /pulls/{pull_number}/comments":
                return [self._note(each) for each in self.notes_on(key) if each.line]
            case "POST /pulls/{pull_number}/comments/{comment_id}/replies":
                return self._note(self.reply(key, values[3], given["body"]))
            case "GET /issues/{issue_number}/comments":
                return [self._note(each) for each in self.notes_on(key) if not each.line]
            case "POST /issues/{issue_number}/comments":
                return self._note(self.add_note(key, "bot", given["body"]))
            case "GET /commits/{ref}/status":
                return {"statuses": []}
            case "GET /commits/{ref}/check-runs":
                return {
                    "check_runs": [
                        self._job(each) | {"app": {"slug": "github-actions"}} for each in self.jobs_of(key)
                    ]
                }
            case "GET /actions/runs":
                return {"workflow_runs": [{"id": each.id} for each in self.jobs_of(query["head_sha"])]}
            case "GET /actions/runs/{run_id}/jobs":
                return {"jobs": [self._job(self.job(key))]}
            case "GET /actions/jobs/{job_id}/logs":
                raise Answer(302, Location=f"{self.url}/storage/{key}")
            case "GET /issues":
                issues = self.issues_since(query["state"], query.get("since"), query.get("labels"))
                pulls = [
                    {"number": each.number, "pull_request": {"html_url": self.page_of(each)}}
                    for each in self.pull_requests
                ]
                return [*map(self._issue, issues), *pulls]
            case "PATCH /issues/{issue_number}":
                self.edit_issue(key, state=given["state"])
                return self._issue(self.numbered(key))

    def _pull(self, pull):
        return {
            "number": pull.number,
            "html_url": self.page_of(pull),
            "state": "open" if pull.state == "open" else "closed",
            "body": pull.body,
            "merged_at": now() if pull.state == "merged" else None,
            # Before the merge, it is that of a trial.
            "merge_commit_sha": pull.commit or "f" * 40,
            "head": {"ref": pull.branch, "sha": self.head_of(pull)},
            "base": {"ref": pull.base},
        }

    def _note(self, note):
        found = {"id": note.id, "user": _user(note.who), "body": note.body, "created_at": note.created}
        on_line = {"path": "prices.txt", "original_line": note.line, "pull_request_review_id": 3}
        return (
            found | on_line | ({"in_reply_to_id": note.thread} if note.thread != note.id else {})
            if note.line
            else found
        )

    def _job(self, job):
        conclusion = {"failed": "failure", "passed": "success", "cancelled": "cancelled"}.get(job.state)
        status = "completed" if conclusion else "queued"
        return {"id": job.id, "name": "tests", "status": status, "conclusion": conclusion, "html_url": None}

    def _issue(self, issue):
        return {
            **{name: getattr(issue, name) for name in ("number", "title", "body", "state")},
            "html_url": self.page_of(issue),
            "labels": [{"name": name} for name in issue.labels],
            "comments": len(self.notes_on(issue.number)),
            "created_at": issue.created,
            "updated_at": issue.updated,
        }
