"""GitLab, with a repository URL as it is copied from the browser."""

from tests.support.forges.standin import PEOPLE, Answer, StandIn

_STATES = {"close": "closed", "reopen": "open"}


class GitLabTeam(StandIn):
    kind, description, prefix, limit_prefix, url_ending = "gitlab", "gitlab.yaml", "/api/v4", "RateLimit-", ""

    def used_up(self):
        return Answer(429, b"Retry later", Retry_After=1800)

    def answer(self, name, values, query, given):
        if values[0] != "team%2Fshop":
            raise Answer(404, {"message": "404 Project Not Found"})
        key = values[1] if values[1:] else None
        match name.replace("/projects/{id}", "").strip():
            case "GET":
                access = {
                    "project_access": {"access_level": 30 if self.may_push else 20},
                    "group_access": None,
                }
                return {"id": 7, "permissions": access, "squash_option": "default_off"}
            case "GET /members/all/{user_id}":
                return {"access_level": 30 if dict(PEOPLE.values())[key] else 20}
            case "GET /merge_requests":
                wanted = [
                    each for each in self.pull_requests if query.get("source_branch") in (None, each.branch)
                ]
                return [each for each in map(self._pull, wanted) if query["state"] in ("all", each["state"])]
            case "POST /merge_requests":
                taken = Answer(
                    409, {"message": ["Another open merge request already exists for this source branch"]}
                )
                wanted = [given[each] for each in ("source_branch", "target_branch", "title", "description")]
                return self._pull(self.add_pull(*wanted, taken))
            case "GET /merge_requests/{iid}":
                return self._pull(self.numbered(key)) | {"head_pipeline": None}
            case "PUT /merge_requests/{iid}":
                self.set_state(key, _STATES[given["state_event"]])
                return self._pull(self.numbered(key))
            case "PUT /merge_requests/{iid}/merge":
                if self.is_blocked(self.numbered(key)):
                    raise Answer(405, {"message": "405 Method Not Allowed"})
                if given["sha"] != self.head_of(self.numbered(key)):
                    raise Answer(409, {"message": "SHA does not match HEAD of source branch"})
                self.merge(key, "squash" if given.get("squash") else "merge")
                return self._pull(self.numbered(key))
            case "GET /merge_requests/{iid}/discussions":
                notes = self.notes_on(key)
                threads = [[each for each in notes if each.thread == first.id] for first in notes]
                written = [
                    {
                        "id": str(each[0].id),
                        "individual_note": not each[0].line,
                        "notes": [*map(self._note, each)],
                    }
                    for each in filter(None, threads)
                ]
                return [{"id": "1", "individual_note": True, "notes": [self._system_note()]}, *written]
            case "POST /merge_requests/{iid}/discussions/{discussion_id}/notes":
                return self._note(self.reply(key, values[2], given["body"]))
            case "POST /merge_requests/{iid}/notes" | "POST /issues/{iid}/notes":
                return self._note(self.add_note(key, "bot", given["body"]))
            case "GET /issues/{iid}/notes":
                return [self._system_note(), *map(self._note, self.notes_on(key))]
            case "GET /repository/commits/{sha}/statuses":
                lint = {"id": 1, "name": "lint", "status": "failed", "allow_failure": True}
                return [lint, *map(self._job, self.jobs_of(key))] if self.jobs_of(key) else []
            case "GET /jobs/{job_id}/trace":
                return f"section_start:1:step_script\r\x1b[0K{self.job(key).log}\x1b[0;m".encode()
            case "GET /issues":
                issues = self.issues_since(query["state"], query.get("updated_after"), query.get("labels"))
                return [*map(self._issue, issues)]
            case "PUT /issues/{iid}":
                self.edit_issue(key, state=_STATES[given["state_event"]])
                return self._issue(self.numbered(key))

    def _common(self, row):
        state = "opened" if row.state == "open" else row.state
        return {
            "iid": row.number,
            "web_url": self.page_of(row),
            "state": state,
            "title": row.title,
            "description": row.body,
        }

    def _pull(self, pull):
        return self._common(pull) | {
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": 7,
            "sha": self.head_of(pull),
            "merge_commit_sha": pull.commit,
            "detailed_merge_status": "not_approved" if self.is_blocked(pull) else "mergeable",
        }

    def _issue(self, issue):
        dates = {"created_at": issue.created, "updated_at": issue.updated}
        facts = {"labels": issue.labels, "user_notes_count": len(self.notes_on(issue.number))}
        return self._common(issue) | dates | facts | {"confidential": getattr(issue, "confidential", False)}

    def _note(self, note):
        author = {"id": PEOPLE[note.who][0], "username": note.who}
        found = {
            "id": note.id,
            "author": author,
            "body": note.body,
            "created_at": note.created,
            "system": False,
        }
        return found | ({"position": {"new_path": "prices.txt", "new_line": note.line}} if note.line else {})

    def _system_note(self):
        author = {"id": 2, "username": "wanda"}
        return {
            "id": 1,
            "author": author,
            "body": "added 1 commit",
            "created_at": "2020-01-01T00:00:00Z",
            "system": True,
        }

    def _job(self, job):
        status = {"passed": "success", "cancelled": "canceled"}.get(job.state, job.state)
        return {"id": job.id, "name": "tests", "status": status, "allow_failure": False, "target_url": None}
