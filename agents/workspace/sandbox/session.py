"""A sandbox that lasts. Its commands share its files in /tmp, its processes and its loopback interface."""

import asyncio
import marshal
import math
import os
import signal
import socket
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self
from uuid import UUID

import psutil

from agents.core import process
from agents.core.background import in_background, on_event_loop
from agents.core.process import Outcome
from agents.workspace.sandbox.access import Access, environment, limited, shell_argv
from agents.workspace.sandbox.bridges import Bridge, Streams, answer
from agents.workspace.sandbox.command import ANSWER_SECONDS, Command, new_channel, pid_from
from agents.workspace.sandbox.supervisor import START
from company.core.errors import AgainstRule

#: All its processes together may use as much as this many commands. One that uses too much is stopped alone.
SHARES = 2

#: Runs a program in a new sandbox: `(access, argv, *, is_init, **options of process.follow)`.
Launcher = Callable[..., Outcome]

_SUPERVISOR = Path(__file__).resolve().with_name("supervisor.py")
#: Every session can run it, with its standard library.
PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
PYTHON_FILES = (PYTHON, Path(sysconfig.get_path("stdlib")))
PYTHON_ENV = {name: value for name in ["LD_LIBRARY_PATH"] if (value := os.environ.get(name))}


class SandboxEnded(AgainstRule):
    code = "sandbox_ended"

    def __init__(self, cause: str) -> None:
        super().__init__(f"The sandbox has ended: {cause}.")
        self.cause = cause


