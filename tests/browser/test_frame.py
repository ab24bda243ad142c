from playwright.sync_api import expect


def test_a_missing_page_says_so_and_the_console_is_watched(page, console_errors, check_accessibility):
    page.goto("/nowhere")

    expect(page.get_by_role("heading")).to_have_text("Not found")
    check_accessibility(page)
    assert "404" in console_errors.pop()
