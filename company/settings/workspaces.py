"""Workspaces, and what the board's actions need the agents app to do."""

from company.settings.base import env

WARM_BYTES = int(env.float("PULSEBOARD_WARM_GB", 10) * 2**30)

# These use git or a forge, while no lock is held.
CHECK_WORK = "agents.workspace.completion.check_work"
SAVE_WORK = "agents.workspace.saving.keep_work"
PROBE_SOURCE = "agents.workspace.source.probe"
PROBE_FORGE = "agents.forge.connection.probe"

READ_COMMITS = "agents.workspace.report.latest_commits"
RENAME_SOURCE = "agents.routing.rules.rename_source"
