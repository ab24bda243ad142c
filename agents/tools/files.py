"""Tools for the files of an issue's workspace."""

from pathlib import Path

from django.conf import settings

from agents.tools.base import Context, Effect, tool, while_working
from company.errors import Forbidden


def _inside(context: Context, path: str) -> Path:
    folder = settings.HOME / "workspaces" / str(context.issue.id)
    target = (folder / path).resolve()
    if not target.is_relative_to(folder):
        raise Forbidden("That path is outside the workspace.")
    return target


@tool(Effect.READ, doing="reading files")
def read_file(context: Context, path: str) -> str:
    """Read a file of the workspace."""
    return _inside(context, path).read_text(errors="replace")


@tool(Effect.OUTSIDE, when=while_working, repeatable=True, doing="writing files")
def write_file(context: Context, path: str, content: str) -> str:
    """Create or replace a file in the workspace."""
    target = _inside(context, path)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(content)
    return f"Wrote {path}."
