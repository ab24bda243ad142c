"""What a program is told about the model gateway."""

from dataclasses import dataclass
from typing import Literal

ProtocolName = Literal["anthropic", "responses", "chat", "gemini"]


@dataclass(frozen=True)
class Gateway:
    #: The base address for Anthropic's and Gemini's clients, which add the version themselves.
    url: str
    key: str
    #: Without LiteLLM's prefix. The agent's model answers whatever name a program asks for.
    model: str
    #: The model's own. Requests in it are passed through whole.
    protocol: ProtocolName
    context_window: int
    max_output_tokens: int

    @property
    def openai_url(self) -> str:
        return f"{self.url}/v1"

    def environment(self) -> dict[str, str]:
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_AUTH_TOKEN": self.key,
            "OPENAI_BASE_URL": self.openai_url,
            "OPENAI_API_KEY": self.key,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": self.key,
        }
