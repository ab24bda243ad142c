# The part of GitLab's REST API that Pulseboard relies on, written out after its OpenAPI description and the
# entities in lib/api, from which that description is generated. Unlike GitHub's, it is not extracted by a program.
shapes:
  paging: &paging {page: integer, per_page: integer}
  access: &access {anyOf: [{access_level: integer}, "null"]}
  note: &note
    id: integer
    body: string
    author: {id: integer, username: string}
    created_at: string
    system: boolean
    confidential: boolean|null
    internal: boolean
    position: {new_path: string, new_line: integer|null, old_line: integer|null}
  merge_request: &merge_request
    iid: integer
    title: string
    description: string|null
    state: =opened|=closed|=locked|=merged
    web_url: string
    source_branch: string
    target_branch: string
    source_project_id: integer|null
    sha: string|null
    merge_commit_sha: string|null
    squash_commit_sha: string|null
    detailed_merge_status: string
  issue: &issue
    iid: integer
    title: string
    description: string|null
    state: =opened|=closed
    web_url: string
    labels: [string]
    user_notes_count: integer
    confidential: boolean
    created_at: string
    updated_at: string
  job: &job {id: integer, name: string, status: string, allow_failure: boolean}

GET /projects/{id}:
  responses:
    "200":
      id: integer
      squash_option: =never|=always|=default_on|=default_off
      permissions: {project_access: *access, group_access: *access}
    "404":
GET /projects/{id}/members/all/{user_id}:
  responses: {"200": {access_level: integer}, "404": null}
GET /projects/{id}/merge_requests:
  query: {<<: *paging, state: =opened|=closed|=locked|=merged|=all, source_branch: string}
  responses: {"200": [*merge_request], "404": null}
POST /projects/{id}/merge_requests:
  body: {source_branch: string, target_branch: string, title: string, description: string}
  responses: {"201": *merge_request, "400": null, "404": null, "409": null, "422": null}
GET /projects/{id}/merge_requests/{iid}:
  responses:
    "200": {<<: *merge_request, head_pipeline: {anyOf: [{id: integer, sha: string, ref: string}, "null"]}}
    "404":
PUT /projects/{id}/merge_requests/{iid}:
  body: {state_event: =close|=reopen}
  responses: {"200": *merge_request, "404": null, "409": null, "422": null}
PUT /projects/{id}/merge_requests/{iid}/merge:
  body: {sha: string, squash: boolean}
  responses: {"200": *merge_request, "401": null, "405": null, "409": null, "422": null}
GET /projects/{id}/merge_requests/{iid}/discussions:
  query: *paging
  responses: {"200": [{id: string, individual_note: boolean, notes: [*note]}], "404": null}
POST /projects/{id}/merge_requests/{iid}/discussions/{discussion_id}/notes:
  body: {body: string}
  responses: {"201": *note, "404": null}
POST /projects/{id}/merge_requests/{iid}/notes:
  body: {body: string}
  responses: {"201": *note, "404": null}
GET /projects/{id}/repository/commits/{sha}/statuses:
  query: *paging
  responses: {"200": [{<<: *job, target_url: string|null, description: string|null}], "404": null}
GET /projects/{id}/pipelines/{pipeline_id}/jobs:
  query: *paging
  responses: {"200": [{<<: *job, web_url: string}], "404": null}
GET /projects/{id}/jobs/{job_id}/trace:
  responses: {"200": null, "404": null}
GET /projects/{id}/issues:
  query: {<<: *paging, state: =opened|=closed|=all, labels: string, updated_after: string}
  responses: {"200": [*issue], "404": null}
PUT /projects/{id}/issues/{iid}:
  body: {state_event: =close|=reopen}
  responses: {"200": *issue, "404": null}
GET /projects/{id}/issues/{iid}/notes:
  query: {<<: *paging, sort: =asc|=desc}
  responses: {"200": [*note], "404": null}
POST /projects/{id}/issues/{iid}/notes:
  body: {body: string}
  responses: {"201": *note, "404": null}
