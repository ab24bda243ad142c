import json
from collections.abc import Mapping
from typing import Any

from agents.adapters.presets.base import Acp, Launch

_POLICY, _PRELOAD = "ask.toml", "preload.cjs"
_ASK = """
[[rule]]
toolName = ["read_file", "read_many_files", "list_directory", "glob", "grep_search", "google_web_search"]
decision = "ask_user"
priority = 999
"""
# It has no way to trust a folder and still ignore its settings, so it is told that there are none. And it
# would follow a link from GEMINI.md, or from a file that this imports, to its own tokens.
_PRELOAD_SOURCE = """
const fs = require("fs"), path = require("path"), exists = fs.existsSync, read = fs.promises.readFile;
const hidden = ["settings.json", ".env"].map((name) => path.resolve(".gemini", name));
fs.existsSync = (file) => !hidden.includes(file) && exists(file);
const tokens = path.join(__dirname, ".gemini", "oauth_creds.json");
const real = (file) => exists(file) && fs.realpathSync.native(file);
fs.promises.readFile = async (file, ...more) => {
  if (file !== tokens && real(tokens) && real(file) === real(tokens)) throw new Error("It is closed.");
  return read(file, ...more);
};
require("module").syncBuiltinESMExports();
process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/^--require "[^"]*" ?/, "");
"""


class Gemini(Acp):
    name, title, command = "gemini", "Gemini CLI", "gemini"
    hosts = (
        *("cloudcode-pa.googleapis.com", "generativelanguage.googleapis.com"),
        *("oauth2.googleapis.com", "www.googleapis.com"),
    )
    # It has no command for signing in, and asks when it starts.
    plans = "a Google account"
    folder_variable, credentials = "GEMINI_CLI_HOME", ".gemini/oauth_creds.json"
    key_variables = ("GEMINI_API_KEY",)
    read_by_commands = (".gemini/tmp",)

    def arguments(self, launch: Launch) -> list[str]:
        # In a folder that it does not trust, it connects to no MCP server.
        return ["--acp", "--skip-trust", f"--admin-policy={launch.folder / _POLICY}"]

    def environment(self, launch: Launch) -> dict[str, str]:
        env = {self.folder_variable: str(launch.folder), "GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "1"}
        # Left to itself, it makes a call before each turn to choose a model.
        return env | ({"GEMINI_MODEL": launch.gateway.model} if launch.gateway else {})

    def extended_variables(self, launch: Launch, given: Mapping[str, str]) -> dict[str, str]:
        return {"NODE_OPTIONS": f'--require "{launch.folder / _PRELOAD}" {given.get("NODE_OPTIONS", "")}'}

    def files(self, launch: Launch) -> dict[str, str]:
        settings: dict[str, Any] = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "advanced": {"ignoreLocalEnv": True},
            # A repository can define subagents, with servers of their own.
            "experimental": {"enableAgents": False},
            "privacy": {"usageStatisticsEnabled": False},
            "tools": {"exclude": ["ask_user", "enter_plan_mode"]},
        }
        if launch.sign_in:
            settings["security"] = {"auth": {"selectedType": "oauth-personal"}}
        return {".gemini/settings.json": json.dumps(settings), _POLICY: _ASK, _PRELOAD: _PRELOAD_SOURCE}
