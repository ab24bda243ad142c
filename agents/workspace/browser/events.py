"""What a page reports: its console, and whether it is still loading."""

import json
import time
from collections import Counter

from agents.workspace.browser.chromium import Message

LOG_LINES = 200
#: Further down, a stack is mostly the framework's.
STACK_LINES = 5
#: These stay open for as long as the page does.
_ENDLESS = ("EventSource", "Media")


def text_of(value: Message) -> str:
    """A JavaScript value, as the console shows it."""
    if value.get("subtype") != "error" and (preview := value.get("preview")):
        return "{" + ", ".join(f"{each['name']}: {each.get('value')}" for each in preview["properties"]) + "}"
    if "value" in value:
        return value["value"] if value["type"] == "string" else json.dumps(value["value"])
    text = str(value.get("description", value["type"]))
    return "\n".join(text.split("\n")[:STACK_LINES]) if value.get("subtype") == "error" else text


class Events:
    def __init__(self) -> None:
        self.last_request = 0.0
        self._requests: set[str] = set()
        self._errors: Counter[str] = Counter()
        self._other_lines: Counter[str] = Counter()

    @property
    def is_loading(self) -> bool:
        return bool(self._requests)

    def forget_requests(self) -> None:
        self._requests.clear()

    def note(self, name: str, params: Message) -> None:
        match name:
            case "Network.requestWillBeSent" if params.get("type") not in _ENDLESS:
                self._track(params["requestId"], is_open=True)
            case "Network.loadingFinished" | "Network.loadingFailed" | "Network.responseReceived":
                self._track(params["requestId"], is_open=False)
            # On a busy machine, a page that loads has long gaps between its requests.
            case "Page.frameStartedLoading":
                self._track(params["frameId"], is_open=True)
            case "Page.frameStoppedLoading" | "Page.frameDetached":
                self._track(params["frameId"], is_open=False)
            case "Runtime.consoleAPICalled":
                line = f"{params['type']}: {' '.join(map(text_of, params['args']))}"
                self.log(line, is_error=params["type"] in ("error", "assert"))
            case "Runtime.exceptionThrown":
                details = params["exceptionDetails"]
                self.log(
                    f"{details['text']} {text_of(details.get('exception', {'type': ''}))}", is_error=True
                )
            case "Log.entryAdded" if not (entry := params["entry"]).get("url", "").endswith("/favicon.ico"):
                if entry["level"] in ("error", "warning"):
                    line = f"{entry['level']}: {entry['text']} {entry.get('url', '')}"
                    self.log(line, is_error=entry["level"] == "error")
            case "Page.javascriptDialogOpening":
                self.log(f"{params['type']}, answered with OK: {params['message']}")

    def _track(self, request: str, *, is_open: bool) -> None:
        (self._requests.add if is_open else self._requests.discard)(request)
        self.last_request = time.monotonic()

    def log(self, line: str, *, is_error: bool = False) -> None:
        lines, line = self._errors if is_error else self._other_lines, line.strip()[:2000]
        if line in lines or len(lines) < LOG_LINES:
            lines[line] += 1

    def take_log(self) -> list[str]:
        """The lines since the last call. Errors come first, so that chatter never crowds them out."""
        lines = [*self._errors.items(), *self._other_lines.items()]
        self._errors, self._other_lines = Counter(), Counter()
        return [line + f" ({times} times)" * (times > 1) for line, times in lines]
