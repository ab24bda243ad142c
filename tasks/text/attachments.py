"""How a comment or a document shows an attachment."""

import re
from urllib.parse import unquote

from company.db.unlocked import unlocked
from tasks.models import Attachment, Issue
from tasks.text.markdown import QUICK_TO_PARSE, attachment_addresses

# Markdown can show these in an <img>, where no script runs.
_PICTURES = {
    **{kind: f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif")},
    **{"jpg": "image/jpeg", "svg": "image/svg+xml"},
}
_LINK_TO_PATH = re.compile(r"\]\(<?(?!//)(?:[^()<>:\n]{0,500}/)?([^()<>:/\n]{1,255})>?\)")


def picture_type(name: str) -> str:
    """Empty for a file that a browser is not to show."""
    return _PICTURES.get(name.rpartition(".")[2].lower(), "")


def markdown_for(attachment: Attachment, label: str = "") -> str:
    """A picture is shown, and any other file is linked."""
    label = re.sub(r"[\\\[\]`<]", " ", label or attachment.name)
    return f"{'!' * bool(picture_type(attachment.name))}[{label}]({_address_of(attachment)})"


def with_addresses(issue: Issue, text: str) -> str:
    """Models link to a file by its name, as in `![Sales](chart.png)`. That means its newest attachment."""
    if not _LINK_TO_PATH.search(text):
        return text
    found = issue.attachments.select_related("company").order_by("created_at")
    addresses = {each.name: _address_of(each) for each in found}
    if (linked := _linked(text, addresses)) == text:
        return text
    # What only looks like a link, as in a code block, stays as it is.
    shown = (
        unlocked(attachment_addresses, linked) if len(text) > QUICK_TO_PARSE else attachment_addresses(linked)
    )
    return _linked(text, {name: address for name, address in addresses.items() if address in shown})


def _linked(text: str, addresses: dict[str, str]) -> str:
    def link(match: re.Match[str]) -> str:
        address = addresses.get(unquote(match[1]))
        return f"]({address})" if address else match[0]

    return _LINK_TO_PATH.sub(link, text)


def _address_of(attachment: Attachment) -> str:
    return f"/{attachment.company.issue_prefix}/attachments/{attachment.id}"
