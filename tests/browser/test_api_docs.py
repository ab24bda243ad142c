from playwright.sync_api import expect


def test_the_api_can_be_browsed_without_signing_in(page_for):
    page = page_for(None)
    page.goto("/api/docs")
    page.get_by_text("List activity").click()
    expect(page.get_by_text("What everyone did, newest first")).to_be_visible()
