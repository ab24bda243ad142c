"""The web server: granian, on threads of this process."""

import errno
import socket
from collections.abc import Callable, Iterable
from contextlib import closing, nullcontext, suppress
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.urls import get_resolver
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server import MTServer

from company.core.address import record_address
from company.core.memory import gc_frozen
from company.core.threads import stopping
from company.core.web_threads import WEB_THREADS, HeadStart, web_request
from company.db.lending import borrowed_connection
from company.ops.server.process import listen_for_stop, wait_for_stop


def free_address(host: str, port: int) -> tuple[str, int]:
    """The IP address and port to listen on. Granian itself would share a taken port silently."""
    # The system would take a larger number, and listen on its last 16 bits.
    if not 0 <= port <= 65_535:
        raise CommandError("--port must be a number from 0 to 65535.")
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server(address, family=family) as probe:
            return probe.getsockname()[:2]
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is taken by another program; choose one with --port.") from None
        raise CommandError(f"Cannot listen on {host}, port {port}: {error}.") from None


def serve(
    host: str, port: int, *, when_ready: Callable[[], object], before_stop: Callable[[], object]
) -> None:
    """Answer requests until the process is told to stop, and then until `before_stop` has returned."""
    from company.wsgi import application

    # Requests to PostgreSQL do gain by overlapping, since they wait for it.
    head_start = HeadStart() if connection.vendor == "sqlite" else nullcontext

    def answer(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        with web_request(), head_start(), borrowed_connection():
            response: Any = application(environ, start_response)
        if response.streaming:
            return response
        # Granian sends a list in one piece. Anything else it streams, through another thread.
        with closing(response):
            return [response.content]

    # Loads every view now, so that the first request is as quick as the rest.
    with gc_frozen():
        get_resolver().url_patterns  # noqa: B018
    settings.ALLOWED_HOSTS.append(f"[{host}]" if ":" in host else host)
    server = _InProcessServer(
        "company.wsgi:application",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        blocking_threads=WEB_THREADS,
        blocking_threads_idle_timeout=60,
        log_level=LogLevels.error,
        # Otherwise granian replaces Django's logging.
        log_dictconfig={"handlers": {}, "loggers": {}, "incremental": True},
    )
    server.when_ready, server.before_stop = when_ready, before_stop
    server.serve(target_loader=lambda: answer, wrap_loader=False)


class _InProcessServer(MTServer):
    """Granian's usual server starts a second process, which costs memory and outlives a killed parent."""

    when_ready: Callable[[], object]
    before_stop: Callable[[], object]

    def _check_gil(self) -> None:
        """A single worker gains nothing from free-threaded Python, which this server otherwise demands."""

    def _serve_loop(self, *_: Any) -> None:
        """Ends too if granian's own thread has died, and granian then exits with status 1."""
        # Granian has just taken the signals over.
        listen_for_stop()
        try:
            if self._wait_until_listening():
                record_address(self.bind_addr, self.bind_port)
                self.when_ready()
                while not (self.interrupt_children or wait_for_stop(1)):
                    pass
            # Granian waits for every open response, so the long ones must learn that it is time.
            stopping.set()
            self.before_stop()
        except BaseException:
            self.shutdown()
            raise

    def _wait_until_listening(self) -> bool:
        while not (self.interrupt_signal or self.interrupt_children or wait_for_stop(0.005)):
            with suppress(ConnectionRefusedError), socket.create_connection((self.bind_addr, self.bind_port)):
                return True
        return False
