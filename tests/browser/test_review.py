"""Reviewing a diff, and pictures in comments."""

import pytest
from django.core.files.base import ContentFile
from playwright.sync_api import expect

from tasks.actions.comments import add_comment
from tasks.actions.documents import attach
from tasks.actions.projects import create_project
from tasks.text.attachments import markdown_for
from tests.support.cast import fresh
from tests.support.pictures import picture
from tests.support.repositories import commit_files
from tests.support.workspaces import Hands, require_sandbox

PASTE = """(field, bytes) => {
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([new Uint8Array(bytes)], "shot.png"));
  field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


@pytest.mark.long
def test_a_review_is_written_on_lines_over_a_reload_and_two_tabs(acme, page, tmp_path, check_accessibility):
    require_sandbox()
    source = commit_files(tmp_path / "shop", {"cart.py": "def total():\n    return 1\n"})
    issue = acme.issue(project=create_project(acme.owner, name="Shop", cwd=str(source)))
    hands = Hands(acme.engineer, issue)
    hands.edit_file("cart.py", "return 1", '# Tea\n    return len("ab") + 1')
    hands.finish("Done.")
    page.goto(issue.get_absolute_url())
    page.get_by_role("link", name="Review line by line").click()
    comment, add = (
        page.get_by_role("textbox", name="Comment"),
        page.get_by_role("button", name="Add to review"),
    )

    page.get_by_role("button", name="Comment on line 3").click()
    comment.fill("Why ab?")
    page.reload()
    expect(comment).to_have_value("Why ab?")
    page.get_by_role("button", name="Ask for changes").click()
    expect(page.get_by_text("Add this comment to your review")).to_be_visible()
    add.click()
    expect(page.get_by_text("1 comment not sent yet")).to_be_visible()
    expect(add).to_have_count(0)

    other = page.context.new_page()
    other.goto(page.url)
    other.locator(".code").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter", "O", "k", "Control+Enter"):
        other.keyboard.press(key)
    expect(other.get_by_text("2 comments not sent yet")).to_be_visible()
    for scheme in ("light", "dark"):
        other.emulate_media(color_scheme=scheme)
        check_accessibility(other)

    page.get_by_role("button", name="Ask for changes").click()
    page.wait_for_url(f"**{issue.get_absolute_url()}")
    review = issue.comments.latest("number").body
    assert fresh(issue).status == "todo" and "a removed line\n```\n    return 1\n```\nOk" in review
    assert "cart.py:3" in review and "Why ab?" in review


def test_a_pasted_picture_shows_in_a_comment_and_a_drawing_runs_and_loads_nothing(acme, page, site):
    issue, asked = acme.issue(), []
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="30" height="30"><image href="{site}/spy"/>'
        f'<script>fetch("{site}/spy")</script></svg>'
    )
    chart = attach(acme.owner, issue=issue, file=ContentFile(drawing.encode(), name="chart.SVG"))
    add_comment(acme.owner, issue=issue, body=f"{markdown_for(chart)} ![far]({site}/spy)")
    page.on("request", lambda request: asked.append(request.url))
    page.goto(issue.get_absolute_url())
    page.locator("#comment-body").evaluate(PASTE, list(picture()))
    expect(page.locator("#comment-preview img")).to_have_count(1)
    page.get_by_role("button", name="Comment", exact=True).click()
    expect(page.locator("#comment-body")).to_have_value("")
    for name, width in (("chart.SVG", 30), ("shot.png", 64)):
        expect(page.get_by_role("img", name=name)).to_have_js_property("naturalWidth", width)
    assert not [url for url in asked if "spy" in url]
