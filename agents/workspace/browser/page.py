"""The one page that an agent has open, and what it can do there."""

import base64
import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from agents.core.process import Poll
from agents.workspace.browser.chromium import BrowserError, Chromium, Message
from agents.workspace.browser.events import Events, text_of
from agents.workspace.sandbox import Session
from company.access.masking import REDACTED, Mask

WIDTH, HEIGHT = 1280, 800
#: A page has settled when it has loaded and has made no request for this long. Some never do.
QUIET_SECONDS, SETTLE_SECONDS = 0.3, 10
APPEAR_SECONDS = 1
RETRY_SECONDS = 0.5
SCREENSHOT_TRIES = 3
KEYS = {"Enter": 13, "Tab": 9, "Escape": 27, "Backspace": 8, "Delete": 46}
KEYS |= {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}

_HELPERS = Path(__file__).with_name("page.js").read_text(encoding="utf-8")


class Page:
    def __init__(self, session: Session) -> None:
        self.chromium, self.events = Chromium(session, self._on_event), Events()
        self._variables, self._width = session.variables(), WIDTH
        #: The ids of the browser context, of the tab that is shown, and of our connection to that.
        self._context = self._tab = self._target = ""

    def begin(self, should_stop: Poll) -> Self:
        """Call it before each use."""
        self.chromium.should_stop = should_stop
        if not self._context:
            proxy = {"proxyServer": self._variables.get("http_proxy", "direct://")}
            # Chromium's own rule is to send no loopback address to a proxy.
            bypass = {"proxyBypassList": f"<-loopback>,{self._variables.get('no_proxy', '')}"}
            created = self.chromium.call("Target.createBrowserContext", **proxy, **bypass)
            self._context = created["browserContextId"]
            self.chromium.call("Browser.setDownloadBehavior", behavior="deny", browserContextId=self._context)
        self._show_newest_tab()
        return self

    def resize(self, width: int) -> None:
        self._width = width
        size = {"width": width, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **size)

    def open(self, url: str, may_be_starting: Poll) -> None:
        # By way of a blank page, since an address that differs only after its # would not load again.
        self._call("Page.navigate", url="about:blank")
        while (error := self._navigate(url)) == "net::ERR_CONNECTION_REFUSED" and may_be_starting():
            self._pause(RETRY_SECONDS)
        # The console names an HTTP status, and the page may be worth seeing.
        if error and error != "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
            raise BrowserError(f"{url} did not load: {error}.")
        self.settle()

    def _navigate(self, url: str) -> str:
        self.events.forget_requests()
        return self._call("Page.navigate", url=url).get("errorText", "")

    def _pause(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.chromium.receive(0.05)

    def click(self, target: str) -> None:
        # The page may still be drawing it.
        deadline = time.monotonic() + APPEAR_SECONDS
        while (point := self._helper("locate", target)) is None and time.monotonic() < deadline:
            self.chromium.receive(0.2)
        if point is None:
            controls = ", ".join(self.outline()["controls"][:40]) or "none"
            raise BrowserError(f"Nothing that is shown matches “{target}”. The page's controls: {controls}.")
        for kind in ("mouseMoved", "mousePressed", "mouseReleased") if point else ():
            button = {} if kind == "mouseMoved" else {"button": "left", "clickCount": 1}
            self._call("Input.dispatchMouseEvent", type=kind, x=point[0], y=point[1], **button)
        self.settle()

    def type(self, text: str) -> None:
        """Into the focused field, with Enter for a newline at its end. A key's name presses that key."""
        words, key = ("", text) if text in KEYS else (text.removesuffix("\n"), "Enter" * text.endswith("\n"))
        if words and self._helper("prepare", words):
            self._call("Input.insertText", text=words)
        if key:
            pressed = {"key": key, "code": key, "windowsVirtualKeyCode": KEYS[key]}
            self._call("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **pressed)
            self._call("Input.dispatchKeyEvent", type="keyUp", **pressed)
        self.settle()

    def evaluate(self, script: str) -> str:
        """Its value as text. As in the console, `await` works and a name can be declared again."""
        options = {"replMode": True, "userGesture": True}
        reply = self._call("Runtime.evaluate", expression=script, **options)
        if "Illegal return" in text_of(reply["result"]) and "exceptionDetails" in reply:
            reply = self._call("Runtime.evaluate", expression=f"async () => {{{script}\n}}", **options)
        if "objectId" not in (value := _result_of(reply)):
            return "" if value["type"] == "undefined" else text_of(value)
        show = f"function () {{ return ({_HELPERS}).show(this); }}"
        call = {"objectId": value["objectId"], "functionDeclaration": show, "awaitPromise": True}
        return _result_of(self._call("Runtime.callFunctionOn", **call)).get("value", "")

    def outline(self) -> Message:
        return self._helper("outline")

    def screenshot(self, mask: Mask) -> bytes | None:
        """With the secrets in its texts masked meanwhile. None if the page keeps drawing them anew."""
        if not mask:
            return self._capture()
        texts = _result_of(self._call("Runtime.evaluate", expression=f"{_HELPERS}.texts()"))["objectId"]
        try:
            changes = _masked(self._method(texts, "read"), mask)
            for _ in range(SCREENSHOT_TRIES):
                self._method(texts, "swap", changes)
                picture = self._capture()
                if not (changes := _masked(self._method(texts, "read"), mask)):
                    return picture
            return None
        finally:
            # The page may have gone on to another address.
            with suppress(BrowserError):
                self._method(texts, "restore")
                self._call("Runtime.releaseObject", objectId=texts)

    def _capture(self) -> bytes:
        return base64.b64decode(self._call("Page.captureScreenshot")["data"])

    def _method(self, object_id: str, name: str, argument: Any = None) -> Any:
        call = {"objectId": object_id, "arguments": [{"value": argument}], "returnByValue": True}
        function = f"function (argument) {{ return this.{name}(argument); }}"
        return _result_of(self._call("Runtime.callFunctionOn", functionDeclaration=function, **call)).get(
            "value"
        )

    def settle(self) -> None:
        deadline = (began := time.monotonic()) + SETTLE_SECONDS
        while (now := time.monotonic()) < deadline:
            if not self.events.is_loading and now > max(began, self.events.last_request) + QUIET_SECONDS:
                break
            self.chromium.receive(0.05)
        else:
            self.events.log(f"The page was still loading after {SETTLE_SECONDS} seconds.")
            self.events.forget_requests()
        self._show_newest_tab()

    def _show_newest_tab(self) -> None:
        """A link may have opened another tab, and a script may have closed this one."""
        found = self.chromium.call("Target.getTargets")["targetInfos"]
        tabs = [
            each["targetId"]
            for each in found
            if (each["type"], each.get("browserContextId")) == ("page", self._context)
        ]
        if tabs == [self._tab]:
            return
        blank = {"url": "about:blank", "browserContextId": self._context}
        others = [tab for tab in tabs if tab != self._tab]
        self._tab = others[0] if others else self.chromium.call("Target.createTarget", **blank)["targetId"]
        for tab in set(tabs) - {self._tab}:
            self.chromium.call("Target.closeTarget", targetId=tab)
        attached = self.chromium.call("Target.attachToTarget", targetId=self._tab, flatten=True)
        self._target = attached["sessionId"]
        self.events.forget_requests()
        for domain in ("Page", "Runtime", "Log", "Network"):
            self._call(f"{domain}.enable")
        # The agent looks again because it has changed the files.
        self._call("Network.setCacheDisabled", cacheDisabled=True)
        self.resize(self._width)

    def _helper(self, name: str, *arguments: str) -> Any:
        expression = f"{_HELPERS}.{name}(...{json.dumps(arguments)})"
        reply = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        return _result_of(reply).get("value")

    def _call(self, method: str, /, **params: Any) -> Message:
        return self.chromium.call(method, self._target, **params)

    def _on_event(self, name: str, params: Message) -> None:
        if name == "Page.javascriptDialogOpening":
            # The page stands still until this is answered.
            self.chromium.send("Page.handleJavaScriptDialog", self._target, accept=True)
        self.events.note(name, params)


def _masked(texts: list[str], mask: Mask) -> list[tuple[int, str, str]]:
    """Each text that holds a secret or, as in highlighted code, part of one: its place, and old and new."""
    marked, start, changes = mask.replace("".join(texts), lambda piece: "\0" * len(piece)), 0, []
    for place, text in enumerate(texts):
        part, start = marked[start : start + len(text)], start + len(text)
        new = text if part == text else re.sub("\0+", REDACTED, part)
        # Joined to its neighbours, a short secret is no longer a whole word.
        if (new := mask(new) if mask.words else new) != text:
            changes.append((place, text, new))
    return changes


def _result_of(reply: Message) -> Message:
    if "exceptionDetails" in reply:
        raise BrowserError(text_of(reply["result"]))
    return reply["result"]
