"""Processes that a test starts in a sandbox, and looks for from outside."""

import psutil


def processes_named(name):
    return [each for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [""])[0] == name]


def daemon(name):
    """A command that leaves a process of this name running, in a session of its own."""
    is_up = f"grep -qs ^{name} /proc/[0-9]*/cmdline"
    return f"setsid bash -c 'exec -a {name} sleep 300' & until {is_up}; do sleep 0.01; done"
