"""Learns the hosts that package managers use, by watching each download one small package in a sandbox.

A probe runs only when a command asks for a host that nothing else allows. The process keeps its result.
"""

import math
import shutil
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from agents.workspace.indexes.config import Config
from agents.workspace.indexes.handover import hand_over
from agents.workspace.indexes.managers import MANAGERS, Manager
from agents.workspace.network.bridging import with_proxy
from agents.workspace.network.dialling import Grant, grant_for_index
from agents.workspace.network.proxy import Rules
from agents.workspace.sandbox import Sandbox
from agents.workspace.toolchains import toolchains
from company.core.hosts import Host

SECONDS = 60
#: A probe that came to nothing is tried again after this long.
RETRY_SECONDS = 300

_results: dict[tuple[str, str, bool], tuple[list[Host], float]] = {}
_turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def manager_using(host: Host, agent: str, reached: Collection[Host]) -> Manager | None:
    """`agent` is the client's User-Agent, and `reached` what its sandbox has reached so far."""
    installed = [x for x in MANAGERS if shutil.which(x.program, path=toolchains().env["PATH"])]
    for manager in sorted(installed, key=lambda each: not each.sends(agent)):
        config = manager.config()
        indexes = [index.host for index in config.indexes]
        # No program has a private index by default.
        if not host.looks_private:
            indexes += _hosts(manager, config, online=False)
        if host in indexes:
            return manager
        # An index may keep its files elsewhere. The server asks it only if the command uses it too.
        in_use = any(each in reached for each in indexes) or (manager.sends(agent) and not host.looks_private)
        if (in_use or _key(manager, config, online=True) in _results) and host in _hosts(
            manager, config, online=True
        ):
            return manager
    return None


@dataclass(frozen=True)
class _ProbeRules(Rules):
    config: Config
    online: bool

    def grant(self, host: Host, agent: str) -> Grant | None:
        # Only an index that the server's owner chose can lead to a private address.
        if not self.online or (host.looks_private and not self.config.indexes):
            return None
        return grant_for_index(host, self.config, may_be_private=True) or Grant(may_be_private=True)


def _key(manager: Manager, config: Config, *, online: bool) -> tuple[str, str, bool]:
    return manager.program, repr(config), online


def _hosts(manager: Manager, config: Config, *, online: bool) -> list[Host]:
    """Offline, the hosts that it asks for first. Online, all that it reaches."""
    key = _key(manager, config, online=online)
    with _turns[manager.program]:
        hosts, good_until = _results.get(key, ([], 0))
        if time.monotonic() >= good_until:
            hosts, is_final = _probe(manager, config, online=online)
            _results[key] = hosts, math.inf if is_final else time.monotonic() + RETRY_SECONDS
        return hosts


def _probe(manager: Manager, config: Config, *, online: bool) -> tuple[list[Host], bool]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, home = Path(scratch, "work"), Path(scratch, "home")
        folder.mkdir()
        home.mkdir()
        # With the server's own folders of packages, it might download nothing.
        box = hand_over(Sandbox(folder, [home], env={"HOME": str(home)}), replace(config, folders=[]), home)
        box = with_proxy(box, _ProbeRules(config, online), [index.host for index in config.indexes])
        outcome = box.shell(manager.probe, seconds=SECONDS)
    return (box.traffic.reached, outcome.ok) if online else (box.traffic.refused, not outcome.stopped)
