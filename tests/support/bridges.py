"""A bridge out of a sandbox to a server of the test's own."""

import asyncio
from pathlib import Path

from agents.workspace.sandbox.bridges import splice


def forward_to(address):
    """Pass each connection on to a server's Unix socket or TCP port."""

    async def serve(reader, writer):
        if isinstance(address, Path):
            server = await asyncio.open_unix_connection(address)
        else:
            server = await asyncio.open_connection(*address)
        await splice((reader, writer), server)

    return serve
