"""The repository's own instructions, the state of the workspace, and for a reviewer the work itself."""

import sys

from agents.core import process
from agents.core.tokens import clip, tail
from agents.models import Agent, Workspace
from agents.prompt.compose import source
from agents.prompt.context import Context
from agents.workspace import sandbox
from agents.workspace.branch import Branch
from agents.workspace.copies import copy_for
from agents.workspace.git import GitFailed
from agents.workspace.lifecycle import open_workspace, workspace_of
from agents.workspace.repository import INTEGRATION, INTEGRATION_REF, Repository
from agents.workspace.setup import Setup
from company.core.errors import Refusal
from company.core.text import shorten, storable

TOP_ENTRIES = 40
PASSED_CHECK_TOKENS = 150
_NO_FILES = "No files are merged yet."


@source("The repository's AGENTS.md", place=40, weight=12, more="read_file has it all.")
def repository_instructions(context: Context, tokens: int) -> str:
    """The accepted version, so that an author cannot instruct its own reviewer."""
    if not context.issue.project:
        return ""
    repository = Repository(context.issue.project)
    is_needed = context.issue.project.source and not context.is_reply
    try:
        tip = repository.refresh() if is_needed else repository.tip()
        return accepted_text(repository, tip, "AGENTS.md") if tip else ""
    except GitFailed as error:
        return error.message


def accepted_text(repository: Repository, commit: str, path: str) -> str:
    # This way a link, as to CLAUDE.md, is followed within the repository.
    found = repository.git("cat-file", "--batch", "--follow-symlinks", stdin=f"{commit}:{path}\n".encode())
    header, _, text = found.partition("\n")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").strip() if " blob " in header else ""


@source("The top of the repository", place=68, weight=2, more="list_files has it all.")
def file_tree(context: Context, tokens: int) -> str:
    if not (context.issue.project and context.can_use("list_files", "read_file", "run_command")):
        return ""
    try:
        entries = Repository(context.issue.project).git.paths("ls-tree", INTEGRATION_REF)
    except (GitFailed, OSError):
        # Nothing has made the repository yet.
        return "" if context.issue.project.source else _NO_FILES
    if not entries:
        return _NO_FILES
    names = [each.partition("\t")[2] + "/" * (each.split()[1] != "blob") for each in entries]
    names.sort(key=lambda name: (name.startswith("."), not name.endswith("/")))
    more = [f"and {len(names) - TOP_ENTRIES:,} more"] * (len(names) > TOP_ENTRIES)
    return ", ".join(
        [*(shorten(" ".join(storable(name).split()), 80) for name in names[:TOP_ENTRIES]), *more]
    )


@source("Commands", place=69, weight=2)
def sandbox_rules(context: Context, tokens: int) -> str:
    is_built_in = context.live is not None and context.live.agent.adapter == Agent.Adapter.LLM
    if not (is_built_in and context.runs_commands):
        return ""
    rules = f"Each starts in the workspace and has {process.SECONDS:.0f} seconds, unless in the background."
    if sandbox.fault():
        return rules
    scratch = "/tmp" if sys.platform == "linux" else "$TMPDIR"
    return f"{rules} {scratch} and processes end with this run; $HOME stays."


@source("Network", place=69, weight=1)
def network_rules(context: Context, tokens: int) -> str:
    project = context.issue.project
    if (
        not (context.live and context.runs_commands)
        or sandbox.fault()
        or (project and project.allows_network)
    ):
        return ""
    owner = project or context.actor.company
    reachable = ["package indexes"] * owner.installs_packages + owner.host_names
    if not reachable:
        return "None, until a host is allowed."
    hint = " `pip install` what you need, such as pandas."
    rules = f"Through a proxy, only {', '.join(reachable)}. localhost is the sandbox's own."
    return rules + hint * (owner.installs_packages and not project)


@source("Workspace", place=70, weight=3)
def own_workspace(context: Context, tokens: int) -> str:
    project = context.issue.project
    if context.is_reply:
        return _copy_rules(context)
    if not project or not context.can_use("write_file", "edit_file", "run_command"):
        return ""
    lines = ["Finishing commits your files."]
    if context.can_use("run_command"):
        lines.append("In commands git can only read.")
    workspace = workspace_of(context.issue)
    if project.setup_command:
        lines.append(_setup_rule(project.setup_command, workspace))
    if project.check_command:
        lines.append(f"To finish, `{project.check_command}` must pass in a clean checkout.")
    if workspace and workspace.is_on_disk:
        try:
            if conflicts := Branch(open_workspace(context.actor, context.issue)).conflicts():
                lines.append(f"\nAccepted work was merged into your files. Resolve these first:\n{conflicts}")
        except Refusal as refusal:
            lines.append(f"\nAccepted work could not be merged into your files. {refusal.message}")
    return " ".join(lines)


def _copy_rules(context: Context) -> str:
    if not (context.live and context.runs_commands and (workspace := workspace_of(context.issue))):
        return ""
    rules = "Commands run on a throw-away copy of the work under review. Nothing that they change is kept."
    if project := context.issue.project:
        rules += f" It builds on {INTEGRATION}."
    if project and project.setup_command:
        rules += f" {_setup_rule(project.setup_command, copy_for(context.live.run, workspace))}"
    return rules


def _setup_rule(command: str, workspace: Workspace | None) -> str:
    has_failed = workspace and Setup(workspace).failures
    return f"The set-up, `{command}`, {'has failed' if has_failed else 'is run for you'}."


@source("Changes", place=72, weight=25, more="read_diff has the diff.")
def changes_under_review(context: Context, tokens: int) -> str:
    if not (context.is_reply and context.issue.has_changes and (workspace := workspace_of(context.issue))):
        return ""
    if workspace.checked_head == workspace.head:
        # A passing check ends with its totals. A failing one may name the cause at either end.
        if workspace.check_passed:
            verdict = f"passed:\n{tail(workspace.check_output, min(tokens // 8, PASSED_CHECK_TOKENS))}"
        else:
            verdict = f"failed:\n{clip(workspace.check_output, tokens // 8)}"
        check = f"The check `{workspace.check_command}` {verdict}"
    else:
        check = "No check has run on these changes."
    files = "\n".join(f"{each['path']} +{each['added']} -{each['removed']}" for each in workspace.files)
    diff = clip(workspace.diff, tokens * 2 // 3, "read_diff has it all.")
    return f"{check}\n\nFiles:\n{clip(files, tokens // 8)}\n\n{diff}"
