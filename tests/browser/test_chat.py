"""The chat, with a real worker and a model that writes slowly."""

import threading

import pytest
from playwright.sync_api import expect

from tasks.models import Attachment


@pytest.mark.long
def test_an_answer_streams_into_two_tabs_and_links_its_issues(
    worker, acme, model, monkeypatch, page, page_for, check_accessibility
):
    acme.issue("Fix the till")
    was_seen = threading.Event()
    words = iter([lambda: None] * 5)
    monkeypatch.setattr(model, "between_words", lambda: next(words, lambda: was_seen.wait(60))())
    model.script = lambda prompt: "I looked at <b>it</b>, and it is all about ACM-1."
    phone = page_for(acme.owner, viewport={"width": 390, "height": 700}, color_scheme="dark")
    phone.goto("/ACM/chat")
    page.goto("/ACM/board")
    page.keyboard.press("m")
    box = page.get_by_label("Message", exact=True)
    expect(box).to_be_focused()
    page.get_by_label("Attach files").set_input_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a"}
    )
    box.fill("What is stuck?")
    box.press("Enter")
    box.press("Enter")
    try:
        for tab in (page, phone):
            expect(tab.locator(".chat-answer")).to_contain_text("I looked at <b>it</b>")
        expect(box).to_have_value("")
        box.fill("A draft")
        check_accessibility(phone)
    finally:
        was_seen.set()
    for tab in (page, phone):
        expect(tab.locator("#message-2").get_by_role("link", name="ACM-1")).to_be_visible()
        expect(tab.locator(".chat-line")).to_have_count(2)
    expect(box).to_have_value("A draft")
    assert (Attachment.objects.get().name, len(model.prompts)) == ("a.txt", 1)
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
