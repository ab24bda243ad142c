"""How a comment or a document shows an attachment."""

import re

from tasks.models import Attachment

# Markdown can show these in an <img>, where no script runs.
_PICTURES = {
    **{kind: f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif")},
    **{"jpg": "image/jpeg", "svg": "image/svg+xml"},
}


def picture_type(name: str) -> str:
    """Empty for a file that a browser is not to show."""
    return _PICTURES.get(name.rpartition(".")[2].lower(), "")


def markdown_for(attachment: Attachment, label: str = "") -> str:
    """A picture is shown, and any other file is linked."""
    label = re.sub(r"[\\\[\]`<]", " ", label or attachment.name)
    address = f"/{attachment.company.issue_prefix}/attachments/{attachment.id}"
    return f"{'!' * bool(picture_type(attachment.name))}[{label}]({address})"
