import json
from pathlib import Path

from agents.adapters.presets.base import CALL_SECONDS, Launch, Preset, json_object_in

_HOOKS = ("PreToolUse", "PostToolUse")


class Codex(Preset):
    name, title, command, protocol = "codex", "Codex", "codex", "codex"
    hosts = ("chatgpt.com", "auth.openai.com", "api.openai.com")
    plans, login = "a ChatGPT plan", ("login", "--device-auth")
    folder_variable, credentials = "CODEX_HOME", "auth.json"
    key_variables = ("CODEX_API_KEY",)
    read_by_commands = ("skills", "shell_snapshots")
    instruction_files = ("AGENTS.md",)

    def arguments(self, launch: Launch) -> list[str]:
        hook = f'[{{hooks=[{{type="command", command={json.dumps(launch.hook)}}}]}}]'
        return [
            *("exec", "--json", "--ignore-user-config", "--skip-git-repo-check"),
            # It is in Pulseboard's sandbox, inside which its own cannot start. Its hooks do the asking.
            *("--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"),
            *(f"--config=hooks.{event}={hook}" for event in _HOOKS),
            *(f"--config={name}={json.dumps(value)}" for name, value in _settings(launch).items()),
        ]

    def last_arguments(self, launch: Launch) -> list[str]:
        return ["resume", launch.session_id, "-"] if launch.session_id else []

    def environment(self, launch: Launch) -> dict[str, str]:
        # It reports when a limit resets in local time, without the zone.
        return {self.folder_variable: str(launch.folder), "TZ": "UTC"}

    def has_plan(self, sign_in: Path) -> bool:
        stored = json_object_in(sign_in / self.credentials)
        return stored.get("auth_mode", "chatgpt") == "chatgpt" and bool(stored.get("tokens"))


def _settings(launch: Launch) -> dict[str, object]:
    settings: dict[str, object] = {
        "analytics.enabled": False,
        "check_for_update_on_startup": False,
        "features.plugins": False,
        # It would follow a link from AGENTS.md to its own tokens.
        "project_doc_max_bytes": 0,
    }
    if launch.mcp_url:
        settings |= {
            "mcp_servers.pulseboard.url": launch.mcp_url,
            "mcp_servers.pulseboard.bearer_token_env_var": "PULSEBOARD_API_KEY",
            "mcp_servers.pulseboard.tool_timeout_sec": CALL_SECONDS,
            "mcp_servers.pulseboard.required": True,
        }
    if gateway := launch.gateway:
        settings |= {
            "model": gateway.model,
            "model_context_window": gateway.context_window,
            "model_provider": "pulseboard",
            "model_providers.pulseboard.name": "Pulseboard",
            "model_providers.pulseboard.base_url": gateway.openai_url,
            "model_providers.pulseboard.env_key": "OPENAI_API_KEY",
            "model_providers.pulseboard.supports_websockets": False,
            "model_providers.pulseboard.stream_idle_timeout_ms": CALL_SECONDS * 1000,
            "web_search": "disabled",
        }
    return settings
