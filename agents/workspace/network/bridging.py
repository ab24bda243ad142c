"""Puts a proxy into a sandbox, and points its programs at it."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from agents.workspace.network.proxy import Proxy, Rules
from agents.workspace.sandbox import Bridge, Sandbox
from company.core.hosts import Host

_OWN_NAMES = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
#: A sandbox cannot listen below this.
_LOWEST_PORT = 1024


def with_proxy(box: Sandbox, rules: Rules, listed: Collection[Host] = ()) -> Sandbox:
    """Loopback is the sandbox's own, but for the servers on the host's that are among the `listed`."""
    outside = [host for host in listed if host.is_loopback and not host.is_wildcard]
    direct = ",".join(name for name in _OWN_NAMES if name not in (host.name for host in outside))
    forwarded = {host.port: host for host in outside if host.port >= _LOWEST_PORT}
    proxy = Proxy(rules, box.traffic, forwarded)

    def variables(port: int) -> dict[str, str]:
        names = (
            "http_proxy",
            "https_proxy",
            "HTTP_PROXY",
            "HTTPS_PROXY",
            "YARN_HTTP_PROXY",
            "YARN_HTTPS_PROXY",
        )
        # Java reads no variable for this, and Maven from 3.9 has to be told to ask Java.
        java = [f"-D{x}.proxyHost=127.0.0.1 -D{x}.proxyPort={port}" for x in ("http", "https")]
        java.append("-Daether.connector.http.useSystemProperties=true")
        options = {
            name: " ".join([*java, *box.env.get(name, "").split()]) for name in ("MAVEN_OPTS", "GRADLE_OPTS")
        }
        return dict.fromkeys(names, f"http://127.0.0.1:{port}") | options

    bridges = [Bridge(proxy.serve, variables, opened=proxy.open)]
    bridges += [Bridge(partial(proxy.serve_port, port), port=port) for port in sorted(forwarded)]
    env = {"NODE_USE_ENV_PROXY": "1", **box.env, "no_proxy": direct, "NO_PROXY": direct}
    return replace(box, env=env, bridges=[*box.bridges, *bridges])
