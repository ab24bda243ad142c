"""A scripted model: an OpenAI-compatible server on loopback, for the demo, tests and benchmarks."""

import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from uuid import uuid4

EVENT_STREAM = {"Content-Type": "text/event-stream"}


@dataclass(frozen=True)
class Call:
    """A tool call for the script to answer with. A string for `arguments` is sent as it is."""

    name: str
    arguments: dict[str, Any] | str


def call(name: str, /, **arguments: Any) -> Call:
    return Call(name, arguments)


@dataclass(frozen=True)
class Raw:
    """An HTTP reply for the script to answer with, such as an error. Status 0 drops the connection.

    The body is sent as JSON, unless it is an iterator of bytes, which is streamed.
    """

    status: int
    body: Any = field(default_factory=lambda: {"error": {"message": "Scripted failure."}})
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Prompt:
    """A request, as a script sees it."""

    body: dict[str, Any]
    headers: dict[str, str]
    path: str = ""

    @property
    def text(self) -> str:
        return "\n".join(str(message.get("content") or "") for message in self.body.get("messages", []))

    @property
    def agent(self) -> str:
        return self._find(r"^You are ([^,\n]+), .* You report to")

    @property
    def issue(self) -> str:
        return self._find(r"^## Issue\n(?:<outside>\n.*\n)?([A-Z]+-\d+): ")

    @property
    def title(self) -> str:
        return self._find(r"^## Issue\n(?:<outside>\n.*\n)?[A-Z]+-\d+: (.*)")

    @property
    def tools(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def is_reply(self) -> bool:
        return "escalate" in self.tools and "block" not in self.tools

    @property
    def is_chat(self) -> bool:
        return "read_chat" in self.tools

    @property
    def turn(self) -> int:
        """How many times the model has answered in this conversation."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def results(self) -> list[str]:
        return [message["content"] for message in self.body["messages"] if message["role"] == "tool"]

    def _find(self, pattern: str) -> str:
        match = re.search(pattern, self.text, re.MULTILINE)
        return match[1] if match else ""


Answer = str | Call | Sequence[Call] | Raw
Script = Callable[[Prompt], Answer]


def in_turn(*answers: Answer) -> Script:
    """A script that gives these answers in each conversation, and then the last one again."""
    return lambda prompt: answers[min(prompt.turn, len(answers) - 1)]


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, script: Script, port: int = 0, *, keeps_prompts: bool = True) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.script, self.keeps_prompts = script, keeps_prompts
        self.prompts: list[Prompt] = []
        #: If set, prose is streamed word by word, and this is called before each.
        self.between_words: Callable[[], object] | None = None
        #: Input and output tokens of each answered call, by the server's own count.
        self.billed: list[tuple[int, int]] = []

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def reply_to(self, prompt: Prompt, size: int) -> Raw:
        if self.keeps_prompts:
            self.prompts.append(prompt)
        answer = self.script(prompt)
        if isinstance(answer, Raw):
            return answer
        message = _message(answer)
        asked = size // 4
        answered = min(len(json.dumps(message)) // 4, prompt.body.get("max_tokens") or 10**6)
        self.billed.append((asked, answered))
        finish_reason = "stop" if message["content"] else "tool_calls"
        choice = {"index": 0, "message": message, "finish_reason": finish_reason}
        usage = {"prompt_tokens": asked, "completion_tokens": answered, "total_tokens": asked + answered}
        body = {"id": uuid4().hex, "object": "chat.completion", "created": 0, "model": prompt.body["model"]}
        body |= {"choices": [choice], "usage": usage}
        if not prompt.body.get("stream"):
            return Raw(200, body)
        chunks = chunks_of(body)
        if self.between_words and message["content"]:
            chunks = _word_by_word(chunks, self.between_words)
        return Raw(200, events(chunks), EVENT_STREAM)


def events(payloads: Iterable[Any]) -> Iterator[bytes]:
    """Server-sent events, closed as OpenAI closes them."""
    for payload in payloads:
        yield f"data: {json.dumps(payload)}\n\n".encode()
    yield b"data: [DONE]\n\n"


def chunks_of(completion: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A whole chat completion as the chunks of a stream."""
    [choice] = completion["choices"]
    head = {name: completion[name] for name in ("id", "created", "model")} | {
        "object": "chat.completion.chunk"
    }
    delta = dict(choice["message"])
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    yield head | {"choices": [{"index": 0, "delta": delta}]}
    end = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    yield head | {"choices": [end], "usage": completion.get("usage")}


def _word_by_word(chunks: Iterator[dict[str, Any]], pause: Callable[[], object]) -> Iterator[dict[str, Any]]:
    whole = next(chunks)
    for word in re.findall(r"\s*\S+", whole["choices"][0]["delta"]["content"]):
        pause()
        yield whole | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": word}}]}
    yield from chunks


def _message(answer: str | Call | Sequence[Call]) -> dict[str, Any]:
    if isinstance(answer, str):
        return {"role": "assistant", "content": answer}
    calls = []
    for each in [answer] if isinstance(answer, Call) else answer:
        arguments = each.arguments if isinstance(each.arguments, str) else json.dumps(each.arguments)
        function = {"name": each.name, "arguments": arguments}
        calls.append({"id": f"call_{uuid4().hex[:12]}", "type": "function", "function": function})
    return {"role": "assistant", "content": None, "tool_calls": calls}


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"]))
        if len(request) < int(self.headers["Content-Length"]):
            raise ConnectionAbortedError
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.reply_to(Prompt(json.loads(request), headers, self.path), len(request))
        if not response.status:
            self.close_connection = True
            return
        is_stream = isinstance(response.body, Iterator)
        body = b"" if is_stream else json.dumps(response.body).encode()
        length = {"Transfer-Encoding": "chunked"} if is_stream else {"Content-Length": str(len(body))}
        self.send_response(response.status)
        for name, value in ({"Content-Type": "application/json"} | length | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        for piece in response.body if is_stream else ():
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n" if is_stream else body)

    def handle(self) -> None:
        # A caller that has timed out or been killed is gone by the time of the answer.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *arguments: Any) -> None:
        pass
