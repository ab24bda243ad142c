"""Web servers on loopback, and names for them."""

import ssl
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from agents.workspace.network import dialling
from company.access import network
from tests.support.programs import require_program
from tests.support.servers import http_server

#: Loopback in another spelling, which under `scripted_names` passes for a public address.
PUBLIC = "127.0.0.01"


class _Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        self.server.connections += 1
        if self.server.tls:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def finish(self):
        super().finish()
        self.request.close()

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, dict(self.headers)))
        page = self.server.pages.get(self.path.partition("?")[0], 404)
        if self.server.login not in (None, self.headers["Authorization"]):
            page = 401
        status, body = (
            (page, b"")
            if isinstance(page, int)
            else (302, b"")
            if isinstance(page, Redirect)
            else (200, page)
        )
        body = sent or (body.encode() if isinstance(body, str) else body)
        self.send_response(status)
        self.send_header("Location", page if status == 302 else "/")
        self.send_header(
            "Content-Type", "text/html" if self.path.endswith("/") else "application/octet-stream"
        )
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.close_connection |= self.path.endswith("?last")
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET


class Redirect(str):
    pass


@contextmanager
def site(pages=None, *, login=None, tls=None):
    """It answers with `pages[path]`, or with what was posted. With a `login`, only to that Authorization."""
    state = {"pages": pages or {"/": "hello"}, "login": login, "tls": tls, "requests": [], "connections": 0}
    with http_server(_Site, **state) as server:
        server.port, server.host = server.server_port, f"127.0.0.1:{server.server_port}"
        yield server


def certificate_for(name, folder):
    """A company's own authority, as a file, and a server's context with a certificate from it."""
    authority, key, own = (folder / each for each in ("authority.pem", "key.pem", "own.pem"))
    make = [
        require_program("openssl"),
        "req",
        "-x509",
        "-nodes",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
    ]
    root = [
        "-subj",
        "/CN=Acme",
        "-addext",
        "keyUsage=keyCertSign",
        "-keyout",
        folder / "root.key",
        "-out",
        authority,
    ]
    signed = [
        "-subj",
        f"/CN={name}",
        "-CA",
        authority,
        "-CAkey",
        folder / "root.key",
        "-keyout",
        key,
        "-out",
        own,
    ]
    signed += ["-addext", f"subjectAltName=DNS:{name}", "-addext", "basicConstraints=CA:FALSE"]
    for arguments in (root, signed):
        subprocess.run([*make, *arguments], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(own, key)
    return authority, context


def scripted_names(monkeypatch):
    """Look-ups answer from the dict that this returns, and never leave the machine."""
    names, is_global = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1"}, network.is_global
    for module in (network, dialling):
        monkeypatch.setattr(module, "addresses_of", lambda name: [names[name]] if name in names else [])
        monkeypatch.setattr(module, "is_global", lambda address: address == PUBLIC or is_global(address))
    return names
