"""Tools for the files of an issue's workspace. In a reply run they show the author's work."""

from collections import Counter
from pathlib import Path

from agents.mcp.remote_tools import remote_tools_of
from agents.models import Workspace
from agents.tools.base import Context, Effect, tool, while_working
from agents.workspace import paths
from agents.workspace.attachments import attachments_of
from agents.workspace.branch import Branch
from agents.workspace.lifecycle import open_to_change, open_workspace
from company.errors import Malformed
from company.text import shorten
from tasks.rights import require_holder

LISTED = 200
MATCHES = 100
LINE_CHARACTERS = 100_000


def held_workspace(context: Context) -> Workspace:
    """For a tool that changes it. A run's lease has been checked by its loop."""
    if context.live is None:
        require_holder(context.actor, context.issue)
    return open_to_change(context.actor, context.issue)


def screened(context: Context, text: str) -> str:
    """Pass what a workspace shows through here. A repository may hold anybody's text.

    Code often quotes such phrases, so they count only beside an attachment or a way to send data out.
    """
    member, project = context.actor.member, context.issue.project
    is_online = (project and project.allows_network) or (member.role and "fetch_page" in member.role.tools)
    if is_online or attachments_of(context.issue) or remote_tools_of(member):
        context.screen(text)
    return text


@tool(Effect.READ, doing="reading files")
def list_files(context: Context, path: str = ".") -> str:
    """List the workspace's files."""
    workspace = open_workspace(context.actor, context.issue)
    under, git = paths.inside(workspace.folder, path), Branch(workspace).files
    known = git("ls-files", "--cached", "--others", "--exclude-standard", "--", f":(literal){under}")
    deleted = git("ls-files", "--deleted", "--", f":(literal){under}")
    names = sorted(set(known.split("\n")) - set(deleted.split("\n")) - {""})
    if len(names) > LISTED:
        depth = len(under.parts) + 1
        tops = Counter("/".join(name.split("/")[:depth]) + "/" * (name.count("/") >= depth) for name in names)
        names = [f"{top} ({count:,} files)" if top.endswith("/") else top for top, count in tops.items()]
    return "\n".join(names) or "No files."


@tool(Effect.READ, doing="searching files")
def search_files(context: Context, pattern: str, path: str = ".") -> str:
    """Find lines that match a regular expression."""
    workspace = open_workspace(context.actor, context.issue)
    under, git = paths.inside(workspace.folder, path), Branch(workspace).files
    options = ("--untracked", "--line-number", "-I", "--perl-regexp")
    found = git.raw("grep", *options, "-e", pattern, "--", f":(literal){under}", fine=(0, 1), most=10**6)
    lines = found.decode(errors="replace").split("\n", MATCHES)
    more = "\n[There are more. Narrow the pattern or the path.]" if lines.pop() else ""
    return screened(context, "\n".join(shorten(line.rstrip(), 240) for line in lines)) + more or "No match."


@tool(Effect.READ, doing="reading files")
def read_file(context: Context, path: str, from_line: int = 1, to_line: int = 0) -> str:
    """Read a file."""
    text = _text_of(open_workspace(context.actor, context.issue).folder, path)
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n").split("\n")
    first = max(from_line, 1)
    if first > len(lines) or 0 < to_line < first:
        raise Malformed(f"That range is empty. {path} has {len(lines):,} lines.")
    shown: list[str] = []
    room = context.page_bytes
    for line in lines[first - 1 : to_line if to_line > 0 else None]:
        room -= len(line.encode(errors="replace")) + 1
        if room < 0 and shown:
            break
        shown.append(shorten(line, LINE_CHARACTERS))
    if len(shown) < len(lines):
        shown.append(f"[Lines {first} to {first + len(shown) - 1} of {len(lines):,}.]")
    return screened(context, "\n".join(shown))


@tool(Effect.OUTSIDE, when=while_working, repeatable=True, doing="writing files")
def write_file(context: Context, path: str, content: str) -> str:
    """Create or replace a file."""
    paths.write(held_workspace(context).folder, path, content.encode())
    return f"Wrote {path}."


@tool(Effect.OUTSIDE, when=while_working, doing="editing files")
def edit_file(context: Context, path: str, old: str, new: str) -> str:
    """Replace the one occurrence of old with new."""
    folder = held_workspace(context).folder
    text = _text_of(folder, path)
    # read_file shows plain line ends, and a file keeps those that it has.
    as_windows = [part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new)]
    if "\r\n" in text and as_windows[0] in text:
        old, new = as_windows
    if not old or old not in text:
        raise Malformed(f"old is not in {path}. Copy it exactly, with its spaces.")
    if text.find(old) != text.rfind(old):
        raise Malformed(f"old is in {path} more than once. Include more of the lines around it.")
    paths.write(folder, path, text.replace(old, new).encode(errors="surrogateescape"))
    return f"Edited {path}."


def _text_of(folder: Path, path: str) -> str:
    """Bytes that are not UTF-8 survive an edit."""
    data = paths.read(folder, path)
    if b"\0" in data:
        raise Malformed(f"{path} is binary or UTF-16, not UTF-8 text. Work on it with a command.")
    return data.decode(errors="surrogateescape")
