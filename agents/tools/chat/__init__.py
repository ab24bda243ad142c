"""The tools that an agent has only in a chat."""
