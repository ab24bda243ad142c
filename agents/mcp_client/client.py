"""Talking to somebody else's MCP server. The SDK is slow to import, and so is this module."""

import base64
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import IO, Any, TypeVar

import httpx2
import orjson
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from agents.adapters.config import ServerConfig
from agents.adapters.stored_secrets import unseal
from agents.core.background import Stopped, on_event_loop, wait_for
from agents.core.process import ON_REQUEST, Poll, never
from agents.models.mcp import McpServer
from company.access.network import refuse_private
from company.core.errors import AgainstRule, Refusal
from company.core.text import shorten

T = TypeVar("T")

MOST_TOOLS = 500
KEPT_ERROR_BYTES = 400
_NOT_UNDERSTOOD = (types.PARSE_ERROR, types.METHOD_NOT_FOUND, types.INVALID_PARAMS)


class ServerFailed(AgainstRule):
    """Its message may quote the server, so treat it as outside text."""

    code = "mcp_server_failed"


@dataclass
class _Exchange:
    """How far a call got, which says whether it can have had an effect."""

    #: The handshake is over, and the question is on its way.
    has_asked: bool = False
    #: Of the POSTs since the handshake began or ended. The SDK reports every one as an internal error.
    statuses: list[int] = field(default_factory=list)

    async def note(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.statuses.append(response.status_code)

    def was_refused(self, error: BaseException) -> bool:
        if self.statuses and 400 <= self.statuses[0] < 500:
            return True
        return isinstance(error, MCPError) and error.code in _NOT_UNDERSTOOD

    def cause_of(self, error: BaseException) -> str:
        said = shorten(str(error), 400).rstrip(".") or type(error).__name__
        if (status := self.statuses[-1] if self.statuses else 200) < 400:
            return said
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return f"it answered {status}, so it does not accept its headers' key. An owner must fix that"
        return f"it answered {status}: {said}"


def list_tools(server: McpServer) -> list[types.Tool]:
    async def every_page(client: Client) -> list[types.Tool]:
        tools: dict[str, types.Tool] = {}
        # Only a missing cursor marks the last page. An empty one is as good as any other.
        cursor, asked = None, set[str | None]()
        while cursor not in asked and len(tools) <= MOST_TOOLS:
            asked.add(cursor)
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: tool for tool in page.tools}
            cursor = page.next_cursor
        return list(tools.values())

    tools = _ask(server, every_page, never, writes=False)
    if len(tools) > MOST_TOOLS:
        raise ServerFailed(f"It has more than {MOST_TOOLS} tools.")
    return tools


def call_tool(
    server: McpServer, name: str, arguments: dict[str, Any], should_stop: Poll, show: Callable[[bytes], str]
) -> str:
    """`show` gets each picture, and returns the text that stands for it."""
    result = _ask(server, lambda client: client.call_tool(name, arguments), should_stop, writes=True)
    text = "\n".join(_text_of(part, show) for part in result.content)
    if not text and result.structured_content is not None:
        text = orjson.dumps(result.structured_content).decode()
    if result.is_error:
        raise ServerFailed(text)
    return text


def _text_of(part: types.ContentBlock, show: Callable[[bytes], str]) -> str:
    match part:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink():
            return f"{part.name}: {part.uri}"
        case types.ImageContent(data=data):
            return _picture_of(data, show)
        case types.EmbeddedResource(resource=types.BlobResourceContents(blob=data, mime_type=str(kind))):
            if kind.startswith("image/"):
                return _picture_of(data, show)
    return f"[One {part.type} is left out: only text and pictures are passed on.]"


def _picture_of(data: str, show: Callable[[bytes], str]) -> str:
    """The call has had its effect, so neither a bad picture nor a pause may fail it."""
    try:
        return show(base64.b64decode(data))
    except (ValueError, Refusal) as error:
        return f"[A picture is left out. {error}]"


def _ask(
    server: McpServer, question: Callable[[Client], Awaitable[T]], should_stop: Poll, *, writes: bool
) -> T:
    config = ServerConfig.parse(server.config)
    secrets = unseal(server.company, server.id, [*config.env, *config.headers])
    exchange, was_refused = _Exchange(), False

    async def converse(errors: IO[bytes]) -> T:
        way = _by_command(config, secrets, errors) if config.command else _by_url(config, secrets, exchange)
        async with Client(way, cache=None, validate_tool_results=False) as client:
            exchange.has_asked, exchange.statuses = True, []
            return await question(client)

    with tempfile.TemporaryFile() as errors:
        try:
            return wait_for(on_event_loop(converse(errors)), config.timeout_seconds, should_stop)
        except Stopped:
            cause = ON_REQUEST
        except TimeoutError:
            cause = f"no answer came within {config.timeout_seconds:,} seconds"
        except Exception as errors_raised:
            error = _first_of(errors_raised)
            cause, was_refused = exchange.cause_of(error), exchange.was_refused(error)
        errors.seek(max(errors.seek(0, 2) - KEPT_ERROR_BYTES, 0))
        said = errors.read(KEPT_ERROR_BYTES).decode(errors="replace")
    if was_refused:
        fate = "The server refused the call, which had no effect"
    elif not exchange.has_asked:
        fate = "The call was not made"
    else:
        fate = "The call broke off" + ", and may or may not have had its effect" * writes
    raise ServerFailed(f"{fate}: {cause}. {said}".strip())


def _first_of(error: BaseException) -> BaseException:
    return _first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _by_command(config: ServerConfig, env: dict[str, str], errors: Any) -> Any:
    program = StdioServerParameters(command=config.command, args=config.args, env=env, cwd=Path.home())
    return stdio_client(program, errors)


@asynccontextmanager
async def _by_url(config: ServerConfig, headers: dict[str, str], exchange: _Exchange) -> AsyncIterator[Any]:
    hooks: dict[str, list[Any]] = {
        "request": [] if config.may_be_private else [_watch_connection],
        "response": [exchange.note],
    }
    timeout = httpx2.Timeout(None, connect=10)
    async with (
        httpx2.AsyncClient(headers=headers, timeout=timeout, trust_env=False, event_hooks=hooks) as http,
        streamable_http_client(config.url, http_client=http) as streams,
    ):
        yield streams


async def _watch_connection(request: httpx2.Request) -> None:
    request.extensions["trace"] = _refuse_private_peer


async def _refuse_private_peer(event: str, facts: dict[str, Any]) -> None:
    """Runs before any byte is sent."""
    if event == "connection.connect_tcp.complete":
        stream = facts["return_value"]
        try:
            refuse_private(stream.get_extra_info("server_addr")[0])
        except PermissionError:
            await stream.aclose()
            raise
