"""The web server: granian, on threads of this process."""

import errno
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.urls import get_resolver
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server import MTServer

from company.server.address import record_address
from company.server.process import keep_imports_out_of_collection, listen_for_stop, wait_for_stop

THREADS = 32


def free_address(host: str, port: int) -> tuple[str, int]:
    """The IP address and port to listen on. Granian itself would share a taken port without a word."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server(address, family=family) as probe:
            return probe.getsockname()[:2]
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is taken by another program; choose one with --port.") from None
        raise CommandError(f"Cannot listen on {host}, port {port}: {error}.") from None


def serve(
    host: str, port: int, *, when_ready: Callable[[], object], before_stop: Callable[[], object]
) -> None:
    """Answer requests until the process is told to stop, and then until `before_stop` has returned."""
    from company.wsgi import application

    # Loads every view now, so that the first request is as quick as the rest.
    get_resolver().url_patterns  # noqa: B018
    keep_imports_out_of_collection()
    settings.ALLOWED_HOSTS.append(f"[{host}]" if ":" in host else host)

    class Server(MTServer):
        def _check_gil(self) -> None:
            """One granian worker needs no free-threaded Python, and in-process it can share the broker."""

        def _serve_loop(self, *_: Any) -> None:
            listen_for_stop()
            try:
                _wait_until_listening(host, port)
                record_address(host, port)
                when_ready()
                wait_for_stop()
                before_stop()
            except BaseException:
                self.shutdown()
                raise

    Server(
        "company.wsgi:application",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        blocking_threads=THREADS,
        blocking_threads_idle_timeout=600,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {}, "incremental": True},
    ).serve(target_loader=lambda: application, wrap_loader=False)


def _wait_until_listening(host: str, port: int) -> None:
    while not wait_for_stop(0.005):
        with suppress(ConnectionRefusedError), socket.create_connection((host, port)):
            return
