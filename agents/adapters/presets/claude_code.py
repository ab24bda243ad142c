import json
from pathlib import Path

from agents.adapters.presets.base import CALL_SECONDS, Launch, Preset

# Without those that wait for a person at the terminal, or that schedule work outside the board.
_TOOLS = "Bash,Read,Edit,Write,NotebookEdit,WebFetch,WebSearch,Task,TaskStop,Skill"
_HOOKS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
#: Keeps the tokens apart from the settings and the sessions.
_TOKENS_VARIABLE = "CLAUDE_SECURESTORAGE_CONFIG_DIR"


class ClaudeCode(Preset):
    name, title, command, protocol = "claude-code", "Claude Code", "claude", "claude-code"
    hosts = ("api.anthropic.com", "platform.claude.com", "claude.ai")
    plans, login = "a Claude plan", ("auth", "login")
    folder_variable, credentials = "CLAUDE_CONFIG_DIR", ".credentials.json"
    read_by_commands, written_by_commands = ("projects",), ("shell-snapshots", "session-env")
    instruction_files = ("CLAUDE.md", ".claude/CLAUDE.md")
    key_variables = (
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        *(f"CLAUDE_CODE_USE_{cloud}" for cloud in ("BEDROCK", "VERTEX", "FOUNDRY")),
    )

    def arguments(self, launch: Launch) -> list[str]:
        # Claude Code fills the variable in, so the key stays out of the process list.
        headers = {"Authorization": "Bearer ${PULSEBOARD_API_KEY}"}
        board = {"pulseboard": {"type": "http", "url": launch.mcp_url, "headers": headers}}
        hook = [{"hooks": [{"type": "command", "command": launch.hook}]}]
        settings: dict[str, object] = {"hooks": dict.fromkeys(_HOOKS, hook), "disableAllHooks": False}
        if launch.sign_in:
            # It reads a file that its prompt names with an @, and runs no hook for that.
            settings["permissions"] = {"deny": [f"Read(/{launch.sign_in}/**)"]}
        return [
            *("--print", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"),
            *("--mcp-config", json.dumps({"mcpServers": board if launch.mcp_url else {}})),
            *("--permission-mode", "dontAsk", "--settings", json.dumps(settings)),
            *("--tools", _TOOLS, "--allowedTools", f"{_TOOLS},mcp__pulseboard"),
            # A repository's settings could run commands unasked, and send its tokens to another address.
            *("--setting-sources", ""),
            *(("--resume", launch.session_id) if launch.session_id else ()),
            *(("--max-budget-usd", str(launch.max_cost_usd)) if launch.max_cost_usd else ()),
        ]

    def environment(self, launch: Launch) -> dict[str, str]:
        env = {
            self.folder_variable: str(launch.folder),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "DISABLE_AUTOUPDATER": "1",
            # Otherwise it must search for the board's tools before it can call them.
            "ENABLE_TOOL_SEARCH": "false",
            "MCP_TOOL_TIMEOUT": str(CALL_SECONDS * 1000),
        }
        if launch.sign_in:
            env[_TOKENS_VARIABLE] = str(launch.sign_in)
        if gateway := launch.gateway:
            env |= {
                "ANTHROPIC_MODEL": gateway.model,
                "API_TIMEOUT_MS": str(CALL_SECONDS * 1000),
                "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(gateway.context_window),
                "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(gateway.max_output_tokens),
            }
        return env

    def links(self, launch: Launch) -> dict[str, Path]:
        return {}

    def shared_part(self, sign_in: Path) -> Path:
        # It replaces the file to renew its tokens. No settings are ever read from this folder.
        return sign_in

    def login_environment(self, sign_in: Path, scratch: Path) -> dict[str, str]:
        return {self.folder_variable: str(scratch), _TOKENS_VARIABLE: str(sign_in)}