def run_on_host(access: Access, argv: Sequence[str], *, is_init: bool = False, **options: Any) -> Outcome:
    """The launcher that isolates nothing."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return process.run(argv, cwd=access.folder, env={"TMPDIR": scratch, **access.env}, **options)


class Session:
    def __init__(
        self,
        launcher: Launcher,
        access: Access,
        bridges: Sequence[Bridge] = (),
        company_id: UUID | None = None,
    ) -> None:
        self.access, self.company_id = access, company_id
        #: The variables of the commands that start from now on.
        self.env = access.env
        self.is_isolated = launcher is not run_on_host
        #: Linux ends all processes of a namespace with its first.
        self._has_own_processes = sys.platform == "linux" and self.is_isolated
        self._has_own_loopback = self._has_own_processes and not access.network
        self._ports: dict[Bridge, int] = {}
        self._answering: list[Future[None]] = []
        self._frozen: set[psutil.Process] = set()
        self._supervisor: psutil.Process | None = None
        self._closing = threading.Event()
        self._control, theirs = new_channel()
        self._life = in_background(partial(self._supervise, launcher, theirs))
        try:
            self._supervisor = psutil.Process(pid_from(self._control))
            # Those that name their ports go first.
            for bridge in sorted(bridges, key=lambda bridge: -bridge.port):
                if not bridge.port or (self._has_own_loopback and bridge.port not in self._ports.values()):
                    self._listen(bridge)
        except (OSError, psutil.Error):
            raise SandboxEnded(self.cause_of_end()) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def has_ended(self) -> bool:
        return self._life.done()

    def port_of(self, bridge: Bridge) -> int:
        return self._ports[bridge]

    def variables(self) -> dict[str, str]:
        """All that a command gets."""
        variables = environment(self.env)
        for bridge, port in self._ports.items():
            variables |= bridge.variables(port)
        return variables

    async def connect(self, host: str, port: int) -> Streams:
        """To a server that a command has started on a loopback address. Never to one of the host's."""
        if not self._has_own_loopback:
            raise ConnectionRefusedError
        for address in ("127.0.0.1", "::1") if host == "localhost" else [str(ip_address(host))]:
            with suppress(OSError), ExitStack() as stack:
                family = socket.AF_INET6 if ":" in address else socket.AF_INET
                client = stack.enter_context(await asyncio.to_thread(self._socket, family))
                client.setblocking(False)
                await asyncio.get_running_loop().sock_connect(client, (address, port))
                stack.pop_all()
                return await asyncio.open_connection(sock=client)
        raise ConnectionRefusedError

    def shell(self, command: str, **options: Any) -> Outcome:
        return self.run(shell_argv(command), **options)

    def run(self, argv: Sequence[str], **options: Any) -> Outcome:
        """Takes further variables as `env`, and the options of `process.follow`.

        What a command leaves running goes on, unless the command was stopped.
        """
        if self.company_id:
            return process.run_in_turn(self.company_id, argv, runner=self.run_now, **options)
        return self.run_now(argv, **options)

    def run_now(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None, **options: Any
    ) -> Outcome:
        """As `run`, without waiting for a turn."""
        request = marshal.dumps((limited(argv), self.variables() | dict(env or {}), str(self.access.folder)))
        self.thaw()
        ours, theirs = new_channel()

        def start(streams: Sequence[int]) -> Command:
            try:
                with theirs:
                    socket.send_fds(self._control, [START], [*streams, theirs.fileno()])
                return Command(ours, request)
            except OSError:
                raise SandboxEnded(self.cause_of_end()) from None

        with ours:
            outcome = process.follow(start, **options)
        if outcome.status == Command.LOST and not outcome.stopped:
            return replace(outcome, stopped=f"the sandbox ended: {self.cause_of_end()}")
        return outcome

    def freeze(self) -> None:
        """Suspend every process until `thaw`, or the next command."""
        # One may start another while they are being listed.
        while running := self._processes() - self._frozen:
            _send(running, signal.SIGSTOP)
            self._frozen |= running

    def thaw(self) -> None:
        frozen, self._frozen = self._frozen, set()
        _send(frozen, signal.SIGCONT)

    def close(self) -> None:
        """Returns once its processes have ended."""
        self._closing.set()
        if not self._has_own_processes:
            _send(self._processes(), signal.SIGKILL)
        for answering in self._answering:
            answering.cancel()
        with self._control, suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._life.exception()

    def cause_of_end(self) -> str:
        with suppress(TimeoutError):
            self._life.exception(2)
        self.close()
        outcome = self._life.result()
        return outcome.stopped or outcome.output.strip()[-1000:] or "its first process was killed"

    def _supervise(self, launcher: Launcher, control: socket.socket) -> Outcome:
        """In a thread of its own, which holds the whole sandbox to the limits between commands too."""
        readable = [*self.access.readable, _SUPERVISOR, *PYTHON_FILES]
        access = replace(self.access, readable=readable, env=PYTHON_ENV)
        argv = [str(PYTHON), "-ISB", str(_SUPERVISOR)]
        limits = {"seconds": math.inf, "shares": SHARES, "should_stop": self._closing.is_set}
        with control:
            return launcher(access, argv, is_init=True, stdio=control, **limits)

    def _listen(self, bridge: Bridge) -> None:
        listener = self._socket(socket.AF_INET)
        listener.bind(("127.0.0.1", bridge.port))
        listener.listen(socket.SOMAXCONN)
        self._ports[bridge] = listener.getsockname()[1]
        bridge.opened(self)
        self._answering.append(on_event_loop(answer(bridge, listener)))

    def _socket(self, family: int) -> socket.socket:
        """One that belongs to the sandbox's network, as a socket does to the one in which it was made."""
        if not self._has_own_loopback:
            return socket.socket(family)
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                socket.send_fds(self._control, [bytes([family])], [theirs.fileno()])
            ours.settimeout(ANSWER_SECONDS)
            for descriptor in socket.recv_fds(ours, 1, 1)[1]:
                return socket.socket(fileno=descriptor)
        raise ConnectionError

    def _processes(self) -> set[psutil.Process]:
        with suppress(psutil.Error):
            return set(self._supervisor.children(recursive=True) if self._supervisor else ())
        return set()


def _send(processes: Iterable[psutil.Process], number: int) -> None:
    for each in processes:
        with suppress(psutil.Error):
            each.send_signal(number)
