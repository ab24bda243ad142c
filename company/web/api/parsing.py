"""From a request's bytes to typed values, or to a refusal that names the field."""

import codecs
from typing import Any, TypeVar

import orjson
from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest
from django.http.multipartparser import MultiPartParserError
from pydantic import BaseModel, ValidationError

from company.core.errors import Malformed, Refusal, TooLarge
from company.core.text import clean_text, shorten, storable

NESTING = 32
VALUES = 50_000
QUERY_LENGTH = 2000

S = TypeVar("S", bound=BaseModel)


def read_body(request: HttpRequest, own_limit: int = 0) -> bytes:
    limit = own_limit or settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    _require_within(_declared_length(request), limit)
    if "HTTP_TRANSFER_ENCODING" not in request.META:
        return request.read() if own_limit else request.body
    # Django takes a chunked body for an empty one, which would make a PATCH do nothing.
    body: bytes = request.META["wsgi.input"].read(limit + 1)
    _require_within(len(body), limit)
    return body


def _declared_length(request: HttpRequest) -> int:
    return int(request.META.get("CONTENT_LENGTH") or 0)


def _require_within(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"The request's body is over the limit of {limit // 2**20} MB.", field="body")


def parse_body(schema: type[S], raw: bytes) -> S:
    raw = raw.removeprefix(codecs.BOM_UTF8).strip() or b"{}"
    try:
        data = orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        raise Malformed(f"The body is not valid JSON: {error}.", code="bad_json", field="body") from None
    if not isinstance(data, dict):
        raise Malformed("The body must be a JSON object.", code="bad_json", field="body")
    _require_storable(data)
    try:
        return schema.model_validate_json(raw)
    except ValidationError as error:
        raise _refusal(error) from None


def _require_storable(data: dict[str, Any]) -> None:
    level: list[tuple[str, Any]] = list(data.items())
    count = 0
    for _ in range(NESTING):
        below: list[tuple[str, Any]] = []
        for field, value in level:
            if isinstance(value, str) and "\0" in value:
                clean_text(_shown(field), value, limit=len(value))
            elif isinstance(value, dict | list):
                count += len(value)
                if count > VALUES:
                    raise TooLarge(f"{_shown(field)} has over {VALUES:,} values.", field=_shown(field))
                items = [*value, *value.values()] if isinstance(value, dict) else value
                below += [(field, item) for item in items]
        if not (level := below):
            return
    field = _shown(level[0][0])
    raise TooLarge(f"{field} is nested more than {NESTING} levels deep.", field=field)


def _shown(field: str) -> str:
    return shorten(storable(field), 80)


def parse_query(schema: type[S], request: HttpRequest) -> S:
    # A repeated parameter means the same as a list with commas.
    sent = {
        name: clean_text(_shown(name), ",".join(values), limit=QUERY_LENGTH)
        for name, values in request.GET.lists()
    }
    try:
        return schema.model_validate(sent)
    except ValidationError as error:
        raise _refusal(error) from None


def _refusal(error: ValidationError) -> Refusal:
    first = error.errors(include_url=False, include_input=False)[0]
    field = _shown(str(first["loc"][0])) if first["loc"] else "body"
    if first["type"] == "missing":
        return Malformed(f"{_shown('.'.join(map(str, first['loc'])))} is required.", field=field)
    kind = TooLarge if first["type"].endswith("too_long") else Malformed
    return kind(f"{field} is not valid: {first['msg'][0].lower()}{first['msg'][1:]}.", field=field)


def read_upload(request: HttpRequest) -> UploadedFile:
    _require_within(_declared_length(request), settings.API_UPLOAD_BYTES)
    try:
        file = request.FILES.get("file")
    except (MultiPartParserError, SuspiciousOperation) as error:
        raise Malformed(f"The form is not valid: {error}", field="file") from None
    if file is None:
        raise Malformed("file is required, as a part of a multipart/form-data body.", field="file")
    return file
