"""Cut GitHub's OpenAPI description down to the operations that Pulseboard calls, as `github.json`.

npm pack @octokit/openapi && tar xzf octokit-openapi-*.tgz package/generated/api.github.com.json
python tests/support/forges/descriptions/extract.py package/generated/api.github.com.json
"""

import json
import sys
from pathlib import Path

OPERATIONS = """
    repos/get repos/get-collaborator-permission-level repos/get-combined-status-for-ref checks/list-for-ref
    pulls/list pulls/create pulls/get pulls/update pulls/merge pulls/list-reviews pulls/list-review-comments
    pulls/create-reply-for-review-comment issues/list-for-repo issues/update issues/list-comments
    issues/create-comment actions/list-workflow-runs-for-repo actions/list-jobs-for-workflow-run
    actions/download-job-logs-for-workflow-run
"""
#: Objects under any other name are left undescribed, so a stand-in cannot send them.
NESTED = {"user", "owner", "head", "base", "permissions", "labels", "app", "output", "pull_request"}
LISTS = {"statuses", "check_runs", "workflow_runs", "jobs"}
LINKS = {"html_url", "target_url"}


def extract(whole):
    def resolved(part):
        while "$ref" in part:
            kind, name = part["$ref"].split("/")[2:]
            part = whole["components"][kind][name]
        return part

    def shape(schema, depth=0):
        schema = resolved(schema)
        choices = [shape(each, depth) for key in ("oneOf", "anyOf", "allOf") for each in schema.get(key, ())]
        if "items" in schema:
            choices = [[shape(schema["items"], depth)]]
        elif "properties" in schema:
            fields = {name: each for name, each in schema["properties"].items() if is_kept(name, each, depth)}
            choices = [{name: shape(each, depth + (name not in LISTS)) for name, each in fields.items()}]
        elif "enum" in schema:
            choices = ["|".join(f"={each}" for each in schema["enum"] if each)]
        choices = (choices or [schema.get("type", "string")]) + ["null"] * schema.get("nullable", False)
        if all(isinstance(each, str) for each in choices):
            return "|".join(choices)
        return choices[0] if len(choices) == 1 else {"anyOf": choices}

    def is_kept(name, schema, depth):
        is_plain = resolved(schema).get("type") in ("string", "integer", "boolean")
        if is_plain:
            return name in LINKS or not name.endswith("url")
        return depth == 0 and name in NESTED | LISTS

    def content_of(part):
        schema = resolved(part).get("content", {}).get("application/json", {}).get("schema")
        return schema and shape(schema)

    for path, methods in whole["paths"].items():
        for method, operation in methods.items():
            if operation["operationId"] in OPERATIONS.split():
                parameters = map(resolved, operation.get("parameters", ()))
                query = {each["name"]: shape(each["schema"]) for each in parameters if each["in"] == "query"}
                answers = operation["responses"].items()
                responses = {code: content_of(each) if code < "300" else None for code, each in answers}
                body = content_of(operation.get("requestBody", {}))
                yield f"{method.upper()} {path}", {"query": query, "body": body, "responses": responses}


if __name__ == "__main__":
    operations = extract(json.loads(Path(sys.argv[1]).read_text()))
    lines = [f"{json.dumps(name)}:{json.dumps(each, separators=(',', ':'))}" for name, each in operations]
    Path(__file__).with_name("github.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
