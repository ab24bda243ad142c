import json
from typing import Any

from agents.adapters.presets.base import Acp, Launch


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
    project_settings = ".gemini/settings.json"

    def arguments(self, launch: Launch) -> list[str]:
        # In a folder that it does not trust, it connects to no MCP server.
        return ["--acp", "--skip-trust"]

    def environment(self, launch: Launch) -> dict[str, str]:
        env = {self.folder_variable: str(launch.folder), "GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "1"}
        # Left to itself, it makes a call before each turn to choose a model.
        return env | ({"GEMINI_MODEL": launch.gateway.model} if launch.gateway else {})

    def files(self, launch: Launch) -> dict[str, str]:
        settings: dict[str, Any] = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "tools": {"exclude": ["ask_user", "enter_plan_mode"]},
        }
        if launch.sign_in:
            settings["security"] = {"auth": {"selectedType": "oauth-personal"}}
        return {".gemini/settings.json": json.dumps(settings)}
