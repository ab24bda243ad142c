"""Asking a person to let commands reach one more host."""

from urllib.parse import urlsplit

from agents.prompt.context import Context
from agents.tools.base import Effect, tool
from agents.workspace import sandbox
from company.access.network import private_among
from company.access.policy import ApprovalRequired
from company.core.errors import AgainstRule, Malformed
from company.core.hosts import Host
from company.core.text import clean_line, shorten

REASON_LENGTH = 500


def _has_proxy(context: Context) -> bool:
    project = context.issue.project
    return context.runs_commands and not (project and project.allows_network) and not sandbox.fault()


@tool(Effect.READ, core=True, when=_has_proxy, for_owners=True, doing="asking for a host")
def request_host(context: Context, host: str, reason: str) -> str:
    """Ask a person to let commands reach a host."""
    wanted, owner = _parse(host), context.issue.project or context.actor.company
    owner.refresh_from_db()
    is_listed = wanted.is_among(owner.host_names)
    # Looking up any other name would let an agent send data out in it.
    is_private = bool(private_among([wanted])) if is_listed else wanted.looks_private
    if wanted.is_among(owner.private_hosts.split()) or (is_listed and not is_private):
        return f"Commands can reach {wanted}."
    if context.approval and is_listed:
        return f"{wanted} turns out to have a private address. Call this again to ask the instance's owner."
    if context.approval:
        raise AgainstRule("This did not add the host. An owner can list it in the project's settings.")
    scope = f"in {owner}" if context.issue.project else "in issues with no project"
    reason = shorten(clean_line("reason", reason, limit=10_000), REASON_LENGTH)
    why = f"{context.actor.member} says: “{reason}” Commands could then send it anything that they can read."
    why += " This host is on the server's private network, so the instance's owner must agree." * is_private
    title = f"Let commands {scope} reach {wanted}"
    raise ApprovalRequired(why, title=title, host=str(wanted), private=is_private)


def _parse(text: str) -> Host:
    """Models often give a whole address."""
    try:
        return Host.parse(urlsplit(text).netloc if "://" in text else text)
    except ValueError:
        raise Malformed("host must be a name such as example.com.") from None
