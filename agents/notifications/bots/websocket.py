"""A WebSocket of JSON messages for a plain thread. Its event loop runs only during a call."""

import asyncio
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from typing import Any, Self

from tasks.intake.services.chat import TIMEOUT_SECONDS, Outcome, PostError

#: A connection that a sleep or a router has cut is noticed by a ping.
PING_SECONDS = 30


class WebSocket:
    def __init__(self, url: str) -> None:
        self.url, self.runner, self.opened = url, asyncio.Runner(), AsyncExitStack()
        self.receiving: asyncio.Task[Any] | None = None

    def __enter__(self) -> Self:
        try:
            self._run(self._open())
        except PostError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        with self.runner:
            self.runner.run(self.opened.aclose())

    def receive(self, seconds: float) -> dict[str, Any]:
        """Empty if nothing comes in that time."""
        return self._run(self._receive(seconds))

    def send(self, message: dict[str, Any]) -> None:
        self._run(self.socket.send_json(message))

    async def _open(self) -> None:
        import aiohttp  # slow to import

        session = await self.opened.enter_async_context(aiohttp.ClientSession(trust_env=True))
        async with asyncio.timeout(TIMEOUT_SECONDS):
            self.socket = await self.opened.enter_async_context(
                session.ws_connect(self.url, heartbeat=PING_SECONDS)
            )

    async def _receive(self, seconds: float) -> dict[str, Any]:
        from aiohttp import WSMsgType

        # Not aiohttp's own timeout, which every ping starts again.
        self.receiving = self.receiving or asyncio.create_task(self.socket.receive())
        await asyncio.wait([self.receiving], timeout=seconds)
        if not self.receiving.done():
            return {}
        frame, self.receiving = self.receiving.result(), None
        if frame.type != WSMsgType.TEXT:
            raise ConnectionResetError
        return frame.json()

    def _run(self, step: Coroutine[Any, Any, Any]) -> Any:
        from aiohttp import ClientError

        try:
            return self.runner.run(step)
        except (ClientError, OSError) as error:
            # The error's own text can hold the address, which is a credential.
            raise PostError(Outcome.LATER, f"its connection was lost ({type(error).__name__})") from None
