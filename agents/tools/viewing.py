"""How every tool that reads shows a picture, a PDF or an Office file."""

from agents.prompt.context import Context
from agents.workspace.conversion import File, scanned_pages
from company.core.errors import Malformed


def pictures_for(context: Context, file: File, page: int) -> str:
    """The whole result, if the file is a picture or one page of it is asked for. Otherwise empty."""
    if file.is_image:
        return context.show(file.picture())
    if page and file.is_pdf:
        return context.show(*file.pages([page]))
    if page and file.is_document:
        raise Malformed("Only a PDF's page can be shown as a picture. Leave page out to get the text.")
    return ""


def scans_in(context: Context, file: File, shown: str) -> str:
    """Show the scanned pages among this part of a file's text. Returns what to add to the result."""
    numbers = scanned_pages(shown) if file.is_pdf else []
    if not numbers:
        return ""
    first, rest = numbers[: context.room_for_pictures], numbers[context.room_for_pictures :]
    more = f"\n[Ask for each further picture by its page, from page={rest[0]} on.]" if rest else ""
    return "\n" + context.show(*file.pages(first)) + more
