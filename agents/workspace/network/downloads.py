"""Which requests only read. A host that is open for installing packages gets no other."""

import re

import h11

_FOLDERS = rb"(/[\w@~+-][\w.@~+-]*)*"
#: Questions that are asked by POST, by their media type: npm's audit, and git's fetch.
_QUERIES = {
    b"application/json": re.compile(_FOLDERS + rb"/-/npm/v1/security/(advisories/bulk|audits(/quick)?)"),
    b"application/x-git-upload-pack-request": re.compile(_FOLDERS + rb"/git-upload-pack"),
}
#: With these a server may take a request for one of another method, path or site.
_OVERRIDE = re.compile(rb"forwarded|x.(http.method|method|forwarded|original|rewrite|host).*")


def is_download(request: h11.Request, path: bytes) -> bool:
    headers = request.headers
    if not path.startswith(b"/") or any(_OVERRIDE.fullmatch(name) for name, _ in headers):
        return False
    if request.method == b"POST":
        types = [value.partition(b";")[0].strip() for name, value in headers if name == b"content-type"]
        return len(types) == 1 and types[0] in _QUERIES and bool(_QUERIES[types[0]].fullmatch(path))
    named = dict(headers)
    has_body = b"transfer-encoding" in named or int(named.get(b"content-length", 0))
    return request.method in (b"GET", b"HEAD") and not has_body
