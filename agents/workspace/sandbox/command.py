"""A command that a sandbox's supervisor has started, as it is seen from outside."""

import os
import signal
import socket
import struct
import sys
from contextlib import suppress

import psutil

ANSWER_SECONDS = 60
_HELLO_BYTES = 10


class Command:
    """Its program never holds the channel, so the id and the status that come over it are true."""

    #: The status when the sandbox has ended first.
    LOST = -1
    leaves_processes = True

    def __init__(self, channel: socket.socket, request: bytes) -> None:
        channel.sendall(request)
        channel.shutdown(socket.SHUT_WR)
        self.pid, self._channel = pid_from(channel), channel
        self._status: int | None = None

    def wait(self, seconds: float) -> int | None:
        if self._status is None:
            self._channel.settimeout(seconds)
            with suppress(TimeoutError, BlockingIOError):
                self._status = int(self._channel.recv(16) or self.LOST)
        return self._status

    def kill(self) -> None:
        for member in _session_members(self.pid):
            with suppress(OSError):
                # A group dies at once, so that none of it can start another process meanwhile.
                os.killpg(os.getpgid(member.pid), signal.SIGKILL)


def _session_members(leader: int) -> set[psutil.Process]:
    """With their descendants, which may have started sessions of their own."""
    members = set()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid and os.getsid(pid) == leader and (member := psutil.Process(pid)) not in members:
                members |= {member, *member.children(recursive=True)}
    return members


def new_channel() -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair()
    ours.settimeout(ANSWER_SECONDS)
    if sys.platform == "linux":
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    return ours, theirs


def pid_from(channel: socket.socket) -> int:
    """The id of the process that says hello. In a namespace it has another, so Linux's word counts."""
    hello, credentials, _, _ = channel.recvmsg(_HELLO_BYTES, socket.CMSG_SPACE(12))
    if not hello:
        raise ConnectionError
    return struct.unpack("3i", credentials[0][2])[0] if sys.platform == "linux" else int(hello)
