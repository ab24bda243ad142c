"""Calling the REST API in this process, through all of its middleware."""

import json

from django.test import Client

from company.actions.keys import mint_key


class Api:
    """`Api.of(acme.owner).post("companies", {"name": "X"}, status=201)` returns the reply's JSON."""

    def __init__(self, token, **headers):
        self.token = token
        self.client = Client(headers={"Authorization": f"Bearer {token}", **headers})

    @classmethod
    def of(cls, who, **headers):
        """With a new key for this actor or member."""
        member = getattr(who, "member", who)
        bearer = {"user": member.user} if member.is_person else {"member": member}
        return cls(mint_key("test", **bearer)[1], **headers)

    def send(self, method, path, body=None, **headers):
        """The whole response. A body of bytes is sent as it is."""
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body, default=str)
        return self.client.generic(method, f"/api/{path}", data, "application/json", headers=headers)

    def call(self, method, path, body=None, status=None):
        response = self.send(method, path, body)
        expected = [status] if status else [200, 201, 204]
        assert response.status_code in expected, (response.status_code, response.content[:500])
        return response.json() if response.content else None

    def get(self, path, status=None):
        return self.call("GET", path, None, status)

    def post(self, path, body=None, status=None):
        return self.call("POST", path, body, status)

    def put(self, path, body=None, status=None):
        return self.call("PUT", path, body, status)

    def patch(self, path, body=None, status=None):
        return self.call("PATCH", path, body, status)

    def delete(self, path, status=None):
        return self.call("DELETE", path, None, status)
