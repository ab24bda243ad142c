"""Serving one endpoint: gather its function's arguments, call it, and serialise what it returns."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_origin, get_type_hints
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.encoding import escape_uri_path
from pydantic import TypeAdapter

from company.access.actor import Actor
from company.db.transactions import in_turn
from company.db.unlocked import restartable
from company.web.api import idempotency
from company.web.api.cache import cached_page
from company.web.api.callers import Caller
from company.web.api.parsing import parse_body, parse_query, read_body, read_upload
from company.web.api.paths import resolve
from company.web.api.schemas import Page

LONGEST_PAGE = 500
#: A page ends early once it is this large. Its size is looked at after every few rows.
PAGE_BYTES = 8 * 2**20
ROWS_AT_ONCE = 5


@dataclass
class Operation:
    method: str
    path: str
    function: Callable[..., Any]
    #: A `Response`, a list of them, `bytes` for a function that returns a download, or None for 204.
    response_type: Any
    status: int
    #: Needs no token.
    public: bool = False
    #: A list that is the same for every member, and changes only when its company is written to.
    cached: bool = False

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.function)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.response_type)

    @property
    def is_list(self) -> bool:
        return self.method == "GET" and get_origin(self.response_type) is list

    def respond(self, request: HttpRequest, caller: Caller, ids: dict[str, str]) -> HttpResponseBase:
        actor, arguments = resolve(caller, ids, self.types)
        if actor is None and "actor" in self.types:
            actor = caller.actor()
        available = {"actor": actor, "caller": caller, "request": request}
        arguments |= {name: value for name, value in available.items() if name in self.types}
        raw = read_body(request) if "body" in self.types else b""
        if "body" in self.types:
            arguments["body"] = parse_body(self.types["body"], raw)
        if "query" in self.types:
            arguments["query"] = parse_query(self.types["query"], request)
        if "file" in self.types:
            arguments["file"] = read_upload(request)

        if self.response_type is bytes:
            return self.function(**arguments)
        if self.is_list:
            return self._page(request, arguments, actor)
        key = request.META.get("HTTP_IDEMPOTENCY_KEY", "") if self.method == "POST" and caller else ""
        # Slow work happens between transactions, where no row would keep a twin from doing it too.
        with in_turn((caller.key.id, key)) if key else nullcontext():
            return restartable(lambda: self._call(request, caller, actor, arguments, raw, key))

    def _call(
        self,
        request: HttpRequest,
        caller: Caller,
        actor: Actor | None,
        arguments: dict[str, Any],
        raw: bytes,
        key: str,
    ) -> HttpResponse:
        if key:
            body, replayed = idempotency.once(
                lambda: self._encode(self.function(**arguments)),
                token=caller.token,
                key=key,
                request=_contents(request, raw, arguments.get("file")),
                company_id=actor.company_id if actor else None,
            )
            return self._response(body, {"Idempotent-Replayed": "true"} if replayed else None)
        return self._response(self._encode(self.function(**arguments)))

    def _page(self, request: HttpRequest, arguments: dict[str, Any], actor: Actor | None) -> HttpResponse:
        page = parse_query(Page, request)
        limit = min(page.limit, LONGEST_PAGE)

        def read() -> tuple[bytes, int | None]:
            # One row more than is wanted shows whether there is a next page, with no count.
            rows = list(self.function(**arguments)[page.offset : page.offset + limit + 1])
            body, count = self._encode_what_fits(rows[:limit])
            return body, page.offset + count if len(rows) > count else None

        body, next_offset = (
            cached_page(actor.company, request.get_full_path(), read) if actor and self.cached else read()
        )
        response = self._response(body)
        if next_offset is not None:
            query = urlencode(dict(request.GET.lists(), limit=limit, offset=next_offset), doseq=True)
            address = request.build_absolute_uri(f"{escape_uri_path(request.path)}?{query}")
            response["Link"] = f'<{address}>; rel="next"'
        return response

    def _encode_what_fits(self, rows: list[Any]) -> tuple[bytes, int]:
        """The JSON, and how many of the rows it holds."""
        parts, size, count = [], 0, 0
        while count < len(rows) and size < PAGE_BYTES:
            some = rows[count : count + ROWS_AT_ONCE]
            parts.append(self._encode(some)[1:-1])
            size, count = size + len(parts[-1]), count + len(some)
        return b"[%b]" % b",".join(parts), count

    def _encode(self, result: Any) -> bytes:
        if self.response_type is None:
            return b""
        return self.adapter.dump_json(self.adapter.validate_python(result), by_alias=True)

    def _response(self, body: bytes, headers: dict[str, str] | None = None) -> HttpResponse:
        return HttpResponse(body, status=self.status, content_type="application/json", headers=headers)


def _contents(request: HttpRequest, raw: bytes, file: Any) -> Iterator[bytes]:
    yield f"{request.get_full_path()}\n".encode()
    yield raw
    if file is not None:
        yield f"{file.name!a}\n".encode()
        yield from file.chunks()
        file.seek(0)
