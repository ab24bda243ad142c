"""Real Chromium. Any error in its console fails the test."""

import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.core.signals import request_finished, request_started
from django.db import connections
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from tests.support.waiting import wait_until

AXE = next((Path(__file__).parent / "vendor").glob("axe-*.js"))
PATIENCE_MS = 30_000
# The first draws no window of its own around each page, which is most of the time of a short test.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    assert program, "Browser tests need Chromium on PATH."
    expect.set_options(timeout=PATIENCE_MS)
    # Playwright keeps an event loop on this thread, which Django takes for asynchronous code.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"
        arguments = ["--disable-background-networking", "--no-proxy-server", only_loopback]
        yield playwright.chromium.launch(executable_path=program, args=arguments)
        connections.close_all()


@pytest.fixture
def console_errors():
    """A test that provokes an error on purpose takes it out of this list."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def new_page(browser, console_errors):
    """Opens a browser that nobody has signed in to. Takes the options of Playwright's `new_context`."""
    contexts = []

    def open_one(**options):
        context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}, **options})
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", lambda message: message.type == "error" and console_errors.append(message.text))
        context.on("weberror", lambda failure: console_errors.append(str(failure.error)))
        return context.new_page()

    yield open_one
    for context in contexts:
        context.close()


@pytest.fixture
def site(live_server, transactional_db):
    """The server's address. Its last requests are waited for before the database is emptied."""
    busy, changed = set(), threading.Condition()

    def note(signal, **_):
        with changed:
            (busy.add if signal is request_started else busy.discard)(threading.get_ident())
            changed.notify_all()

    request_started.connect(note)
    request_finished.connect(note)
    yield live_server.url
    with changed:
        changed.wait_for(lambda: not busy, timeout=10)
    request_started.disconnect(note)
    request_finished.disconnect(note)


@pytest.fixture
def page_for(site, new_page):
    """Opens a browser on the server, signed in as an actor's user or, with None, as nobody."""

    def open_as(actor, **options):
        page = new_page(base_url=site, **options)
        if actor:
            client = Client()
            client.force_login(actor.member.user)
            cookies = [
                {"name": name, "value": each.value, "url": site} for name, each in client.cookies.items()
            ]
            page.context.add_cookies(cookies)
        return page

    return open_as


@pytest.fixture
def page(site, acme, page_for):
    """Maria's browser."""
    return page_for(acme.owner)


@pytest.fixture
def slow():
    """Holds back a page's requests to an address until the block ends. Gives a way to wait for the first."""

    @contextmanager
    def hold(page, address):
        held = []
        page.route(address, lambda route: route.continue_() if held is None else held.append(route))
        # Playwright hands over its events only during a call.
        yield lambda: wait_until(lambda: page.evaluate("true") and held)
        routes, held = held, None
        for route in routes:
            route.continue_()

    return hold


@pytest.fixture
def check_accessibility():
    """Fails if axe-core finds anything serious on the page as it stands."""

    def check(page):
        page.evaluate(AXE.read_text(encoding="utf-8"))
        violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(found => found.violations)")
        serious = [
            f"{each['id']}: {node['html'][:200]} {node['failureSummary']}"
            for each in violations
            if each["impact"] in ("serious", "critical")
            for node in each["nodes"][:3]
        ]
        assert not serious, "\n".join([page.url, *serious])

    return check
