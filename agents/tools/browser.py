"""A tool with which an agent looks at its own pages and acts on them."""

import re
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from agents.core.tokens import clip
from agents.prompt.context import Context
from agents.tools.base import Effect, tool
from agents.tools.commands import approval_reason, has_run_sandbox, open_sandbox
from agents.tools.files import screened
from agents.tools.research import deliver
from agents.workspace.browser import chromium
from agents.workspace.browser.chromium import BrowserError
from agents.workspace.browser.page import Page
from agents.workspace.run_sandbox import run_sandbox
from company.access.policy import ApprovalRequired
from company.access.vault import mask_of, redact
from company.core.errors import Forbidden, Malformed
from company.core.text import storable

WIDTHS = range(200, 2561)
#: Tokens for each part of a result. A script reads more.
PART_TOKENS, SCRIPT_TOKENS = 800, 5000
_OWN_HOSTS = (None, "localhost", "127.0.0.1", "::1")


def _approval_reason(context: Context) -> str:
    """It does what commands can, so a gate on them holds for it too."""
    return approval_reason(context) or _gate_on(context, "run_command")


def _gate_on(context: Context, tool_name: str) -> str:
    try:
        context.actor.require_allowed(tool_name)
    except ApprovalRequired as need:
        return need.why
    return ""


@tool(
    Effect.OUTSIDE,
    core=True,
    when=lambda context: bool(chromium.program()) and has_run_sandbox(context),
    gate=_approval_reason,
    doing="using the browser",
)
def browser(
    context: Context,
    url: str = "",
    click: str = "",
    type: str = "",
    script: str = "",
    width: int = 0,
    attach: str = "",
) -> str:
    """See a page and its console. click takes a label or selector. attach delivers a named screenshot."""
    if width and width not in WIDTHS:
        raise Malformed(f"width is in pixels, from {WIDTHS[0]} to {WIDTHS[-1]}.")
    if attach and (not context.can_use("attach_file") or _gate_on(context, "attach_file")):
        raise Forbidden("Your role cannot attach files, or only with approval. Leave out attach.")
    workspace, box = open_sandbox(context)
    sandbox = run_sandbox()
    news = sandbox.prepare(box)
    with sandbox.browsing(context.should_stop) as page:
        try:
            answer = _act(page, url and _address(url, workspace.folder), click, type, script, width)
            text, picture = _describe(context, page, answer), page.screenshot(mask_of(context.actor.company))
        except BrowserError as error:
            # It may quote the page.
            raise BrowserError(
                news + screened(context, storable(error.message) + sandbox.refusals())
            ) from None
    text = f"{news}{text}{sandbox.refusals()}"
    if picture is None:
        return f"{text}\nThere is no screenshot, since the page keeps showing a secret."
    name = f"{attach.removesuffix('.png')}.png" if attach else "screenshot"
    delivered = f"\n{deliver(context, name, picture)}" if attach else ""
    return f"{text}\n{context.show_image(name, picture)}{delivered}"


def _address(url: str, folder: Path) -> str:
    """A model may leave out http://, or name a file."""
    if re.match(r"[\w.-]+:\d+(/|$)", url):
        return f"http://{url}"
    return url if re.match(r"[a-zA-Z]+:", url) else urljoin(f"{folder.as_uri()}/", url)


def _act(page: Page, url: str, click: str, text: str, script: str, width: int) -> str:
    if width:
        page.resize(width)
    if url:
        page.open(url, run_sandbox().may_be_starting)
    for action, value in ((page.click, click), (page.type, text)):
        if value:
            action(value)
    answer = page.evaluate(script) if script else ""
    if script or not (url or click or text):
        page.settle()
    return answer


def _describe(context: Context, page: Page, answer: str) -> str:
    def part(name: str, text: str, tokens: int = PART_TOKENS) -> str:
        # Masked before it is cut, since the cut could fall inside a secret.
        return text and f"{name}: {clip(redact(context.actor.company, storable(text)), tokens)}"

    outline = page.outline()
    parts = [
        part(
            "Page", "{} “{}”, {}×{} pixels in all".format(outline["url"], outline["title"], *outline["size"])
        ),
        part("Result", answer, SCRIPT_TOKENS),
        part("Console", "\n".join(page.events.take_log()) or "nothing new"),
        part("Text", outline["text"]),
        part("Controls", ", ".join(outline["controls"])),
    ]
    text = "\n".join(filter(None, parts))
    if urlsplit(outline["url"]).hostname in _OWN_HOSTS:
        return screened(context, text)
    return context.from_outside(outline["url"], text)
