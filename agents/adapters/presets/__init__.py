"""How well-known coding agents are started and signed in."""

from agents.adapters.presets.base import Acp, Launch, Preset
from agents.adapters.presets.claude_code import ClaudeCode
from agents.adapters.presets.codex import Codex
from agents.adapters.presets.gemini import Gemini
from agents.adapters.presets.opencode import OpenCode

__all__ = ["CODING_AGENTS", "PRESETS", "Launch", "Preset"]

#: The presets that name their program.
CODING_AGENTS = {preset.name: preset for preset in (ClaudeCode(), Codex(), Gemini(), OpenCode())}
PRESETS: dict[str, Preset] = {**CODING_AGENTS, Acp.name: Acp()}
