"""Tools for the files of an issue's workspace. In a reply run they show the author's work."""

import os
from bisect import bisect_right
from collections.abc import Callable

from django.db.models import Q

from agents.models import Step, Workspace
from agents.prompt.context import Context
from agents.tools.attachments import attached_file, from_attachment, text_of
from agents.tools.base import Effect, tool, while_working
from agents.tools.board import only_project_of, project_named
from agents.tools.edits import Edit, edited
from agents.tools.listing import listing
from agents.tools.remote import remote_tools_of
from agents.tools.tables import first_rows
from agents.tools.viewing import pictures_for, scans_in
from agents.tools.web import has_search
from agents.workspace import paths, sandbox
from agents.workspace.attachments import FOLDER, attachments_of
from agents.workspace.branch import Branch
from agents.workspace.commands import sandbox_for
from agents.workspace.conversion import File
from agents.workspace.lifecycle import open_accepted, open_to_change, open_workspace, workspace_of
from agents.workspace.run_sandbox import is_in_tmp, run_sandbox
from agents.workspace.text import Masked, TextFile
from company.access.masking import REDACTED
from company.access.vault import mask_of, redact
from company.core.errors import Malformed
from company.core.text import clean_text, shorten

MATCHES = 100
LINE_CHARACTERS = 100_000
READ_LINES = 2000
#: Enough for that many lines of ordinary code.
READ_TOKENS = 32_000


def screened(context: Context, text: str) -> str:
    """Pass what a workspace shows through here. A repository may hold anybody's text.

    Code often quotes injection phrases, so they count only beside an attachment or a way to send data out.
    """
    member, project = context.actor.member, context.issue.project
    is_online = (project or member.company).allowed_hosts or (
        project and (project.allows_network or project.setup_hosts)
    )
    tools = member.role.tools if member.role else []
    fetches = "fetch_page" in tools or ("web_search" in tools and has_search(context))
    if is_online or fetches or attachments_of(context.issue) or remote_tools_of(member):
        context.screen(text)
    return text


def has_seen_mask(context: Context) -> bool:
    """Whether the agent may have seen a secret masked as `REDACTED`, and so have copied that into a call."""
    if not mask_of(context.actor.company):
        return False
    shown = Step.objects.filter(run=context.actor.run_id).exclude(kind=Step.Kind.MODEL, sealed_arguments="")
    return context.live is None or shown.filter(Q(text__contains=REDACTED) | Q(kind=Step.Kind.MODEL)).exists()


def _to_read(context: Context, project: str) -> Workspace:
    """A planner sees the accepted code as it is now. So does anybody who names another project."""
    actor, issue = context.actor, context.issue
    named = (
        project_named(actor, project, issue.goal_id) if project else issue.project or only_project_of(issue)
    )
    if named and (named != issue.project or (issue.plans_goal and not issue.authors)):
        return open_accepted(actor, issue, named)
    return open_workspace(actor, issue)


def bytes_of(context: Context, workspace: Workspace, path: str) -> bytes:
    """A file of the workspace, or one that a command of this run has left in /tmp."""
    path = clean_text("path", path, limit=1000)
    data = run_sandbox().read(path) if _is_scratch(context, workspace, path) else None
    return paths.read(workspace.folder, path) if data is None else data


def _is_scratch(context: Context, workspace: Workspace, path: str) -> bool:
    """Whether the path is in the /tmp of the run's sandbox. A workspace may be under the host's."""
    has_tmp = context.live is not None and context.runs_commands and not sandbox.fault()
    return has_tmp and is_in_tmp(path) and not (workspace.folder / path).is_relative_to(workspace.folder)


def _unmasked(context: Context, workspace: Workspace, path: str) -> str:
    """The real path, for one that a listing showed with a secret's value masked."""
    if REDACTED not in path or os.path.lexists(workspace.folder / path):
        return path
    above = path[: path.rindex(REDACTED)] + REDACTED + path.rpartition(REDACTED)[2].partition("/")[0]
    mask = mask_of(context.actor.company)
    for value in mask.forms + mask.words:
        if os.path.lexists(workspace.folder / paths.inside(workspace.folder, above.replace(REDACTED, value))):
            return path.replace(REDACTED, value)
    raise Masked


def _may_have_files(context: Context) -> bool:
    writes = while_working(context) and context.can_use("write_file", "run_command")
    return writes or context.actor.company.projects.exists() or workspace_of(context.issue) is not None


@tool(Effect.READ, offered=_may_have_files, verbatim=True, doing="reading files")
def list_files(context: Context, path: str = ".", project: str = "", offset: int = 0) -> str:
    """List the files here, or a project's."""
    workspace = _to_read(context, project)
    under = paths.inside(workspace.folder, _unmasked(context, workspace, path))
    names = Branch(workspace).worktree.files(under)
    return listing(names, len(under.parts), max(offset, 0)) or "No files."


@tool(Effect.READ, offered=_may_have_files, verbatim=True, doing="searching files")
def search_files(context: Context, pattern: str, path: str = ".", project: str = "") -> str:
    """Find lines that match a regular expression."""
    workspace = _to_read(context, project)
    under = paths.inside(workspace.folder, _unmasked(context, workspace, path))
    found = Branch(workspace).worktree.search(pattern, under, most=10**6)
    # Masked before a line is cut, since the cut could fall inside a secret.
    lines = redact(context.actor.company, found.decode(errors="replace")).split("\n", MATCHES)
    more = "\n[There are more. Narrow the pattern or the path.]" if lines.pop() else ""
    return screened(context, "\n".join(shorten(line.rstrip(), 240) for line in lines)) + more or "No match."


