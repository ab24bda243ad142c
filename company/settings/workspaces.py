"""What the board's actions need the agents app to do."""

# These use git or a forge, while no lock is held.
CHECK_WORK = "agents.workspace.completion.check_work"
SAVE_WORK = "agents.workspace.saving.keep_work"
PROBE_SOURCE = "agents.workspace.source.probe"
PROBE_FORGE = "agents.forge.connection.probe"

RENAME_SOURCE = "agents.routing.rules.rename_source"
