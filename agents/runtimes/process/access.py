"""A program's way to the board and to its model: one port in its sandbox, and the key of its run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from agents.adapters.gateway import Gateway
from agents.gateway.listing import gateway_for
from agents.gateway.payers import MODEL_VARIABLE
from agents.runs.live import LiveRun
from agents.workspace.sandbox import Bridge, Sandbox, Session


@dataclass(frozen=True)
class BoardAccess:
    session: Session
    live: LiveRun
    token: str
    #: Without /api.
    url: str

    @property
    def mcp_url(self) -> str:
        return f"{self.url}/api/mcp"

    @property
    def gateway(self) -> Gateway | None:
        model = self.live.agent.model
        return gateway_for(model, f"{self.url}/api/gateway", self.token) if model else None

    def environment(self) -> dict[str, str]:
        live, gateway = self.live, self.gateway
        return {
            **(gateway.environment() if gateway else {}),
            "PULSEBOARD_API_URL": self.url,
            "PULSEBOARD_MCP_URL": self.mcp_url,
            "PULSEBOARD_API_KEY": self.token,
            "PULSEBOARD_ISSUE_ID": str(live.issue.id),
            "PULSEBOARD_AGENT_ID": str(live.agent.pk),
            "PULSEBOARD_COMPANY_ID": str(live.company.id),
            "PULSEBOARD_RUN_ID": str(live.run.id),
        }


@contextmanager
def board_access(live: LiveRun, box: Sandbox, token: str) -> Iterator[BoardAccess]:
    """Opens the sandbox, with a bridge to the board besides those that it has."""
    from agents.runtimes.process.board_server import BoardServer  # slow to import

    bridge = Bridge(BoardServer({MODEL_VARIABLE: live.agent.model_id}).serve)
    with replace(box, bridges=[*box.bridges, bridge]).open() as session:
        yield BoardAccess(session, live, token, f"http://127.0.0.1:{session.port_of(bridge)}")
