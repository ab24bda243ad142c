"""What the commands of a project, or of a company's issues without one, may reach."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit
from uuid import UUID

from django.db import connection

from agents.models import Run
from agents.workspace import sandbox
from agents.workspace.indexes.config import Config
from agents.workspace.indexes.handover import combined, hand_over
from agents.workspace.indexes.managers import MANAGERS
from agents.workspace.network.bridging import with_proxy
from agents.workspace.network.dialling import Grant, grant_for_index
from agents.workspace.network.probes import manager_using
from agents.workspace.network.proxy import Rules
from agents.workspace.sandbox import Sandbox, srt
from agents.workspace.sandbox.traffic import MOST_HOSTS, Traffic
from company.access.queries import owners
from company.access.vault import redact
from company.core.errors import Malformed
from company.core.hosts import Host
from company.db.rows import load, store
from company.models import Company
from company.models.lock import company_transaction
from tasks.models import Project


@dataclass
class Policy(Rules):
    owner: Project | Company
    #: The run whose trace lists the hosts.
    run_id: UUID | None = None
    #: Public hosts that the program itself needs, such as a subscription's provider.
    extra_hosts: Sequence[str] = ()
    #: The set-up of the owner's code may reach any public host. This gets those that nothing else allows.
    learnt: list[Host] | None = None

    def apply(self, box: Sandbox, home: Path) -> Sandbox:
        self._traffic: Traffic = box.traffic
        listed = self.owner.hosts
        if box.network and sandbox.isolation().launcher is srt.run:
            # It cannot share the host's network, so the proxy allows every host instead.
            box = replace(box, network=False)
        if self.owner.installs_packages:
            box = hand_over(box, self._config, home)
            listed += [*(index.host for index in self._config.indexes), *_named_by_setup(self.owner)]
        # Without a sandbox nothing could hold a command to the proxy.
        return box if box.network or sandbox.fault() else with_proxy(box, self, listed)

    def grant(self, host: Host, agent: str) -> Grant | None:
        with _own_connection():
            # Read again, so that a person's change holds for a sandbox that is open already.
            owner = self.owner if self.owner._state.adding else load(type(self.owner), self.owner.pk)
            is_hosts = owner.installs_packages and self._is_hosts
        if isinstance(owner, Project) and owner.allows_network:
            return Grant(may_be_private=True)
        is_private = host.is_among(owner.private_hosts.split())
        if not (is_private or host.is_among([*owner.host_names, *self.extra_hosts])):
            grant = self._for_packages(owner, host, agent, is_hosts) if owner.installs_packages else None
            return grant and replace(grant, only_downloads=True)
        known = self._for_named_index(owner, host, is_hosts) if owner.installs_packages else None
        grant = known or Grant()
        return replace(grant, may_be_private=is_private or grant.may_be_private)

    def _for_named_index(self, owner: Project | Company, host: Host, is_hosts: bool) -> Grant | None:
        """A host that the server's settings or the set-up command name."""
        if grant := grant_for_index(host, self._config, may_be_private=is_hosts):
            return grant
        is_named = host in _named_by_setup(owner)
        return Grant(may_be_private=True, trust=self._config.trust_for(host)) if is_named else None

    def _for_packages(self, owner: Project | Company, host: Host, agent: str, is_hosts: bool) -> Grant | None:
        if grant := self._for_named_index(owner, host, is_hosts):
            return grant
        public = Grant(trust=self._config.trust_for(host))
        if isinstance(owner, Project) and host.is_among(owner.setup_host_names):
            return public
        if manager := manager_using(host, agent, self._traffic.reached):
            config = manager.config()
            # A public index may have a private address here, where a cache stands in for it.
            return Grant(may_be_private=is_hosts or not config.indexes, trust=config.trust_for(host))
        if self.learnt is None:
            return None
        self.learnt.append(host)
        return public

    def record(self, host: Host, *, is_allowed: bool) -> None:
        if not self.run_id:
            return
        field = "reached_hosts" if is_allowed else "refused_hosts"
        with _own_connection(), company_transaction(self.company_id):
            # An issue's holder may be a key, which has no trace.
            for run in Run.objects.filter(pk=self.run_id).select_related("company"):
                known, label = getattr(run, field), redact(run.company, host.label)
                if label not in known and len(known) < MOST_HOSTS:
                    store(run, **{field: [*known, label]})

    @property
    def company_id(self) -> UUID:
        return self.owner.company_id if isinstance(self.owner, Project) else self.owner.pk

    @cached_property
    def _is_hosts(self) -> bool:
        # Only the instance's owner can give a draft a command to try.
        return self.owner._state.adding or owners(self.company_id).filter(user__is_superuser=True).exists()

    @cached_property
    def _config(self) -> Config:
        return combined((manager.config() for manager in MANAGERS), is_hosts=self._is_hosts)


def _named_by_setup(owner: Project | Company) -> list[Host]:
    """Only the instance's owner writes that command, so its addresses may be private ones."""
    hosts = []
    for url in re.findall(r"https?://[^\s'\"`;|&)]+", getattr(owner, "setup_command", "")):
        with suppress(Malformed, ValueError):
            host = Host.parse(urlsplit(url).netloc.rpartition("@")[2])
            hosts.append(Host(host.name, host.port or (443 if url.startswith("https") else 80)))
    return hosts


@contextmanager
def _own_connection() -> Iterator[None]:
    """The proxy asks in a thread that ends with the answer."""
    try:
        yield
    finally:
        connection.close()
