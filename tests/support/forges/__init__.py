"""Forges on loopback, each with a team that uses it: a real Gitea, and stand-ins for GitHub and GitLab."""
