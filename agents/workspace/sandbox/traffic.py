"""Which hosts a sandbox has reached through its proxy, and which it was refused."""

import threading

from company.core.hosts import Host

#: Of each kind, so that a scan fills neither the memory nor the trace.
MOST_HOSTS = 100
HOW_TO_ASK = "If the work needs it, call the tool request_host, and a person can allow it."
_NAMED_HOSTS = 10


class Traffic:
    def __init__(self) -> None:
        self.reached: list[Host] = []
        self.refused: list[Host] = []
        self._untold: list[Host] = []
        self._guard = threading.Lock()

    def add(self, host: Host, *, is_allowed: bool) -> bool:
        """Whether this is news."""
        with self._guard:
            if not is_allowed:
                _add_to(self._untold, host)
            return _add_to(self.reached if is_allowed else self.refused, host)

    def take_refusals(self) -> list[Host]:
        """Those since the last call."""
        with self._guard:
            hosts, self._untold = self._untold, []
        return hosts


def _add_to(hosts: list[Host], host: Host) -> bool:
    if is_new := host not in hosts and len(hosts) < MOST_HOSTS:
        hosts.append(host)
    return is_new


def note_on(refused: list[Host]) -> str:
    """To append to a command's output, since many programs hide what the proxy answered."""
    labels = list(dict.fromkeys(host.label for host in refused))
    more = f" and {len(labels) - _NAMED_HOSTS} more" * (len(labels) > _NAMED_HOSTS)
    return f"\n[The sandbox refused {', '.join(labels[:_NAMED_HOSTS])}{more}. {HOW_TO_ASK}]" * bool(labels)
