"""A web site for agents to fetch. Its `pages` map each path to a status, headers and a body."""

import socket
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from urllib3.util import connection

from tests.support.servers import http_server

#: What the replaced resolver gives for public.test. No connection is ever made to it.
PUBLIC = "93.184.215.14"


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.pages[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value.format(port=self.server.server_port))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def public_site(monkeypatch, pages):
    """A server on loopback, which the guard takes for a public one under the name public.test."""
    resolve, connect = socket.getaddrinfo, connection.create_connection

    def replaced_resolver(host, port, *arguments, **named):
        return resolve(PUBLIC if host == "public.test" else "127.0.0.1", port, *arguments, **named)

    monkeypatch.setattr(socket, "getaddrinfo", replaced_resolver)
    monkeypatch.setattr(
        connection, "create_connection", lambda to, *a, **k: connect(("127.0.0.1", to[1]), *a, **k)
    )
    with http_server(Site, pages=pages, asked=[]) as server:
        server.url = f"http://public.test:{server.server_port}"
        yield server
