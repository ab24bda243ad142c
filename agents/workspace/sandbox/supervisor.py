"""The first process of a sandbox. It makes its sockets and starts its commands, and all end when it does.

It runs by itself on the standard library, with a socket to Pulseboard as its input. It decides nothing:
Pulseboard measures and stops commands from outside.
"""

import ctypes
import marshal
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

#: Any other request is the number of an address family.
START = b"\0"
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36


def main() -> None:
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        # Commands run as the same user. This keeps them from tracing it and from its memory and sockets.
        prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # Process 1 gets only the signals that it handles, and Python handles this one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    control = socket.socket(fileno=0)
    control.setblocking(True)
    control.sendall(b"%10d" % os.getpid())
    groups: set[int] = set()
    try:
        _serve(control, groups)
    finally:
        # Without a process namespace, nothing else would end them.
        for group in groups:
            _signal_group(group, signal.SIGKILL)


def _serve(control: socket.socket, groups: set[int]) -> None:
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    channels: dict[int, socket.socket] = {}
    while True:
        ready = select.select([control, woken], [], [], 5)[0]
        if woken in ready:
            woken.recv(4096)
        if control in ready:
            message, descriptors, _, _ = socket.recv_fds(control, 1, 4)
            if not message:
                return
            if message == START:
                pid, channel = _start(descriptors)
                channels[pid] = channel
                groups.add(pid)
            else:
                _send_socket(descriptors[0], family=message[0])
        _report_exits(channels)
        # The number of a group that has ended may go to another.
        groups -= {group for group in groups - channels.keys() if not _signal_group(group, 0)}


def _send_socket(channel: int, family: int) -> None:
    with suppress(OSError), socket.socket(fileno=channel) as answer, socket.socket(family) as made:
        socket.send_fds(answer, [b"."], [made.fileno()])


def _start(descriptors: list[int]) -> tuple[int, socket.socket]:
    """The descriptors are a command's three streams, and a channel for its request and its exit status."""
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    *streams, last = descriptors
    channel = socket.socket(fileno=last)
    if not (pid := os.fork()):
        _become_command(streams, channel)
    for stream in streams:
        os.close(stream)
    return pid, channel


def _become_command(streams: list[int], channel: socket.socket) -> NoReturn:
    try:
        os.setsid()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        argv, env, folder = marshal.loads(channel.makefile("rb").read())
        channel.sendall(b"%10d" % os.getpid())
        os.chdir(folder)
        # Where /tmp is not the sandbox's own, this names a folder that is.
        scratch = {"TMPDIR": os.environ["TMPDIR"]} if "TMPDIR" in os.environ else {}
        os.execve(argv[0], argv, scratch | env)
    except (OSError, ValueError) as error:
        os.write(2, f"{error}\n".encode())
    finally:
        os._exit(126)


def _report_exits(channels: dict[int, socket.socket]) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if channel := channels.pop(ended[0], None):
                status = os.waitstatus_to_exitcode(ended[1])
                with channel, suppress(OSError):
                    channel.sendall(b"%d\n" % (128 - status if status < 0 else status))


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    main()