@tool(Effect.READ, verbatim=True, result_tokens=READ_TOKENS, doing="reading files")
def read_file(
    context: Context, path: str, from_line: int = 1, to_line: int = 0, project: str = "", page: int = 0
) -> str:
    """Read numbered lines, a picture, an Office file, or a PDF or its page."""
    if path.startswith(FOLDER) and context.can_use("read_attachment"):
        return _attachment(context, path, from_line, to_line, page)
    workspace = _to_read(context, project)
    found = context.file(path, bytes_of(context, workspace, _unmasked(context, workspace, path)))
    if pictures := pictures_for(context, found, page):
        return pictures
    if not found.is_document:
        return _lines(context, TextFile(path, found.data), from_line, to_line)
    shown = _converted(context, found, found.text(), from_line, to_line)
    return shown + scans_in(context, found, shown)


def _attachment(context: Context, path: str, from_line: int, to_line: int, page: int) -> str:
    """A run that began with no attachments was not offered read_attachment."""
    file = attached_file(context, path)
    if pictures := pictures_for(context, file, page):
        return from_attachment(context, file, pictures)
    shown = _converted(context, file, text_of(file), from_line, to_line)
    return from_attachment(context, file, shown) + scans_in(context, file, shown)


def _converted(context: Context, file: File, text: str, from_line: int, to_line: int) -> str:
    def argument_for(offset: int) -> str:
        line = text.count("\n", 0, offset) + 1
        return f"from_line={line}"

    if from_line <= 1 and not to_line and (rows := first_rows(context, file, text, argument_for)):
        return screened(context, rows)
    return _lines(context, TextFile(file.name, text.encode(errors="replace")), from_line, to_line)


def _lines(context: Context, file: TextFile, from_line: int, to_line: int) -> str:
    if not file.text:
        return "[The file is empty.]"
    lines = file.numbered_lines(context.actor.company)
    total, first = file.text.removesuffix("\n").count("\n") + 1, max(from_line, 1)
    if first > total or 0 < to_line < first:
        raise Malformed(f"That range is empty. {file.path} has {total:,} lines.")
    start = bisect_right(lines, first, key=lambda line: line[0]) - 1
    shown: list[str] = []
    bytes_left, last = context.page_bytes, first
    for number, line in lines[start : start + READ_LINES]:
        numbered = f"{number}\t{shorten(line, LINE_CHARACTERS)}"
        bytes_left -= len(numbered.encode()) + 1
        if shown and (bytes_left < 0 or 0 < to_line < number):
            break
        shown.append(numbered)
        last = number
    if len(shown) < len(lines):
        shown.append(f"[Lines {lines[start][0]} to {last} of {total:,}.]")
    elif file.text.endswith("\n"):
        shown.append("")
    # Screened without the numbers, which would split a phrase that spans lines.
    screened(context, "\n".join(line.partition("\t")[2] for line in shown))
    return "\n".join(shown)


@tool(Effect.OUTSIDE, when=while_working, verbatim=True, repeatable=True, doing="writing files")
def write_file(context: Context, path: str, content: str) -> str:
    """Create or replace a file."""

    def replaced(file: TextFile) -> str:
        if content.startswith("1\t") and file.text:
            numbered = {f"{number}\t{line}" for number, line in file.numbered_lines(context.actor.company)}
            if len(numbered & set(content.split("\n"))) * 2 > len(numbered):
                raise Malformed(
                    "content has read_file's line numbers, which are no part of the file. Leave them out. "
                    "If you do mean to number its lines, use a command or another path."
                )
        return content

    return _rewrite(context, path, replaced, may_be_new=True) + f"Wrote {path}."


@tool(Effect.OUTSIDE, when=while_working, verbatim=True, doing="editing files")
def edit_file(
    context: Context, path: str, old: str, new: str, replace_all: bool = False, more: list[Edit] | None = None
) -> str:
    """Replace the one occurrence of old with new. more lists further edits; all apply or none."""
    edits, places = [Edit(old=old, new=new, replace_all=replace_all), *(more or [])], 0

    def change(file: TextFile) -> str:
        nonlocal places
        try:
            text, places = edited(context.actor.company, file, edits)
        except Malformed as miss:
            # It may quote the file.
            screened(context, miss.message)
            raise
        return text

    news = _rewrite(context, path, change)
    return f"{news}Edited {path}{f' in {places} places' if places > 1 else ''}."


def _rewrite(
    context: Context, path: str, change: Callable[[TextFile], str], *, may_be_new: bool = False
) -> str:
    """Returns what the agent must know first, if anything."""

    def changed(path: str, data: bytes) -> bytes:
        text = change(file := TextFile(path, data))
        is_copied = REDACTED in text and has_seen_mask(context)
        return file.rewritten(context.actor.company, text, has_seen_mask=is_copied)

    workspace = open_to_change(context.actor, context.issue)
    if _is_scratch(context, workspace, clean_text("path", path, limit=1000)):
        news = run_sandbox().prepare(sandbox_for(workspace))
        run_sandbox().write(path, changed(path, b"" if may_be_new else bytes_of(context, workspace, path)))
        return news
    path = _unmasked(context, workspace, path)
    inside = paths.inside(workspace.folder, path)
    if workspace.project and any(map(inside.is_relative_to, Branch(workspace).worktree.submodules())):
        raise Malformed(
            f"{path} is in a submodule. That is another repository, which this issue cannot change."
        )
    is_new = may_be_new and not (workspace.folder / inside).exists()
    paths.write(workspace.folder, path, changed(path, b"" if is_new else paths.read(workspace.folder, path)))
    return ""
