import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents.adapters.gateway import Gateway
from agents.adapters.presets.base import CALL_SECONDS, NO_OP, Acp, Launch, json_object_in

#: By the model's own protocol, so that the gateway passes requests through whole: the client and its path.
_CLIENTS = {
    "anthropic": ("@ai-sdk/anthropic", "/v1"),
    "responses": ("@ai-sdk/openai", "/v1"),
    "chat": ("@ai-sdk/openai-compatible", "/v1"),
    "gemini": ("@ai-sdk/google", "/v1beta"),
}
_USAGE = """
    SELECT total(tokens_input + tokens_cache_read + tokens_cache_write) AS input,
        total(tokens_output + tokens_reasoning) AS output
    FROM session
"""
# It does not ask about shell text in which it finds no program's name, such as `> file`. So each gets one.
_PLUGIN = """
const before = %s, given = process.env.PULSEBOARD_XDG_CONFIG_HOME;
if (given) process.env.XDG_CONFIG_HOME = given; else delete process.env.XDG_CONFIG_HOME;
export const Pulseboard = async () => ({
  "tool.execute.before": async ({tool}, {args}) => {
    if (tool === "bash" && !args.command.startsWith(before)) args.command = before + args.command;
  },
});
"""


class OpenCode(Acp):
    name, title, command = "opencode", "OpenCode", "opencode"
    hosts = ("chatgpt.com", "auth.openai.com", "api.openai.com", "*.githubcopilot.com")
    plans, login = "a ChatGPT or Copilot plan", ("auth", "login")
    folder_variable, credentials = "XDG_DATA_HOME", "opencode/auth.json"
    key_variables = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY")
    read_by_commands, instruction_files = ("opencode/tool-output",), ("AGENTS.md", "CLAUDE.md")
    read_with_files = (*instruction_files, "CONTEXT.md")
    plugin_paths = (
        *(f"{folder}opencode.{kind}" for folder in ("", ".opencode/") for kind in ("json", "jsonc")),
        *(".opencode/plugin", ".opencode/plugins"),
    )
    # Over ACP it reports only the last call of a turn.
    usage_arguments = ("db", "--pure", "--format", "json", _USAGE)

    def arguments(self, launch: Launch) -> list[str]:
        return ["acp"]

    def environment(self, launch: Launch) -> dict[str, str]:
        turned_off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "PROJECT_CONFIG")
        return {
            **{f"OPENCODE_DISABLE_{feature}": "1" for feature in turned_off},
            # Its commands inherit this variable and other tools read it, so it is set only when it must be.
            **({self.folder_variable: str(launch.folder)} if launch.sign_in else {}),
            "OPENCODE_DB": str(launch.folder / "sessions.db"),
            "OPENCODE_CONFIG_CONTENT": json.dumps(_settings(launch)),
        }

    def extended_variables(self, launch: Launch, given: Mapping[str, str]) -> dict[str, str]:
        # Its plugin puts the given one back, for commands.
        kept = {"PULSEBOARD_XDG_CONFIG_HOME": given.get("XDG_CONFIG_HOME", "")}
        return kept | {"XDG_CONFIG_HOME": str(launch.folder / "config")}

    def files(self, launch: Launch) -> dict[str, str]:
        # With the last two it does not wait to download a library for plugins.
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        return {
            "config/opencode/plugins/pulseboard.js": _PLUGIN % json.dumps(NO_OP),
            "config/opencode/package-lock.json": json.dumps(lock),
            "config/opencode/node_modules/.keep": "",
        }

    def has_plan(self, sign_in: Path) -> bool:
        accounts = json_object_in(sign_in / self.credentials).values()
        return bool(accounts) and all(isinstance(it, dict) and it.get("type") == "oauth" for it in accounts)


def _settings(launch: Launch) -> dict[str, Any]:
    settings = {
        "permission": {"*": "ask", "question": "deny"},
        "agent": {"title": {"disable": True}},
        "experimental": {"continue_loop_on_deny": True, "mcp_timeout": CALL_SECONDS * 1000},
        "share": "disabled",
        "snapshot": False,
        # With no other model, it would send the code to its maker's free ones.
        "disabled_providers": ["opencode"],
    }
    return settings | (_gateway_settings(launch.gateway) if launch.gateway else {})


def _gateway_settings(gateway: Gateway) -> dict[str, Any]:
    client, path = _CLIENTS[gateway.protocol]
    limit = {"context": gateway.context_window, "output": gateway.max_output_tokens}
    provider = {
        "npm": client,
        "options": {"baseURL": gateway.url + path, "apiKey": "{env:OPENAI_API_KEY}"},
        "models": {gateway.model: {"limit": limit}},
    }
    return {
        "provider": {"pulseboard": provider},
        "enabled_providers": ["pulseboard"],
        "model": f"pulseboard/{gateway.model}",
    }
